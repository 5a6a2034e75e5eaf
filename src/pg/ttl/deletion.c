#include "pg/ttl/deletion.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/rls.h"

#include "pg/cold/catalog.h"
#include "pg/store/mark.h"

/* Well under deadlock_timeout, so that in a deadlock it is never the user's statement that fails.
 */
#define LOCK_TIMEOUT "50ms"
#define MOST_LOCK_TIMEOUTS 64

static bool is_unwatched(Relation table)
{
    const TriggerDesc *triggers = table->trigdesc;
    Oid id = RelationGetRelid(table);
    return holo_can_mark(table) && table->rd_rules == NULL &&
           (triggers == NULL ||
            !(triggers->trig_delete_before_row || triggers->trig_delete_after_row ||
              triggers->trig_delete_before_statement || triggers->trig_delete_after_statement)) &&
           check_enable_rls(id, InvalidOid, true) != RLS_ENABLED &&
           pg_class_aclcheck(id, GetUserId(), ACL_DELETE) == ACLCHECK_OK;
}

HoloIds holo_mark_expired(const HoloExpiry *expiry, HoloIds rows, HoloTally *tally)
{
    if (rows.count == 0 || !is_unwatched(expiry->table))
        return rows;
    HoloIds rest = {.ids = rows.ids};
    HoloManifest *manifest = holo_manifest_acquire(expiry->table);
    for (size_t next = 0; next < rows.count;) {
        CHECK_FOR_INTERRUPTS();
        next +=
            holo_mark_rows(manifest, rows.ids + next, rows.count - next, GetCurrentCommandId(true));
        if (next < rows.count)
            rest.ids[rest.count++] = rows.ids[next++];
    }
    holo_manifest_release(manifest);
    tally->deleted += rows.count - rest.count;
    return rest;
}

typedef struct Attempt {
    HoloIds rows;
    bool skips_locked;
    uint64 deleted;
    uint64 kept;
    ErrorData *error; /* in the caller's memory */
} Attempt;

static void delete_and_count(const HoloExpiry *expiry, Attempt *attempt)
{
    attempt->deleted = holo_delete_expired(expiry, attempt->rows, attempt->skips_locked);
    if (attempt->deleted < attempt->rows.count)
        attempt->kept = holo_count_expired(expiry, attempt->rows);
}

/* In a subtransaction. One with no rows is only a test, and is rolled back too. */
static void make_attempt(const HoloExpiry *expiry, Attempt *attempt)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    attempt->error = NULL;
    BeginInternalSubTransaction(NULL);
    PG_TRY();
    {
        delete_and_count(expiry, attempt);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);
        attempt->error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    if (attempt->error == NULL && attempt->rows.count > 0)
        ReleaseCurrentSubTransaction();
    else
        RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = owner;
    if (attempt->error != NULL && attempt->error->sqlerrcode == ERRCODE_QUERY_CANCELED)
        ReThrowError(attempt->error);
}

static bool was_locked_out(const Attempt *attempt)
{
    return attempt->error != NULL && (attempt->error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
                                      attempt->error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED);
}

/* Taking locks first costs more, so it is left until one has been met. */
static Attempt try_rows(const HoloExpiry *expiry, HoloIds rows, HoloTally *tally)
{
    Attempt attempt = {.rows = rows, .skips_locked = tally->lock_timeouts > 0};
    make_attempt(expiry, &attempt);
    tally->lock_timeouts += was_locked_out(&attempt);
    if (was_locked_out(&attempt) && !attempt.skips_locked) {
        attempt.skips_locked = true;
        make_attempt(expiry, &attempt);
    }
    return attempt;
}

static void note_failure(HoloTally *tally, const Attempt *attempt)
{
    if (was_locked_out(attempt)) {
        tally->locked++;
        return;
    }
    tally->refused++;
    if (tally->reason == NULL) {
        const ErrorData *error = attempt->error;
        tally->sqlstate = error->sqlerrcode;
        tally->reason = MemoryContextStrdup(tally->context,
                                            error->detail != NULL
                                                ? psprintf("%s: %s", error->message, error->detail)
                                                : error->message);
    }
}

static void check_statement(const HoloExpiry *expiry)
{
    Attempt attempt = {0};
    make_attempt(expiry, &attempt);
    if (attempt.error != NULL)
        ReThrowError(attempt.error);
}

/* It goes as deep as the logarithm of the count. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool delete_part(const HoloExpiry *expiry, HoloIds rows, HoloTally *tally, bool is_whole)
{
    Attempt attempt = try_rows(expiry, rows, tally);
    if (attempt.error == NULL) {
        tally->deleted += attempt.deleted;
        *(attempt.skips_locked ? &tally->locked : &tally->refused) += attempt.kept;
        return true;
    }
    if (is_whole)
        check_statement(expiry);
    if (rows.count == 1)
        note_failure(tally, &attempt);
    FreeErrorData(attempt.error);
    if (tally->lock_timeouts >= MOST_LOCK_TIMEOUTS)
        return false;
    size_t half = rows.count / 2;
    return half == 0 ||
           (delete_part(expiry, (HoloIds){rows.ids, half}, tally, false) &&
            delete_part(expiry, (HoloIds){rows.ids + half, rows.count - half}, tally, false));
}

bool holo_delete_what_it_can(const HoloExpiry *expiry, HoloIds rows, HoloTally *tally)
{
    holo_prepare_deletions();
    holo_set_locally("lock_timeout", LOCK_TIMEOUT);
    return delete_part(expiry, rows, tally, true);
}
