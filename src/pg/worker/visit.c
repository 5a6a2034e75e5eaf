#include "pg/worker/visit.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "pg/store/background.h"
#include "pg/tam/handler.h"

/* The longest that a sleeping worker keeps someone waiting for its table. */
#define NAP_MS 20

static Relation visited;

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
    if (!holo_upkeep_settings.enabled || LockHasWaitersRelation(visited, ShareUpdateExclusiveLock))
        ereport(ERROR, (errcode(ERRCODE_QUERY_CANCELED), errmsg("canceling holo upkeep")));
}

static void pace(uint64 bytes_written)
{
    yield_if_wanted();
    int rate_kb = holo_upkeep_settings.rate_kb;
    if (rate_kb == 0)
        return;

    /* A little credit for time spent computing keeps small writes from each sleeping. */
    TimestampTz earliest = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), -NAP_MS);
    paid_at = Max(paid_at, earliest) + (int64)(bytes_written * USECS_PER_SEC / 1024 / rate_kb);
    for (long left; (left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), paid_at)) > 0;) {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, Min(left, NAP_MS),
                        PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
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

/* Whatever code the table's types and indexes bring runs with its owner's rights alone. */
static HoloUpkeep step_as_owner(Relation relation)
{
    Oid user;
    int security;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(relation->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
    int settings_level = NewGUCNestLevel();
    PushActiveSnapshot(GetTransactionSnapshot());

    visited = relation;
    HoloUpkeep result = holo_upkeep_step(relation, pace);

    PopActiveSnapshot();
    AtEOXact_GUC(false, settings_level);
    SetUserIdAndSecContext(user, security);
    return result;
}

static void name_activity(void *activity)
{
    errcontext("%s", (const char *)activity);
}

static HoloOutcome step(Relation relation)
{
    const char *schema = get_namespace_name(RelationGetNamespace(relation));
    char *activity =
        psprintf("holo upkeep of table %s",
                 quote_qualified_identifier(schema, RelationGetRelationName(relation)));
    pgstat_report_activity(STATE_RUNNING, activity);

    ErrorContextCallback context = {error_context_stack, name_activity, activity};
    error_context_stack = &context;
    HoloUpkeep result = step_as_owner(relation);
    error_context_stack = context.previous;

    return result == HOLO_UPKEEP_DONE   ? HOLO_JOB_DONE
           : result == HOLO_UPKEEP_MORE ? HOLO_JOB_MORE
                                        : HOLO_JOB_LATER;
}

static HoloOutcome lock_and_step(Oid table)
{
    if (!ConditionalLockRelationOid(table, ShareUpdateExclusiveLock))
        return HOLO_JOB_LATER;
    Relation relation = try_relation_open(table, NoLock);
    if (relation == NULL)
        return HOLO_JOB_DONE;
    HoloOutcome outcome = wants_upkeep(relation) ? step(relation) : HOLO_JOB_DONE;
    relation_close(relation, NoLock);
    return outcome;
}

/* Making way for someone is routine, and is not logged. */
static HoloOutcome recover(void)
{
    HOLD_INTERRUPTS();
    bool yielded = geterrcode() == ERRCODE_QUERY_CANCELED;
    if (!yielded)
        EmitErrorReport();
    AbortOutOfAnyTransaction();
    FlushErrorState();
    RESUME_INTERRUPTS();
    paid_at = 0;
    return yielded ? HOLO_JOB_LATER : HOLO_JOB_FAILED;
}

HoloOutcome holo_visit_table(Oid table)
{
    holo_reload_settings();
    if (!holo_upkeep_settings.enabled)
        return HOLO_JOB_DONE;

    MemoryContext caller = CurrentMemoryContext;
    volatile HoloOutcome outcome;
    PG_TRY();
    {
        CHECK_FOR_INTERRUPTS();
        SetCurrentStatementStartTimestamp();
        StartTransactionCommand();
        outcome = lock_and_step(table);
        CommitTransactionCommand();
    }
    PG_CATCH();
    {
        outcome = recover();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    pgstat_report_activity(STATE_IDLE, NULL);
    return outcome;
}
