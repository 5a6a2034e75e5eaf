#include "pg/store/horizon.h"

#include "access/xact.h"
#include "catalog/pg_language_d.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "tcop/pquery.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#define GRACE_MS 50
#define AUTOVACUUM_GRACE_MS 5000

/*
 * It is the transaction's, or else that of the client's statement, unless an earlier one has left a
 * cursor. NULL if that cannot be ruled out.
 */
static Snapshot oldest_snapshot(void)
{
    if (IsolationUsesXactSnapshot())
        return FirstSnapshotSet ? GetTransactionSnapshot() : NULL;
    Portal portal = ActivePortal;
    if (portal == NULL || portal->name[0] != '\0' || !ActiveSnapshotSet())
        return NULL;
    InvalidateCatalogSnapshot();
    if (!ThereAreNoPriorRegisteredSnapshots() || GetActiveSnapshot()->regd_count == 0)
        return NULL;
    return portal->queryDesc != NULL ? portal->queryDesc->snapshot : portal->portalSnapshot;
}

static bool runs_in_other_database(TransactionId xid)
{
    const PGPROC *process = BackendPidGetProc(BackendXidGetPid(xid));
    return process != NULL && process->xid == xid && process->databaseId != MyDatabaseId;
}

/* The first xid of this database that a snapshot may not see. */
static TransactionId local_xmin(Snapshot snapshot)
{
    TransactionId xmin = snapshot->xmax;
    for (uint32 i = 0; i < snapshot->xcnt; i++)
        if (TransactionIdPrecedes(snapshot->xip[i], xmin) &&
            !runs_in_other_database(snapshot->xip[i]))
            xmin = snapshot->xip[i];
    return xmin;
}

static bool is_plain_call(const Expr *expression)
{
    if (!IsA(expression, FuncExpr))
        return false;
    const FuncExpr *call = (const FuncExpr *)expression;
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    if (!HeapTupleIsValid(row))
        return false;
    bool is_plain = ((Form_pg_proc)GETSTRUCT(row))->prolang == ClanguageId;
    ReleaseSysCache(row);
    ListCell *cell;
    foreach (cell, call->args)
        is_plain &= IsA(lfirst(cell), Const) || IsA(lfirst(cell), Param);
    return is_plain;
}

/* Whether the client's statement is just the call under way, and so will read nothing. */
static bool is_lone_call(void)
{
    if (IsolationUsesXactSnapshot() || ActivePortal == NULL || ActivePortal->queryDesc == NULL)
        return false;
    const PlannedStmt *statement = ActivePortal->queryDesc->plannedstmt;
    const Plan *plan = statement->planTree;
    return IsA(plan, Result) && plan->lefttree == NULL && statement->subplans == NIL &&
           list_length(plan->targetlist) == 1 &&
           is_plain_call(linitial_node(TargetEntry, plan->targetlist)->expr);
}

/* The first xid whose changes this backend may yet need not to see. */
static TransactionId own_xmin(void)
{
    bool needs_none = is_lone_call();
    Snapshot snapshot = oldest_snapshot();
    if (snapshot == NULL || snapshot->xmin != MyProc->xmin || snapshot->takenDuringRecovery)
        return MyProc->xmin;
    return needs_none ? ReadNextTransactionId() : local_xmin(snapshot);
}

TransactionId holo_horizon(Relation relation)
{
    TransactionId needed = own_xmin();
    TransactionId xmin = MyProc->xmin;
    MyProc->xmin = needed;
    TransactionId horizon = GetOldestNonRemovableTransactionId(relation);
    MyProc->xmin = xmin;
    return horizon;
}

static int snapshots_before(TransactionId xid, int ignored_flags)
{
    TransactionIdRetreat(xid);
    int count;
    pfree(GetCurrentVirtualXIDs(xid, true, false, PROC_IN_VACUUM | ignored_flags, &count));
    return count;
}

static TransactionId earlier(TransactionId xid, TransactionId other)
{
    return TransactionIdIsValid(other) && TransactionIdPrecedes(other, xid) ? other : xid;
}

/* Users do not choose when ANALYZE or a worker runs, so those get longer. */
void holo_horizon_await(Relation relation)
{
    TransactionId goal = ActiveSnapshotSet() ? GetActiveSnapshot()->xmax : ReadNextTransactionId();
    goal = earlier(earlier(goal, own_xmin()), GetTopTransactionIdIfAny());
    for (int waited = 0; TransactionIdPrecedes(holo_horizon(relation), goal); waited++) {
        if (waited >= AUTOVACUUM_GRACE_MS ||
            (waited >= GRACE_MS &&
             (snapshots_before(goal, 0) == 0 || snapshots_before(goal, PROC_IS_AUTOVACUUM) > 0)))
            return;
        CHECK_FOR_INTERRUPTS();
        pg_usleep(1000);
    }
}
