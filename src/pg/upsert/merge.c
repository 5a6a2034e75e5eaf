#include "pg/upsert/merge.h"

#include "pg/compat/upsert.h"
#include "pg/store/direct.h"
#include "pg/tam/slot.h"
#include "pg/upsert/join_key.h"
#include "pg/upsert/repeatable.h"
#include "pg/upsert/writer.h"

struct HoloMerger {
    HoloWriter writer;
    List *actions;
};

static int first_unique_index(const ResultRelInfo *table)
{
    for (int i = 0; i < table->ri_NumIndices; i++)
        if (holo_can_seek(table->ri_IndexRelationDescs[i], table->ri_IndexRelationInfo[i]))
            return i;
    return -1;
}

HoloMerger *holo_merger_create(ModifyTableState *modify, ResultRelInfo *table)
{
    if (!holo_writer_suits(modify, table) || !holo_may_write_directly(table->ri_RelationDesc))
        return NULL;
    Bitmapset *needed = NULL;
    bool updates = false;
    ListCell *cell;
    foreach (cell, holo_matched_actions(table)) {
        const MergeAction *action = lfirst_node(MergeActionState, cell)->mas_action;
        Node *expressions = (Node *)list_make2(action->qual, action->targetList);
        if (!holo_is_repeatable(expressions))
            return NULL;
        needed = bms_join(needed, holo_attributes_read(expressions));
        if (action->commandType == CMD_UPDATE)
            needed = bms_join(needed,
                              holo_attributes_kept(table->ri_RelationDesc, action->updateColnos));
        updates |= action->commandType == CMD_UPDATE;
    }
    if (!updates)
        return NULL;
    HoloMerger *merger = palloc(sizeof *merger);
    merger->actions = holo_matched_actions(table);
    holo_writer_init(&merger->writer, modify, table, first_unique_index(table));
    holo_writer_need(&merger->writer, needed);
    return merger;
}

void holo_merger_read_ahead(const HoloMerger *merger, PlanState *join)
{
    holo_probe_ahead_of_join(join, merger->writer.table, merger->writer.old);
}

static bool update(HoloWriter *writer, const MergeActionState *action, const HoloRow *row)
{
    holo_writer_check_option(writer, WCO_RLS_MERGE_UPDATE_CHECK, writer->old);
    TupleTableSlot *new = ExecProject(action->mas_proj);
    if (!holo_writer_prepare(writer, new, CMD_UPDATE) ||
        !holo_writer_update(writer, row, new, false))
        return false;
    writer->modify->mt_merge_updated++;
    return true;
}

static bool act(HoloMerger *merger, const HoloRow *row, TupleTableSlot *joined)
{
    HoloWriter *writer = &merger->writer;
    ExprContext *context = writer->modify->ps.ps_ExprContext;
    holo_slot_store(writer->old, row);
    context->ecxt_scantuple = writer->old;
    context->ecxt_innertuple = joined;
    context->ecxt_outertuple = NULL;
    ListCell *cell;
    foreach (cell, merger->actions) {
        const MergeActionState *action = lfirst(cell);
        CmdType command = action->mas_action->commandType;
        if (ExecQual(action->mas_whenqual, context))
            return command == CMD_NOTHING || (command == CMD_UPDATE && update(writer, action, row));
    }
    return true;
}

bool holo_merge_row(HoloMerger *merger, TupleTableSlot *joined)
{
    const HoloWriter *writer = &merger->writer;
    bool is_unmatched;
    Datum tid = ExecGetJunkAttribute(joined, writer->table->ri_RowIdAttNo, &is_unmatched);
    if (is_unmatched)
        return false;
    HoloRow row;
    holo_row_locate(writer->relation, (ItemPointer)DatumGetPointer(tid), &row);
    bool is_done =
        holo_row_is_free(&row, writer->estate->es_output_cid) && act(merger, &row, joined);
    ExecClearTuple(writer->old);
    holo_row_release(&row);
    return is_done;
}
