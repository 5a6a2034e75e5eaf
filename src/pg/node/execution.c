#include "pg/node/execution.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/plan/lower.h"

/* Partitions and children match their parent's columns by name. */
static AttrNumber attnum_in_leaf(Oid relation, AttrNumber attnum, Oid leaf)
{
    return leaf == relation ? attnum : get_attnum(leaf, get_attname(relation, attnum, false));
}

static void open_tables(HoloExecution *execution, List *attnums, HoloMemory *memory)
{
    const HoloSpec *spec = &execution->spec;
    HoloPlan *plan = &execution->plan;
    plan->tables = palloc(list_length(execution->leaves) * sizeof(HoloTable *));
    ListCell *cell;
    foreach (cell, execution->leaves) {
        HoloLeaf *leaf = lfirst(cell);
        AttrNumber *columns = palloc(list_length(attnums) * sizeof *columns);
        ListCell *attnum;
        foreach (attnum, attnums)
            columns[foreach_current_index(attnum)] = attnum_in_leaf(
                spec->relation, (AttrNumber)lfirst_int(attnum), RelationGetRelid(leaf->relation));
        HoloTableRequest request = {
            .attnums = columns,
            .column_count = list_length(attnums),
            .conditions = plan->conditions,
            .allows_rounds = !spec->is_grouped && spec->sort_keys == NIL && !spec->is_input,
            .memory = memory,
        };
        plan->tables[plan->table_count++] =
            holo_leaf_read(leaf, execution->parent->state->es_snapshot, &request);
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

/* It leaves the round's memory context current. */
static void begin_round(HoloExecution *execution)
{
    execution->round = AllocSetContextCreate(execution->parent->state->es_query_cxt, "holo query",
                                             ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(execution->round);
    HoloMemory *memory = holo_query_memory(execution->round);
    execution->arena = holo_arena(memory);

    HoloArena *plan_arena = palloc(sizeof *plan_arena);
    *plan_arena = holo_arena(memory);
    List *attnums = holo_lower(&execution->spec, execution->parent, plan_arena, &execution->plan);
    HoloTraffic before = holo_traffic_now();
    open_tables(execution, attnums, memory);
    if (execution->profile != NULL)
        holo_traffic_add_since(&execution->profile->traffic, &before);
    describe_outputs(execution, &execution->spec);
    execution->query = holo_query_create(&execution->plan, memory, execution->profile);
}

HoloExecution *holo_execution_open(const HoloSpec *spec, List *leaves, PlanState *parent,
                                   HoloProfile *profile)
{
    MemoryContext context =
        AllocSetContextCreate(parent->state->es_query_cxt, "holo scan", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(context);
    HoloExecution *execution = palloc(sizeof *execution);
    *execution = (HoloExecution){
        .context = context, .spec = *spec, .parent = parent, .profile = profile, .leaves = leaves};
    begin_round(execution);
    MemoryContextSwitchTo(outer);
    return execution;
}

/* Only a plain scan has rounds, and that has one leaf at most. */
static HoloRows next_rows(HoloExecution *execution)
{
    HoloRows rows = holo_query_next(execution->query);
    while (rows.count == 0 && execution->leaves != NIL &&
           holo_leaf_has_more(linitial(execution->leaves))) {
        MemoryContextSwitchTo(execution->context);
        MemoryContextDelete(execution->round);
        begin_round(execution);
        rows = holo_query_next(execution->query);
    }
    return rows;
}

bool holo_execution_fetch(HoloExecution *execution)
{
    if (execution->is_done)
        return false;
    MemoryContext outer = MemoryContextSwitchTo(execution->round);
    HoloRows rows = next_rows(execution);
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
    ListCell *cell;
    foreach (cell, execution->leaves)
        holo_leaf_rewind(lfirst(cell));
    MemoryContextDelete(execution->round);
    MemoryContextDelete(execution->context);
}
