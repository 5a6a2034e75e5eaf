/*
 * NULLs are taken out first, so every encoding sees values alone. Whatever the type, each vector
 * then becomes integers: its words, their digits, or codes into a dictionary.
 */
#include "core/segment/column_writer.h"

#include "core/base/hash.h"
#include "core/base/threads.h"
#include "core/codec/bloom.h"
#include "core/codec/distinct.h"
#include "core/codec/floats.h"
#include "core/segment/bounds.h"
#include "core/segment/string_dictionary.h"
#include "core/vector/decimal.h"

/* Looking words up takes time, so a dictionary must save a quarter, and this many bits a value. */
#define DICTIONARY_MIN_SAVING 3

/* An integer filter pays if at most one in this many of the values in its range occurs. */
#define BLOOM_MIN_SPARSITY 64

typedef struct ColumnWriter {
    bool is_in_rows;
    const HoloVector *column;
    HoloStoredColumn *stored;
    HoloOutput *parts;
    HoloColumnMemo *memo;
    HoloArena arena;
    HoloArena scratch; /* for one chunk */

    /* The values that are not NULL, and where those of each vector start. */
    uint32_t count;
    union {
        const void *values;
        const int64_t *words;
        const HoloBytes *strings;
    };
    uint32_t vector_count;
    uint32_t starts[HOLO_SEGMENT_VECTORS + 1];
    HoloStoredVector vectors[HOLO_SEGMENT_VECTORS];
} ColumnWriter;

static void find_present(const ColumnWriter *writer, uint32_t vector, HoloSelection *present)
{
    holo_select_all(present, holo_vector_span(writer->column->count, vector));
    if (writer->column->nulls != NULL)
        holo_selection_remove(present, writer->column->nulls + (size_t)vector * HOLO_VECTOR_WORDS);
}

static void drop_nulls(ColumnWriter *writer)
{
    const HoloVector *column = writer->column;
    size_t width = holo_type_width(column->type);
    char *dense = column->nulls != NULL ? holo_alloc(&writer->arena, column->count * width) : NULL;
    writer->values = dense != NULL ? dense : column->values;
    for (uint32_t vector = 0; vector < writer->vector_count; vector++) {
        HoloSelection present;
        find_present(writer, vector, &present);
        size_t first = (size_t)vector * HOLO_VECTOR_ROWS;
        size_t next = writer->count;
        if (dense != NULL && column->type == HOLO_BYTES) {
            HOLO_FOR_EACH_BIT (row, present.bits, holo_words(present.span))
                ((HoloBytes *)dense)[next++] = column->bytes[first + row];
        } else if (dense != NULL) {
            holo_compress_64(&present, column->ints + first, (int64_t *)dense + next);
        }
        writer->vectors[vector].value_count = (uint16_t)present.count;
        writer->starts[vector + 1] = writer->count += present.count;
    }
    writer->stored->null_count = column->count - writer->count;
}

/* One way to write every vector's chunk. */
typedef struct Chunks {
    const uint32_t *codes; /* NULL to write the words themselves */
    HoloOutput output;
    HoloEncodings used;
    HoloFloatWriter floats;
    uint32_t ends[HOLO_SEGMENT_VECTORS];
} Chunks;

static HoloEncodings write_mixed_decimals(ColumnWriter *writer, HoloOutput *output,
                                          const int64_t *words, uint32_t count)
{
    int64_t *units = HOLO_ARRAY(&writer->arena, int64_t, count);
    int64_t *tags = HOLO_ARRAY(&writer->arena, int64_t, count);
    for (uint32_t index = 0; index < count; index++) {
        units[index] = holo_decimal_units(words[index]);
        tags[index] = holo_decimal_tag(words[index]);
    }
    HoloEncodings used =
        holo_integers_write(output, units, count, HOLO_INTEGER_CASCADE, &writer->scratch);
    holo_integers_write(output, tags, count, HOLO_INTEGER_CASCADE, &writer->scratch);
    return used;
}

