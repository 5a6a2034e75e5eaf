#include "pg/load/target.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "core/base/threads.h"
#include "pg/bridge/options.h"
#include "pg/bridge/order.h"
#include "pg/compat/load.h"
#include "pg/foreign/companion.h"
#include "pg/store/builder.h"
#include "pg/store/load.h"
#include "pg/tam/handler.h"

#define TUPLES_AT_ONCE 256

/* TOAST can move any longer value out of its row, and leaves no more than this. */
#define LONGEST_UNTOASTED 24

/* The room for values in the widest row that heap stores. */
#define ROW_ROOM                                                                                   \
    (MaxHeapTupleSize - MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(MaxHeapAttributeNumber)))

static Relation relation_of(const HoloTarget *target)
{
    return target->storage;
}

/* At least the room that a value of this length takes in a toasted row, with its padding. */
static size_t room_for(const FormData_pg_attribute *attribute, size_t length)
{
    if (attribute->attlen > 0)
        return (size_t)attribute->attlen + Min(attribute->attlen, MAXIMUM_ALIGNOF) - 1;
    if (attribute->attstorage == TYPSTORAGE_PLAIN)
        return VARHDRSZ + length + MAXIMUM_ALIGNOF;
    return length < LONGEST_UNTOASTED - VARHDRSZ ? length + 1 : LONGEST_UNTOASTED + MAXIMUM_ALIGNOF;
}

static bool may_overflow_page(TupleDesc description)
{
    size_t room = 0;
    for (int column = 0; column < description->natts; column++)
        room += room_for(TupleDescAttr(description, column), BLCKSZ);
    return room > ROW_ROOM;
}

static bool has_overflowing_row(const HoloTarget *target, const HoloVector *columns,
                                HoloArena *arena)
{
    size_t *room = HOLO_ZEROS(arena, size_t, columns->count);
    for (int column = 0; column < target->column_count; column++) {
        const HoloVector *values = &columns[column];
        Form_pg_attribute attribute = TupleDescAttr(relation_of(target)->rd_att, column);
        for (uint32 row = 0; row < values->count; row++) {
            size_t length = values->type == HOLO_BYTES ? values->bytes[row].length : BLCKSZ;
            room[row] += holo_vector_is_null(values, row) ? 0 : room_for(attribute, length);
            if (room[row] > ROW_ROOM)
                return true;
        }
    }
    return false;
}

bool holo_target_has_after_triggers(const HoloTarget *target)
{
    return target->has_row_triggers || target->copy->transition_capture != NULL;
}

static void find_examined_columns(HoloTarget *target)
{
    const int offset = -FirstLowInvalidHeapAttributeNumber;
    Bitmapset *used = NULL;
    for (int number = 0; number < target->table->ri_NumIndices; number++) {
        const IndexInfo *index = target->table->ri_IndexRelationInfo[number];
        for (int key = 0; key < index->ii_NumIndexAttrs; key++)
            if (index->ii_IndexAttrNumbers[key] != InvalidAttrNumber)
                used = bms_add_member(used, index->ii_IndexAttrNumbers[key] + offset);
        pull_varattnos((Node *)index->ii_Expressions, 1, &used);
        pull_varattnos((Node *)index->ii_Predicate, 1, &used);
    }
    bool uses_whole_row = target->on_conflict != HOLO_CONFLICT_FAILS ||
                          holo_target_has_after_triggers(target) || bms_is_member(offset, used);
    target->is_examined = palloc(sizeof(bool) * target->column_count);
    for (int column = 0; column < target->column_count; column++)
        target->is_examined[column] = uses_whole_row || bms_is_member(column + 1 + offset, used);
}

/* The clustering key, as far as the core can follow it. */
static void find_sort_keys(HoloTarget *target)
{
    HoloOptions options;
    holo_options_of(relation_of(target), &options);
    for (int index = 0; index < options.cluster_count; index++) {
        const HoloClusterColumn *cluster = &options.cluster[index];
        HoloSortKey *key = &target->keys[index];
        *key = (HoloSortKey){
            .column = cluster->attnum - 1,
            .descending = cluster->descending,
            .nulls_first = cluster->nulls_first,
        };
        Form_pg_attribute attribute = TupleDescAttr(relation_of(target)->rd_att, key->column);
        if (!holo_order_of(attribute->atttypid, attribute->attcollation, &key->order))
            return;
        target->key_count++;
    }
}

