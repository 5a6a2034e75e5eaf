#include "pg/store/horizon.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "tcop/pquery.h"
#include "utils/snapmgr.h"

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

TransactionId holo_horizon(Relation relation)
{
    Snapshot snapshot = oldest_snapshot();
    TransactionId xmin = MyProc->xmin;
    if (snapshot == NULL || snapshot->xmin != xmin || snapshot->takenDuringRecovery)
        return GetOldestNonRemovableTransactionId(relation);

    /* The transactions that this passes over are running, and so hold their own horizons. */
    MyProc->xmin = local_xmin(snapshot);
    TransactionId horizon = GetOldestNonRemovableTransactionId(relation);
    MyProc->xmin = xmin;
    return horizon;
}