static HoloEncodings write_values(ColumnWriter *writer, Chunks *chunks, uint32_t vector)
{
    HoloType type = writer->column->type;
    HoloOutput *output = &chunks->output;
    uint32_t start = writer->starts[vector];
    uint32_t count = writer->vectors[vector].value_count;
    if (type == HOLO_DECIMAL && !(writer->vectors[vector].flags & HOLO_HAS_RANGE))
        return write_mixed_decimals(writer, output, writer->words + start, count);
    if (chunks->codes != NULL) {
        int64_t codes[HOLO_VECTOR_ROWS];
        for (size_t index = 0; index < count; index++)
            codes[index] = chunks->codes[start + index];
        return holo_integers_write(
            output, codes, count, HOLO_INTEGER_CASCADE | HOLO_USES(HOLO_COUNTED), &writer->scratch);
    }
    if (type == HOLO_FLOAT)
        return holo_floats_write(&chunks->floats, output, writer->words + start, count,
                                 &writer->scratch);
    return holo_integers_write(output, writer->words + start, count, HOLO_INTEGER_CASCADE,
                               &writer->scratch);
}

static Chunks write_chunks(ColumnWriter *writer, const uint32_t *codes)
{
    Chunks chunks = {.codes = codes, .output = {.memory = writer->arena.memory}};
    for (uint32_t vector = 0; vector < writer->vector_count; vector++) {
        holo_poll();
        HoloSelection present;
        find_present(writer, vector, &present);
        if (present.count > 0 && !holo_selects_all(&present))
            holo_marks_write(&chunks.output, &present);
        if (present.count > 0 && !(writer->vectors[vector].flags & HOLO_IS_UNIFORM))
            chunks.used |= write_values(writer, &chunks, vector);
        chunks.ends[vector] = (uint32_t)chunks.output.size;
    }
    return chunks;
}

static void keep_vectors(ColumnWriter *writer)
{
    holo_put_bytes(&writer->parts[HOLO_PART_VECTORS], writer->vectors,
                   writer->vector_count * sizeof *writer->vectors);
}

static void keep_chunks(ColumnWriter *writer, const Chunks *chunks)
{
    for (uint32_t vector = 0; vector < writer->vector_count; vector++)
        writer->vectors[vector].chunk_end = chunks->ends[vector];
    keep_vectors(writer);
    writer->parts[HOLO_PART_CHUNKS] = chunks->output;
    writer->stored->encodings |= chunks->used;
}

static uint64_t *start_bloom(ColumnWriter *writer, uint32_t words)
{
    size_t size = words * sizeof(uint64_t);
    return memset(holo_output_extend(&writer->parts[HOLO_PART_BLOOM], size), 0, size);
}

static const HoloBytes *list_distinct(ColumnWriter *writer, const HoloBytes *strings,
                                      const HoloDistinct *distinct)
{
    HoloBytes *entries = HOLO_ARRAY(&writer->arena, HoloBytes, distinct->count);
    for (uint32_t code = 0; code < distinct->count; code++)
        entries[code] = strings[distinct->first_rows[code]];
    return entries;
}

static void write_dictionary(ColumnWriter *writer, const HoloBytes *entries, uint32_t count)
{
    bool keeps = writer->memo != NULL && !writer->is_in_rows && writer->column->type == HOLO_BYTES;
    if (keeps)
        writer->memo->coded.arena = &writer->memo->arena;
    holo_string_dictionary_write(writer->stored, writer->parts, entries, count, writer->is_in_rows,
                                 keeps ? &writer->memo->coded : NULL, &writer->arena);
}

static void bound_vector_codes(HoloStoredVector *vector, const uint32_t *codes)
{
    uint32_t min = UINT32_MAX;
    uint32_t max = 0;
    for (size_t index = 0; index < vector->value_count; index++) {
        min = HOLO_MIN(min, codes[index]);
        max = HOLO_MAX(max, codes[index]);
    }
    vector->min = min;
    vector->max = max;
    vector->flags = HOLO_HAS_RANGE | (min == max ? HOLO_IS_UNIFORM : 0);
}

