#include "pg/node/execution.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/plan/lower.h"
#include "pg/store/scan.h"

/* Partitions and children match their parent's columns by name. */
static AttrNumber attnum_in_leaf(Oid relation, AttrNumber attnum, Oid leaf)
{
    return leaf == relation ? attnum : get_attnum(leaf, get_attname(relation, attnum, false));
}

static void open_tables(HoloExecution *execution, const HoloSpec *spec, List *leaves, List *attnums,
                        Snapshot snapshot, HoloMemory *memory)
{
    HoloPlan *plan = &execution->plan;
    plan->tables = palloc(list_length(leaves) * sizeof(HoloTable *));
    ListCell *leaf;
    foreach (leaf, leaves) {
        Relation relation = lfirst(leaf);
        AttrNumber *columns = palloc(list_length(attnums) * sizeof *columns);
        ListCell *attnum;
        foreach (attnum, attnums)
            columns[foreach_current_index(attnum)] = attnum_in_leaf(
                spec->relation, (AttrNumber)lfirst_int(attnum), RelationGetRelid(relation));
        plan->tables[plan->table_count++] =
            holo_table_open(relation, snapshot, columns, list_length(attnums), memory);
    }
}

static void describe_outputs(HoloExecution *execution, const HoloSpec *spec)
{
    int count = (int)execution->plan.outputs.count;
    execution->types = palloc(count * sizeof *execution->types);
    execution->datums = palloc(count * sizeof *execution->datums);
    execution->nulls = palloc(count * sizeof *execution->nulls);
    for (int i = 0; i < count; i++)
        execution->types[i] = holo_datum_type(
            i < list_length(spec->outputs) ? exprType(list_nth(spec->outputs, i)) : INT8OID);
}

HoloExecution *holo_execution_open(const HoloSpec *spec, List *leaves, PlanState *parent,
                                   HoloProfile *profile)
{
    MemoryContext context =
        AllocSetContextCreate(parent->state->es_query_cxt, "holo query", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(context);
    HoloMemory *memory = holo_query_memory(context);
    HoloExecution *execution = palloc0(sizeof *execution);
    execution->context = context;
    execution->arena = holo_arena(memory);

    HoloArena *plan_arena = palloc(sizeof *plan_arena);
    *plan_arena = holo_arena(memory);
    List *attnums = holo_lower(spec, parent, plan_arena, &execution->plan);
    open_tables(execution, spec, leaves, attnums, parent->state->es_snapshot, memory);
    describe_outputs(execution, spec);
    execution->query = holo_query_create(&execution->plan, memory, profile);
    MemoryContextSwitchTo(outer);
    return execution;
}

bool holo_execution_fetch(HoloExecution *execution)
{
    if (execution->is_done)
        return false;
    MemoryContext outer = MemoryContextSwitchTo(execution->context);
    HoloRows rows = holo_query_next(execution->query);
    HoloArena *arena = &execution->arena;
    holo_arena_reset(arena);
    for (uint32 i = 0; rows.count > 0 && i < execution->plan.outputs.count; i++) {
        execution->datums[i] = HOLO_ARRAY(arena, Datum, rows.count);
        execution->nulls[i] = HOLO_ARRAY(arena, bool, rows.count);
        holo_vector_to_datums(execution->types[i], &rows.columns[i], arena, execution->datums[i],
                              execution->nulls[i]);
    }
    MemoryContextSwitchTo(outer);
    execution->row_count = rows.count;
    execution->next_row = 0;
    execution->is_done = rows.count == 0;
    return !execution->is_done;
}

void holo_execution_close(HoloExecution *execution)
{
    for (uint32 i = 0; i < execution->plan.table_count; i++)
        holo_table_close(execution->plan.tables[i]);
    MemoryContextDelete(execution->context);
}
