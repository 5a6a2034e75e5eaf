#include "core/base/simd.h"
#include "core/codec/floats.h"
#include "core/segment/record_reader.h"
#include "core/segment/string_dictionary.h"
#include "core/segment/word_dictionary.h"
#include "core/vector/decimal.h"

/* Chunks of up to this size in all come in the same read as their vectors' entries. */
#define SMALL_CHUNKS 6144

struct HoloColumnReader {
    HoloStringDictionary strings; /* first, so that its callbacks can find the reader */
    HoloMemory *memory;
    const HoloSegment *segment;
    const HoloSegmentColumn *column;
    HoloType type;

    /* These two parts are read on first use. */
    const HoloStoredVector *vectors;
    const HoloStoredTextBounds *text_bounds;
    HoloBuffer vector_buffer;
    HoloBuffer text_buffer;

    bool has_small_chunks;
    HoloWindow chunks;
    HoloWordDictionary words;

    /* For a column that lies in records. */
    const HoloField *field;
    HoloColumnReader *leader;  /* the first of the readers that share theirs */
    HoloRecordReader *records; /* the leader's, made on first use */
    bool has_symbols;
    HoloBuffer symbols; /* a decoder of inline strings */

    HoloArena *arena;
    HoloRemoteReader *remote; /* made for the first remote segment */
    bool is_remote;
};

static bool find_string(HoloDictionary *self, HoloBytes value, uint32_t *code);

HoloColumnReader *holo_column_reader_create(HoloArena *arena)
{
    HoloMemory *memory = arena->memory;
    HoloColumnReader *reader = HOLO_ARRAY(arena, HoloColumnReader, 1);
    *reader = (HoloColumnReader){
        .memory = memory,
        .chunks = {.memory = memory},
        .words = {.memory = memory},
        .strings = holo_string_dictionary(memory),
        .leader = reader,
        .arena = arena,
    };
    reader->strings.dictionary.find = find_string;
    return reader;
}

HoloColumnReader *holo_column_reader_join(HoloColumnReader **first, HoloArena *arena)
{
    HoloColumnReader *reader = holo_column_reader_create(arena);
    if (*first == NULL)
        *first = reader;
    reader->leader = *first;
    return reader;
}

void holo_column_reader_close(HoloColumnReader *reader)
{
    holo_buffer_free(&reader->vector_buffer, reader->memory);
    holo_buffer_free(&reader->text_buffer, reader->memory);
    holo_window_free(&reader->chunks);
    holo_word_dictionary_free(&reader->words);
    holo_string_dictionary_free(&reader->strings);
    holo_buffer_free(&reader->symbols, reader->memory);
    if (reader->records != NULL)
        holo_record_reader_free(reader->records);
    if (reader->remote != NULL)
        reader->remote->close(reader->remote);
}

static void open_column(HoloColumnReader *reader, const HoloSegment *segment, uint32_t column,
                        bool is_again)
{
    reader->is_remote = segment->methods != NULL;
    if (reader->is_remote) {
        if (reader->remote == NULL)
            reader->remote = segment->methods->create_reader(reader->arena);
        reader->remote->open(reader->remote, segment->context, column, is_again);
        return;
    }
    const HoloSegmentColumn *entry = &segment->columns[column];
    size_t chunk_bytes = entry->stored->part_sizes[HOLO_PART_CHUNKS];
    reader->segment = segment;
    reader->column = entry;
    reader->type = entry->summary.type;
    reader->vectors = NULL;
    reader->text_bounds = NULL;
    reader->has_small_chunks = chunk_bytes <= SMALL_CHUNKS;
    reader->field = segment->layout == HOLO_LAYOUT_ROWS ? &segment->records.fields[column] : NULL;
    reader->has_symbols = false;
    if (reader->field != NULL && reader->leader->records != NULL)
        holo_record_reader_forget(reader->leader->records);
    holo_window_open(&reader->chunks, segment->file, entry->part_starts[HOLO_PART_CHUNKS],
                     chunk_bytes);
    holo_word_dictionary_open(&reader->words, segment->file, entry);
    holo_string_dictionary_open(&reader->strings, segment->file, entry);
}

void holo_column_reader_open(HoloColumnReader *reader, const HoloSegment *segment, uint32_t column)
{
    open_column(reader, segment, column, false);
}

void holo_column_reader_reopen(HoloColumnReader *reader, const HoloSegment *segment,
                               uint32_t column)
{
    open_column(reader, segment, column, true);
}

