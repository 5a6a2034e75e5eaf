#include "core/segment/lookup.h"

#include "core/codec/floats.h"
#include "core/segment/string_lookup.h"
#include "core/vector/decimal.h"

#define CACHE_LINE 64

/* The CPU's own prefetcher follows a record that is longer than this. */
#define PREFETCHED_BYTES 256

/* What is kept of a column. The pointers are set on first use. */
typedef struct Column {
    HoloType type;
    bool is_constant;
    uint32_t word_count; /* in its dictionary */
    uint64_t chunks_start;
    uint32_t chunks_size;
    const HoloStoredVector *vectors;
    HoloStringLookup *strings;
    HoloFsstDecoder *symbols; /* of inline strings */
} Column;

struct HoloLookup {
    HoloLookupShape shape;
    HoloViewer *viewer;
    bool is_in_rows;
    uint32_t rows;
    HoloRecords records;
    const HoloSegment *segment;
    HoloArena *arena;
    Column columns[];
};

HoloLookup *holo_lookup_create(const HoloSegment *segment, HoloViewer *viewer, HoloArena *arena)
{
    if (segment->layout == HOLO_LAYOUT_BOTH)
        segment = holo_segment_open_rows(segment, arena);
    uint8_t *types = HOLO_ARRAY(arena, uint8_t, segment->column_count);
    for (uint32_t index = 0; index < segment->column_count; index++)
        types[index] = (uint8_t)segment->columns[index].summary.type;
    HoloLookup *lookup = holo_alloc(arena, sizeof *lookup + segment->column_count * sizeof(Column));
    *lookup = (HoloLookup){
        .shape = {segment->column_count, types},
        .viewer = segment->methods == NULL ? viewer : NULL,
        .is_in_rows = segment->layout == HOLO_LAYOUT_ROWS,
        .rows = segment->rows,
        .records = segment->records,
        .segment = segment,
        .arena = arena,
    };
    for (uint32_t index = 0; segment->methods == NULL && index < segment->column_count; index++) {
        const HoloSegmentColumn *column = &segment->columns[index];
        lookup->columns[index] = (Column){
            .type = column->summary.type,
            .is_constant = holo_column_is_constant(column->stored, segment->rows),
            .word_count = column->stored->part_sizes[HOLO_PART_WORDS] / sizeof(int64_t),
            .chunks_start = column->part_starts[HOLO_PART_CHUNKS],
            .chunks_size = column->stored->part_sizes[HOLO_PART_CHUNKS],
        };
    }
    return lookup;
}

static inline bool is_in(HoloColumnSet columns, uint32_t column)
{
    return column >= columns.from && (columns.is_wanted == NULL || columns.is_wanted[column]);
}

static HoloInput read_part(HoloLookup *lookup, uint32_t column, HoloPart part)
{
    return holo_read_part(lookup->segment->file, &lookup->segment->columns[column], part,
                          lookup->arena);
}

static HoloStringLookup *strings_of(HoloLookup *lookup, uint32_t column)
{
    Column *kept = &lookup->columns[column];
    if (kept->strings == NULL)
        kept->strings =
            holo_string_lookup_create(lookup->segment->file, &lookup->segment->columns[column],
                                      lookup->viewer, lookup->arena);
    return kept->strings;
}

static HoloDecimal join_decimal(HoloLookup *lookup, uint32_t column, int64_t units, int64_t tag,
                                HoloArena *arena)
{
    if ((uint64_t)tag <= HOLO_DECIMAL_MAX_SCALE)
        return holo_decimal(units, (unsigned)tag);
    HoloBytes box = tag == HOLO_DECIMAL_BOXED ? holo_string_lookup_read(strings_of(lookup, column),
                                                                        (uint64_t)units, arena)
                                              : holo_empty_bytes;
    return holo_unusual_decimal(tag, box, arena);
}

static HoloDecimal decimal_of(HoloLookup *lookup, uint32_t column, int64_t word, HoloArena *arena)
{
    return join_decimal(lookup, column, holo_decimal_units(word), holo_decimal_tag(word), arena);
}

/* The word of a constant column; for a string, its code. Returns false for NULL. */
static bool read_constant(const HoloLookup *lookup, uint32_t column, int64_t *word)
{
    const HoloStoredColumn *stored = lookup->segment->columns[column].stored;
    *word = stored->type == HOLO_BYTES ? 0 : stored->min;
    return stored->null_count == 0;
}

