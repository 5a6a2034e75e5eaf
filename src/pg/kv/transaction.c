#include "pg/kv/transaction.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"

#include "pg/kv/settings.h"
#include "pg/kv/table.h"

static Snapshot snapshot;
static uint64 completions; /* of all transactions, when the snapshot was taken */

static Oid acting_role;
static volatile sig_atomic_t is_cancelable;

/* A cancel would end the wait for a synchronous standby, and let the commit seem to succeed. */
static void handle_cancel(SIGNAL_ARGS)
{
    if (is_cancelable)
        StatementCancelHandler(postgres_signal_arg);
}

void holo_kv_connect(void)
{
    /* A generic plan that was made for an empty table must still use its index. */
    static const char *const overrides[][2] = {
        {"default_transaction_isolation", "read committed"},
        {"transaction_timeout", "0"},
        {"enable_seqscan", "off"},
        {"enable_bitmapscan", "off"},
        {"enable_sort", "off"},
        {"jit", "off"},
        {"holo.enable_vectorized", "off"},
    };
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGINT, handle_cancel);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(holo_kv_settings.database, NULL, 0);
    for (size_t i = 0; i < lengthof(overrides); i++)
        if (GetConfigOption(overrides[i][0], true, false) != NULL)
            SetConfigOption(overrides[i][0], overrides[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

void holo_kv_begin(void)
{
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    is_cancelable = true;
}

static void lift_restrictions(void)
{
    SetUserIdAndSecContext(GetSessionUserId(), 0);
    acting_role = InvalidOid;
}

static void drop_snapshot(void)
{
    holo_kv_table_end_reads();
    UnregisterSnapshotFromOwner(snapshot, TopTransactionResourceOwner);
    snapshot = NULL;
}

bool holo_kv_commit(void)
{
    bool has_written = TransactionIdIsValid(GetTopTransactionIdIfAny());
    holo_kv_table_close();
    drop_snapshot();
    lift_restrictions();
    is_cancelable = false;
    CHECK_FOR_INTERRUPTS();
    CommitTransactionCommand();
    QueryCancelPending = false;
    /* The postmaster's death ends a wait for a standby with only this sign. No reply may follow. */
    if (ProcDiePending)
        InterruptPending = true;
    CHECK_FOR_INTERRUPTS();
    return has_written;
}

void holo_kv_abort(void)
{
    HOLD_INTERRUPTS();
    is_cancelable = false;
    disable_all_timeouts(false);
    QueryCancelPending = false;
    holo_kv_table_forget();
    snapshot = NULL;
    AbortOutOfAnyTransaction();
    lift_restrictions();
    FlushErrorState();
    RESUME_INTERRUPTS();
}

void holo_kv_become(Oid role)
{
    if (role == acting_role)
        return;
    lift_restrictions();
    if (role != GetSessionUserId())
        SetSessionAuthorization(role, superuser_arg(role));
    SetUserIdAndSecContext(role, SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
    acting_role = role;
}

static void keep_snapshot(Snapshot latest)
{
    completions = latest->snapXactCompletionCount;
    snapshot = RegisterSnapshotOnOwner(latest, TopTransactionResourceOwner);
}

Snapshot holo_kv_snapshot(void)
{
    if (snapshot == NULL)
        keep_snapshot(GetTransactionSnapshot());
    return snapshot;
}

void holo_kv_see_commits(void)
{
    if (snapshot != NULL && GetTransactionSnapshot()->snapXactCompletionCount != completions)
        drop_snapshot();
}

void holo_kv_see_own_writes(void)
{
    CommandCounterIncrement();
    if (snapshot != NULL)
        snapshot->curcid = GetCurrentCommandId(false);
}