static void bound_strings(ColumnWriter *writer, const HoloBytes *entries,
                          const HoloDistinct *distinct)
{
    HoloKeyedStrings keyed = holo_key_strings(entries, distinct->count, &writer->arena);
    HoloStoredTextBounds texts[HOLO_SEGMENT_VECTORS] = {0};
    uint32_t extremes[2 * HOLO_SEGMENT_VECTORS];
    uint32_t found = 0;
    for (uint32_t vector = 0; vector < writer->vector_count; vector++) {
        uint32_t count = writer->vectors[vector].value_count;
        if (count == 0)
            continue;
        holo_poll();
        const uint32_t *codes = distinct->codes + writer->starts[vector];
        bound_vector_codes(&writer->vectors[vector], codes);
        HoloCodeBounds bounds = holo_bound_codes(keyed, codes, count);
        texts[vector] = holo_store_text_bounds(entries[bounds.least], entries[bounds.greatest]);
        extremes[found++] = bounds.least;
        extremes[found++] = bounds.greatest;
    }
    HoloCodeBounds bounds = holo_bound_codes(keyed, extremes, found);
    writer->stored->text = holo_store_text_bounds(entries[bounds.least], entries[bounds.greatest]);
    if (writer->vector_count > 1 && distinct->count > 1)
        holo_put_bytes(&writer->parts[HOLO_PART_TEXT_BOUNDS], texts,
                       writer->vector_count * sizeof *texts);
}

static HoloDistinct find_distinct_strings(ColumnWriter *writer)
{
    HoloColumnMemo *memo = writer->memo;
    if (memo == NULL)
        return holo_distinct_bytes(writer->strings, writer->count, &writer->arena);
    if (memo->distinct.count == 0)
        memo->distinct = holo_distinct_bytes(writer->strings, writer->count, &memo->arena);
    return memo->distinct;
}

/* `entries` receives the distinct strings. */
static HoloDistinct summarize_strings(ColumnWriter *writer, const HoloBytes **entries)
{
    HoloStoredColumn *stored = writer->stored;
    for (uint32_t index = 0; index < writer->count; index++)
        stored->plain_bytes += writer->strings[index].length;
    HoloDistinct distinct = find_distinct_strings(writer);
    stored->distinct_estimate = distinct.count;
    stored->flags = distinct.count == 1 ? HOLO_IS_UNIFORM : 0;
    *entries = list_distinct(writer, writer->strings, &distinct);
    bound_strings(writer, *entries, &distinct);
    return distinct;
}

static void encode_strings(ColumnWriter *writer)
{
    const HoloBytes *entries;
    HoloDistinct distinct = summarize_strings(writer, &entries);
    write_dictionary(writer, entries, distinct.count);
    if (holo_column_is_constant(writer->stored, writer->column->count))
        return;
    Chunks chunks = write_chunks(writer, distinct.codes);
    keep_chunks(writer, &chunks);

    if (writer->vector_count > 1 && distinct.count > 2) {
        uint32_t words = holo_bloom_words(distinct.count);
        uint64_t *bloom = start_bloom(writer, words);
        for (uint32_t code = 0; code < distinct.count; code++)
            bloom[holo_bloom_word(distinct.hashes[code], words)] |=
                holo_bloom_bits(distinct.hashes[code]);
    }
}

/* A boxed bound is a pointer, which must not be stored. */
static HoloWordBounds storable(HoloWordBounds bounds)
{
    return bounds.flags & HOLO_HAS_BOUNDS ? bounds : (HoloWordBounds){0};
}

static void bound_words(ColumnWriter *writer)
{
    HoloType type = writer->column->type;
    HoloWordBounds all = {0};
    for (uint32_t index = 0; index < writer->vector_count; index++) {
        HoloStoredVector *vector = &writer->vectors[index];
        uint32_t start = writer->starts[index];
        if (vector->value_count == 0)
            continue;
        holo_poll();
        HoloWordBounds bounds = holo_bound_words(type, writer->words + start, vector->value_count);
        all = start == 0 ? bounds : holo_merge_bounds(type, all, bounds);
        bounds = storable(bounds);
        vector->flags = (uint16_t)bounds.flags;
        vector->min = bounds.min;
        vector->max = bounds.max;
    }
    all = storable(all);
    writer->stored->flags = (uint8_t)all.flags;
    writer->stored->min = all.min;
    writer->stored->max = all.max;
}

