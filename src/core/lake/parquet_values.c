#include "core/lake/parquet_values.h"

/* With fewer than one code in this many selected, picking them beats unpacking all. */
#define SPARSE 16

HoloParquetColumn holo_parquet_column(HoloMemory *memory)
{
    return (HoloParquetColumn){.pages = {.places.memory = memory},
                               .dictionary = holo_parquet_dictionary(memory)};
}

void holo_parquet_column_free(HoloParquetColumn *column)
{
    holo_pager_free(&column->pages);
    holo_parquet_dictionary_free(&column->dictionary);
}

void holo_parquet_column_open(HoloParquetColumn *column, const HoloParquetFooter *footer,
                              uint32_t group, uint32_t leaf, HoloLakeType type)
{
    column->dictionary.dictionary.identity = 0;
    column->conversion = holo_parquet_conversion(footer, footer->schema.leaves[leaf], type);
    holo_pager_open(&column->pages, footer, group, leaf);
}

HoloPageValues holo_page_values(HoloMemory *memory)
{
    return (HoloPageValues){.codes = {.marks.memory = memory}, .plain = {.memory = memory}};
}

void holo_page_values_free(HoloPageValues *values)
{
    holo_buffer_free(&values->bytes, values->plain.memory);
    holo_runs_free(&values->codes);
    holo_plain_free(&values->plain);
}

void holo_page_values_open(HoloPageValues *values, HoloParquetColumn *column,
                           const HoloRawPage *page, uint32_t count)
{
    HoloInput input = page->values;
    values->column = column;
    values->is_coded = count > 0 && (page->encoding == HOLO_PARQUET_RLE_DICTIONARY ||
                                     page->encoding == HOLO_PARQUET_PLAIN_DICTIONARY);
    if (!values->is_coded) {
        holo_plain_open(&values->plain, column->conversion.leaf, page->encoding, input, count);
        return;
    }
    unsigned width = holo_take_byte(&input);
    holo_runs_open(&values->codes, input, width);
    if (column->dictionary.dictionary.identity == 0)
        holo_parquet_dictionary_load(&column->dictionary, &column->pages, &column->conversion);
}

static const uint32_t *read_codes(HoloParquetRuns *runs, uint32_t first,
                                  const HoloSelection *wanted, HoloArena *arena)
{
    bool is_sparse = wanted->count < wanted->span / SPARSE;
    uint32_t *codes =
        HOLO_ARRAY(arena, uint32_t, (is_sparse ? wanted->count : wanted->span) + HOLO_RUNS_SPILL);
    if (is_sparse) {
        uint16_t positions[HOLO_VECTOR_ROWS];
        holo_selection_positions(wanted, positions);
        holo_runs_pick(runs, first, positions, wanted->count, codes);
        return codes;
    }
    holo_runs_read(runs, first, wanted->span, codes);
    if (!holo_selects_all(wanted))
        holo_compress_32(wanted, codes, codes);
    return codes;
}

HoloVector holo_page_values_read(HoloPageValues *values, uint32_t first,
                                 const HoloSelection *wanted, HoloArena *arena)
{
    HoloParquetColumn *column = values->column;
    if (values->is_coded)
        return holo_parquet_dictionary_decode(&column->dictionary,
                                              read_codes(&values->codes, first, wanted, arena),
                                              wanted->count, arena);
    uint16_t positions[HOLO_VECTOR_ROWS];
    if (!holo_selects_all(wanted))
        holo_selection_positions(wanted, positions);
    bool is_ascii;
    return holo_parquet_convert(&column->conversion, &values->plain, first,
                                holo_selects_all(wanted) ? NULL : positions, wanted->count, arena,
                                &is_ascii);
}

bool holo_page_values_repeat(HoloPageValues *values, uint32_t first, uint32_t count,
                             HoloValue *value)
{
    uint32_t code;
    if (!values->is_coded || !holo_runs_repeat(&values->codes, first, count, &code))
        return false;
    *value = holo_parquet_dictionary_entry(&values->column->dictionary, code);
    return true;
}
