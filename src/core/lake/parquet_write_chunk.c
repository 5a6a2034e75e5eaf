/* Cuts a column into pages, and chooses its encoding by trying each on a sample of them. */
#include <zstd.h>

#include "core/base/threads.h"
#include "core/lake/parquet_write_values.h"
#include "core/segment/sort.h"

/* A lookup decompresses a whole page, while zstd needs some room to work well. */
#define PAGE_ROWS (8 * HOLO_VECTOR_ROWS)
#define PAGE_BYTES ((size_t)1 << 20)

/* Any read decompresses the whole dictionary. */
#define DICTIONARY_MAX_BYTES ((size_t)16 << 20)

#define ZSTD_LEVEL 3
#define SAMPLE_PAGES 2

/* An encoding that decodes more slowly is chosen only if it shrinks a chunk to this share. */
#define WORTHWHILE 0.97

typedef struct Plan {
    HoloParquetEncoding encoding;
    unsigned code_width;
    double size; /* an estimate, for the whole chunk */
} Plan;

typedef struct Encoder {
    HoloParquetChunk *chunk;
    HoloParquetPhysical physical;
    const uint64_t *nulls;
    HoloVector values;                           /* those that are not NULL */
    uint32_t starts[HOLO_PARQUET_MAX_PAGES + 1]; /* of each page, among the values */
    HoloVector entries;                          /* of the dictionary */
    uint32_t *codes;
    HoloArena scratch;
    HoloOutput body;
    HoloOutput compressed;
} Encoder;

HoloVector holo_parquet_gather(const HoloVector *from, const uint32_t *rows, uint32_t count,
                               HoloArena *arena)
{
    void *elements = holo_alloc(arena, holo_type_width(from->type) * count);
    for (uint32_t index = 0; index < count; index++)
        holo_store_value(from->type, elements, index, holo_vector_value(from, rows[index]));
    return (HoloVector){.type = from->type, .count = count, .values = elements};
}

HoloDistinct holo_parquet_distinct(const HoloVector *values, HoloArena *arena)
{
    return values->type == HOLO_BYTES ? holo_distinct_bytes(values->bytes, values->count, arena)
                                      : holo_distinct_words(values->ints, values->count, arena);
}

static HoloVector values_between(const Encoder *encoder, uint32_t start, uint32_t end)
{
    HoloVector values = encoder->values;
    values.values = (const char *)values.values + start * holo_type_width(values.type);
    values.count = end - start;
    return values;
}

static HoloVector page_values(const Encoder *encoder, uint32_t page)
{
    return values_between(encoder, encoder->starts[page], encoder->starts[page + 1]);
}

static size_t plain_size(const HoloVector *values)
{
    if (values->type != HOLO_BYTES)
        return values->count * sizeof(int64_t);
    size_t size = 0;
    for (uint32_t index = 0; index < values->count; index++)
        size += sizeof(uint32_t) + values->bytes[index].length;
    return size;
}

static uint32_t count_values(const uint64_t *nulls, uint32_t first_row, uint32_t rows)
{
    uint32_t count = rows;
    for (size_t word = 0; nulls != NULL && word < holo_words(rows); word++)
        count -= (uint32_t)__builtin_popcountll(nulls[first_row / 64 + word]);
    return count;
}

/* Every page but the last ends with a whole vector. */
static void cut_pages(Encoder *encoder)
{
    HoloParquetChunk *chunk = encoder->chunk;
    for (uint32_t row = 0; row < chunk->rows; chunk->page_count++) {
        HoloParquetPage *page = &chunk->pages[chunk->page_count];
        uint32_t next = encoder->starts[chunk->page_count];
        page->first_row = row;
        for (size_t size = 0; row < chunk->rows && page->rows < PAGE_ROWS && size < PAGE_BYTES;) {
            uint32_t span = HOLO_MIN(chunk->rows - row, HOLO_VECTOR_ROWS);
            HoloVector values =
                values_between(encoder, next, next + count_values(encoder->nulls, row, span));
            size += plain_size(&values);
            next += values.count;
            page->rows += span;
            row += span;
        }
        encoder->starts[chunk->page_count + 1] = next;
    }
}

static void measure_pages(Encoder *encoder, HoloArena *arena)
{
    HoloParquetChunk *chunk = encoder->chunk;
    HoloLakeType type = chunk->column->type;
    for (uint32_t index = 0; index < chunk->page_count; index++) {
        holo_poll();
        HoloParquetPage *page = &chunk->pages[index];
        HoloVector values = page_values(encoder, index);
        page->statistics = holo_parquet_measure(type, &values, arena);
        page->statistics.null_count = page->rows - values.count;
        holo_parquet_merge_statistics(type, &chunk->statistics, &page->statistics);
        holo_parquet_shorten_bounds(type, &page->statistics, arena);
    }
    holo_parquet_shorten_bounds(type, &chunk->statistics, arena);
}

