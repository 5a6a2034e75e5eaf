#include "pg/upsert/conflict.h"

#include "access/sysattr.h"
#include "catalog/pg_type_d.h"
#include "storage/predicate.h"

#include "pg/compat/load.h"
#include "pg/compat/upsert.h"
#include "pg/store/direct.h"
#include "pg/tam/slot.h"
#include "pg/upsert/forecast.h"
#include "pg/upsert/holder.h"
#include "pg/upsert/read_ahead.h"
#include "pg/upsert/writer.h"

struct HoloUpserter {
    HoloWriter writer;
    OnConflictSetState *action; /* NULL for DO NOTHING */
    TupleTableSlot *proposed;

    /* Attributes of the stored row that are sure to be as in the proposed one, and are not read. */
    Bitmapset *copied;
    bool reads_old; /* if not, `writer.old` stays a row of NULLs */

    TupleTableSlot **expected;
    ItemPointerData leaves[HOLO_UPSERT_BATCH];
    int expected_count;
    int next_expected;
};

/* The number of the only index on which a row can conflict, if it can be probed; or -1. */
static int sole_arbiter(const ResultRelInfo *table)
{
    List *arbiters = table->ri_onConflictArbiterIndexes;
    int found = -1;
    for (int i = 0; i < table->ri_NumIndices; i++) {
        Relation index = table->ri_IndexRelationDescs[i];
        const IndexInfo *info = table->ri_IndexRelationInfo[i];
        if (arbiters == NIL ? !info->ii_Unique && info->ii_ExclusionOps == NULL
                            : !list_member_oid(arbiters, RelationGetRelid(index)))
            continue;
        if (found >= 0 || !holo_can_seek(index, info))
            return -1;
        found = i;
    }
    return found;
}

/* The key's attributes in which equal values have the same bytes. char(n) ignores trailing spaces.
 */
static Bitmapset *identical_attributes(const HoloSeeker *seeker)
{
    Bitmapset *attributes = NULL;
    for (int i = 0; seeker->equals_by_bytes && i < seeker->key.count; i++)
        if (seeker->index->rd_opcintype[i] != BPCHAROID)
            attributes = bms_add_member(attributes, seeker->index->rd_index->indkey.values[i] -
                                                        FirstLowInvalidHeapAttributeNumber);
    return attributes;
}

/* The plan numbers attributes as the statement's table does, which a partition may not. */
static void choose_old_attributes(HoloUpserter *upserter, const ModifyTable *plan)
{
    HoloWriter *writer = &upserter->writer;
    bool is_renumbered = writer->table->ri_RootResultRelInfo != NULL &&
                         holo_root_to_partition_map(writer->table, writer->estate) != NULL;
    Bitmapset *kept =
        holo_attributes_kept(writer->relation, is_renumbered ? NIL : plan->onConflictCols);
    if (!is_renumbered)
        upserter->copied = bms_int_members(identical_attributes(&writer->seeker), kept);
    Bitmapset *needed = bms_join(bms_del_members(kept, upserter->copied),
                                 is_renumbered ? NULL
                                               : holo_attributes_read((Node *)list_make2(
                                                     plan->onConflictSet, plan->onConflictWhere)));
    holo_writer_need(writer, needed);
    upserter->reads_old = !bms_is_empty(needed) || !bms_is_empty(writer->changing_indexed) ||
                          writer->table->ri_WithCheckOptions != NIL;
    if (!upserter->reads_old)
        ExecStoreAllNullTuple(writer->old);
}

HoloUpserter *holo_upserter_create(ModifyTableState *modify, ResultRelInfo *table)
{
    int arbiter = holo_writer_suits(modify, table) ? sole_arbiter(table) : -1;
    if (arbiter < 0)
        return NULL;
    const ModifyTable *plan = (ModifyTable *)modify->ps.plan;
    HoloUpserter *upserter = palloc0(sizeof *upserter);
    holo_writer_init(&upserter->writer, modify, table, arbiter);
    upserter->proposed =
        table_slot_create(table->ri_RelationDesc, &modify->ps.state->es_tupleTable);
    if (plan->onConflictAction == ONCONFLICT_UPDATE) {
        upserter->action = table->ri_onConflict;
        choose_old_attributes(upserter, plan);
    }
    return upserter;
}

