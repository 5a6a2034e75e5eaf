#include "pg/fixed/insert.h"

#include "executor/executor.h"
#include "nodes/extensible.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/expandeddatum.h"
#include "utils/ruleutils.h"

#include "pg/compat/plan.h"
#include "pg/fixed/match.h"
#include "pg/fixed/operand.h"

static List *values_of(const CustomScanState *node)
{
    return ((CustomScan *)node->ss.ps.plan)->custom_exprs;
}

static void begin(CustomScanState *node pg_attribute_unused(), EState *estate pg_attribute_unused(),
                  int flags pg_attribute_unused())
{
}

static TupleTableSlot *form_row(CustomScanState *node)
{
    TupleTableSlot *row = node->ss.ss_ScanTupleSlot;
    ListCell *cell;
    foreach (cell, values_of(node)) {
        NullableDatum value = holo_operand_value(&node->ss.ps, lfirst(cell));
        int column = foreach_current_index(cell);
        row->tts_values[column] = MakeExpandedObjectReadOnly(
            value.value, value.isnull, TupleDescAttr(row->tts_tupleDescriptor, column)->attlen);
        row->tts_isnull[column] = value.isnull;
    }
    row->tts_tableOid = RelationGetRelid(node->ss.ss_currentRelation);
    return ExecStoreVirtualTuple(row);
}

/* It returns no row, so it is called once. The executor closes the table and its indexes. */
static TupleTableSlot *insert_row(CustomScanState *node)
{
    EState *estate = node->ss.ps.state;
    TupleTableSlot *row = form_row(node);
    ResultRelInfo *target = makeNode(ResultRelInfo);
    ExecInitResultRelation(estate, target, HOLO_FIXED_TABLE);
    ExecOpenIndices(target, false);
    ExecSimpleRelationInsert(target, estate, row);
    if (estate->es_plannedstmt->canSetTag)
        estate->es_processed++;
    return NULL;
}

static void do_nothing(CustomScanState *node pg_attribute_unused())
{
}

static void explain(CustomScanState *node, List *ancestors, ExplainState *output)
{
    if (!output->verbose)
        return;
    List *context = set_deparse_context_plan(output->deparse_cxt, node->ss.ps.plan, ancestors);
    ExplainPropertyText("Values",
                        deparse_expression((Node *)values_of(node), context, false, false), output);
}

static const CustomExecMethods state_methods = {
    .CustomName = "HoloInsert",
    .BeginCustomScan = begin,
    .ExecCustomScan = insert_row,
    .EndCustomScan = do_nothing,
    .ReScanCustomScan = do_nothing,
    .ExplainCustomScan = explain,
};

static Node *create_state(CustomScan *plan pg_attribute_unused())
{
    CustomScanState *node = makeNode(CustomScanState);
    node->methods = &state_methods;
    return (Node *)node;
}

static const CustomScanMethods plan_methods = {
    .CustomName = "HoloInsert",
    .CreateCustomScanState = create_state,
};

void holo_insert_init(void)
{
    RegisterCustomScanMethods(&plan_methods);
}

Plan *holo_insert_plan(List *targets)
{
    CustomScan *scan = makeNode(CustomScan);
    scan->methods = &plan_methods;
    scan->scan.scanrelid = HOLO_FIXED_TABLE;
    scan->custom_relids = bms_make_singleton(HOLO_FIXED_TABLE);
    scan->custom_exprs = get_tlist_exprs(targets, false);
    scan->scan.plan.total_cost = cpu_tuple_cost;
    return &scan->scan.plan;
}
