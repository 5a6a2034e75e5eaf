#include "pg/upsert/writer.h"

#include "access/sysattr.h"
#include "commands/trigger.h"
#include "executor/nodeModifyTable.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"

#include "pg/compat/upsert.h"
#include "pg/store/direct.h"
#include "pg/tam/callbacks.h"
#include "pg/tam/handler.h"
#include "pg/tam/slot.h"
#include "pg/upsert/repeatable.h"
#include "pg/upsert/weed.h"

/* Newer releases may have kinds of check that are not made here. */
static bool are_options_known(List *options)
{
    ListCell *cell;
    foreach (cell, options) {
        const WithCheckOption *option = lfirst_node(WithCheckOption, cell);
        if (option->kind > WCO_RLS_MERGE_DELETE_CHECK || !holo_is_repeatable(option->qual))
            return false;
    }
    return true;
}

bool holo_writer_suits(ModifyTableState *modify, ResultRelInfo *table)
{
    const TriggerDesc *triggers = table->ri_TrigDesc;
    if (!holo_is_holo_relation(table->ri_RelationDesc) || holo_returns_versions(table) ||
        !are_options_known(table->ri_WithCheckOptions) ||
        (triggers != NULL &&
         (triggers->trig_insert_before_row || triggers->trig_update_before_row)))
        return false;
    if (table->ri_RelationDesc->rd_rel->relhasindex && table->ri_IndexRelationDescs == NULL)
        ExecOpenIndices(table, modify->operation == CMD_INSERT);
    return true;
}

void holo_writer_init(HoloWriter *writer, ModifyTableState *modify, ResultRelInfo *table,
                      int probed)
{
    writer->modify = modify;
    writer->estate = modify->ps.state;
    writer->table = table;
    writer->relation = table->ri_RelationDesc;
    writer->probed = probed;
    writer->seeker.leaf = InvalidBuffer;
    if (probed >= 0)
        holo_seeker_init(&writer->seeker, table->ri_IndexRelationDescs[probed]);

    Bitmapset *changing = holo_updated_attributes(table, writer->estate);
    Bitmapset *indexed = holo_indexed_attributes(writer->relation);
    writer->indexes_whole_row =
        bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, indexed);
    writer->changing_indexed = bms_int_members(indexed, changing);
    writer->changing_keys = bms_int_members(
        RelationGetIndexAttrBitmap(writer->relation, INDEX_ATTR_BITMAP_KEY), changing);
    writer->lock =
        bms_is_empty(writer->changing_keys) ? LockTupleNoKeyExclusive : LockTupleExclusive;
}

static bool add_attributes(Node *node, void *attributes)
{
    if (node == NULL)
        return false;
    if (IsA(node, Var) && !IS_SPECIAL_VARNO(((Var *)node)->varno))
        *(Bitmapset **)attributes =
            bms_add_member(*(Bitmapset **)attributes,
                           ((Var *)node)->varattno - FirstLowInvalidHeapAttributeNumber);
    return expression_tree_walker(node, add_attributes, attributes);
}

Bitmapset *holo_attributes_read(Node *expressions)
{
    Bitmapset *attributes = NULL;
    add_attributes(expressions, (void *)&attributes);
    return attributes;
}

Bitmapset *holo_attributes_kept(Relation relation, List *set)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    Bitmapset *kept = NULL;
    for (int attnum = 1; attnum <= descriptor->natts; attnum++)
        if (!TupleDescAttr(descriptor, attnum - 1)->attisdropped)
            kept = bms_add_member(kept, attnum - FirstLowInvalidHeapAttributeNumber);
    ListCell *cell;
    foreach (cell, set)
        kept = bms_del_member(kept, lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);
    return kept;
}

void holo_writer_need(HoloWriter *writer, const Bitmapset *attributes)
{
    writer->old = table_slot_create(writer->relation, &writer->estate->es_tupleTable);
    if (writer->table->ri_WithCheckOptions == NIL)
        holo_slot_narrow(writer->old, bms_union(attributes, writer->changing_indexed));
}

void holo_writer_check_option(const HoloWriter *writer, WCOKind kind, TupleTableSlot *row)
{
    if (writer->table->ri_WithCheckOptions != NIL)
        ExecWithCheckOptions(kind, writer->table, row, writer->estate);
}

bool holo_writer_prepare(const HoloWriter *writer, TupleTableSlot *row, CmdType command)
{
    ResultRelInfo *table = writer->table;
    const TupleConstr *constraints = RelationGetDescr(writer->relation)->constr;
    row->tts_tableOid = RelationGetRelid(writer->relation);
    if (constraints != NULL && constraints->has_generated_stored)
        ExecComputeStoredGenerated(table, writer->estate, row, command);
    bool was_routed = command == CMD_INSERT && table->ri_RootResultRelInfo != NULL;
    if (writer->relation->rd_rel->relispartition && !was_routed &&
        !ExecPartitionCheck(table, row, writer->estate, false))
        return false;
    holo_writer_check_option(
        writer, command == CMD_INSERT ? WCO_RLS_INSERT_CHECK : WCO_RLS_UPDATE_CHECK, row);
    if (constraints != NULL)
        ExecConstraints(table, row, writer->estate);
    return true;
}