static void prepare_for_conflicts(HoloTarget *target)
{
    Relation relation = target->table->ri_RelationDesc;
    if (!holo_can_guess_keys_are_new(relation))
        ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                        errmsg("table \"%s\" was attached or indexed as the COPY began",
                               RelationGetRelationName(relation)),
                        errhint("Run the COPY again.")));
    target->to_root = ExecGetChildToRootMap(target->table);
}

void holo_target_init(HoloTarget *target, CopyFromState copy, HoloConflictAction on_conflict,
                      EState *estate, ResultRelInfo *table)
{
    Oid companion = holo_loadable_companion(table->ri_RelationDesc);
    Relation relation = OidIsValid(companion)
                            ? ExecGetTriggerResultRel(estate, companion, NULL)->ri_RelationDesc
                            : table->ri_RelationDesc;
    TupleDesc description = RelationGetDescr(relation);
    *target = (HoloTarget){
        .copy = copy,
        .on_conflict = on_conflict,
        .estate = estate,
        .table = table,
        .storage = relation,
        .column_count = description->natts,
        .types = palloc(sizeof(HoloDatumType) * description->natts),
        .has_row_triggers = table->ri_TrigDesc != NULL && table->ri_TrigDesc->trig_insert_after_row,
        .takes_segments = description->natts > 0 && holo_is_holo_relation(relation) &&
                          holo_can_load_directly(relation),
        .layout = holo_layout_of(relation),
        .may_overflow_page = may_overflow_page(description),
    };
    for (int column = 0; column < description->natts; column++) {
        Form_pg_attribute attribute = TupleDescAttr(description, column);
        target->types[column] = attribute->attisdropped ? (HoloDatumType){HOLO_INT, sizeof(int64)}
                                                        : holo_datum_type(attribute->atttypid);
    }
    target->has_origins = table->ri_NumIndices > 0 || holo_target_has_after_triggers(target);
    target->quotes_lines =
        table->ri_NumIndices > 0 &&
        (copy->volatile_defexprs || contain_volatile_functions(copy->whereClause));
    if (on_conflict != HOLO_CONFLICT_FAILS)
        prepare_for_conflicts(target);
    if (target->has_origins)
        find_examined_columns(target);
    if (target->takes_segments)
        find_sort_keys(target);
}

HoloStage *holo_target_create_stage(const HoloTarget *target, HoloMemory *memory)
{
    HoloType types[MaxHeapAttributeNumber + HOLO_EXTRA_COLUMNS];
    for (int column = 0; column < target->column_count; column++)
        types[column] = target->types[column].type;
    types[target->column_count] = HOLO_INT;
    types[target->column_count + 1] = HOLO_BYTES;
    return holo_stage_create(memory, types,
                             target->column_count + target->has_origins + target->quotes_lines);
}

bool holo_targets_stage_alike(const HoloTarget *left, const HoloTarget *right)
{
    bool are_alike = left->column_count == right->column_count &&
                     left->has_origins == right->has_origins &&
                     left->quotes_lines == right->quotes_lines;
    for (int column = 0; are_alike && column < left->column_count; column++)
        are_alike = left->types[column].type == right->types[column].type;
    return are_alike;
}

static HoloVector *columns_of(const HoloTarget *target, const HoloStage *stage, HoloArena *arena)
{
    HoloVector *columns = HOLO_ARRAY(arena, HoloVector, target->column_count);
    for (int column = 0; column < target->column_count; column++)
        columns[column] = holo_stage_column(stage, column);
    return columns;
}

/* Whether going through the rows in the order of the input would keep changing vectors. */
static bool is_shuffled(const HoloTarget *target, const HoloStage *stage)
{
    HoloVector origins = holo_stage_column(stage, target->column_count);
    uint32 jumps = 0;
    for (uint32 row = 1; row < origins.count; row++)
        jumps += origins.ints[row] % HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS !=
                 origins.ints[row - 1] % HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS;
    return jumps > origins.count / 16;
}

const HoloSegmentImage *holo_target_encode(const HoloTarget *target, HoloStage *stage,
                                           HoloArena *arena)
{
    if (target->may_overflow_page &&
        has_overflowing_row(target, columns_of(target, stage, arena), arena))
        return NULL;
    if (target->key_count > 0)
        holo_stage_sort(stage, target->keys, target->key_count);
    if (target->has_row_triggers && is_shuffled(target, stage))
        return NULL;
    HoloSegmentImage *image = HOLO_NEW(arena, HoloSegmentImage);
    *image = holo_segment_encode_as(target->layout, columns_of(target, stage, arena),
                                    target->column_count, holo_worker_limit(), arena);
    return image;
}

