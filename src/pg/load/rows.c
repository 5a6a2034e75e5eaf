#include "pg/load/rows.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/nodeModifyTable.h"
#include "foreign/fdwapi.h"
#include "miscadmin.h"

#include "pg/bridge/host.h"
#include "pg/compat/load.h"

/* The backend alone reads and writes, and cannot keep more than these busy. */
#define MOST_WORKERS 8

/* The arena of rows' values is reset once it holds more than this. */
#define ROW_ARENA_BYTES ((size_t)32 << 10)

static void open_table(HoloLoad *load)
{
    EState *estate = load->estate;
    estate->es_output_cid = GetCurrentCommandId(true);
    holo_init_copy_range_table(estate, load->copy);
    load->root = makeNode(ResultRelInfo);
    ExecInitResultRelation(estate, load->root, 1);
    ExecOpenIndices(load->root, false);

    load->modify = makeNode(ModifyTableState);
    load->modify->ps.state = estate;
    load->modify->operation = CMD_INSERT;
    load->modify->mt_nrels = 1;
    load->modify->resultRelInfo = load->root;
    load->modify->rootResultRelInfo = load->root;
}

void holo_load_begin(HoloLoad *load, CopyFromState copy, HoloConflictAction on_conflict)
{
    Relation relation = copy->rel;
    EState *estate = CreateExecutorState();
    MemoryContext before = MemoryContextSwitchTo(estate->es_query_cxt);
    HoloMemory *memory = holo_context_memory(estate->es_query_cxt);
    *load = (HoloLoad){
        .copy = copy,
        .estate = estate,
        .memory = memory,
        .arena = holo_arena(memory),
        .workers = Min(holo_worker_limit(), MOST_WORKERS),
        .slot = ExecAllocTableSlot(&estate->es_tupleTable, relation->rd_att, &TTSOpsVirtual),
        .values = palloc(sizeof(HoloValue) * (MaxHeapAttributeNumber + HOLO_EXTRA_COLUMNS)),
        .nulls = palloc(sizeof(bool) * (MaxHeapAttributeNumber + HOLO_EXTRA_COLUMNS)),
        .row_arena = holo_arena(memory),
    };
    load->crew = holo_crew_create(&load->arena);
    load->sink = holo_sink_create(copy, on_conflict, estate, load->crew, load->workers);
    open_table(load);

    AfterTriggerBeginQuery();
    copy->transition_capture =
        MakeTransitionCaptureState(relation->trigdesc, RelationGetRelid(relation), CMD_INSERT);
    load->modify->mt_transition_capture = copy->transition_capture;
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        load->routing = ExecSetupPartitionTupleRouting(estate, relation);
    load->filter = ExecInitQual((List *)copy->whereClause, &load->modify->ps);
    MemoryContextSwitchTo(before);
    ExecBSInsertTriggers(estate, load->root);
}

void holo_load_end(HoloLoad *load)
{
    EState *estate = load->estate;
    load->processed -= holo_sink_ignored(load->sink);
    holo_copy_report_skipped(load->copy);
    ExecASInsertTriggers(estate, load->root, load->copy->transition_capture);
    AfterTriggerEndQuery(estate);
    ExecResetTupleTable(estate->es_tupleTable, false);
    ListCell *cell;
    foreach (cell, estate->es_tuple_routing_result_relations)
        table_finish_bulk_insert(((ResultRelInfo *)lfirst(cell))->ri_RelationDesc, 0);
    if (load->routing != NULL)
        ExecCleanupTupleRouting(load->modify, load->routing);
    ExecCloseResultRelations(estate);
    ExecCloseRangeTableRelations(estate);
    FreeExecutorState(estate);
}

MemoryContext holo_load_start_row(HoloLoad *load)
{
    CHECK_FOR_INTERRUPTS();
    ResetPerTupleExprContext(load->estate);
    if (load->row_arena.size > ROW_ARENA_BYTES)
        holo_arena_free(&load->row_arena);
    ExecClearTuple(load->slot);
    return MemoryContextSwitchTo(GetPerTupleMemoryContext(load->estate));
}

void holo_load_count_rows(HoloLoad *load, uint32 count)
{
    load->processed += count;
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, (int64)load->processed);
}

/* Whether a table's rows must go through its wrapper, which then answers for its constraints. */
static bool is_remote(HoloLoad *load, ResultRelInfo *table)
{
    return table->ri_FdwRoutine != NULL &&
           holo_sink_bin(load->sink, table)->target.storage == table->ri_RelationDesc;
}

