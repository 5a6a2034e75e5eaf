#include "pg/store/scan.h"

#include "access/sysattr.h"
#include "port/pg_bitutils.h"
#include "storage/predicate.h"

#include "pg/store/batches.h"
#include "pg/store/reader.h"

typedef struct Table {
    HoloTable table;
    HoloView view;
    HoloBatches *batches; /* NULL if the memtable is empty */
    HoloArena arena;
    HoloArena scratch;
    HoloColumnReader *id_reader;
    const HoloPart *id_part; /* that the reader is open on */
} Table;

static HoloBatch *next_rows(HoloTable *self)
{
    Table *table = (Table *)self;
    HoloBatch *batch = table->batches != NULL ? holo_batches_next(table->batches) : NULL;
    if (batch != NULL)
        holo_count_scanned(holo_manifest_relation(table->view.manifest), batch->count);
    return batch;
}

static void read_stored_ids(Table *table, const HoloPart *part, uint32 vector_index,
                            const HoloSelection *rows, int64 *ids)
{
    if (table->id_reader == NULL)
        table->id_reader = holo_column_reader_create(&table->arena);
    if (table->id_part != part)
        holo_column_reader_open(table->id_reader, holo_blob_segment(part->ids), HOLO_IDS_ID);
    table->id_part = part;
    holo_arena_reset(&table->scratch);
    HoloVector stored =
        holo_column_reader_read(table->id_reader, vector_index, rows, &table->scratch);
    memcpy(ids, holo_vector_flatten(&stored, &table->scratch).ints, rows->count * sizeof *ids);
}

static void row_ids(HoloTable *self, uint32_t segment, uint32_t vector_index,
                    const HoloSelection *rows, int64_t *ids)
{
    Table *table = (Table *)self;
    const HoloPart *part = table->view.parts[segment].part;
    if (part->ids != NULL) {
        read_stored_ids(table, part, vector_index, rows, ids);
    } else {
        HoloRowId first = holo_load_first_id(part->run) + (int64)vector_index * HOLO_VECTOR_ROWS;
        int64 *next = ids;
        HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span))
            *next++ = first + (int64)row;
    }
    for (uint32 i = 0; i < rows->count; i++)
        ids[i] = holo_engine_row_id(holo_id_block(ids[i]), holo_id_offset(ids[i]));
}

HoloTableColumn holo_table_column(TupleDesc descriptor, AttrNumber attnum, HoloArena *arena)
{
    if (attnum == SelfItemPointerAttributeNumber)
        return (HoloTableColumn){.type = HOLO_INT, .is_row_id = true};
    HoloDatumType type = holo_column_type(TupleDescAttr(descriptor, attnum - 1));
    HoloTableColumn column = {.type = type.type, .stored = attnum - 1};
    bool is_null;
    Datum missing = getmissingattr(descriptor, attnum, &is_null);
    if (!is_null) {
        HoloValue *value = HOLO_NEW(arena, HoloValue);
        *value = holo_value_from_datum(type, missing, arena);
        column.missing = value;
    }
    return column;
}

static int64 visible_rows(const HoloViewPart *seen)
{
    int64 rows = seen->part->rows;
    if (seen->hidden == NULL)
        return rows;
    return rows - (int64)pg_popcount((const char *)seen->hidden, (int)holo_words(rows) * 8);
}

HoloTable *holo_table_open(Relation relation, Snapshot snapshot, const AttrNumber *attnums,
                           int column_count, HoloMemory *memory)
{
    Assert(IsMVCCSnapshot(snapshot));
    PredicateLockRelation(relation, snapshot);
    pgstat_count_heap_scan(relation);

    Table *table = palloc0(sizeof *table);
    table->arena = holo_arena(memory);
    table->scratch = holo_arena(memory);
    HoloTableColumn *columns = palloc(column_count * sizeof *columns);
    for (int i = 0; i < column_count; i++)
        columns[i] = holo_table_column(RelationGetDescr(relation), attnums[i], &table->arena);

    const HoloView *view = &table->view;
    holo_view_open(&table->view, holo_manifest_acquire(relation), snapshot);
    HoloTableSegment *segments = palloc(view->part_count * sizeof *segments);
    for (uint32 i = 0; i < view->part_count; i++) {
        const HoloPart *part = view->parts[i].part;
        segments[i] = (HoloTableSegment){holo_blob_segment(part->data), view->parts[i].hidden};
        holo_count_scanned(relation, visible_rows(&view->parts[i]));
    }
    if (view->memtable.count > 0)
        table->batches = holo_batches_open(view, columns, column_count, memory);
    table->table = (HoloTable){columns, segments, view->part_count, next_rows, row_ids};
    return &table->table;
}

void holo_table_close(HoloTable *self)
{
    Table *table = (Table *)self;
    if (table->batches != NULL)
        holo_batches_close(table->batches);
    holo_view_close(&table->view);
    holo_arena_free(&table->scratch);
    holo_arena_free(&table->arena);
}
