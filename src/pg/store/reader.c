#include "pg/store/reader.h"

#include "core/base/error.h"

/* After this many rows of one vector, decoding it whole is the cheaper way. */
#define DENSE_ROWS 48

/* After a row this near the last, its neighbours are decoded with it, in a window of this size. */
#define NEAR_ROWS 4
#define WINDOW_ROWS 64

typedef struct Column {
    bool has_type;
    HoloDatumType type;
    HoloColumnReader *reader;
    const HoloSegment *segment; /* that `reader` is open on */
    uint64 visit;               /* in which the arrays were filled */
    Datum *datums;
    bool *nulls;
} Column;

struct HoloReader {
    TupleDesc descriptor;
    HoloArena lasting;
    HoloArena for_window;
    HoloPosition position;
    uint64 visit;     /* rises with each move to another window */
    uint32 rows_seen; /* in this vector */
    uint32 window;    /* how many rows are decoded together, from a multiple of that number */
    int prefetched;   /* the columns of this part below it */
    Column *columns;
    Column identity[HOLO_IDS_COLUMNS];
};

HoloDatumType holo_column_type(Form_pg_attribute attribute)
{
    return attribute->attisdropped ? (HoloDatumType){HOLO_INT, sizeof(int64)}
                                   : holo_datum_type(attribute->atttypid);
}

const HoloSegment *holo_part_column(const HoloPart *part, uint32 column, HoloType type)
{
    const HoloSegment *segment = holo_blob_segment(part->data);
    if (column >= holo_segment_columns(segment))
        return NULL;
    holo_check_stored(holo_segment_summary(segment, column)->type == type, "segment column type");
    return segment;
}

bool holo_part_stores(const HoloPart *part, TupleDesc descriptor, int column)
{
    Form_pg_attribute attribute = TupleDescAttr(descriptor, column);
    return !attribute->attisdropped &&
           holo_part_column(part, column, holo_column_type(attribute).type) != NULL;
}

HoloVector holo_absent_column(TupleDesc descriptor, int column, uint32 rows, HoloArena *arena)
{
    Form_pg_attribute attribute = TupleDescAttr(descriptor, column);
    HoloDatumType type = holo_column_type(attribute);
    bool is_null = true;
    Datum missing = attribute->attisdropped ? 0 : getmissingattr(descriptor, column + 1, &is_null);
    if (is_null)
        return holo_vector_constant(type.type, NULL, rows, arena);
    HoloValue value = holo_value_from_datum(type, missing, arena);
    return holo_vector_constant(type.type, &value, rows, arena);
}

static void prefetch(const HoloPart *part, TupleDesc descriptor, int from, int to,
                     const bool *is_wanted)
{
    if (!part->data->is_stub)
        return;
    const HoloSegment *segment = holo_blob_segment(part->data);
    uint32 columns[MaxTupleAttributeNumber];
    uint32 count = 0;
    for (int i = from; i < Min(to, (int)holo_segment_columns(segment)); i++)
        if (!TupleDescAttr(descriptor, i)->attisdropped && (is_wanted == NULL || is_wanted[i]))
            columns[count++] = i;
    if (count > 1)
        holo_segment_prefetch(segment, columns, count);
}

void holo_part_prefetch(const HoloPart *part, TupleDesc descriptor, int from, int to)
{
    prefetch(part, descriptor, from, to, NULL);
}

HoloReader *holo_reader_create(TupleDesc descriptor, HoloMemory *memory)
{
    HoloArena arena = holo_arena(memory);
    HoloReader *reader = HOLO_NEW(&arena, HoloReader);
    reader->descriptor = descriptor;
    reader->columns = HOLO_ZEROS(&arena, Column, descriptor->natts);
    reader->lasting = arena;
    reader->for_window = holo_arena(memory);
    for (int i = 0; i < HOLO_IDS_COLUMNS; i++)
        reader->identity[i].type = (HoloDatumType){HOLO_INT, sizeof(int64)};
    return reader;
}

void holo_reader_forget(HoloReader *reader)
{
    reader->position.part = NULL;
    for (int i = 0; i < reader->descriptor->natts; i++)
        reader->columns[i].segment = NULL;
    for (int i = 0; i < HOLO_IDS_COLUMNS; i++)
        reader->identity[i].segment = NULL;
}