/* Segments in rows */

/* Where the record lies if all are of one size. Even a near miss finds its page for the CPU. */
static void prefetch_guess(const HoloLookup *lookup, uint32_t row)
{
    const HoloRecords *records = &lookup->records;
    holo_prefetch_stored(lookup->viewer, records->start + records->size * row / lookup->rows);
}

static HoloInput view_record(const HoloLookup *lookup, uint32_t row, HoloArena *arena)
{
    const HoloRecords *records = &lookup->records;
    HoloViewer *viewer = lookup->viewer;
    uint64_t start = (uint64_t)row * records->record_size;
    size_t size = records->record_size;
    if (records->has_ends) {
        prefetch_guess(lookup, row);
        uint32_t ends[2];
        memcpy(ends,
               viewer->view(viewer, records->ends_start + row * sizeof *ends, sizeof ends, arena),
               sizeof ends);
        holo_check_segment((uint64_t)ends[0] + size <= ends[1] && ends[1] <= records->size);
        start = ends[0];
        size = ends[1] - ends[0];
    }
    if (size == 0)
        return holo_input(holo_empty_bytes.data, 0);
    return holo_input(viewer->view(viewer, records->start + start, size, arena), size);
}

static HoloBytes decode_inline(HoloLookup *lookup, uint32_t column, HoloBytes entry,
                               HoloArena *arena)
{
    Column *kept = &lookup->columns[column];
    if (kept->chunks_size == 0)
        return entry;
    if (kept->symbols == NULL) {
        HoloFsstDecoder *decoder = HOLO_ARRAY(lookup->arena, HoloFsstDecoder, 1);
        HoloInput input = read_part(lookup, column, HOLO_PART_CHUNKS);
        holo_fsst_read_symbols(decoder, &input);
        kept->symbols = decoder;
    }
    holo_fsst_decode(kept->symbols, &entry, 1, arena);
    return entry;
}

static inline void decode_field(HoloLookup *lookup, uint32_t column, const uint8_t *tail,
                                HoloArena *arena, HoloValue *value)
{
    const HoloField *field = &lookup->records.fields[column];
    int64_t word = value->integer;
    bool is_inline = field->flags & HOLO_FIELD_INLINE;
    if (field->type == HOLO_FLOAT && !field->is_constant)
        holo_floats_unrotate(&value->integer, 1, field->flags & HOLO_FIELD_FLOAT4);
    else if (field->type == HOLO_DECIMAL)
        value->decimal = decimal_of(lookup, column, word, arena);
    else if (is_inline && !holo_word_is_code(word))
        value->bytes = decode_inline(lookup, column, holo_inline_entry(word, tail), arena);
    else if (field->type == HOLO_BYTES)
        value->bytes = holo_string_lookup_read(
            strings_of(lookup, column), is_inline ? holo_word_half(word) : (uint64_t)word, arena);
}

static void read_record(HoloLookup *lookup, uint32_t row, HoloColumnSet columns, HoloArena *arena,
                        HoloValue *values, bool *nulls)
{
    HoloInput tail = view_record(lookup, row, arena);
    const uint8_t *record = holo_take_bytes(&tail, lookup->records.head_size);
    const HoloField *fields = lookup->records.fields;
    for (uint32_t column = 0; column < columns.to; column++) {
        const HoloField *field = &fields[column];
        bool is_wanted = is_in(columns, column);
        if (!is_wanted && !holo_field_is_in_tail(field))
            continue;
        bool is_null = holo_field_is_null(field, record);
        int64_t word = is_null ? 0 : holo_field_take(field, record, &tail);
        if (!is_wanted)
            continue;
        if (field->is_constant)
            is_null = !read_constant(lookup, column, &word);
        nulls[column] = is_null;
        values[column].integer = word;
        if (!is_null && field->type != HOLO_INT)
            decode_field(lookup, column, tail.next, arena, &values[column]);
    }
}

