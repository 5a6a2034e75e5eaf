/* The plain format: a directory, then each column's NULL bitmap, words and payloads. */
#include "core/base/error.h"
#include "core/segment/writer.h"
#include "core/vector/decimal.h"

typedef struct Entry {
    uint64_t type, start, size, null_count, has_bounds;
    int64_t min, max;
} Entry;

struct HoloSegment {
    const HoloSegmentFile *file;
    uint32_t counts[2];
    Entry *entries;
    HoloColumnSummary *summaries;
};

struct HoloColumnReader {
    HoloDictionary dictionary;
    const HoloSegment *segment;
    uint32_t column;
};

static size_t null_bytes(uint32_t rows)
{
    return holo_words(rows) * 8;
}

static HoloBytes encode_column(const HoloVector *column, Entry *entry, HoloArena *arena)
{
    uint32_t rows = column->count;
    bool is_word = column->type < HOLO_DECIMAL;
    HoloBytes *parts = HOLO_ZEROS(arena, HoloBytes, is_word ? 0 : rows);
    size_t size = null_bytes(rows) + (rows + 1) * (size_t)8, end = size;
    for (uint32_t row = 0; row < rows && !is_word; row++)
        if (!holo_vector_is_null(column, row)) {
            parts[row] = column->type == HOLO_BYTES
                             ? column->bytes[row]
                             : holo_decimal_to_stored(column->ints[row], arena);
            size += parts[row].length;
        }
    char *data = holo_alloc_zero(arena, size);
    int64_t *words = (int64_t *)(data + null_bytes(rows));
    for (uint32_t row = 0; row < rows; row++) {
        bool is_null = holo_vector_is_null(column, row);
        words[row] = !is_word ? (int64_t)end : is_null ? 0 : column->ints[row];
        if (is_null) {
            holo_set_bit((uint64_t *)data, row);
            entry->null_count++;
        } else if (!is_word) {
            memcpy(data + end, parts[row].data, parts[row].length);
            end += parts[row].length;
        } else if (column->type == HOLO_INT) {
            entry->min = entry->has_bounds ? HOLO_MIN(entry->min, words[row]) : words[row];
            entry->max = entry->has_bounds ? HOLO_MAX(entry->max, words[row]) : words[row];
            entry->has_bounds = true;
        }
    }
    words[rows] = (int64_t)end;
    return (HoloBytes){data, size};
}

HoloSegmentImage holo_segment_encode(const HoloVector *columns, uint32_t column_count, int workers,
                                     HoloArena *arena)
{
    (void)workers;
    HoloBytes *pieces = HOLO_ARRAY(arena, HoloBytes, column_count + 1);
    uint64_t size = 8 + column_count * sizeof(Entry);
    uint32_t *head = holo_alloc_zero(arena, size);
    head[0] = columns[0].count;
    head[1] = column_count;
    pieces[0] = (HoloBytes){(char *)head, size};
    for (uint32_t column = 0; column < column_count; column++) {
        Entry *entry = (Entry *)(head + 2) + column;
        pieces[column + 1] = encode_column(&columns[column], entry, arena);
        entry->type = columns[column].type;
        entry->start = size;
        size += entry->size = pieces[column + 1].length;
    }
    return (HoloSegmentImage){head[0], column_count + 1, pieces, size};
}

HoloSegment *holo_segment_open(const HoloSegmentFile *file, HoloArena *arena)
{
    HoloSegment *segment = HOLO_NEW(arena, HoloSegment);
    segment->file = file;
    file->read(file, 0, 8, segment->counts);
    uint32_t rows = segment->counts[0], count = segment->counts[1];
    segment->entries = HOLO_ARRAY(arena, Entry, count);
    segment->summaries = HOLO_ARRAY(arena, HoloColumnSummary, count);
    file->read(file, 8, count * sizeof(Entry), segment->entries);
    for (uint32_t column = 0; column < count; column++) {
        Entry *entry = &segment->entries[column];
        HoloZone zone = {entry->null_count > 0,
                         entry->null_count < rows,
                         entry->has_bounds,
                         {.integer = entry->min},
                         {.integer = entry->max}};
        segment->summaries[column] = (HoloColumnSummary){
            entry->type, zone, entry->null_count, rows, entry->size, entry->size, "plain"};
    }
    return segment;
}

