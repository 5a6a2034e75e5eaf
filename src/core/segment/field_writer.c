#include "core/segment/field_writer.h"

#include "core/base/threads.h"
#include "core/codec/floats.h"

/* Strings are coded if they are few enough for lookups to keep, and each occurs this often. */
#define FEW_REPEATS 4

#define NO_CODE UINT32_MAX

static void set_numbers(HoloFieldWriter *writer, const int64_t *words, size_t inline_bytes)
{
    HoloFrame frame = holo_find_frame(words, writer->count, holo_find_range(words, writer->count));
    uint64_t *numbers = HOLO_ARRAY(&writer->contents.arena, uint64_t, writer->count);
    holo_frame_numbers(frame, words, writer->count, numbers);
    writer->contents.numbers = numbers;

    HoloStoredField *field = &writer->contents.field;
    field->base = frame.base;
    field->step = frame.step;
    field->width = (uint8_t)(frame.width > HOLO_WIDEST_PACKED_FIELD ? 64 : frame.width);
    size_t bits = (size_t)writer->rows * field->width;
    size_t sparse_bits = (size_t)writer->count * ((field->width + 7U) / 8 * 8);
    /* A number in the tail is slower to find, so it must save a bit of each record. */
    if (sparse_bits + writer->rows <= bits) {
        field->flags |= HOLO_FIELD_SPARSE;
        bits = sparse_bits;
    }
    if (writer->count < writer->rows) {
        field->flags |= HOLO_FIELD_NULLABLE;
        bits += writer->rows;
    }
    field->record_bytes = (uint32_t)(bits / 8 + inline_bytes);
}

void holo_field_set_words(HoloFieldWriter *writer, HoloType type, const int64_t *words)
{
    if (type == HOLO_FLOAT) {
        int64_t *rotated = HOLO_ARRAY(writer->scratch, int64_t, writer->count);
        if (holo_floats_rotate(words, writer->count, rotated))
            writer->contents.field.flags |= HOLO_FIELD_FLOAT4;
        words = rotated;
    }
    set_numbers(writer, words, 0);
}

static bool are_few(const HoloFieldWriter *writer, const HoloBytes *entries, uint32_t count)
{
    if (count > HOLO_FEW_STRINGS || count > HOLO_MAX(writer->count / FEW_REPEATS, 1))
        return false;
    size_t bytes = 0;
    for (uint32_t code = 0; code < count; code++)
        bytes += entries[code].length;
    return bytes <= HOLO_FEW_STRING_BYTES;
}

/* Lays the strings end to end, as FSST codes if that pays. Returns the bytes that they take. */
static size_t write_entries(HoloFieldWriter *writer, HoloStrings inlined, HoloOutput *symbols,
                            int64_t *lengths)
{
    HoloOutput entries = {.memory = writer->scratch->memory};
    HoloFsstEncoder *fsst = NULL;
    if (writer->coded != NULL)
        holo_put_bytes(symbols, writer->coded->symbols.data, writer->coded->symbols.length);
    else
        fsst = holo_strings_train(inlined.strings, inlined.count, writer->scratch);
    if (fsst != NULL)
        holo_fsst_write_symbols(fsst, symbols);
    writer->used |= symbols->size > 0 ? HOLO_USES(HOLO_FSST) : 0;
    for (uint32_t first = 0; fsst != NULL && first < inlined.count; first += HOLO_MAX_BLOCK_STRINGS)
        holo_fsst_encode(fsst, inlined.strings + first,
                         HOLO_MIN(inlined.count - first, HOLO_MAX_BLOCK_STRINGS), &entries,
                         lengths + first);
    for (uint32_t index = 0; fsst == NULL && index < inlined.count; index++) {
        holo_put_bytes(&entries, inlined.strings[index].data, inlined.strings[index].length);
        lengths[index] = (int64_t)inlined.strings[index].length;
    }
    size_t size = entries.size;
    writer->contents.entries =
        holo_bytes_copy(&writer->contents.arena, holo_output_room(&entries, 0) - size, size).data;
    holo_output_free(&entries);
    return size;
}

HoloStrings holo_field_set_strings(HoloFieldWriter *writer, const HoloDistinct *distinct,
                                   const HoloBytes *entries, size_t inline_limit,
                                   HoloOutput *symbols)
{
    int64_t *words = HOLO_ARRAY(writer->scratch, int64_t, writer->count);
    if (are_few(writer, entries, distinct->count)) {
        for (uint32_t index = 0; index < writer->count; index++)
            words[index] = distinct->codes[index];
        set_numbers(writer, words, 0);
        return (HoloStrings){entries, distinct->count};
    }

    HoloBytes *apart = HOLO_ARRAY(writer->scratch, HoloBytes, distinct->count);
    uint32_t *codes = HOLO_ARRAY(writer->scratch, uint32_t, distinct->count);
    uint32_t apart_count = 0;
    for (uint32_t code = 0; code < distinct->count; code++) {
        apart[apart_count] = entries[code];
        codes[code] = entries[code].length > inline_limit ? apart_count++ : NO_CODE;
    }
    HoloBytes *inlined = HOLO_ARRAY(writer->scratch, HoloBytes, writer->count);
    const HoloBytes *stored = writer->coded != NULL ? writer->coded->entries : entries;
    uint32_t inline_count = 0;
    for (uint32_t index = 0; index < writer->count; index++)
        if (codes[distinct->codes[index]] == NO_CODE)
            inlined[inline_count++] = stored[distinct->codes[index]];

    holo_poll();
    int64_t *lengths = HOLO_ARRAY(writer->scratch, int64_t, inline_count);
    size_t size = write_entries(writer, (HoloStrings){inlined, inline_count}, symbols, lengths);
    for (uint32_t index = 0; index < writer->count; index++) {
        uint32_t code = codes[distinct->codes[index]];
        words[index] = code == NO_CODE ? 2 * *lengths++ : 2 * (int64_t)code + 1;
    }
    writer->contents.field.flags |= HOLO_FIELD_INLINE;
    set_numbers(writer, words, size);
    return (HoloStrings){apart, apart_count};
}