void holo_reader_seek(HoloReader *reader, HoloPosition position)
{
    HoloPosition last = reader->position;
    reader->position = position;
    bool is_in_part = position.part == last.part;
    if (!is_in_part)
        reader->prefetched = 0;
    bool is_in_vector =
        is_in_part && position.row / HOLO_VECTOR_ROWS == last.row / HOLO_VECTOR_ROWS;
    uint32 rows_before = reader->rows_seen;
    reader->rows_seen = is_in_vector ? rows_before + (position.row != last.row) : 1;
    if (is_in_vector && reader->window > 1 &&
        position.row / reader->window == last.row / reader->window)
        return;

    uint32 distance = Max(position.row, last.row) - Min(position.row, last.row);
    bool is_near = is_in_part && distance > 0 && distance <= NEAR_ROWS;
    reader->window = rows_before >= DENSE_ROWS ? HOLO_VECTOR_ROWS : is_near ? WINDOW_ROWS : 1;
    reader->visit++;
    holo_arena_reset(&reader->for_window);
}

static void decode_window(HoloReader *reader, Column *column, const HoloSegment *segment,
                          uint32 stored)
{
    if (column->reader == NULL)
        column->reader = holo_column_reader_create(&reader->lasting);
    if (column->segment != segment) {
        holo_column_reader_open(column->reader, segment, stored);
        column->segment = segment;
    }
    uint32 index = reader->position.row / HOLO_VECTOR_ROWS;
    HoloSelection rows;
    holo_part_select(reader->position.part, index, NULL, &rows);
    if (reader->window == WINDOW_ROWS) {
        StaticAssertStmt(WINDOW_ROWS == 64, "a window is one word of a selection");
        uint32 word = reader->position.row % HOLO_VECTOR_ROWS / WINDOW_ROWS;
        uint64 bits = rows.bits[word];
        holo_select_none(&rows, rows.span);
        rows.bits[word] = bits;
        holo_selection_recount(&rows);
    }
    HoloVector vector = holo_column_reader_read(column->reader, index, &rows, &reader->for_window);
    column->datums = HOLO_ARRAY(&reader->for_window, Datum, rows.count);
    column->nulls = HOLO_ARRAY(&reader->for_window, bool, rows.count);
    holo_vector_to_datums(column->type, &vector, &reader->for_window, column->datums,
                          column->nulls);
    column->visit = reader->visit;
}

static Datum decoded_value(const HoloReader *reader, const Column *column, bool *is_null)
{
    uint32 row = reader->position.row & (reader->window - 1);
    *is_null = column->nulls[row];
    return column->datums[row];
}

static Datum stored_value(HoloReader *reader, Column *column, const HoloSegment *segment,
                          uint32 stored, bool *is_null)
{
    if (reader->window > 1) {
        decode_window(reader, column, segment, stored);
        return decoded_value(reader, column, is_null);
    }
    HoloValue value;
    *is_null =
        !holo_segment_value(segment, stored, reader->position.row, &reader->for_window, &value);
    return *is_null ? (Datum)0 : holo_value_to_datum(column->type, value, &reader->for_window);
}

static Datum column_value(HoloReader *reader, int number, bool *is_null)
{
    Form_pg_attribute attribute = TupleDescAttr(reader->descriptor, number);
    Column *column = &reader->columns[number];
    *is_null = true;
    if (attribute->attisdropped)
        return (Datum)0;
    if (!column->has_type) {
        column->type = holo_column_type(attribute);
        column->has_type = true;
    }
    const HoloSegment *segment = holo_part_column(reader->position.part, number, column->type.type);
    return segment == NULL ? getmissingattr(reader->descriptor, number + 1, is_null)
                           : stored_value(reader, column, segment, number, is_null);
}

void holo_reader_expect(HoloReader *reader, int from, int to, const bool *is_wanted)
{
    if (reader->prefetched >= to)
        return;
    prefetch(reader->position.part, reader->descriptor, Max(from, reader->prefetched), to,
             is_wanted);
    reader->prefetched = to;
}

void holo_reader_values(HoloReader *reader, int from, int to, Datum *values, bool *nulls)
{
    holo_reader_expect(reader, from, to, NULL);
    for (int i = from; i < to; i++)
        values[i] = reader->columns[i].visit == reader->visit
                        ? decoded_value(reader, &reader->columns[i], &nulls[i])
                        : column_value(reader, i, &nulls[i]);
}

int64 holo_reader_identity(HoloReader *reader, int column)
{
    const HoloPart *part = reader->position.part;
    if (part->ids == NULL)
        return column == HOLO_IDS_ID     ? holo_load_first_id(part->run) + reader->position.row
               : column == HOLO_IDS_XMIN ? part->run->xmin
                                         : 0;
    Column *state = &reader->identity[column];
    bool is_null;
    return DatumGetInt64(
        state->visit == reader->visit
            ? decoded_value(reader, state, &is_null)
            : stored_value(reader, state, holo_blob_segment(part->ids), column, &is_null));
}