/* Nobody can meet the row before its entry is there, so it needs no speculative token. */
static bool insert_under_leaf(HoloUpserter *upserter)
{
    HoloWriter *writer = &upserter->writer;
    HoloSeeker *seeker = &writer->seeker;
    HeapTuple tuple = ExecFetchSlotHeapTuple(upserter->proposed, true, NULL);
    GetCurrentTransactionId();
    HoloRoom room;
    if (!holo_may_write_directly(writer->relation) ||
        !holo_room_find(&room, writer->relation, tuple))
        return false;

    holo_seeker_aim(seeker, upserter->proposed);
    IndexTuple entry = holo_seeker_entry(seeker);
    bool is_locked = holo_seeker_relock(seeker);
    bool is_done = is_locked && holo_seeker_has_room(seeker, entry) &&
                   holo_key_is_unheld(seeker, writer->relation);
    if (is_done)
        is_done = holo_direct_insert(&room, tuple, writer->estate->es_output_cid);
    else
        ReleaseBuffer(room.buffer);
    if (is_done) {
        entry->t_tid = tuple->t_self;
        holo_seeker_add(seeker, entry);
        holo_slot_set_tid(upserter->proposed, tuple->t_self);
    }
    if (is_locked)
        holo_seeker_unlock(seeker);
    pfree(entry);
    return is_done;
}

static bool insert_speculatively(const HoloUpserter *upserter, List **rechecks)
{
    const HoloWriter *writer = &upserter->writer;
    TransactionId xid = GetCurrentTransactionId();
    uint32 token = SpeculativeInsertionLockAcquire(xid);
    table_tuple_insert_speculative(writer->relation, upserter->proposed,
                                   writer->estate->es_output_cid, 0, NULL, token);
    bool has_conflict = false;
    List *arbiters = list_make1_oid(RelationGetRelid(writer->seeker.index));
    *rechecks = holo_index_row(writer->table, upserter->proposed, writer->estate, false, arbiters,
                               &has_conflict);
    table_tuple_complete_speculative(writer->relation, upserter->proposed, token, !has_conflict);
    SpeculativeInsertionLockRelease(xid);
    list_free(arbiters);
    return !has_conflict;
}

static bool insert(HoloUpserter *upserter)
{
    HoloWriter *writer = &upserter->writer;
    bool is_stored = insert_under_leaf(upserter);
    holo_seeker_release(&writer->seeker);
    List *rechecks;
    if (is_stored)
        rechecks = holo_writer_index_others(writer, upserter->proposed, false);
    else if (!insert_speculatively(upserter, &rechecks))
        return false;
    holo_writer_announce(writer, NULL, upserter->proposed, rechecks);
    return true;
}

/* It never waits, since the leaf is pinned. */
static bool lock(const HoloUpserter *upserter, const HoloRow *row)
{
    const HoloWriter *writer = &upserter->writer;
    EState *estate = writer->estate;
    if (holo_direct_lock(row, estate->es_output_cid, writer->lock))
        return true;
    ItemPointerData tid = row->tid;
    TM_FailureData failure;
    TupleTableSlot *locked = upserter->action->oc_Existing;
    TM_Result result =
        table_tuple_lock(writer->relation, &tid, estate->es_snapshot, locked, estate->es_output_cid,
                         writer->lock, LockWaitSkip, 0, &failure);
    ExecClearTuple(locked);
    return result == TM_Ok;
}

static TupleTableSlot *compute_new_version(const HoloUpserter *upserter)
{
    TupleTableSlot *new = ExecProject(upserter->action->oc_ProjInfo);
    for (int i = -1; (i = bms_next_member(upserter->copied, i)) >= 0;) {
        int attnum = i + FirstLowInvalidHeapAttributeNumber;
        new->tts_values[attnum - 1] =
            slot_getattr(upserter->proposed, attnum, &new->tts_isnull[attnum - 1]);
    }
    return new;
}