static void prefetch_record(const HoloLookup *lookup, uint32_t row, int step)
{
    const HoloRecords *records = &lookup->records;
    HoloViewer *viewer = lookup->viewer;
    uint64_t start = (uint64_t)row * records->record_size;
    uint64_t size = records->record_size;
    if (records->has_ends) {
        const void *place = viewer->address(viewer, records->ends_start + row * sizeof(uint32_t));
        __builtin_prefetch(place);
        if (step == 0 || place == NULL)
            return;
        uint32_t ends[2];
        memcpy(ends, place, sizeof ends);
        start = ends[0];
        size = ends[1] - ends[0];
    } else if (step > 0) {
        return;
    }
    size = HOLO_MIN(size, PREFETCHED_BYTES);
    const char *record = viewer->address(viewer, records->start + start);
    for (size_t at = 0; record != NULL && at < size + CACHE_LINE - 1; at += CACHE_LINE)
        __builtin_prefetch(record + HOLO_MIN(at, size));
}

/* Segments in columns */

static const HoloStoredVector *vectors_of(HoloLookup *lookup, uint32_t column)
{
    Column *kept = &lookup->columns[column];
    if (kept->vectors == NULL)
        kept->vectors = (const HoloStoredVector *)read_part(lookup, column, HOLO_PART_VECTORS).next;
    return kept->vectors;
}

static int64_t look_up_word(const HoloLookup *lookup, uint32_t column, uint64_t code,
                            HoloArena *arena)
{
    holo_check_segment(code < lookup->columns[column].word_count);
    uint64_t start = lookup->segment->columns[column].part_starts[HOLO_PART_WORDS];
    return (int64_t)holo_load_word(lookup->viewer->view(
        lookup->viewer, start + code * sizeof(int64_t), sizeof(int64_t), arena));
}

/* A value, or a string's code. Returns false for NULL. */
static bool read_word(HoloLookup *lookup, uint32_t column, uint32_t row, HoloArena *arena,
                      int64_t *word)
{
    const Column *kept = &lookup->columns[column];
    uint32_t index = row % HOLO_VECTOR_ROWS;
    const HoloStoredVector *vector = &vectors_of(lookup, column)[row / HOLO_VECTOR_ROWS];
    uint32_t start = row >= HOLO_VECTOR_ROWS ? vector[-1].chunk_end : 0;
    uint32_t count = holo_vector_span(lookup->rows, row / HOLO_VECTOR_ROWS);
    holo_check_segment(start <= vector->chunk_end && vector->chunk_end <= kept->chunks_size);
    HoloPeek chunk = {lookup->viewer, arena, kept->chunks_start + start,
                      kept->chunks_start + vector->chunk_end};
    if (vector->value_count < count) {
        HoloRank rank = {0};
        if (vector->value_count > 0)
            rank = holo_marks_rank(&chunk, count, index);
        if (!rank.is_marked)
            return false;
        count = rank.marked;
        index = rank.before;
    }

    if (vector->flags & HOLO_IS_UNIFORM) {
        *word = vector->min;
    } else if (kept->type == HOLO_DECIMAL && !(vector->flags & HOLO_HAS_RANGE)) {
        int64_t units = holo_integers_peek(&chunk, count, index);
        *word =
            join_decimal(lookup, column, units, holo_integers_peek(&chunk, count, index), arena);
        return true;
    } else if (kept->word_count > 0) {
        *word =
            look_up_word(lookup, column, (uint64_t)holo_integers_peek(&chunk, count, index), arena);
    } else if (kept->type == HOLO_FLOAT) {
        *word = holo_floats_peek(&chunk, count, index);
    } else {
        *word = holo_integers_peek(&chunk, count, index);
    }
    if (kept->type == HOLO_DECIMAL)
        *word = decimal_of(lookup, column, *word, arena);
    return true;
}

/*
 * The chunk's head, and where the value lies if the chunk is little more than packed numbers. Where
 * a vector's strings are all new, their codes can be told without it.
 */
static void prefetch_chunks(const HoloLookup *lookup, uint32_t row, HoloColumnSet columns, int step)
{
    for (uint32_t column = columns.from; column < columns.to; column++) {
        const Column *kept = &lookup->columns[column];
        if (kept->vectors == NULL || !is_in(columns, column))
            continue;
        const HoloStoredVector *vector = &kept->vectors[row / HOLO_VECTOR_ROWS];
        if (step == 0) {
            __builtin_prefetch(vector);
            continue;
        }
        uint32_t start = row >= HOLO_VECTOR_ROWS ? vector[-1].chunk_end : 0;
        uint64_t size = vector->chunk_end - start;
        if (kept->strings != NULL && kept->type == HOLO_BYTES &&
            (uint64_t)vector->max - (uint64_t)vector->min == HOLO_VECTOR_ROWS - 1)
            holo_string_lookup_prefetch(kept->strings,
                                        (uint64_t)vector->min + row % HOLO_VECTOR_ROWS);
        holo_prefetch_stored(lookup->viewer, kept->chunks_start + start);
        if (size > CACHE_LINE)
            holo_prefetch_stored(lookup->viewer,
                                 kept->chunks_start + start + sizeof(int64_t) +
                                     size * (row % HOLO_VECTOR_ROWS) / HOLO_VECTOR_ROWS);
    }
}

