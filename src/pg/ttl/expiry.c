#include "pg/ttl/expiry.h"

#include "utils/timestamp.h"

#include "pg/bridge/options.h"
#include "pg/bridge/settings.h"
#include "pg/cold/catalog.h"
#include "pg/ttl/deletion.h"
#include "pg/ttl/restore.h"

/* A pass finds so many rows. It ends sooner if DELETE has dealt with the second number. */
#define MOST_FOUND ((size_t)1 << 21)
#define MOST_DELETED_BY_SQL 100000
#define BATCH_ROWS 4096

/* A day's wait also makes up for clock changes, and for writes that left no note. */
#define LONGEST_WAIT USECS_PER_DAY

/* Passes are a share of the ttl apart, within bounds that are multiples of holo.upkeep_delay. */
#define PAUSES_IN_TTL 100
#define MOST_DELAYS_IN_PAUSE 10

/* However costly a search is, it takes no more than this share of the time. */
#define PAUSE_PER_SEARCH 20

#define MOST_DOUBLINGS 8

typedef enum Ending {
    FAILED, /* or made way for someone */
    NO_EXPIRY,
    CUT_SHORT,
    COMPLETE,
} Ending;

typedef struct Pass {
    Ending ending;
    Oid id;
    const char *table;
    HoloIds waiting;
    bool has_found_all;
    uint64 marked;
    HoloTally tally;
    int64 ttl;       /* in microseconds, as are the next */
    int64 searching; /* spent */
    TimestampTz next_expiry;
} Pass;

static Pass pass;

static List *followed_by(const HoloChore *self, HoloChoreStep step)
{
    HoloChore next = *self;
    next.run = step;
    return list_make1(holo_chore(next));
}

/* The options are read anew in each transaction, so a change counts at once. */
static bool still_expires(Relation table, HoloExpiry *expiry)
{
    bool expires = holo_expiry_of(table, expiry);
    if (!expires)
        pass.ending = NO_EXPIRY;

    if (holo_settings.enable_vectorized == HOLO_VECTORIZED_REQUIRE)
        holo_set_locally("holo.enable_vectorized", "on");
    return expires;
}

static List *look_ahead(const HoloChore *self pg_attribute_unused(), Relation table,
                        HoloPace pace pg_attribute_unused())
{
    HoloExpiry expiry;
    if (!still_expires(table, &expiry))
        return NIL;
    TimestampTz start = GetCurrentTimestamp();
    pass.next_expiry = start + holo_time_to_next_expiry(&expiry, LONGEST_WAIT);
    pass.searching += GetCurrentTimestamp() - start;
    pass.ending = COMPLETE;
    return NIL;
}

static List *delete_batch(const HoloChore *self, Relation table, HoloPace pace);

static List *go_on(const HoloChore *self)
{
    if (pass.waiting.count > 0 && pass.tally.deleted - pass.marked < MOST_DELETED_BY_SQL)
        return followed_by(self, delete_batch);
    if ((pass.waiting.count == 0 && pass.has_found_all) || pass.tally.deleted == 0)
        return followed_by(self, look_ahead);
    pass.ending = CUT_SHORT;
    return NIL;
}

static List *delete_batch(const HoloChore *self, Relation table, HoloPace pace)
{
    HoloExpiry expiry;
    if (!still_expires(table, &expiry))
        return NIL;
    pace(0);
    HoloIds batch = {pass.waiting.ids, Min(pass.waiting.count, BATCH_ROWS)};
    pass.waiting = (HoloIds){batch.ids + batch.count, pass.waiting.count - batch.count};
    return holo_delete_what_it_can(&expiry, batch, &pass.tally) ? go_on(self) : NIL;
}