/* Moves boxed decimals to the strings, and puts their codes in place of the pointers. */
static void unbox_decimals(ColumnWriter *writer)
{
    HoloBytes *boxes = HOLO_ARRAY(&writer->arena, HoloBytes, writer->count);
    uint32_t count = 0;
    for (uint32_t index = 0; index < writer->count; index++)
        if (holo_decimal_tag(writer->words[index]) == HOLO_DECIMAL_BOXED) {
            boxes[count] = holo_decimal_to_stored(writer->words[index], &writer->arena);
            writer->stored->plain_bytes += boxes[count++].length;
        }
    if (count == 0)
        return;
    HoloDistinct distinct = holo_distinct_bytes(boxes, count, &writer->arena);
    write_dictionary(writer, list_distinct(writer, boxes, &distinct), distinct.count);
    int64_t *words = HOLO_ARRAY(&writer->arena, int64_t, writer->count);
    for (uint32_t index = 0, box = 0; index < writer->count; index++)
        words[index] = holo_decimal_tag(writer->words[index]) == HOLO_DECIMAL_BOXED
                           ? holo_decimal(distinct.codes[box++], HOLO_DECIMAL_BOXED)
                           : writer->words[index];
    writer->words = words;
}

static bool dictionary_pays(const ColumnWriter *writer, size_t size, size_t direct_size)
{
    return size <= direct_size / 4 * 3 &&
           (direct_size - size) * 8 >= (size_t)DICTIONARY_MIN_SAVING * writer->count;
}

/* Expects codes to shrink as the words did, and first appearances to need no code. */
static size_t guess_dictionary_size(const ColumnWriter *writer, size_t direct_size)
{
    const HoloStoredColumn *stored = writer->stored;
    uint32_t distinct = stored->distinct_estimate;
    size_t code_bits = holo_bit_width(distinct);
    size_t codes = code_bits * (writer->count - distinct) / 8;
    if (stored->flags & HOLO_HAS_RANGE) {
        size_t word_bits = holo_bit_width((uint64_t)stored->max - (uint64_t)stored->min);
        codes = HOLO_MIN(codes, direct_size * code_bits / HOLO_MAX(word_bits, 1));
    }
    return codes + distinct * sizeof(int64_t);
}

static void try_dictionary(ColumnWriter *writer, Chunks *chunks)
{
    size_t direct_size = chunks->output.size;
    if (!dictionary_pays(writer, guess_dictionary_size(writer, direct_size), direct_size))
        return;
    HoloDistinct distinct = holo_distinct_words(writer->words, writer->count, &writer->arena);
    writer->stored->distinct_estimate = distinct.count;
    Chunks coded = write_chunks(writer, distinct.codes);
    size_t size = distinct.count * sizeof(int64_t);
    if (!dictionary_pays(writer, coded.output.size + size, direct_size)) {
        holo_output_free(&coded.output);
        return;
    }
    holo_output_free(&chunks->output);
    *chunks = coded;
    chunks->used |= HOLO_USES(HOLO_DICTIONARY);
    int64_t *words = (int64_t *)holo_output_extend(&writer->parts[HOLO_PART_WORDS], size);
    for (uint32_t code = 0; code < distinct.count; code++)
        words[code] = writer->words[distinct.first_rows[code]];
}

/* Whether a value within the bounds is likely to be absent, yet within many vectors' bounds. */
static bool wants_bloom(const ColumnWriter *writer)
{
    const HoloStoredColumn *stored = writer->stored;
    if (writer->column->type != HOLO_INT || stored->distinct_estimate <= 2)
        return false;
    uint64_t span = (uint64_t)stored->max - (uint64_t)stored->min;
    double covered = 0;
    for (uint32_t index = 0; index < writer->vector_count; index++)
        covered +=
            (double)((uint64_t)writer->vectors[index].max - (uint64_t)writer->vectors[index].min);
    if (covered <= 2 * (double)span || span / BLOOM_MIN_SPARSITY < stored->distinct_estimate)
        return false;
    HoloFrame frame =
        holo_find_frame(writer->words, writer->count, (HoloRange){stored->min, stored->max});
    return span / frame.step / BLOOM_MIN_SPARSITY >= stored->distinct_estimate;
}

static void write_word_bloom(ColumnWriter *writer)
{
    uint32_t words = holo_bloom_words(writer->stored->distinct_estimate);
    uint64_t *bloom = start_bloom(writer, words);
    for (uint32_t index = 0; index < writer->count; index++) {
        uint64_t hash = holo_hash_word((uint64_t)writer->words[index]);
        bloom[holo_bloom_word(hash, words)] |= holo_bloom_bits(hash);
    }
}