uint32_t holo_segment_rows(const HoloSegment *segment)
{
    return segment->counts[0];
}

uint32_t holo_segment_columns(const HoloSegment *segment)
{
    return segment->counts[1];
}

const HoloColumnSummary *holo_segment_summary(const HoloSegment *segment, uint32_t column)
{
    return &segment->summaries[column];
}

bool holo_segment_may_contain(const HoloSegment *segment, uint32_t column, HoloValue value)
{
    (void)value;
    return segment->summaries[column].zone.has_values;
}

static void *fetch_range(const HoloSegment *segment, uint32_t column, uint64_t offset,
                         size_t length, HoloArena *arena)
{
    void *to = holo_alloc(arena, length);
    if (length > 0)
        segment->file->read(segment->file, segment->entries[column].start + offset, length, to);
    return to;
}

static HoloBytes fetch_payload(const HoloSegment *segment, uint32_t column, uint32_t row,
                               HoloArena *arena)
{
    uint64_t *ends =
        fetch_range(segment, column, null_bytes(segment->counts[0]) + row * 8UL, 16, arena);
    size_t length = ends[1] - ends[0];
    return (HoloBytes){fetch_range(segment, column, ends[0], length, arena), length};
}

bool holo_segment_value(const HoloSegment *segment, uint32_t column, uint32_t row, HoloArena *arena,
                        HoloValue *value)
{
    const Entry *entry = &segment->entries[column];
    if (entry->null_count > 0 &&
        holo_bit(fetch_range(segment, column, row / 64 * 8UL, 8, arena), row % 64))
        return false;
    if (entry->type < HOLO_DECIMAL)
        value->integer = *(int64_t *)fetch_range(
            segment, column, null_bytes(segment->counts[0]) + row * 8UL, 8, arena);
    else if (entry->type == HOLO_BYTES)
        value->bytes = fetch_payload(segment, column, row, arena);
    else
        value->decimal =
            holo_decimal_from_stored(fetch_payload(segment, column, row, arena), arena);
    return true;
}

static void fetch_entries(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                          HoloArena *arena, HoloBytes *out)
{
    HoloColumnReader *reader = (HoloColumnReader *)self;
    for (uint32_t index = 0; index < count; index++)
        out[index] = fetch_payload(reader->segment, reader->column, codes[index], arena);
}

HoloColumnReader *holo_column_reader_create(HoloArena *arena)
{
    return HOLO_NEW(arena, HoloColumnReader);
}

void holo_column_reader_open(HoloColumnReader *reader, const HoloSegment *segment, uint32_t column)
{
    *reader = (HoloColumnReader){
        {holo_dictionary_identity(), segment->counts[0], fetch_entries}, segment, column};
}

HoloZone holo_column_reader_zone(HoloColumnReader *reader, uint32_t vector_index)
{
    (void)vector_index;
    HoloZone zone = reader->segment->summaries[reader->column].zone;
    zone.has_bounds = false;
    return zone;
}

HoloVector holo_column_reader_read(HoloColumnReader *reader, uint32_t vector_index,
                                   const HoloSelection *rows, HoloArena *arena)
{
    const HoloSegment *segment = reader->segment;
    uint32_t first = vector_index * HOLO_VECTOR_ROWS, column = reader->column;
    HoloVector whole = {.type = segment->entries[column].type, .count = rows->span};
    if (segment->entries[column].null_count > 0)
        whole.nulls = fetch_range(segment, column, first / 8, null_bytes(rows->span), arena);
    if (whole.type == HOLO_BYTES) {
        uint32_t *codes = HOLO_ARRAY(arena, uint32_t, rows->span);
        for (uint32_t row = 0; row < rows->span; row++)
            codes[row] = first + row;
        whole.codes = codes;
        whole.dictionary = &reader->dictionary;
    } else {
        int64_t *words = fetch_range(segment, column, null_bytes(segment->counts[0]) + first * 8UL,
                                     rows->span * 8UL, arena);
        for (uint32_t row = 0; whole.type == HOLO_DECIMAL && row < rows->span; row++) {
            HoloValue value = {0};
            holo_segment_value(segment, column, first + row, arena, &value);
            words[row] = value.decimal;
        }
        whole.ints = words;
        holo_vector_measure(&whole);
    }
    return holo_vector_select(&whole, rows, arena);
}
