#include "pg/store/backlog.h"

#include "miscadmin.h"

#include "pg/bridge/throttle.h"
#include "pg/store/estimate.h"
#include "pg/store/memtable.h"

/* Unless it is set, the limit is the segments' size, or this many pages if that is more. */
#define LEAST_AUTOMATIC_LIMIT 32768

/* A surge is this share of the segments' size, and at least that many pages. */
#define SURGE_SHARE 0.25
#define LEAST_SURGE_PAGES 256

static uint32 limit_for(BlockNumber segment_pages)
{
    int setting_kb = holo_upkeep_settings.max_backlog_kb;
    return setting_kb < 0 ? Max(segment_pages, LEAST_AUTOMATIC_LIMIT)
                          : (uint32)(((int64)setting_kb * 1024 + BLCKSZ - 1) / BLCKSZ);
}

/* Flushing must begin well before writers are slowed. */
uint32 holo_surge_pages(Relation relation)
{
    BlockNumber segment_pages = holo_estimate(relation).flushed_pages;
    uint32 pages = Max((uint32)(SURGE_SHARE * segment_pages), LEAST_SURGE_PAGES);
    uint32 limit = limit_for(segment_pages);
    return limit == 0 ? pages : Min(pages, Max(limit / HOLO_FREE_BACKLOG_FRACTION / 4, 1));
}

/*
 * What gathered while upkeep could do nothing is excused, or writers would stop dead when an old
 * snapshot ends. Half of what is then flushed comes off the excuse, which leaves them the other
 * half.
 */
void holo_backlog_report(Relation relation, HoloProgress progress)
{
    HoloJob job = {.database = MyDatabaseId, .relation = RelationGetRelid(relation)};
    HoloBacklog old = holo_job_backlog(job);
    HoloMeta meta = holo_meta_read(relation);
    uint32 pages = holo_backlog_pages(&meta);
    uint32 excused = old.limit == 0 ? pages : old.excused - Min(old.excused, progress.flushed / 2);
    uint32 surge = holo_surge_pages(relation);
    HoloBacklog backlog = {
        .pages = pages,
        .excused = Min(Max(excused, progress.stuck), pages),
        .limit = progress.is_held_back ? 0 : limit_for(holo_estimate(relation).flushed_pages),
        .trigger = pages + (meta.memtable_pages < surge ? surge - meta.memtable_pages : surge),
    };
    holo_report_backlog(job, backlog);
}
