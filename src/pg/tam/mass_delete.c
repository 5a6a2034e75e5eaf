/*
 * A DELETE that needs nothing of its rows but their ids marks them a block at a time. A stand-in
 * takes the place of the scan under ModifyTable, and hands on only the rows that it cannot mark.
 */
#include "pg/tam/callbacks.h"

#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "pg/store/mark.h"
#include "pg/tam/handler.h"

#define FIRST_CAPACITY 64
#define MOST_IDS ((size_t)1 << 20)

/* Ids that go back more often than once in so many are sorted, to bring a block's together. */
#define ORDERED_STRETCH 16

typedef struct StandIn {
    PlanState base;
    ModifyTableState *modify;
    PlanState *scan;
    TupleTableSlot *ahead; /* the scan's row that is not yet among the ids; NULL at its end */

    /* Rows of one table. Those before `next` are dealt with. */
    ResultRelInfo *target;
    HoloRowId *ids;
    size_t capacity;
    size_t count;
    size_t next;

    TupleTableSlot *slot; /* for the rows that it hands on */
    ItemPointerData tid;
} StandIn;

static ExecutorStart_hook_type next_executor_start;
static ExecProcNodeMtd modify_table;

static void read_ahead(StandIn *stand_in)
{
    TupleTableSlot *row = ExecProcNode(stand_in->scan);
    stand_in->ahead = TupIsNull(row) ? NULL : row;
}

static Datum junk_of(TupleTableSlot *row, AttrNumber attnum)
{
    bool is_null;
    Datum value = ExecGetJunkAttribute(row, attnum, &is_null);
    if (is_null)
        elog(ERROR, "row to be deleted has no identity");
    return value;
}

static ResultRelInfo *target_of(const StandIn *stand_in, TupleTableSlot *row)
{
    ModifyTableState *modify = stand_in->modify;
    if (!AttributeNumberIsValid(modify->mt_resultOidAttno))
        return modify->resultRelInfo;
    Oid table = DatumGetObjectId(junk_of(row, (AttrNumber)modify->mt_resultOidAttno));
    if (stand_in->target != NULL && RelationGetRelid(stand_in->target->ri_RelationDesc) == table)
        return stand_in->target;
    return ExecLookupResultRelByOid(modify, table, false, false);
}

static void add_id(StandIn *stand_in, HoloRowId id)
{
    if (stand_in->count == stand_in->capacity) {
        stand_in->capacity *= 2;
        stand_in->ids = repalloc(stand_in->ids, stand_in->capacity * sizeof id);
    }
    stand_in->ids[stand_in->count++] = id;
}

/* Otherwise they stay in the scan's order, in which other statements lock rows too. */
static void sort_if_scrambled(HoloRowId *ids, size_t count)
{
    size_t descents = 0;
    for (size_t i = 1; i < count; i++)
        descents += ids[i] < ids[i - 1];
    if (count > HOLO_BLOCK_ROWS && descents > count / ORDERED_STRETCH)
        qsort(ids, count, sizeof *ids, holo_compare_row_ids);
}

static void gather_ids(StandIn *stand_in)
{
    stand_in->target = target_of(stand_in, stand_in->ahead);
    stand_in->count = stand_in->next = 0;
    do {
        Datum tid = junk_of(stand_in->ahead, stand_in->target->ri_RowIdAttNo);
        add_id(stand_in, holo_row_id_of((ItemPointer)DatumGetPointer(tid)));
        read_ahead(stand_in);
    } while (stand_in->ahead != NULL && stand_in->count < MOST_IDS &&
             target_of(stand_in, stand_in->ahead) == stand_in->target);
    sort_if_scrambled(stand_in->ids, stand_in->count);
}

static void mark_what_it_can(StandIn *stand_in)
{
    Relation relation = stand_in->target->ri_RelationDesc;
    if (!holo_is_holo_relation(relation) || !holo_can_mark(relation))
        return;
    EState *estate = stand_in->modify->ps.state;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    size_t marked = holo_mark_rows(manifest, stand_in->ids + stand_in->next,
                                   stand_in->count - stand_in->next, estate->es_output_cid);
    holo_manifest_release(manifest);
    stand_in->next += marked;
    if (stand_in->modify->canSetTag)
        estate->es_processed += marked;
}

static TupleTableSlot *hand_on(StandIn *stand_in, HoloRowId id)
{
    TupleTableSlot *slot = stand_in->slot;
    int table_attnum = stand_in->modify->mt_resultOidAttno;
    stand_in->tid = holo_id_tid(id);
    slot->tts_values[stand_in->target->ri_RowIdAttNo - 1] = PointerGetDatum(&stand_in->tid);
    if (AttributeNumberIsValid(table_attnum))
        slot->tts_values[table_attnum - 1] =
            ObjectIdGetDatum(RelationGetRelid(stand_in->target->ri_RelationDesc));
    return slot;
}

