#include "pg/store/backlog.h"

#include "access/genam.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#include "pg/bridge/throttle.h"
#include "pg/store/estimate.h"
#include "pg/store/memtable.h"

/* Unless it is set, the limit is the segments' size, or this many pages if that is more. */
#define LEAST_AUTOMATIC_LIMIT 32768

/* A snapshot that has held upkeep back for this long lifts the limit until it ends. */
#define OLD_SNAPSHOT_MS 1000

/* A scan spends many times as long on a row of the memtable as on one of a segment. */
#define SCANNED_ROWS_SHARE 0.04
#define SCANNED_FOR_MS 10000

/* With this share of anchors a table is being overwritten, and its file should not grow. */
#define OVERWRITTEN_ANCHOR_SHARE 0.1
#define OVERWRITTEN_SIZE_SHARE 0.5

/* A surge is this share of the segments' size. */
#define SURGE_SHARE 0.25

/* Flushing less at a time would cost too much for each row. */
#define LEAST_SURGE_PAGES 128

static HoloJob job_of(Relation relation)
{
    return (HoloJob){.database = MyDatabaseId, .relation = RelationGetRelid(relation)};
}

static uint32 limit_for(const HoloEstimate *size)
{
    int setting_kb = holo_upkeep_settings.max_backlog_kb;
    return setting_kb < 0 ? Max(size->flushed_pages, LEAST_AUTOMATIC_LIMIT)
                          : (uint32)(((int64)setting_kb * 1024 + BLCKSZ - 1) / BLCKSZ);
}

static double index_pages(Relation relation)
{
    double pages = 0;
    ListCell *cell;
    foreach (cell, RelationGetIndexList(relation)) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);
        pages += RelationGetNumberOfBlocks(index);
        index_close(index, AccessShareLock);
    }
    return pages;
}

static void watch_scans(Relation relation, HoloBacklog *backlog)
{
    const PgStat_StatTabEntry *counts = pgstat_fetch_stat_tabentry(RelationGetRelid(relation));
    int64 scans = counts != NULL ? counts->numscans : 0;
    if (backlog->trigger != 0 && scans != backlog->scans)
        backlog->scanned_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), SCANNED_FOR_MS);
    backlog->scans = scans;
}

static uint32 goal_for(Relation relation, const HoloMeta *meta, const HoloEstimate *size,
                       const HoloBacklog *backlog)
{
    if (holo_upkeep_settings.max_backlog_kb >= 0)
        return 0;
    double goal = (double)limit_for(size) / HOLO_FREE_BACKLOG_FRACTION;
    if (backlog->scanned_until > GetCurrentTimestamp() && size->memtable_rows > 0)
        goal = Min(goal, SCANNED_ROWS_SHARE * size->flushed_rows * size->memtable_pages /
                             size->memtable_rows);
    if (meta->anchor_pages > OVERWRITTEN_ANCHOR_SHARE * backlog->pages)
        goal = Min(goal, OVERWRITTEN_SIZE_SHARE * (size->flushed_pages + index_pages(relation)));
    return (uint32)Max(goal, 2 * LEAST_SURGE_PAGES);
}

/* Flushing must begin well before writers are slowed. */
static uint32 surge_for(const HoloEstimate *size, uint32 goal)
{
    uint32 pages = Max((uint32)(SURGE_SHARE * size->flushed_pages), 2 * LEAST_SURGE_PAGES);
    uint32 free = goal != 0 ? goal : limit_for(size) / HOLO_FREE_BACKLOG_FRACTION;
    return free == 0 ? pages : Min(pages, Max(free / 4, Min(free / 2 + 1, LEAST_SURGE_PAGES)));
}

uint32 holo_surge_pages(Relation relation)
{
    HoloEstimate size = holo_estimate(relation);
    return surge_for(&size, holo_job_backlog(job_of(relation)).goal);
}

/*
 * What gathered while upkeep could do nothing is excused, or writers would stop dead when an old
 * snapshot ends. Half of what is then flushed comes off the excuse, which leaves them the other
 * half.
 */
static uint32 excused_after(const HoloBacklog *backlog, HoloProgress progress)
{
    if (backlog->limit == 0 || progress.held_back_ms > 0)
        return backlog->pages;
    uint32 excused = backlog->excused - Min(backlog->excused, progress.flushed / 2);
    return Min(Max(excused, progress.stuck), backlog->pages);
}

void holo_backlog_report(Relation relation, HoloProgress progress)
{
    HoloMeta meta = holo_meta_read(relation);
    HoloEstimate size = holo_estimate(relation);
    HoloBacklog backlog = holo_job_backlog(job_of(relation));
    watch_scans(relation, &backlog);
    backlog.pages = holo_backlog_pages(&meta);
    backlog.excused = excused_after(&backlog, progress);
    backlog.limit = progress.held_back_ms >= OLD_SNAPSHOT_MS ? 0 : limit_for(&size);
    backlog.goal = goal_for(relation, &meta, &size, &backlog);
    uint32 surge = surge_for(&size, backlog.goal);
    backlog.trigger =
        backlog.pages + surge - (meta.memtable_pages < surge ? meta.memtable_pages : 0);
    holo_report_backlog(job_of(relation), backlog);
}

bool holo_backlog_is_pressing(Relation relation)
{
    HoloBacklog backlog = holo_job_backlog(job_of(relation));
    return holo_upkeep_settings.enabled && backlog.limit != 0 && backlog.pages >= LEAST_SURGE_PAGES;
}
