#include "pg/worker/visit.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "pg/cold/catalog.h"
#include "pg/cold/chore.h"
#include "pg/cold/rights.h"
#include "pg/cold/tier.h"
#include "pg/store/background.h"
#include "pg/tam/handler.h"
#include "pg/ttl/expiry.h"

/* The longest that a sleeping worker keeps someone waiting for its table. */
#define NAP_MS 20

/* How long one round waits, in all, for tables that others have locked. */
#define ROUND_PATIENCE_MS 2000

static Relation visited;
static HoloUpkeep table_needs; /* after its last step */

/* When the bytes written so far will have been paid for, at holo.upkeep_rate. */
static TimestampTz paid_at;

void holo_reload_settings(void)
{
    if (ConfigReloadPending) {
        ConfigReloadPending = false;
        ProcessConfigFile(PGC_SIGHUP);
    }
}

static void yield_if_wanted(void)
{
    CHECK_FOR_INTERRUPTS();
    holo_reload_settings();
    if (!holo_upkeep_settings.enabled ||
        (visited != NULL && LockHasWaitersRelation(visited, ShareUpdateExclusiveLock)))
        ereport(ERROR, (errcode(ERRCODE_QUERY_CANCELED), errmsg("canceling holo upkeep")));
}

static void nap(long ms)
{
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ms,
                    PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
}

/* An upload may take hours, and its lock protects all that it reads. */
static void renew_snapshot(void)
{
    if ((MyProc->statusFlags & PROC_IN_VACUUM) != 0)
        return;
    InvalidateCatalogSnapshot();
    PopActiveSnapshot();
    PushActiveSnapshot(GetTransactionSnapshot());
}

static void pace(uint64 bytes_written)
{
    yield_if_wanted();
    renew_snapshot();
    int rate_kb = holo_upkeep_settings.rate_kb;
    if (rate_kb == 0)
        return;

    /* A little credit for time spent computing keeps small writes from each sleeping. */
    TimestampTz earliest = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), -NAP_MS);
    paid_at = Max(paid_at, earliest) + (int64)(bytes_written * USECS_PER_SEC / 1024 / rate_kb);
    for (long left; (left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), paid_at)) > 0;) {
        nap(Min(left, NAP_MS));
        yield_if_wanted();
        if (holo_upkeep_settings.rate_kb != rate_kb)
            paid_at = 0;
    }
}

static bool wants_upkeep(Relation relation)
{
    const StdRdOptions *options = (StdRdOptions *)relation->rd_options;
    return holo_is_holo_relation(relation) && !RelationUsesLocalBuffers(relation) &&
           (options == NULL || options->autovacuum.enabled);
}

static void name_activity(void *activity)
{
    errcontext("%s", (const char *)activity);
}

static char *describe(const HoloChore *chore)
{
    if (!OidIsValid(chore->table))
        return psprintf("holo %s", chore->activity);
    return psprintf("holo %s of table %s", chore->activity,
                    quote_qualified_identifier(get_namespace_name(get_rel_namespace(chore->table)),
                                               get_rel_name(chore->table)));
}

/* Whatever code the table's types and indexes bring runs with its owner's rights alone. */
static List *run_as_owner(const HoloChore *chore, Oid owner)
{
    char *activity = describe(chore);
    pgstat_report_activity(STATE_RUNNING, activity);
    ErrorContextCallback context = {error_context_stack, name_activity, activity};
    error_context_stack = &context;
    HoloIdentityChange change = holo_become(owner);
    PushActiveSnapshot(GetTransactionSnapshot());

    visited =
        OidIsValid(chore->table) && !chore->is_ddl ? relation_open(chore->table, NoLock) : NULL;
    List *next = chore->run(chore, visited, pace);
    if (visited != NULL)
        relation_close(visited, NoLock);

    PopActiveSnapshot();
    holo_revert(change);
    error_context_stack = context.previous;
    return next;
}

/* It never queues for the lock, since another worker would then give its own work up. */
static bool try_lock(Oid table, int *patience_ms)
{
    for (; !ConditionalLockRelationOid(table, ShareUpdateExclusiveLock); *patience_ms -= NAP_MS) {
        if (*patience_ms <= 0)
            return false;
        nap(NAP_MS);
        CHECK_FOR_INTERRUPTS();
    }
    return true;
}