static const void *read_parts(HoloColumnReader *reader, HoloPart first, HoloPart last,
                              HoloBuffer *buffer)
{
    const uint64_t *starts = reader->column->part_starts;
    size_t size = starts[last + 1] - starts[first];
    void *data = holo_buffer_reserve(buffer, reader->memory, size, 0);
    reader->segment->file->read(reader->segment->file, starts[first], size, data);
    return data;
}

static bool has_inline_strings(const HoloColumnReader *reader)
{
    return reader->field != NULL && (reader->field->flags & HOLO_FIELD_INLINE);
}

/* What is known of a vector without its chunk. For strings, the zone has no bounds. */
typedef struct VectorEntry {
    HoloStoredVector stored;
    uint32_t index;
    uint32_t span;
    uint32_t chunk_start;
    HoloZone zone;
} VectorEntry;

static VectorEntry find_vector(HoloColumnReader *reader, uint32_t vector_index)
{
    const HoloStoredColumn *column = reader->column->stored;
    VectorEntry entry = {.index = vector_index,
                         .span = holo_vector_span(reader->segment->rows, vector_index)};
    HoloStoredVector *stored = &entry.stored;
    if (holo_column_is_constant(column, reader->segment->rows)) {
        stored->value_count = column->null_count > 0 ? 0 : (uint16_t)entry.span;
        stored->flags = column->flags;
        stored->min = stored->max = reader->type == HOLO_BYTES ? 0 : column->min;
    } else {
        HoloPart last = reader->has_small_chunks ? HOLO_PART_CHUNKS : HOLO_PART_VECTORS;
        if (reader->vectors == NULL)
            reader->vectors = read_parts(reader, HOLO_PART_VECTORS, last, &reader->vector_buffer);
        *stored = reader->vectors[vector_index];
        entry.chunk_start = vector_index > 0 ? reader->vectors[vector_index - 1].chunk_end : 0;
    }
    holo_check_segment(stored->value_count <= entry.span);
    entry.zone.has_nulls = stored->value_count < entry.span;
    entry.zone.has_values = stored->value_count > 0;
    if (has_inline_strings(reader))
        stored->flags = 0;
    else if (entry.zone.has_values && reader->type == HOLO_BYTES)
        holo_check_segment(0 <= stored->min && stored->min <= stored->max &&
                           stored->max < column->string_count);
    else if (entry.zone.has_values)
        holo_zone_set_words(&entry.zone, reader->type, stored->flags, stored->min, stored->max);
    return entry;
}

HoloZone holo_column_reader_zone(HoloColumnReader *reader, uint32_t vector_index)
{
    if (reader->is_remote)
        return reader->remote->zone(reader->remote, vector_index);
    HoloZone zone = find_vector(reader, vector_index).zone;
    if (reader->type != HOLO_BYTES || !zone.has_values)
        return zone;
    if (reader->column->stored->part_sizes[HOLO_PART_TEXT_BOUNDS] == 0) {
        holo_zone_set_text(&zone, &reader->column->stored->text);
        return zone;
    }
    if (reader->text_bounds == NULL)
        reader->text_bounds =
            read_parts(reader, HOLO_PART_TEXT_BOUNDS, HOLO_PART_TEXT_BOUNDS, &reader->text_buffer);
    holo_zone_set_text(&zone, &reader->text_bounds[vector_index]);
    return zone;
}

static bool may_hold(HoloZone zone, HoloBytes value)
{
    return zone.has_values &&
           (!zone.has_bounds || (holo_bytes_compare(zone.min.bytes, value) <= 0 &&
                                 holo_bytes_compare(value, zone.max.bytes) <= 0));
}

/* Each vector brings in one stretch of new codes, so its zone can rule them all out. */
static bool find_string(HoloDictionary *self, HoloBytes value, uint32_t *code)
{
    HoloColumnReader *reader = (HoloColumnReader *)self;
    const HoloSegment *segment = reader->segment;
    uint32_t column = (uint32_t)(reader->column - segment->columns);
    if (!may_hold(reader->column->summary.zone, value) ||
        (value.length > 0 &&
         !holo_segment_may_contain(segment, column, (HoloValue){.bytes = value})))
        return false;
    for (uint32_t index = 0, first = 0; index < holo_vector_count(segment->rows); index++) {
        VectorEntry entry = find_vector(reader, index);
        if (!entry.zone.has_values || entry.stored.max < first)
            continue;
        uint32_t end = (uint32_t)entry.stored.max + 1;
        if (may_hold(holo_column_reader_zone(reader, index), value) &&
            holo_string_dictionary_search(&reader->strings, value, first, end, code))
            return true;
        first = end;
    }
    return false;
}