/* Returns false if the column is constant, so that nothing more is to be stored. */
static bool summarize_words(ColumnWriter *writer)
{
    HoloStoredColumn *stored = writer->stored;
    stored->plain_bytes = writer->count * sizeof(int64_t);
    stored->distinct_estimate = 1;
    bound_words(writer);
    if (holo_column_is_constant(stored, writer->column->count))
        return false;
    if (writer->column->type == HOLO_DECIMAL && !(stored->flags & HOLO_HAS_RANGE))
        unbox_decimals(writer);
    stored->distinct_estimate =
        holo_estimate_distinct(writer->words, writer->count, &writer->arena);
    return true;
}

static void encode_words(ColumnWriter *writer)
{
    if (!summarize_words(writer))
        return;
    Chunks chunks = write_chunks(writer, NULL);
    try_dictionary(writer, &chunks);
    keep_chunks(writer, &chunks);
    if (wants_bloom(writer))
        write_word_bloom(writer);
}

static void start_column(ColumnWriter *writer, HoloColumnTask task)
{
    memset(task.stored, 0, sizeof *task.stored);
    task.stored->type = (uint8_t)task.column->type;
    for (int part = 0; part < HOLO_PART_COUNT; part++)
        task.parts[part] = (HoloOutput){.memory = task.memory};
    *writer = (ColumnWriter){
        .column = task.column,
        .stored = task.stored,
        .parts = task.parts,
        .memo = task.memo,
        .arena = holo_arena(task.memory),
        .scratch = holo_arena(task.memory),
        .vector_count = holo_vector_count(task.column->count),
    };
    drop_nulls(writer);
}

static void finish_column(ColumnWriter *writer)
{
    holo_arena_free(&writer->arena);
    holo_arena_free(&writer->scratch);
    for (int part = 0; part < HOLO_PART_COUNT; part++) {
        if (writer->parts[part].size > UINT32_MAX)
            holo_raise(HOLO_LIMIT_EXCEEDED, "a column cannot take more than 4 GB of one segment");
        writer->stored->part_sizes[part] = (uint32_t)writer->parts[part].size;
    }
}

void holo_column_encode(HoloColumnTask task)
{
    ColumnWriter writer;
    start_column(&writer, task);
    if (writer.count > 0 && task.column->type == HOLO_BYTES)
        encode_strings(&writer);
    else if (writer.count > 0)
        encode_words(&writer);
    finish_column(&writer);
}

static void number_strings(ColumnWriter *writer, HoloFieldWriter *field, size_t inline_limit)
{
    const HoloBytes *entries;
    HoloDistinct distinct = summarize_strings(writer, &entries);
    if (holo_column_is_constant(writer->stored, writer->column->count)) {
        write_dictionary(writer, entries, distinct.count);
        return;
    }
    HoloStrings apart = holo_field_set_strings(field, &distinct, entries, inline_limit,
                                               &writer->parts[HOLO_PART_CHUNKS]);
    if (apart.count > 0)
        write_dictionary(writer, apart.strings, apart.count);
    if (field->contents.field.flags & HOLO_FIELD_INLINE) {
        writer->stored->flags &= ~HOLO_IS_ASCII;
        for (uint32_t index = 0; index < writer->vector_count; index++)
            writer->vectors[index] =
                (HoloStoredVector){.value_count = writer->vectors[index].value_count};
    }
}

HoloFieldContents holo_field_encode(HoloColumnTask task, size_t inline_limit)
{
    const HoloVector *column = task.column;
    ColumnWriter writer;
    start_column(&writer, task);
    writer.is_in_rows = true;
    HoloFieldWriter field = {
        .contents = {.arena = holo_arena(task.memory)},
        .coded = task.memo != NULL && task.memo->coded.entries != NULL ? &task.memo->coded : NULL,
        .rows = column->count,
        .count = writer.count,
        .scratch = &writer.arena,
    };
    if (writer.count > 0 && column->type == HOLO_BYTES)
        number_strings(&writer, &field, inline_limit);
    else if (writer.count > 0 && summarize_words(&writer))
        holo_field_set_words(&field, column->type, writer.words);
    if (!holo_column_is_constant(task.stored, column->count)) {
        keep_vectors(&writer);
        task.stored->encodings |= HOLO_USES(HOLO_RECORDS) | field.used;
    }
    finish_column(&writer);
    return field.contents;
}