static List *find_rows(const HoloChore *self, Relation table, HoloPace pace pg_attribute_unused())
{
    HoloExpiry expiry;
    if (!still_expires(table, &expiry) || holo_is_being_restored(table))
        return NIL;
    TimestampTz start = GetCurrentTimestamp();
    pass.table = MemoryContextStrdup(pass.tally.context, expiry.table_name);
    pass.ttl = start - expiry.instant;
    HoloIds found = holo_find_expired(&expiry, MOST_FOUND, pass.tally.context);
    pass.has_found_all = found.count < MOST_FOUND;
    if (found.count == 0)
        pass.searching = GetCurrentTimestamp() - start;
    pass.waiting = holo_mark_expired(&expiry, found, &pass.tally);
    pass.marked = pass.tally.deleted;
    return go_on(self);
}

/* Most tables have no ttl, and need not be locked to find that out. */
static List *check_options(const HoloChore *self pg_attribute_unused(),
                           Relation none pg_attribute_unused(), HoloPace pace pg_attribute_unused())
{
    if (holo_ttl_column(pass.id) != NULL)
        return list_make1(
            holo_chore((HoloChore){.activity = "expiry", .table = pass.id, .run = find_rows}));
    pass.ending = NO_EXPIRY;
    return NIL;
}

HoloChore holo_start_expiry(Oid table)
{
    pass = (Pass){.ending = FAILED, .id = table, .tally.context = CurrentMemoryContext};
    return (HoloChore){.activity = "planning of expiry", .run = check_options};
}

static void report_kept_rows(const HoloTally *tally)
{
    if (tally->refused > 0)
        ereport(WARNING,
                (errcode(tally->reason != NULL ? tally->sqlstate : ERRCODE_WARNING),
                 errmsg_plural("could not delete %llu expired row of table %s",
                               "could not delete %llu expired rows of table %s", tally->refused,
                               (unsigned long long)tally->refused, pass.table),
                 tally->reason != NULL ? errdetail("The first error was: %s", tally->reason)
                                       : errdetail("A trigger, a rule or a policy has kept them."),
                 errhint("holo will try again. Remove the obstacle, or set their \"ttl_column\" to "
                         "NULL.")));
    if (tally->locked > 0)
        ereport(LOG, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                      errmsg_plural("skipping %llu expired row of table %s because of a lock",
                                    "skipping %llu expired rows of table %s because of locks",
                                    tally->locked, (unsigned long long)tally->locked, pass.table)));
}

/* Passes that come sooner for other reasons neither repeat the report nor lengthen the wait. */
static void plan_retry(HoloAlarm *alarm, TimestampTz now, int64 delay)
{
    if (now >= alarm->retry_at) {
        report_kept_rows(&pass.tally);
        alarm->setbacks = Min(alarm->setbacks + 1, MOST_DOUBLINGS);
        alarm->retry_at = now + (delay << alarm->setbacks);
    }
    alarm->due = pass.ending == COMPLETE ? Min(alarm->due, alarm->retry_at) : alarm->retry_at;
}

bool holo_finish_expiry(HoloAlarm *alarm)
{
    TimestampTz now = GetCurrentTimestamp();
    int64 delay = (int64)holo_upkeep_settings.delay_ms * 1000;
    int64 pause = Min(Max(pass.ttl / PAUSES_IN_TTL, delay), MOST_DELAYS_IN_PAUSE * delay);
    if (pass.ending == NO_EXPIRY) {
        *alarm = (HoloAlarm){0};
    } else if (pass.ending == CUT_SHORT) {
        alarm->due = alarm->quiet_until = now;
    } else {
        alarm->quiet_until =
            now + Max(pass.tally.deleted > 0 ? pause : delay, pass.searching * PAUSE_PER_SEARCH);
        alarm->due = Max(pass.next_expiry, alarm->quiet_until);
        if (pass.ending == FAILED || pass.tally.refused + pass.tally.locked > 0)
            plan_retry(alarm, now, delay);
        else
            *alarm = (HoloAlarm){.due = alarm->due, .quiet_until = alarm->quiet_until};
    }
    return pass.ending == CUT_SHORT;
}
