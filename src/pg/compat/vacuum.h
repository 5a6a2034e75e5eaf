/* What pruning and VACUUM need from PostgreSQL, where its versions differ. */
#pragma once

#include "pg/compat/store.h"

#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "utils/inval.h"

static inline bool holo_is_autovacuum(void)
{
    return MyBackendType == B_AUTOVAC_WORKER;
}

/* Prunes a heap page, under a cleanup lock. Returns how many dead rows left no line pointer. */
static inline int holo_prune(Relation relation, Buffer buffer)
{
    GlobalVisState *horizon = GlobalVisTestFor(relation);
    OffsetNumber offset;
#if PG_VERSION_NUM >= 170000
    PruneFreezeResult result;
    heap_page_prune_and_freeze(relation, buffer, horizon, 0, NULL, &result, PRUNE_VACUUM_SCAN,
                               &offset, NULL, NULL);
    return result.ndeleted - result.nnewlpdead;
#else
    int newly_dead;
    int deleted = heap_page_prune(relation, buffer, InvalidTransactionId, horizon,
                                  InvalidTransactionId, 0, &newly_dead, &offset);
    return deleted - newly_dead;
#endif
}

typedef struct HoloCutoffs {
    TransactionId oldest_xid;
    MultiXactId oldest_multi;
    TransactionId freeze_xid;
    MultiXactId freeze_multi;
    bool is_aggressive;
} HoloCutoffs;

static inline HoloCutoffs holo_vacuum_cutoffs(Relation relation, VacuumParams *params)
{
#if PG_VERSION_NUM >= 160000
    struct VacuumCutoffs cutoffs;
    bool is_aggressive = vacuum_get_cutoffs(relation, params, &cutoffs);
    return (HoloCutoffs){cutoffs.OldestXmin, cutoffs.OldestMxact, cutoffs.FreezeLimit,
                         cutoffs.MultiXactCutoff, is_aggressive};
#else
    HoloCutoffs cutoffs;
    cutoffs.is_aggressive = vacuum_set_xid_limits(
        relation, params->freeze_min_age, params->freeze_table_age,
        params->multixact_freeze_min_age, params->multixact_freeze_table_age, &cutoffs.oldest_xid,
        &cutoffs.oldest_multi, &cutoffs.freeze_xid, &cutoffs.freeze_multi);
    return cutoffs;
#endif
}

/* Whether the table is so near wraparound that VACUUM should only freeze. If so, it stops napping.
 */
static inline bool holo_enter_failsafe(Relation relation)
{
    Form_pg_class class = relation->rd_rel;
#if PG_VERSION_NUM >= 160000
    bool is_near = vacuum_xid_failsafe_check(&(struct VacuumCutoffs){
        .relfrozenxid = class->relfrozenxid, .relminmxid = class->relminmxid});
    VacuumFailsafeActive = is_near;
#else
    bool is_near = vacuum_xid_failsafe_check(class->relfrozenxid, class->relminmxid);
#endif
    if (is_near)
        VacuumCostActive = false;
    return is_near;
}

/* Updates pg_class. Invalid ids leave relfrozenxid and relminmxid alone. */
static inline void holo_update_class(Relation relation, BlockNumber pages, double rows,
                                     BlockNumber visible, bool has_index, TransactionId frozen,
                                     MultiXactId multi)
{
#if PG_VERSION_NUM >= 180000
    vac_update_relstats(relation, pages, rows, visible, 0, has_index, frozen, multi, NULL, NULL,
                        false);
#else
    vac_update_relstats(relation, pages, rows, visible, has_index, frozen, multi, NULL, NULL,
                        false);
#endif
}

static inline void holo_report_vacuum(Relation relation, int64 live, int64 dead,
                                      TimestampTz start pg_attribute_unused())
{
#if PG_VERSION_NUM >= 180000
    pgstat_report_vacuum(RelationGetRelid(relation), false, live, dead, start);
#else
    pgstat_report_vacuum(RelationGetRelid(relation), false, live, dead);
#endif
}

static inline IndexVacuumInfo holo_index_vacuum_info(Relation table pg_attribute_unused(),
                                                     Relation index)
{
    IndexVacuumInfo info = {.index = index, .message_level = DEBUG2};
#if PG_VERSION_NUM >= 160000
    info.heaprel = table;
#endif
    return info;
}

/* The table's option vacuum_truncate. */
static inline bool holo_may_truncate(Relation relation)
{
    const StdRdOptions *options = (StdRdOptions *)relation->rd_options;
#if PG_VERSION_NUM >= 180000
    return options != NULL && options->vacuum_truncate_set ? options->vacuum_truncate
                                                           : vacuum_truncate;
#else
    return options == NULL || options->vacuum_truncate;
#endif
}

/* Makes every backend forget the page that it last inserted into. */
static inline void holo_forget_target_pages(Relation relation)
{
#if PG_VERSION_NUM >= 160000
    CacheInvalidateSmgr(RelationGetSmgr(relation)->smgr_rlocator);
#else
    CacheInvalidateSmgr(RelationGetSmgr(relation)->smgr_rnode);
#endif
}
