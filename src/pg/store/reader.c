#include "pg/store/reader.h"

#include "core/base/error.h"
#include "pg/store/blob_lookup.h"

/* After this many rows of one vector, decoding it whole is the cheaper way. */
#define DENSE_ROWS 96
#define DENSE_RECORDS 512

/* After so many rows of columns, each this near the last, a window of them is decoded together. */
#define NEAR_STREAK 16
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
    uint32 near_rows; /* in a row */
    uint32 window;    /* how many rows are decoded together, from a multiple of that number */
    int prefetched;   /* the columns of this part below it */
    HoloValue *looked_up;
    bool *is_looked_up;
    Column *columns; /* made for the first window */
    HoloColumnReader *first_reader;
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
    reader->looked_up = HOLO_ARRAY(&arena, HoloValue, descriptor->natts);
    reader->is_looked_up = HOLO_ARRAY(&arena, bool, descriptor->natts);
    reader->lasting = arena;
    reader->for_window = holo_arena(memory);
    for (int i = 0; i < HOLO_IDS_COLUMNS; i++)
        reader->identity[i].type = (HoloDatumType){HOLO_INT, sizeof(int64)};
    return reader;
}

void holo_reader_forget(HoloReader *reader)
{
    reader->position.part = NULL;
    reader->rows_seen = 0;
    for (int i = 0; reader->columns != NULL && i < reader->descriptor->natts; i++)
        reader->columns[i].segment = NULL;
    for (int i = 0; i < HOLO_IDS_COLUMNS; i++)
        reader->identity[i].segment = NULL;
}

static uint32 choose_window(const HoloReader *reader, uint32 rows_before)
{
    if (reader->position.part->data->layout & HOLO_LAYOUT_ROWS)
        return rows_before >= DENSE_RECORDS ? HOLO_VECTOR_ROWS : 1;
    if (rows_before >= DENSE_ROWS)
        return HOLO_VECTOR_ROWS;
    return reader->near_rows >= (reader->position.part->data->is_stub ? 1 : NEAR_STREAK)
               ? WINDOW_ROWS
               : 1;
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
    reader->near_rows = is_near ? reader->near_rows + 1 : 0;
    reader->window = choose_window(reader, rows_before);
    reader->visit++;
    holo_arena_reset(&reader->for_window);
}