static HoloInput view_chunk(HoloColumnReader *reader, const VectorEntry *entry)
{
    size_t start = entry->chunk_start;
    size_t end = entry->stored.chunk_end;
    if (!reader->has_small_chunks)
        return holo_window_view(&reader->chunks, start, end);
    holo_check_segment(start <= end && end <= reader->chunks.size);
    const char *chunks = (const char *)(reader->vectors + holo_vector_count(reader->segment->rows));
    return holo_input(chunks + start, end - start);
}

/* Kernels index arrays by values that lie in a range, so a stored range is never taken on trust. */
HOLO_INLINE void check_range_body(const int64_t *words, uint32_t count, HoloRange range,
                                  uint64_t fixed_bits)
{
    /* The top bit gathers the borrows of span - offset, since AVX2 has no maximum of words. */
    uint64_t span = (uint64_t)range.max - (uint64_t)range.min;
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t index = 0; index < count; index++) {
        uint64_t offset = (uint64_t)words[index] - (uint64_t)range.min;
        bits |= span > INT64_MAX ? offset & (span - offset) : offset | (span - offset);
    }
    holo_check_segment((bits & (UINT64_C(1) << 63 | fixed_bits)) == 0);
}
HOLO_DISPATCH(void, check_range,
              (const int64_t *words, uint32_t count, HoloRange range, uint64_t fixed_bits),
              (words, count, range, fixed_bits))

HOLO_INLINE void narrow_codes_body(const int64_t *words, uint32_t count, uint32_t limit,
                                   uint32_t *restrict codes)
{
    uint32_t largest = 0;
    for (size_t index = 0; index < count; index++) {
        codes[index] = (uint32_t)words[index];
        largest = HOLO_MAX(largest, codes[index]);
    }
    holo_check_segment(largest < limit);
}
HOLO_DISPATCH(void, narrow_codes,
              (const int64_t *words, uint32_t count, uint32_t limit, uint32_t *restrict codes),
              (words, count, limit, codes))

static HoloBytes fetch_string(HoloColumnReader *reader, int64_t number, HoloArena *arena)
{
    HoloDictionary *dictionary = &reader->strings.dictionary;
    holo_check_segment(number >= 0 && number < dictionary->count);
    uint32_t code = (uint32_t)number;
    HoloBytes string;
    dictionary->fetch(dictionary, &code, 1, arena, &string);
    return string;
}

static HoloDecimal mixed_decimal(HoloColumnReader *reader, int64_t units, int64_t tag,
                                 HoloArena *arena)
{
    if ((uint64_t)tag <= HOLO_DECIMAL_MAX_SCALE)
        return holo_decimal(units, (unsigned)tag);
    HoloBytes box =
        tag == HOLO_DECIMAL_BOXED ? fetch_string(reader, units, arena) : holo_empty_bytes;
    return holo_unusual_decimal(tag, box, arena);
}

static void read_mixed_decimals(HoloColumnReader *reader, HoloInput *input,
                                const HoloSelection *rows, HoloArena *arena, int64_t *out)
{
    _Alignas(64) int64_t tags[HOLO_VECTOR_ROWS + HOLO_GROUP];
    holo_integers_read(input, rows, out);
    holo_integers_read(input, rows, tags);
    for (uint32_t index = 0; index < rows->count; index++)
        out[index] = mixed_decimal(reader, out[index], tags[index], arena);
}

static void check_values(const HoloColumnReader *reader, const HoloStoredVector *stored,
                         const int64_t *words, uint32_t count)
{
    if ((stored->flags & HOLO_HAS_RANGE) && reader->type != HOLO_BYTES)
        check_range(words, count, (HoloRange){stored->min, stored->max},
                    reader->type == HOLO_DECIMAL ? 0xFF : 0);
}