static bool has_changed(const HoloWriter *writer, TupleTableSlot *new, const Bitmapset *attributes)
{
    for (int i = -1; (i = bms_next_member(attributes, i)) >= 0;) {
        int attnum = i + FirstLowInvalidHeapAttributeNumber;
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(writer->relation), attnum - 1);
        bool was_null;
        bool is_null;
        Datum before = slot_getattr(writer->old, attnum, &was_null);
        Datum after = slot_getattr(new, attnum, &is_null);
        if (was_null != is_null ||
            (!is_null && !datum_image_eq(before, after, attribute->attbyval, attribute->attlen)))
            return true;
    }
    return false;
}

List *holo_writer_index_others(const HoloWriter *writer, TupleTableSlot *row, bool is_update)
{
    if (writer->table->ri_NumIndices == 1)
        return NIL;
    Relation *probed = &writer->table->ri_IndexRelationDescs[writer->probed];
    *probed = NULL;
    List *rechecks = holo_index_row(writer->table, row, writer->estate, is_update, NIL, NULL);
    *probed = writer->seeker.index;
    return rechecks;
}

static bool add_to_leaf(HoloWriter *writer, ItemPointerData tid)
{
    HoloSeeker *seeker = &writer->seeker;
    if (!BufferIsValid(seeker->leaf)) {
        if (!holo_seeker_descend(seeker, (ItemPointerData){0}))
            return false;
        holo_seeker_unlock(seeker);
    }
    IndexTuple entry = holo_seeker_entry(seeker);
    entry->t_tid = tid;
    bool is_locked = holo_seeker_relock(seeker);
    if (is_locked && holo_seeker_is_full(seeker, entry))
        holo_weed_leaf(seeker, writer->relation);
    bool has_room = is_locked && holo_seeker_has_room(seeker, entry);
    if (has_room)
        holo_seeker_add(seeker, entry);
    if (is_locked)
        holo_seeker_unlock(seeker);
    pfree(entry);
    return has_room;
}

/* A key that stays needs no test: whoever wants it meets the old version, and waits for us. */
static List *index_new_version(HoloWriter *writer, TupleTableSlot *new, bool keeps_keys)
{
    HoloSeeker *seeker = &writer->seeker;
    bool is_probed = keeps_keys && writer->probed >= 0 && holo_seeker_aim(seeker, new);
    bool is_added = is_probed && add_to_leaf(writer, new->tts_tid);
    holo_seeker_release(seeker);
    if (!is_probed)
        return holo_index_row(writer->table, new, writer->estate, true, NIL, NULL);
    if (!is_added)
        index_insert(seeker->index, seeker->values, seeker->nulls, &new->tts_tid, writer->relation,
                     UNIQUE_CHECK_NO, true, writer->table->ri_IndexRelationInfo[writer->probed]);
    return holo_writer_index_others(writer, new, true);
}

void holo_writer_announce(const HoloWriter *writer, const HoloRow *old, TupleTableSlot *new,
                          List *rechecks)
{
    if (writer->modify->canSetTag)
        writer->estate->es_processed++;
    if (old == NULL) {
        ExecARInsertTriggers(writer->estate, writer->table, new, rechecks, NULL);
    } else {
        ItemPointerData tid = old->tid;
        ExecARUpdateTriggers(writer->estate, writer->table, NULL, NULL, &tid, NULL, new, rechecks,
                             NULL, false);
    }
    list_free(rechecks);
    holo_writer_check_option(writer, WCO_VIEW_CHECK, new);
}

bool holo_writer_update(HoloWriter *writer, const HoloRow *row, TupleTableSlot *new, bool is_locked)
{
    if (!holo_may_write_directly(writer->relation))
        return false;
    bool keeps_keys = !has_changed(writer, new, writer->changing_keys);
    HoloUpdate update = {
        .command = writer->estate->es_output_cid,
        .keys = keeps_keys ? HOLO_KEYS_SAME : HOLO_KEYS_CHANGED,
        .keeps_indexed_columns = row->place == HOLO_OPEN && !writer->indexes_whole_row &&
                                 !has_changed(writer, new, writer->changing_indexed),
        .is_locked = is_locked,
        .lock = writer->lock,
    };
    if (!holo_update_from_slot(row, &update, new))
        return false;
    List *rechecks = update.is_hot ? NIL : index_new_version(writer, new, keeps_keys);
    holo_writer_announce(writer, row, new, rechecks);
    return true;
}

void holo_writer_update_locked(HoloWriter *writer, const HoloRow *row, TupleTableSlot *new)
{
    EState *estate = writer->estate;
    bool keeps_keys = !has_changed(writer, new, writer->changing_keys);
    ItemPointerData tid = row->tid;
    TM_FailureData failure;
    LockTupleMode mode;
    HoloUpdateIndexes needs_entries;
    if (table_tuple_update(writer->relation, &tid, new, estate->es_output_cid, estate->es_snapshot,
                           InvalidSnapshot, true, &failure, &mode, &needs_entries) != TM_Ok)
        elog(ERROR, "could not update a locked row of holo table \"%s\"",
             RelationGetRelationName(writer->relation));

    /* After a HOT update only BRIN indexes might want entries, and holo never reads those. */
    List *rechecks =
        needs_entries == HOLO_UPDATE_ALL_INDEXES ? index_new_version(writer, new, keeps_keys) : NIL;
    holo_writer_announce(writer, row, new, rechecks);
}