/* Each pass over the columns waits for memory once, where a value at a time would wait for each. */
static void read_columns(HoloLookup *lookup, uint32_t row, HoloColumnSet columns, HoloArena *arena,
                         HoloValue *values, bool *nulls)
{
    for (int step = 0; step < HOLO_PREFETCH_STEPS; step++)
        prefetch_chunks(lookup, row, columns, step);
    for (uint32_t column = columns.from; column < columns.to; column++) {
        if (!is_in(columns, column))
            continue;
        int64_t *word = &values[column].integer;
        nulls[column] = lookup->columns[column].is_constant
                            ? !read_constant(lookup, column, word)
                            : !read_word(lookup, column, row, arena, word);
        if (!nulls[column] && lookup->columns[column].type == HOLO_BYTES)
            holo_string_lookup_prefetch(strings_of(lookup, column), (uint64_t)*word);
    }
    for (uint32_t column = columns.from; column < columns.to; column++)
        if (lookup->columns[column].type == HOLO_BYTES && is_in(columns, column) && !nulls[column])
            values[column].bytes = holo_string_lookup_read(lookup->columns[column].strings,
                                                           (uint64_t)values[column].integer, arena);
}

static void read_remote(const HoloSegment *segment, uint32_t row, HoloColumnSet columns,
                        HoloArena *arena, HoloValue *values, bool *nulls)
{
    for (uint32_t column = columns.from; column < columns.to; column++)
        if (is_in(columns, column))
            nulls[column] =
                !segment->methods->value(segment->context, column, row, arena, &values[column]);
}

void holo_lookup_read(HoloLookup *lookup, uint32_t row, HoloColumnSet columns, HoloArena *arena,
                      HoloValue *values, bool *nulls)
{
    holo_check_segment(row < lookup->rows);
    if (lookup->viewer == NULL)
        read_remote(lookup->segment, row, columns, arena, values, nulls);
    else if (lookup->is_in_rows)
        read_record(lookup, row, columns, arena, values, nulls);
    else
        read_columns(lookup, row, columns, arena, values, nulls);
}

void holo_lookup_prefetch(HoloLookup *lookup, uint32_t row, HoloColumnSet columns, int step)
{
    if (lookup->viewer == NULL || row >= lookup->rows)
        return;
    if (lookup->is_in_rows)
        prefetch_record(lookup, row, step);
    else
        prefetch_chunks(lookup, row, columns, step);
}

/* A viewer that copies everything. */
typedef struct Copier {
    HoloViewer viewer;
    const HoloSegmentFile *file;
} Copier;

static const uint8_t *copy_bytes(HoloViewer *self, uint64_t offset, size_t length, HoloArena *arena)
{
    const HoloSegmentFile *file = ((Copier *)self)->file;
    uint8_t *bytes = holo_alloc_aligned(arena, length, 1);
    file->read(file, offset, length, bytes);
    return bytes;
}

static const void *no_address(HoloViewer *self HOLO_UNUSED, uint64_t offset HOLO_UNUSED)
{
    return NULL;
}

bool holo_segment_value(const HoloSegment *segment, uint32_t column, uint32_t row, HoloArena *arena,
                        HoloValue *value)
{
    if (segment->methods != NULL)
        return segment->methods->value(segment->context, column, row, arena, value);
    Copier copier = {{copy_bytes, no_address}, segment->file};
    HoloArena scratch = holo_arena(arena->memory);
    HoloValue *values = HOLO_ARRAY(&scratch, HoloValue, column + 1);
    bool *nulls = HOLO_ARRAY(&scratch, bool, column + 1);
    holo_lookup_read(holo_lookup_create(segment, &copier.viewer, &scratch), row,
                     (HoloColumnSet){.from = column, .to = column + 1}, &scratch, values, nulls);
    bool is_found = !nulls[column];
    if (is_found)
        *value = holo_value_copy(segment->columns[column].summary.type, values[column], arena);
    holo_arena_free(&scratch);
    return is_found;
}