/* The frame's checksum lets every reader notice damage. Returns the compressed size. */
static size_t compress_body(Encoder *encoder)
{
    holo_poll();
    size_t room = ZSTD_compressBound(encoder->body.size);
    if (room > INT32_MAX)
        holo_raise(HOLO_LIMIT_EXCEEDED, "%d values of column \"%s\" take more than 2 GB",
                   HOLO_VECTOR_ROWS, encoder->chunk->column->name);
    encoder->compressed.size = 0;
    uint8_t *to = holo_output_room(&encoder->compressed, room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (context == NULL)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, to, room, encoder->body.buffer.data, encoder->body.size);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(size))
        holo_raise(HOLO_OUT_OF_MEMORY, "zstd failed: %s", ZSTD_getErrorName(size));
    return encoder->compressed.size = size;
}

static void put_levels(Encoder *encoder, const HoloParquetPage *page)
{
    HoloOutput *body = &encoder->body;
    uint32_t levels[PAGE_ROWS];
    for (uint32_t row = 0; row < page->rows; row++)
        levels[row] = encoder->nulls == NULL || !holo_bit(encoder->nulls, page->first_row + row);
    uint32_t length;
    holo_output_extend(body, sizeof length);
    holo_parquet_put_hybrid(body, levels, page->rows, 1);
    length = (uint32_t)(body->size - sizeof length);
    memcpy(body->buffer.data, &length, sizeof length);
}

static size_t encode_page(Encoder *encoder, Plan plan, uint32_t page)
{
    HoloOutput *body = &encoder->body;
    HoloVector values = page_values(encoder, page);
    body->size = 0;
    if (!encoder->chunk->column->is_required)
        put_levels(encoder, &encoder->chunk->pages[page]);
    if (plan.encoding == HOLO_PARQUET_RLE_DICTIONARY) {
        holo_put_byte(body, plan.code_width);
        holo_parquet_put_hybrid(body, encoder->codes + encoder->starts[page], values.count,
                                plan.code_width);
    } else {
        holo_parquet_put_values(body, plan.encoding, encoder->physical, &values);
    }
    return compress_body(encoder);
}

/* Adds the page that was encoded last to the chunk, and returns its size. */
static size_t keep_page(Encoder *encoder, HoloParquetPageType type, HoloParquetEncoding encoding,
                        uint32_t count)
{
    HoloOutput *output = &encoder->chunk->bytes;
    size_t start = output->size;
    holo_parquet_put_page_header(output, type, encoding, count, encoder->body.size,
                                 encoder->compressed.size);
    encoder->chunk->uncompressed_size += output->size - start + encoder->body.size;
    holo_put_bytes(output, encoder->compressed.buffer.data, encoder->compressed.size);
    return output->size - start;
}

static Plan try_plan(Encoder *encoder, HoloParquetEncoding encoding, unsigned code_width)
{
    Plan plan = {encoding, code_width, 0};
    uint32_t page_count = encoder->chunk->page_count;
    uint32_t samples = HOLO_MIN(page_count, SAMPLE_PAGES);
    uint32_t sampled = 0;
    for (uint32_t sample = 0; sample < samples; sample++) {
        uint32_t page = (2 * sample + 1) * page_count / (2 * samples);
        plan.size += (double)encode_page(encoder, plan, page);
        sampled += page_values(encoder, page).count;
    }
    plan.size *= (encoder->values.count + 1.0) / (sampled + 1.0);
    return plan;
}

static Plan better(Plan faster, Plan slower)
{
    return slower.size < faster.size * WORTHWHILE ? slower : faster;
}

static Plan plan_without_dictionary(Encoder *encoder)
{
    Plan plain = try_plan(encoder, HOLO_PARQUET_PLAIN, 0);
    if (encoder->values.type == HOLO_FLOAT)
        return better(plain, try_plan(encoder, HOLO_PARQUET_BYTE_STREAM_SPLIT, 0));
    if (encoder->values.type == HOLO_INT)
        return better(plain, try_plan(encoder, HOLO_PARQUET_DELTA_BINARY_PACKED, 0));
    return plain;
}

/* Frequent values get low codes, whose upper bytes then compress well. */
static void sort_dictionary(Encoder *encoder)
{
    uint32_t count = encoder->entries.count;
    int64_t *rarities = HOLO_ZEROS(&encoder->scratch, int64_t, count);
    for (uint32_t index = 0; index < encoder->values.count; index++)
        rarities[encoder->codes[index]]--;
    HoloVector key = {.type = HOLO_INT, .count = count, .ints = rarities};
    const uint32_t *order = holo_sort_rows(&key, &(HoloSortKey){0}, 1, &encoder->scratch);
    if (order == NULL)
        return;
    uint32_t *places = HOLO_ARRAY(&encoder->scratch, uint32_t, count);
    for (uint32_t place = 0; place < count; place++)
        places[order[place]] = place;
    for (uint32_t index = 0; index < encoder->values.count; index++)
        encoder->codes[index] = places[encoder->codes[index]];
    encoder->entries = holo_parquet_gather(&encoder->entries, order, count, &encoder->scratch);
}