/* Adds the chores that follow to `next`, in the caller's memory. */
static HoloOutcome lock_and_run(const HoloChore *chore, int *patience_ms, List **next,
                                MemoryContext caller)
{
    if (OidIsValid(chore->table) && !try_lock(chore->table, patience_ms))
        return HOLO_JOB_LATER;
    Oid owner = OidIsValid(chore->table) ? holo_owner_of(chore->table) : GetUserId();
    List *following = OidIsValid(owner) ? run_as_owner(chore, owner) : NIL;

    MemoryContextSwitchTo(caller);
    ListCell *cell;
    foreach (cell, following)
        *next = lappend(*next, holo_chore(*(HoloChore *)lfirst(cell)));
    return HOLO_JOB_DONE;
}

/* Making way for someone is routine, and is not logged. */
static HoloOutcome recover(void)
{
    HOLD_INTERRUPTS();
    bool yielded =
        geterrcode() == ERRCODE_QUERY_CANCELED || geterrcode() == ERRCODE_LOCK_NOT_AVAILABLE;
    if (!yielded)
        EmitErrorReport();
    AbortOutOfAnyTransaction();
    FlushErrorState();
    RESUME_INTERRUPTS();
    paid_at = 0;
    return yielded ? HOLO_JOB_LATER : HOLO_JOB_FAILED;
}

static HoloOutcome attempt(const HoloChore *chore, int *patience_ms, List **next)
{
    MemoryContext caller = CurrentMemoryContext;
    volatile HoloOutcome outcome;
    PG_TRY();
    {
        CHECK_FOR_INTERRUPTS();
        SetCurrentStatementStartTimestamp();
        StartTransactionCommand();
        outcome = lock_and_run(chore, patience_ms, next, caller);
        CommitTransactionCommand();
    }
    PG_CATCH();
    {
        outcome = recover();
        *next = NIL;
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    pgstat_report_activity(STATE_IDLE, NULL);
    return outcome;
}

/* The job of the table of homes stands for the whole cold tier. */
static List *step(const HoloChore *self, Relation table, HoloPace step_pace)
{
    if (self->table == holo_catalog_table("cold_homes"))
        return list_make1(holo_chore(holo_first_chore));
    if (wants_upkeep(table)) {
        holo_recall_strays(table, step_pace);
        table_needs = holo_upkeep_step(table, step_pace);
    }
    return NIL;
}

/* Each chore's followers come straight after it. Returns whether there is to be another round. */
static bool run_round(List *chores)
{
    int patience_ms = ROUND_PATIENCE_MS;
    int count = 0;
    bool has_failed = false;
    for (; chores != NIL && holo_upkeep_settings.enabled; count++) {
        List *next = NIL;
        has_failed |= attempt(linitial(chores), &patience_ms, &next) != HOLO_JOB_DONE;
        chores =
            next != NIL ? list_concat(next, list_delete_first(chores)) : list_delete_first(chores);
        holo_reload_settings();
    }
    return count > 1 || has_failed;
}

/* Returns whether more is due at once. It runs before upkeep, whose step then sees its writes. */
static bool expire_if_due(Oid table)
{
    HoloJob job = {.database = MyDatabaseId, .relation = table};
    HoloAlarm alarm;
    if (!holo_alarm_has_rung(job, &alarm))
        return false;
    run_round(list_make1(holo_chore(holo_start_expiry(table))));
    bool has_more = holo_finish_expiry(&alarm);
    holo_set_alarm(job, alarm);
    return has_more;
}

HoloOutcome holo_visit_table(Oid table)
{
    holo_reload_settings();
    if (!holo_upkeep_settings.enabled)
        return HOLO_JOB_DONE;

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo chores", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    bool expires_more = expire_if_due(table);
    List *round = NIL;
    table_needs = HOLO_UPKEEP_DONE;
    HoloOutcome outcome =
        attempt(&(HoloChore){.activity = "upkeep", .table = table, .run = step}, &(int){0}, &round);
    if (run_round(round))
        outcome = HOLO_JOB_LATER;
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    if (expires_more)
        table_needs = HOLO_UPKEEP_MORE;

    return outcome != HOLO_JOB_DONE          ? outcome
           : table_needs == HOLO_UPKEEP_DONE ? HOLO_JOB_DONE
           : table_needs == HOLO_UPKEEP_MORE ? HOLO_JOB_MORE
           : table_needs == HOLO_UPKEEP_SOON ? HOLO_JOB_SOON
                                             : HOLO_JOB_LATER;
}