static void complete_and_check(HoloLoad *load, ResultRelInfo *table, TupleTableSlot *slot,
                               bool is_in_its_partition)
{
    Relation relation = table->ri_RelationDesc;
    const TupleConstr *constraints = relation->rd_att->constr;
    if (constraints != NULL && constraints->has_generated_stored)
        ExecComputeStoredGenerated(table, load->estate, slot, CMD_INSERT);
    if (constraints != NULL && !is_remote(load, table))
        ExecConstraints(table, slot, load->estate);
    if (relation->rd_rel->relispartition && !is_in_its_partition)
        ExecPartitionCheck(table, slot, load->estate, true);
}

static bool has_before_trigger(const ResultRelInfo *table)
{
    return table->ri_TrigDesc != NULL && table->ri_TrigDesc->trig_insert_before_row;
}

bool holo_load_only_stages(HoloLoad *load, ResultRelInfo *table)
{
    const TupleConstr *constraints = table->ri_RelationDesc->rd_att->constr;
    return load->filter == NULL && !load->copy->rel->rd_rel->relispartition &&
           !has_before_trigger(table) && !is_remote(load, table) &&
           (constraints == NULL ||
            (constraints->num_check == 0 && !constraints->has_generated_stored));
}

/* For a partition that is foreign, or whose trigger may look for the rows before this one. */
static void insert_alone(HoloLoad *load, ResultRelInfo *table, TupleTableSlot *slot)
{
    EState *estate = load->estate;
    ExecMaterializeSlot(slot);
    holo_sink_flush(load->sink);
    if (has_before_trigger(table) && !ExecBRInsertTriggers(estate, table, slot))
        return;
    complete_and_check(load, table, slot, !has_before_trigger(table));
    if (table->ri_FdwRoutine != NULL)
        slot = table->ri_FdwRoutine->ExecForeignInsert(estate, table, slot, NULL);
    else
        table_tuple_insert(table->ri_RelationDesc, slot, estate->es_output_cid, 0, NULL);
    if (slot == NULL)
        return;
    slot->tts_tableOid = RelationGetRelid(table->ri_RelationDesc);
    holo_target_announce(&holo_sink_bin(load->sink, table)->target, slot);
    holo_load_count_rows(load, 1);
}

static void stage_row(HoloLoad *load, ResultRelInfo *table, const TupleTableSlot *slot,
                      const bool *is_converted)
{
    HoloBin *bin = holo_sink_bin(load->sink, table);
    for (int column = 0; column < bin->target.column_count; column++) {
        load->nulls[column] = slot->tts_isnull[column];
        if (!load->nulls[column] && (is_converted == NULL || !is_converted[column]))
            load->values[column] = holo_value_from_datum(
                bin->target.types[column], slot->tts_values[column], &load->row_arena);
    }
    holo_load_count_rows(load, 1);
    holo_sink_add_row(load->sink, bin, load->values, load->nulls);
}

void holo_load_take_row(HoloLoad *load, const bool *is_converted)
{
    ResultRelInfo *table = load->root;
    TupleTableSlot *slot = ExecStoreVirtualTuple(load->slot);
    slot->tts_tableOid = RelationGetRelid(table->ri_RelationDesc);
    if (load->filter != NULL) {
        ExprContext *context = GetPerTupleExprContext(load->estate);
        context->ecxt_scantuple = slot;
        if (!ExecQual(load->filter, context)) {
            pgstat_progress_update_param(PROGRESS_COPY_TUPLES_EXCLUDED, (int64)++load->excluded);
            return;
        }
    }
    if (load->routing != NULL) {
        table = ExecFindPartition(load->modify, load->root, load->routing, slot, load->estate);
        TupleConversionMap *map = holo_root_to_partition_map(table, load->estate);
        if (map != NULL) {
            slot = execute_attr_map_slot(map->attrMap, slot, table->ri_PartitionTupleSlot);
            is_converted = NULL;
        }
        slot->tts_tableOid = RelationGetRelid(table->ri_RelationDesc);
    }
    if (has_before_trigger(table) || is_remote(load, table)) {
        insert_alone(load, table, slot);
        return;
    }
    complete_and_check(load, table, slot, load->routing != NULL);
    stage_row(load, table, slot, is_converted);
}

bool holo_load_parse_row(HoloLoad *load)
{
    MemoryContext before = holo_load_start_row(load);
    bool has_row = NextCopyFrom(load->copy, GetPerTupleExprContext(load->estate),
                                load->slot->tts_values, load->slot->tts_isnull);
    MemoryContextSwitchTo(before);
    if (has_row && !holo_copy_skip_row(load->copy))
        holo_load_take_row(load, NULL);
    return has_row;
}