/* The words, or the codes of strings, of some of a vector's values. */
static void read_values(HoloColumnReader *reader, const HoloStoredVector *stored, HoloInput *input,
                        const HoloSelection *rows, HoloArena *arena, int64_t *out)
{
    bool has_range = stored->flags & HOLO_HAS_RANGE;
    if (stored->flags & HOLO_IS_UNIFORM) {
        for (uint32_t index = 0; index < rows->count; index++)
            out[index] = stored->min;
    } else if (reader->type == HOLO_DECIMAL && !has_range) {
        read_mixed_decimals(reader, input, rows, arena, out);
    } else if (reader->words.count > 0) {
        holo_integers_read(input, rows, out);
        holo_word_dictionary_decode(&reader->words, out, rows->count);
    } else if (reader->type == HOLO_FLOAT) {
        holo_floats_read(input, rows, out);
    } else {
        holo_integers_read(input, rows, out);
    }
    check_values(reader, stored, out, rows->count);
}

/* Returns false if every selected row is NULL. A NULL row repeats a value near it. */
static bool read_among_nulls(HoloColumnReader *reader, const VectorEntry *entry,
                             const HoloSelection *rows, HoloArena *arena, int64_t *out,
                             const uint64_t **nulls)
{
    HoloInput input = view_chunk(reader, entry);
    HoloSelection present;
    HoloSelection wanted;
    holo_marks_read(&input, entry->span, &present);
    holo_marks_among(rows, &present, &wanted);
    if (wanted.count == 0)
        return false;

    _Alignas(64) int64_t padded[HOLO_GROUP + HOLO_VECTOR_ROWS + HOLO_GROUP];
    int64_t *values = padded + HOLO_GROUP;
    read_values(reader, &entry->stored, &input, &wanted, arena, values);
    values[-1] = values[0];
    HoloSelection *places = HOLO_ARRAY(arena, HoloSelection, 1);
    holo_marks_among(&present, rows, places);
    holo_spread_runs(places, values, out);
    holo_marks_invert(places);
    *nulls = places->count > 0 ? places->bits : NULL;
    return true;
}

/* As read_among_nulls, but it gives the words as the records have them. */
static bool read_field(HoloColumnReader *reader, uint32_t vector_index, const HoloSelection *rows,
                       HoloArena *arena, HoloFieldWords out, const uint64_t **nulls)
{
    HoloColumnReader *leader = reader->leader;
    if (leader->records == NULL)
        leader->records = holo_record_reader_create(leader->arena);
    out.nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    uint32_t column = (uint32_t)(reader->column - reader->segment->columns);
    uint32_t null_count =
        holo_records_read(leader->records, reader->segment, column, vector_index, rows, out);
    *nulls = null_count > 0 ? out.nulls : NULL;
    if (null_count == 0 || null_count == rows->count)
        return null_count == 0;
    size_t present = 0;
    while (holo_bit(out.nulls, present))
        present++;
    int64_t filler = has_inline_strings(reader) ? 0 : out.words[present];
    HOLO_FOR_EACH_BIT (index, out.nulls, holo_words(rows->count))
        out.words[index] = filler;
    return true;
}

static bool read_from_records(HoloColumnReader *reader, const VectorEntry *entry,
                              const HoloSelection *rows, HoloArena *arena, int64_t *out,
                              const uint64_t **nulls)
{
    if (!read_field(reader, entry->index, rows, arena, (HoloFieldWords){.words = out}, nulls))
        return false;
    if (reader->type == HOLO_FLOAT)
        holo_floats_unrotate(out, rows->count, reader->field->flags & HOLO_FIELD_FLOAT4);
    if (reader->type == HOLO_DECIMAL && !(entry->stored.flags & HOLO_HAS_RANGE))
        for (uint32_t index = 0; index < rows->count; index++)
            out[index] = mixed_decimal(reader, holo_decimal_units(out[index]),
                                       holo_decimal_tag(out[index]), arena);
    check_values(reader, &entry->stored, out, rows->count);
    return true;
}

/* Makes entries that point into records into strings of their own. */
static void decode_entries(HoloColumnReader *reader, HoloBytes *entries, uint32_t count,
                           HoloArena *arena)
{
    if (reader->chunks.size == 0) {
        holo_strings_copy(entries, count, arena);
        return;
    }
    HoloFsstDecoder *decoder =
        holo_buffer_reserve(&reader->symbols, reader->memory, sizeof *decoder, 0);
    if (!reader->has_symbols) {
        HoloInput input = holo_window_view(&reader->chunks, 0, reader->chunks.size);
        holo_fsst_read_symbols(decoder, &input);
        reader->has_symbols = true;
    }
    holo_fsst_decode(decoder, entries, count, arena);
}