/* A stage's rows on their way into the table. */
typedef struct Rows {
    const HoloTarget *target;
    const HoloVector *columns;
    uint32 count;
    ItemPointerData *ids;
    HoloArena datums;
} Rows;

void holo_target_fill_slot(const HoloTarget *target, const HoloVector *columns, uint32 row,
                           TupleTableSlot *slot, HoloArena *arena)
{
    ExecClearTuple(slot);
    for (int column = 0; column < target->column_count; column++) {
        const HoloVector *values = &columns[column];
        slot->tts_isnull[column] = holo_vector_is_null(values, row);
        slot->tts_values[column] =
            slot->tts_isnull[column]
                ? 0
                : holo_value_to_datum(target->types[column], holo_vector_value(values, row), arena);
    }
    ExecStoreVirtualTuple(slot);
}

static void insert_tuples(Rows *rows)
{
    Relation relation = relation_of(rows->target);
    EState *estate = rows->target->estate;
    TupleTableSlot *slots[TUPLES_AT_ONCE];
    uint32 slot_count = Min(rows->count, TUPLES_AT_ONCE);
    for (uint32 index = 0; index < slot_count; index++)
        slots[index] = table_slot_create(relation, NULL);

    for (uint32 first = 0; first < rows->count; first += slot_count) {
        CHECK_FOR_INTERRUPTS();
        uint32 count = Min(rows->count - first, slot_count);
        for (uint32 index = 0; index < count; index++)
            holo_target_fill_slot(rows->target, rows->columns, first + index, slots[index],
                                  &rows->datums);
        MemoryContext before = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
        table_multi_insert(relation, slots, (int)count, estate->es_output_cid, 0, NULL);
        MemoryContextSwitchTo(before);
        for (uint32 index = 0; index < count; index++)
            rows->ids[first + index] = slots[index]->tts_tid;
        ResetPerTupleExprContext(estate);
        holo_arena_reset(&rows->datums);
    }
    for (uint32 index = 0; index < slot_count; index++)
        ExecDropSingleTupleTableSlot(slots[index]);
}

void holo_target_announce(const HoloTarget *target, TupleTableSlot *slot)
{
    List *rechecks = NIL;
    if (target->table->ri_NumIndices > 0)
        rechecks = holo_insert_index_entries(target->table, slot, target->estate);
    ExecARInsertTriggers(target->estate, target->table, slot, rechecks,
                         target->copy->transition_capture);
    list_free(rechecks);
}

void holo_show_line(CopyFromState copy, HoloBytes text)
{
    resetStringInfo(&copy->line_buf);
    appendBinaryStringInfo(&copy->line_buf, text.data, (int)text.length);
    copy->line_buf_valid = true;
}

HoloLineAside holo_put_line_aside(CopyFromState copy)
{
    HoloLineAside aside = {copy->cur_lineno, copy->line_buf, copy->line_buf_valid};
    copy->line_buf_valid = false;
    initStringInfo(&copy->line_buf);
    return aside;
}

void holo_take_line_back(CopyFromState copy, const HoloLineAside *aside)
{
    pfree(copy->line_buf.data);
    copy->line_buf = aside->text;
    copy->cur_lineno = aside->number;
    copy->line_buf_valid = aside->is_shown;
}

const ItemPointerData *holo_target_write(const HoloTarget *target, const HoloStage *stage,
                                         const HoloSegmentImage *image, HoloArena *arena)
{
    HoloLineAside aside = holo_put_line_aside(target->copy);
    Rows rows = {
        .target = target,
        .columns = columns_of(target, stage, arena),
        .count = holo_stage_rows(stage),
        .datums = holo_arena(arena->memory),
    };
    if (image == NULL || target->has_origins)
        rows.ids = HOLO_ARRAY(arena, ItemPointerData, rows.count);
    if (image == NULL)
        insert_tuples(&rows);
    else
        holo_load_segment(relation_of(target), target->estate->es_output_cid, image, rows.ids);
    holo_arena_free(&rows.datums);
    holo_take_line_back(target->copy, &aside);
    return rows.ids;
}