static void decode_window(HoloReader *reader, Column *column, const HoloSegment *segment,
                          uint32 stored)
{
    if (column->reader == NULL)
        column->reader = holo_column_reader_join(&reader->first_reader, &reader->lasting);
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

static Datum window_value(HoloReader *reader, int number, bool *is_null)
{
    Column *column = &reader->columns[number];
    if (column->visit == reader->visit)
        return decoded_value(reader, column, is_null);
    Form_pg_attribute attribute = TupleDescAttr(reader->descriptor, number);
    if (attribute->attisdropped)
        return (Datum)0;
    if (!column->has_type) {
        column->type = holo_column_type(attribute);
        column->has_type = true;
    }
    const HoloSegment *segment = holo_part_column(reader->position.part, number, column->type.type);
    if (segment == NULL)
        return getmissingattr(reader->descriptor, number + 1, is_null);
    decode_window(reader, column, segment, number);
    return decoded_value(reader, column, is_null);
}

static void read_window(HoloReader *reader, HoloColumnSet columns, Datum *values, bool *nulls)
{
    if (reader->columns == NULL)
        reader->columns = HOLO_ZEROS(&reader->lasting, Column, reader->descriptor->natts);
    for (uint32 i = columns.from; i < columns.to; i++) {
        nulls[i] = true;
        values[i] = (Datum)0;
        if (columns.is_wanted == NULL || columns.is_wanted[i])
            values[i] = window_value(reader, (int)i, &nulls[i]);
    }
}

/* The segment knows how the type is held, which saves asking the catalog. */
static inline Datum looked_up_datum(HoloReader *reader, uint32 column, HoloType type)
{
    Form_pg_attribute attribute = TupleDescAttr(reader->descriptor, column);
    holo_check_stored(attribute->attbyval == (type == HOLO_INT || type == HOLO_FLOAT),
                      "segment column type");
    if (type == HOLO_INT)
        return Int64GetDatum(reader->looked_up[column].integer);
    return holo_value_to_datum((HoloDatumType){type, attribute->attlen}, reader->looked_up[column],
                               &reader->for_window);
}

static void read_row(HoloReader *reader, HoloColumnSet columns, Datum *values, bool *nulls)
{
    HoloLookup *lookup = holo_blob_lookup(reader->position.part->data);
    const HoloLookupShape *shape = holo_lookup_shape(lookup);
    bool *is_wanted = reader->is_looked_up;
    HoloColumnSet stored = {columns.from, columns.from, is_wanted};
    for (uint32 i = columns.from; i < columns.to; i++) {
        nulls[i] = true;
        values[i] = (Datum)0;
        is_wanted[i] = (columns.is_wanted == NULL || columns.is_wanted[i]) &&
                       !TupleDescAttr(reader->descriptor, i)->attisdropped;
        if (is_wanted[i] && i < shape->column_count)
            stored.to = i + 1;
        else if (is_wanted[i])
            values[i] = getmissingattr(reader->descriptor, (int)i + 1, &nulls[i]);
    }
    if (stored.to == stored.from)
        return;
    sig_atomic_t faults;
    do {
        faults = holo_mapping_faults;
        holo_lookup_read(lookup, reader->position.row, stored, &reader->for_window,
                         reader->looked_up, nulls);
        for (uint32 i = stored.from; i < stored.to; i++)
            values[i] = nulls[i] ? (Datum)0 : looked_up_datum(reader, i, shape->types[i]);
    } while (faults != holo_mapping_faults);
}

void holo_reader_read(HoloReader *reader, HoloColumnSet columns, Datum *values, bool *nulls)
{
    if (reader->prefetched < (int)columns.to) {
        prefetch(reader->position.part, reader->descriptor,
                 Max((int)columns.from, reader->prefetched), (int)columns.to, columns.is_wanted);
        reader->prefetched = (int)columns.to;
    }
    if (reader->window > 1)
        read_window(reader, columns, values, nulls);
    else
        read_row(reader, columns, values, nulls);
}

void holo_reader_values(HoloReader *reader, int from, int to, Datum *values, bool *nulls)
{
    holo_reader_read(reader, (HoloColumnSet){.from = from, .to = to}, values, nulls);
}

void holo_rows_prefetch(const HoloPosition *positions, int count, HoloColumnSet columns)
{
    for (int step = 0; step < HOLO_PREFETCH_STEPS; step++)
        for (const HoloPosition *position = positions; position < positions + count; position++) {
            HoloLookup *lookup = position->part->data->lookup;
            if (lookup == NULL)
                continue;
            HoloColumnSet stored = columns;
            stored.to = Min(columns.to, holo_lookup_shape(lookup)->column_count);
            holo_lookup_prefetch(lookup, position->row, stored, step);
        }
}

int64 holo_reader_identity(HoloReader *reader, int column)
{
    const HoloPart *part = reader->position.part;
    if (part->ids == NULL)
        return column == HOLO_IDS_ID     ? holo_load_first_id(part->run) + reader->position.row
               : column == HOLO_IDS_XMIN ? part->run->xmin
                                         : 0;
    if (reader->window == 1) {
        int64 identity[HOLO_IDS_COLUMNS];
        holo_blob_integers(part->ids, reader->position.row, column, column + 1, &reader->for_window,
                           identity);
        return identity[column];
    }
    Column *state = &reader->identity[column];
    if (state->visit != reader->visit)
        decode_window(reader, state, holo_blob_segment(part->ids), column);
    bool is_null;
    return DatumGetInt64(decoded_value(reader, state, &is_null));
}