static HoloVector read_inline_strings(HoloColumnReader *reader, uint32_t vector_index,
                                      const HoloSelection *rows, HoloArena *arena)
{
    int64_t words[HOLO_VECTOR_ROWS];
    const uint8_t *ends[HOLO_VECTOR_ROWS];
    HoloBytes *strings = HOLO_ARRAY(arena, HoloBytes, rows->count);
    HoloVector vector = {.type = HOLO_BYTES, .count = rows->count, .bytes = strings};
    if (!read_field(reader, vector_index, rows, arena,
                    (HoloFieldWords){.words = words, .ends = ends}, &vector.nulls))
        return holo_vector_constant(HOLO_BYTES, NULL, rows->count, arena);
    int64_t any_word = 0;
    for (uint32_t index = 0; index < rows->count; index++) {
        strings[index] =
            holo_inline_entry(holo_word_is_code(words[index]) ? 0 : words[index], ends[index]);
        any_word |= words[index];
    }
    decode_entries(reader, strings, rows->count, arena);
    for (uint32_t index = 0; holo_word_is_code(any_word) && index < rows->count; index++)
        if (holo_word_is_code(words[index]))
            strings[index] = fetch_string(reader, (int64_t)holo_word_half(words[index]), arena);
    return vector;
}

static bool read_words(HoloColumnReader *reader, const VectorEntry *entry,
                       const HoloSelection *rows, HoloArena *arena, int64_t *out,
                       const uint64_t **nulls)
{
    if (reader->field != NULL)
        return read_from_records(reader, entry, rows, arena, out, nulls);
    if (entry->zone.has_nulls)
        return read_among_nulls(reader, entry, rows, arena, out, nulls);
    HoloInput input = view_chunk(reader, entry);
    read_values(reader, &entry->stored, &input, rows, arena, out);
    return true;
}

static HoloVector read_strings(HoloColumnReader *reader, const VectorEntry *entry,
                               const HoloSelection *rows, HoloArena *arena)
{
    _Alignas(64) int64_t words[HOLO_VECTOR_ROWS + HOLO_GROUP];
    HoloVector vector = {.type = HOLO_BYTES, .count = rows->count};
    if (!read_words(reader, entry, rows, arena, words, &vector.nulls))
        return holo_vector_constant(HOLO_BYTES, NULL, rows->count, arena);
    uint32_t *codes = HOLO_ARRAY(arena, uint32_t, rows->count);
    narrow_codes(words, rows->count, reader->strings.dictionary.count, codes);
    vector.dictionary = &reader->strings.dictionary;
    vector.codes = codes;
    return vector;
}

static HoloVector read_numbers(HoloColumnReader *reader, const VectorEntry *entry,
                               const HoloSelection *rows, HoloArena *arena)
{
    int64_t *words = HOLO_ARRAY(arena, int64_t, holo_integers_room(rows));
    HoloVector vector = {
        .type = reader->type,
        .count = rows->count,
        .has_range = entry->stored.flags & HOLO_HAS_RANGE,
        .min = entry->stored.min,
        .max = entry->stored.max,
        .ints = words,
    };
    if (!read_words(reader, entry, rows, arena, words, &vector.nulls))
        return holo_vector_constant(reader->type, NULL, rows->count, arena);
    if (!vector.has_range)
        holo_vector_measure(&vector);
    return vector;
}

HoloVector holo_column_reader_read(HoloColumnReader *reader, uint32_t vector_index,
                                   const HoloSelection *rows, HoloArena *arena)
{
    if (reader->is_remote)
        return reader->remote->read(reader->remote, vector_index, rows, arena);
    VectorEntry entry = find_vector(reader, vector_index);
    if (rows->span != entry.span)
        holo_raise(HOLO_INTERNAL, "a selection of %u rows met a vector of %u", rows->span,
                   entry.span);
    if (!entry.zone.has_values || rows->count == 0)
        return holo_vector_constant(reader->type, NULL, rows->count, arena);
    if ((entry.stored.flags & HOLO_IS_UNIFORM) && !entry.zone.has_nulls) {
        HoloValue value = {.integer = entry.stored.min};
        if (reader->type == HOLO_BYTES)
            value.bytes = fetch_string(reader, entry.stored.min, arena);
        return holo_vector_constant(reader->type, &value, rows->count, arena);
    }
    if (has_inline_strings(reader))
        return read_inline_strings(reader, vector_index, rows, arena);
    return reader->type == HOLO_BYTES ? read_strings(reader, &entry, rows, arena)
                                      : read_numbers(reader, &entry, rows, arena);
}