/* Returns false if the values repeat too little, or the dictionary would be too large. */
static bool find_dictionary(Encoder *encoder)
{
    const HoloVector *values = &encoder->values;
    uint32_t *estimate = &encoder->chunk->distinct_estimate;
    uint32_t limit = values->count - values->count / 4;
    if (values->type != HOLO_BYTES) {
        *estimate = holo_estimate_distinct(values->ints, values->count, &encoder->scratch);
        if (*estimate > limit || encoder->physical == HOLO_PARQUET_BOOLEAN)
            return false;
    }
    HoloDistinct distinct = holo_parquet_distinct(values, &encoder->scratch);
    *estimate = distinct.count;
    encoder->codes = distinct.codes;
    encoder->entries =
        holo_parquet_gather(values, distinct.first_rows, distinct.count, &encoder->scratch);
    return distinct.count <= limit && plain_size(&encoder->entries) <= DICTIONARY_MAX_BYTES;
}

/* Adds the dictionary's page. zstd sees how skewed codes are only if they lie evenly in bytes. */
static Plan plan_with_dictionary(Encoder *encoder)
{
    /* Strings compress better among those that came with them. */
    if (encoder->values.type != HOLO_BYTES)
        sort_dictionary(encoder);
    encoder->body.size = 0;
    holo_parquet_put_values(&encoder->body, HOLO_PARQUET_PLAIN, encoder->physical,
                            &encoder->entries);
    compress_body(encoder);
    encoder->chunk->dictionary_size = keep_page(encoder, HOLO_PARQUET_DICTIONARY_PAGE,
                                                HOLO_PARQUET_PLAIN, encoder->entries.count);

    unsigned width = HOLO_MAX(holo_bit_width(encoder->entries.count - 1), 1);
    unsigned even_width = width > 16 ? 24 : 1U << holo_bit_width(width - 1);
    Plan plan = try_plan(encoder, HOLO_PARQUET_RLE_DICTIONARY, width);
    if (even_width != width)
        plan = better(plan, try_plan(encoder, HOLO_PARQUET_RLE_DICTIONARY, even_width));
    plan.size += (double)encoder->chunk->dictionary_size;
    return plan;
}

static Plan choose_plan(Encoder *encoder)
{
    HoloParquetChunk *chunk = encoder->chunk;
    Plan plain = {.encoding = HOLO_PARQUET_PLAIN};
    if (encoder->values.count == 0)
        return plain;
    bool is_number =
        encoder->values.type != HOLO_BYTES && encoder->physical != HOLO_PARQUET_BOOLEAN;
    if (!find_dictionary(encoder))
        return is_number ? plan_without_dictionary(encoder) : plain;

    /* Queries work on a dictionary's strings once each, which is worth more than any bytes. */
    Plan plan = plan_with_dictionary(encoder);
    if (is_number)
        plan = better(plan, plan_without_dictionary(encoder));
    if (plan.encoding != HOLO_PARQUET_RLE_DICTIONARY)
        chunk->bytes.size = chunk->uncompressed_size = chunk->dictionary_size = 0;
    return plan;
}

HoloParquetChunk *holo_parquet_encode(const HoloParquetColumn *column, const HoloVector *values,
                                      const uint64_t *nulls, uint32_t rows, HoloArena *arena)
{
    HoloParquetChunk *chunk = HOLO_NEW(arena, HoloParquetChunk);
    chunk->column = column;
    chunk->rows = rows;
    chunk->bytes.memory = arena->memory;
    Encoder encoder = {
        .chunk = chunk,
        .physical = holo_parquet_physical_of(column->type),
        .nulls = nulls,
        .values = *values,
        .scratch = holo_arena(arena->memory),
        .body = {.memory = arena->memory},
        .compressed = {.memory = arena->memory},
    };
    cut_pages(&encoder);
    measure_pages(&encoder, arena);
    Plan plan = choose_plan(&encoder);
    chunk->encoding = plan.encoding;
    for (uint32_t page = 0; page < chunk->page_count; page++) {
        encode_page(&encoder, plan, page);
        chunk->pages[page].size =
            keep_page(&encoder, HOLO_PARQUET_DATA_PAGE, plan.encoding, chunk->pages[page].rows);
    }
    holo_arena_free(&encoder.scratch);
    holo_output_free(&encoder.body);
    holo_output_free(&encoder.compressed);
    return chunk;
}
