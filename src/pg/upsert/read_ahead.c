#include "pg/upsert/read_ahead.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* A batch ends once its values take this much. */
#define MOST_BYTES ((Size)1 << 20)

static bool is_suspect(Oid function, void *context pg_attribute_unused())
{
    return function >= FirstNormalObjectId || func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* Users' code, which a domain may call too, could fail with the session in any state. */
static bool has_suspect(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, SubPlan) || IsA(node, NextValueExpr) || IsA(node, CoerceToDomain))
        return true;
    return check_functions_in_node(node, is_suspect, context) ||
           expression_tree_walker(node, has_suspect, context);
}

bool holo_may_read_ahead(const Plan *source)
{
    if (source == NULL)
        return true;
    if (source->initPlan != NIL || has_suspect((Node *)source->targetlist, NULL) ||
        has_suspect((Node *)source->qual, NULL))
        return false;
    switch (nodeTag(source)) {
    case T_Sort:
    case T_FunctionScan: /* these two have done their work by their first row */
    case T_SeqScan:
        return true;
    case T_ValuesScan:
        return !has_suspect((Node *)((const ValuesScan *)source)->values_lists, NULL);
    case T_SubqueryScan:
        return holo_may_read_ahead(((const SubqueryScan *)source)->subplan);
    case T_Result:
    case T_ProjectSet:
    case T_Unique:
        return holo_may_read_ahead(outerPlan(source));
    default:
        return false;
    }
}

/* Returns how many bytes the copy has taken. */
static Size keep_row(HoloReadAhead *ahead, TupleTableSlot *row)
{
    TupleTableSlot **copy = &ahead->rows[ahead->count];
    if (*copy == NULL)
        *copy =
            ExecInitExtraTupleSlot(ahead->source->state, row->tts_tupleDescriptor, &TTSOpsVirtual);
    ExecCopySlot(*copy, row);
    ahead->count++;
    void *values = ((VirtualTupleTableSlot *)*copy)->data;
    return TTS_SHOULDFREE(*copy) ? GetMemoryChunkSpace(values) : 0;
}

static void read_rows(HoloReadAhead *ahead)
{
    for (Size bytes = 0; ahead->count < HOLO_UPSERT_BATCH && bytes < MOST_BYTES;) {
        TupleTableSlot *row = ExecProcNode(ahead->source);
        ahead->is_at_end = TupIsNull(row);
        if (ahead->is_at_end)
            return;
        bytes += keep_row(ahead, row);
    }
}

/* Bad data leaves no lock held, and the statement fails in any case: an earlier row may be first.
 */
void holo_read_ahead(HoloReadAhead *ahead)
{
    if (ahead->error != NULL)
        ReThrowError(ahead->error);
    ahead->count = 0;
    if (ahead->is_at_end)
        return;
    MemoryContext context = CurrentMemoryContext;
    PG_TRY();
    {
        read_rows(ahead);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        if (ahead->count == 0 || ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
            PG_RE_THROW();
        ahead->error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
}