/* A free row is as good as locked until it is written, which fails if it is no longer free. */
static bool update(HoloUpserter *upserter, const HoloHolder *holder, TupleTableSlot **written)
{
    HoloWriter *writer = &upserter->writer;
    const HoloRow *row = &holder->row;
    if (!holder->is_free && !lock(upserter, row))
        return false;
    if (upserter->reads_old)
        holo_slot_store(writer->old, row);
    holo_writer_check_option(writer, WCO_RLS_CONFLICT_CHECK, writer->old);

    ExprContext *context = writer->modify->ps.ps_ExprContext;
    context->ecxt_scantuple = writer->old;
    context->ecxt_innertuple = upserter->proposed;
    context->ecxt_outertuple = NULL;
    if (!ExecQual(upserter->action->oc_WhereClause, context)) {
        if (holder->is_free && !lock(upserter, row))
            return false;
        InstrCountFiltered1(&writer->modify->ps, 1);
        return true;
    }
    TupleTableSlot *new = compute_new_version(upserter);
    if (!holo_writer_prepare(writer, new, CMD_UPDATE))
        return false;
    if (!holo_writer_update(writer, row, new, true)) {
        if (holder->is_free && !lock(upserter, row))
            return false;
        holo_writer_update_locked(writer, row, new);
    }
    *written = new;
    return true;
}

static bool resolve_conflict(HoloUpserter *upserter, const HoloHolder *holder,
                             TupleTableSlot **written)
{
    const HoloWriter *writer = &upserter->writer;
    if (IsolationUsesXactSnapshot() &&
        !holo_row_is_visible(&holder->row, writer->estate->es_snapshot, NULL))
        return false;
    if (upserter->action != NULL && !update(upserter, holder, written))
        return false;
    InstrCountTuples2(&writer->modify->ps, 1);
    pgstat_count_index_tuples(writer->seeker.index, 1);
    pgstat_count_heap_fetch(writer->seeker.index);
    return true;
}

static void propose(const HoloUpserter *upserter, TupleTableSlot *input)
{
    TupleTableSlot *proposed = ExecClearTuple(upserter->proposed);
    int count = proposed->tts_tupleDescriptor->natts;
    slot_getsomeattrs(input, count);
    memcpy(proposed->tts_values, input->tts_values, count * sizeof(Datum));
    memcpy(proposed->tts_isnull, input->tts_isnull, count * sizeof(bool));
    ExecStoreVirtualTuple(proposed);
}

static void expect(void *context, TupleTableSlot **rows, int count)
{
    HoloUpserter *upserter = context;
    HoloWriter *writer = &upserter->writer;
    holo_forecast(&writer->seeker, writer->relation, upserter->reads_old ? writer->old : NULL, rows,
                  count, upserter->leaves);
    upserter->expected = rows;
    upserter->expected_count = count;
    upserter->next_expected = 0;
}

void holo_upserter_read_ahead(HoloUpserter *upserter, PlanState *taker)
{
    holo_read_ahead(taker, expect, upserter);
}

static ItemPointerData expected_leaf(HoloUpserter *upserter, const TupleTableSlot *input)
{
    while (upserter->next_expected < upserter->expected_count)
        if (upserter->expected[upserter->next_expected++] == input)
            return upserter->leaves[upserter->next_expected - 1];
    return (ItemPointerData){0};
}

bool holo_upsert_row(HoloUpserter *upserter, TupleTableSlot *input, TupleTableSlot **written)
{
    HoloWriter *writer = &upserter->writer;
    HoloSeeker *seeker = &writer->seeker;
    ItemPointerData leaf = expected_leaf(upserter, input);
    propose(upserter, input);
    if (!holo_writer_prepare(writer, upserter->proposed, CMD_INSERT) ||
        !holo_seeker_aim(seeker, upserter->proposed) || !holo_seeker_descend(seeker, leaf))
        return false;
    HoloHolder holder;
    HoloKeyState state =
        holo_holder_find(seeker, writer->relation, writer->estate->es_output_cid, &holder);
    holo_seeker_unlock(seeker);

    *written = state == HOLO_KEY_UNHELD ? upserter->proposed : NULL;
    bool is_done = state == HOLO_KEY_UNHELD && insert(upserter);
    if (state == HOLO_KEY_HELD) {
        is_done = resolve_conflict(upserter, &holder, written);
        if (upserter->reads_old)
            ExecClearTuple(writer->old);
        holo_row_release(&holder.row);
    }
    holo_seeker_release(seeker);
    if (is_done)
        pgstat_count_index_scan(seeker->index);
    return is_done;
}
