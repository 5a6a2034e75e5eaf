#include "pg/upsert/read_ahead.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "pg/compat/plan.h"
#include "pg/upsert/forecast.h"
#include "pg/upsert/interpose.h"
#include "pg/upsert/repeatable.h"

/* A batch ends once its rows take this much. */
#define MOST_BYTES ((Size)1 << 20)

typedef struct ReadAhead {
    CustomScanState base;
    HoloBatchViewer viewer;
    void *context;
    TupleTableSlot *rows[HOLO_UPSERT_BATCH];
    int count;
    int next;
    bool is_at_end;
    ErrorData *error; /* that the row after these raised */
} ReadAhead;

/* The parent was compiled for the child's kind of slot. */
static void read_rows(ReadAhead *node)
{
    EState *estate = node->base.ss.ps.state;
    Size limit = MemoryContextMemAllocated(estate->es_query_cxt, false) + MOST_BYTES;
    while (node->count < HOLO_UPSERT_BATCH &&
           MemoryContextMemAllocated(estate->es_query_cxt, false) < limit) {
        TupleTableSlot *row = ExecProcNode(outerPlanState(node));
        node->is_at_end = TupIsNull(row);
        if (node->is_at_end)
            return;
        TupleTableSlot **copy = &node->rows[node->count];
        if (*copy == NULL)
            *copy = ExecInitExtraTupleSlot(estate, row->tts_tupleDescriptor, row->tts_ops);
        ExecCopySlot(*copy, row);
        node->count++;
    }
}

/* Bad data leaves no lock held, and the statement fails in any case: an earlier row may be first.
 */
static void read_batch(ReadAhead *node)
{
    if (node->error != NULL)
        ReThrowError(node->error);
    while (node->count > 0)
        ExecClearTuple(node->rows[--node->count]);
    node->next = 0;
    if (node->is_at_end)
        return;
    MemoryContext context = CurrentMemoryContext;
    PG_TRY();
    {
        read_rows(node);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        if (node->count == 0 || ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
            PG_RE_THROW();
        node->error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
}

static TupleTableSlot *next_row(CustomScanState *state)
{
    ReadAhead *node = (ReadAhead *)state;
    if (node->next == node->count) {
        read_batch(node);
        if (node->count == 0)
            return NULL;
        node->viewer(node->context, node->rows, node->count);
    }
    return node->rows[node->next++];
}

static void explain(CustomScanState *state pg_attribute_unused(),
                    List *ancestors pg_attribute_unused(), ExplainState *output)
{
    ExplainPropertyInteger("Batch Size", NULL, HOLO_UPSERT_BATCH, output);
}

void holo_read_ahead(PlanState *parent, HoloBatchViewer viewer, void *context)
{
    static const CustomExecMethods methods = {
        .CustomName = "HoloReadAhead",
        .ExecCustomScan = next_row,
        .ExplainCustomScan = explain,
    };
    const Plan *source = outerPlanState(parent)->plan;
    bool is_leaf = outerPlan(source) == NULL && (IsA(source, Result) || IsA(source, CustomScan));
    if ((is_leaf && source->plan_rows <= 1) || !holo_may_run_early(source))
        return;
    ReadAhead *node = (ReadAhead *)holo_interpose(parent, &methods, sizeof *node);
    node->viewer = viewer;
    node->context = context;
}