static TupleTableSlot *next_unmarked_row(PlanState *node)
{
    StandIn *stand_in = (StandIn *)node;

    /* The scan starts only now, after the statement's BEFORE triggers. */
    if (stand_in->target == NULL)
        read_ahead(stand_in);
    for (;;) {
        if (stand_in->next == stand_in->count) {
            if (stand_in->ahead == NULL)
                return NULL;
            gather_ids(stand_in);
        }
        mark_what_it_can(stand_in);
        if (stand_in->next < stand_in->count)
            return hand_on(stand_in, stand_in->ids[stand_in->next++]);
    }
}

/* With no RETURNING, one call does the whole statement. */
static TupleTableSlot *run_delete(PlanState *node)
{
    ModifyTableState *modify = (ModifyTableState *)node;
    if (modify->mt_done)
        return NULL;
    PlanState *scan = outerPlanState(node);
    TupleDesc descriptor = ExecGetResultType(scan);
    StandIn *stand_in = palloc(sizeof *stand_in);
    *stand_in = (StandIn){
        .base = {.type = T_Invalid, .plan = scan->plan, .ExecProcNode = next_unmarked_row},
        .modify = modify,
        .scan = scan,
        .ids = palloc(FIRST_CAPACITY * sizeof(HoloRowId)),
        .capacity = FIRST_CAPACITY,
        .slot = ExecInitExtraTupleSlot(node->state, descriptor, &TTSOpsVirtual),
    };
    memset(stand_in->slot->tts_isnull, false, descriptor->natts);
    ExecStoreVirtualTuple(stand_in->slot);

    outerPlanState(node) = &stand_in->base;
    TupleTableSlot *result = modify_table(node);
    outerPlanState(node) = scan;
    pfree(stand_in->ids);
    return result;
}

/* A volatile function could tell that earlier rows are not yet deleted. */
static bool may_notice_delay(PlanState *node, void *context)
{
    Plan *plan = node->plan;
    List *conditions = plan->qual;
    switch (nodeTag(plan)) {
    case T_CustomScan:
        conditions = list_make2(conditions, ((CustomScan *)plan)->custom_exprs);
        break;
    case T_Append:
    case T_Result:
    case T_SeqScan:
    case T_IndexScan:
    case T_BitmapHeapScan:
    case T_BitmapIndexScan:
    case T_BitmapAnd:
    case T_BitmapOr:
        break;
    default:
        return true;
    }
    return node->subPlan != NIL || contain_volatile_functions((Node *)conditions) ||
           planstate_tree_walker(node, may_notice_delay, context);
}

static bool needs_only_ids(const ResultRelInfo *target)
{
    const TriggerDesc *triggers = target->ri_TrigDesc;
    return target->ri_RelationDesc->rd_rel->relkind == RELKIND_RELATION &&
           (triggers == NULL ||
            !(triggers->trig_delete_before_row || triggers->trig_delete_after_row));
}

static bool is_mass_delete(const QueryDesc *query)
{
    if (query->operation != CMD_DELETE || !IsA(query->planstate, ModifyTableState))
        return false;
    ModifyTableState *modify = (ModifyTableState *)query->planstate;
    bool has_holo = false;
    for (int i = 0; i < modify->mt_nrels; i++) {
        if (!needs_only_ids(&modify->resultRelInfo[i]))
            return false;
        has_holo |= holo_is_holo_relation(modify->resultRelInfo[i].ri_RelationDesc);
    }
    const ModifyTable *plan = (ModifyTable *)modify->ps.plan;
    int identity_columns = AttributeNumberIsValid(modify->mt_resultOidAttno) ? 2 : 1;
    return has_holo && plan->returningLists == NIL && plan->rowMarks == NIL &&
           list_length(outerPlan(plan)->targetlist) == identity_columns &&
           modify->mt_transition_capture == NULL && !query->plannedstmt->hasModifyingCTE &&
           query->crosscheck_snapshot == InvalidSnapshot &&
           !may_notice_delay(outerPlanState(modify), NULL);
}

static void start_executor(QueryDesc *query, int flags)
{
    if (next_executor_start != NULL)
        next_executor_start(query, flags);
    else
        standard_ExecutorStart(query, flags);
    if (!is_mass_delete(query))
        return;

    /* Only one function can be called from here, so a node that another hook has changed stays. */
    if (modify_table == NULL)
        modify_table = query->planstate->ExecProcNodeReal;
    if (query->planstate->ExecProcNodeReal == modify_table)
        query->planstate->ExecProcNodeReal = run_delete;
}

void holo_mass_delete_init(void)
{
    next_executor_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
}
