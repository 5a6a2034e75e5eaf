#include "core/segment/record_reader.h"

#include "core/base/simd.h"

struct HoloRecordReader {
    const HoloSegment *segment; /* that the windows are open on */
    HoloWindow ends;
    HoloWindow bytes;

    /* The rows that it holds: those of a vector from `first` up to `end`. */
    uint32_t vector_index;
    uint32_t first;
    uint32_t end;
    const uint8_t *records;
    uint32_t starts[HOLO_VECTOR_ROWS + 1]; /* by row of the vector, from `records` */

    /* Where each tail goes on after the fields before `tail_column`. */
    uint32_t tail_column;
    uint32_t tails[HOLO_VECTOR_ROWS];
};

#define NO_COLUMN UINT32_MAX

HoloRecordReader *holo_record_reader_create(HoloArena *arena)
{
    HoloRecordReader *reader = HOLO_ARRAY(arena, HoloRecordReader, 1);
    reader->segment = NULL;
    reader->ends = reader->bytes = (HoloWindow){.memory = arena->memory};
    return reader;
}

void holo_record_reader_forget(HoloRecordReader *reader)
{
    reader->segment = NULL;
}

void holo_record_reader_free(HoloRecordReader *reader)
{
    holo_record_reader_forget(reader);
    holo_window_free(&reader->ends);
    holo_window_free(&reader->bytes);
}

static void open_segment(HoloRecordReader *reader, const HoloSegment *segment)
{
    const HoloRecords *records = &segment->records;
    holo_window_open(&reader->ends, segment->file, records->ends_start,
                     records->start - records->ends_start);
    holo_window_open(&reader->bytes, segment->file, records->start, records->size);
    reader->segment = segment;
    reader->first = reader->end = 0;
}

/* Makes the starts count from the first, and checks that each record has room for its head. */
HOLO_INLINE void rebase_starts_body(uint32_t *starts, uint32_t count, uint32_t head_size)
{
    uint32_t is_wrong = 0;
    for (size_t index = 0; index < count; index++)
        is_wrong |=
            (starts[index + 1] < starts[index]) | (starts[index + 1] - starts[index] < head_size);
    holo_check_segment(!is_wrong);
    uint32_t origin = starts[0];
    for (size_t index = 0; index <= count; index++)
        starts[index] -= origin;
}
HOLO_DISPATCH(void, rebase_starts, (uint32_t * starts, uint32_t count, uint32_t head_size),
              (starts, count, head_size))

static void load_rows(HoloRecordReader *reader, uint32_t vector_index, uint32_t first, uint32_t end)
{
    const HoloRecords *records = &reader->segment->records;
    size_t row = (size_t)vector_index * HOLO_VECTOR_ROWS + first;
    uint32_t count = end - first;
    uint32_t *starts = reader->starts + first;
    size_t origin = row * records->record_size;
    reader->first = reader->end = 0;
    if (records->has_ends) {
        HoloInput ends = holo_window_view(&reader->ends, row * sizeof *starts,
                                          (row + count + 1) * sizeof *starts);
        memcpy(starts, ends.next, holo_input_left(&ends));
        origin = starts[0];
        rebase_starts(starts, count, records->head_size);
    } else {
        for (uint32_t index = 0; index <= count; index++)
            starts[index] = index * records->record_size;
    }
    reader->records = holo_window_view(&reader->bytes, origin, origin + starts[count]).next;
    reader->vector_index = vector_index;
    reader->first = first;
    reader->end = end;
    reader->tail_column = NO_COLUMN;
}

static HoloInput tail_of(const HoloRecordReader *reader, size_t row)
{
    return (HoloInput){reader->records + reader->tails[row],
                       reader->records + reader->starts[row + 1]};
}

static void pass_field(HoloRecordReader *reader, HoloField field)
{
    for (size_t row = reader->first; row < reader->end; row++) {
        const uint8_t *record = reader->records + reader->starts[row];
        HoloInput tail = tail_of(reader, row);
        if (!holo_field_is_null(&field, record))
            holo_field_take(&field, record, &tail);
        reader->tails[row] = (uint32_t)(tail.next - reader->records);
    }
}

/* Columns are mostly read in order, so that each field of the tails is passed only once. */
static void move_tails(HoloRecordReader *reader, uint32_t column)
{
    const HoloRecords *records = &reader->segment->records;
    uint32_t next = reader->tail_column;
    reader->tail_column = NO_COLUMN;
    if (next > column) {
        for (size_t row = reader->first; row < reader->end; row++)
            reader->tails[row] = reader->starts[row] + records->head_size;
        next = 0;
    }
    for (; next < column; next++)
        if (holo_field_is_in_tail(&records->fields[next]))
            pass_field(reader, records->fields[next]);
    reader->tail_column = column;
}

static void read_from_tails(const HoloRecordReader *reader, HoloField field, const uint16_t *rows,
                            uint32_t count, HoloFieldWords out)
{
    for (size_t index = 0; index < count; index++) {
        HoloInput tail = tail_of(reader, rows[index]);
        const uint8_t *record = reader->records + reader->starts[rows[index]];
        out.words[index] =
            holo_field_is_null(&field, record) ? 0 : holo_field_take(&field, record, &tail);
        if (field.flags & HOLO_FIELD_INLINE)
            out.ends[index] = tail.next;
    }
}

HOLO_INLINE void read_from_heads_body(const HoloRecordReader *reader, HoloField field,
                                      const uint16_t *rows, uint32_t count, int64_t *restrict words)
{
    const uint8_t *records = reader->records;
    for (size_t index = 0; index < count; index++)
        words[index] = holo_field_word(&field, records + reader->starts[rows[index]]);
}
HOLO_DISPATCH(void, read_from_heads,
              (const HoloRecordReader *reader, HoloField field, const uint16_t *rows,
               uint32_t count, int64_t *restrict words),
              (reader, field, rows, count, words))

static uint32_t read_nulls(const HoloRecordReader *reader, HoloField field, const uint16_t *rows,
                           uint32_t count, uint64_t *nulls)
{
    uint8_t flags[HOLO_VECTOR_ROWS];
    uint32_t found = 0;
    for (size_t index = 0; index < count; index++)
        found += flags[index] =
            holo_field_is_null(&field, reader->records + reader->starts[rows[index]]);
    holo_mark_flags(flags, count, nulls);
    return found;
}

uint32_t holo_records_read(HoloRecordReader *reader, const HoloSegment *segment, uint32_t column,
                           uint32_t vector_index, const HoloSelection *rows, HoloFieldWords out)
{
    uint16_t positions[HOLO_VECTOR_ROWS];
    holo_selection_positions(rows, positions);
    uint32_t end = positions[rows->count - 1] + 1U;
    if (reader->segment != segment)
        open_segment(reader, segment);
    if (end > reader->end || positions[0] < reader->first || vector_index != reader->vector_index)
        load_rows(reader, vector_index, positions[0], end);

    HoloField field = segment->records.fields[column];
    if (holo_field_is_in_tail(&field)) {
        move_tails(reader, column);
        read_from_tails(reader, field, positions, rows->count, out);
    } else {
        read_from_heads(reader, field, positions, rows->count, out.words);
    }
    return field.flags & HOLO_FIELD_NULLABLE
               ? read_nulls(reader, field, positions, rows->count, out.nulls)
               : 0;
}
