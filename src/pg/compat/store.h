/* What storage needs from PostgreSQL, where its versions differ. */
#pragma once

#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/heapam_xlog.h"
#include "access/multixact.h"
#include "access/rewriteheap.h"
#include "access/tableam.h"
#include "commands/vacuum.h"
#include "common/relpath.h"
#include "nodes/execnodes.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/standby.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 160000
typedef RelFileLocator HoloLocator;
typedef TU_UpdateIndexes HoloUpdateIndexes;
#define HOLO_LOCATOR(relation) ((relation)->rd_locator)
#define HOLO_NEW_FILE_SUBID(relation) ((relation)->rd_firstRelfilelocatorSubid)
#define holo_give_new_file RelationSetNewRelfilenumber
#define holo_advance_conflict HeapTupleHeaderAdvanceConflictHorizon
#define holo_next_sorted_datum(sort, datum, is_null)                                               \
    tuplesort_getdatum(sort, true, false, datum, is_null, NULL)
#define holo_owns_relation(relid, role) object_ownercheck(RelationRelationId, relid, role)
#define holo_resolve_conflict(xid, locator) ResolveRecoveryConflictWithSnapshot(xid, false, locator)
#else
typedef RelFileNode HoloLocator;
typedef bool HoloUpdateIndexes;
#define HOLO_LOCATOR(relation) ((relation)->rd_node)
#define HOLO_NEW_FILE_SUBID(relation) ((relation)->rd_firstRelfilenodeSubid)
#define holo_give_new_file RelationSetNewRelfilenode
#define holo_advance_conflict HeapTupleHeaderAdvanceLatestRemovedXid
#define holo_next_sorted_datum(sort, datum, is_null)                                               \
    tuplesort_getdatum(sort, true, datum, is_null, NULL)
#define holo_owns_relation pg_class_ownercheck
#define holo_resolve_conflict ResolveRecoveryConflictWithSnapshot
#endif

#if PG_VERSION_NUM >= 170000
#define holo_reindex_relation(relid, params) reindex_relation(NULL, relid, 0, params)
#define HOLO_SLOTS_KNOW_THEIR_TRANSACTION 1
#define HOLO_ANALYZE_READS_STREAM 1
#else
#define holo_reindex_relation(relid, params) reindex_relation(relid, 0, params)
#define HOLO_SLOTS_KNOW_THEIR_TRANSACTION 0
#define HOLO_ANALYZE_READS_STREAM 0
#endif

#if PG_VERSION_NUM >= 180000
#define HOLO_SCAN_ITERATES_BITMAP 1
#define HOLO_EXTRA_PARAMETER , Size extra
#define HOLO_EXTRA_ARGUMENT , extra
#define holo_vacuum_delay() vacuum_delay_point(false)
#define holo_index_beginscan(table, index, snapshot)                                               \
    index_beginscan(table, index, snapshot, NULL, 0, 0)
#define holo_main_fork_path(relation)                                                              \
    pstrdup(relpathbackend(HOLO_LOCATOR(relation), (relation)->rd_backend, MAIN_FORKNUM).str)
#else
#define HOLO_SCAN_ITERATES_BITMAP 0
#define HOLO_EXTRA_PARAMETER
#define HOLO_EXTRA_ARGUMENT
#define holo_vacuum_delay() vacuum_delay_point()
#define holo_index_beginscan(table, index, snapshot) index_beginscan(table, index, snapshot, 0, 0)
#define holo_main_fork_path(relation)                                                              \
    relpathbackend(HOLO_LOCATOR(relation), (relation)->rd_backend, MAIN_FORKNUM)
#endif

/* Adds a zero page to the main fork, and returns it exclusively locked. */
static inline Buffer holo_extend(Relation relation, BufferAccessStrategy strategy)
{
#if PG_VERSION_NUM >= 160000
    return ExtendBufferedRel(BMR_REL(relation), MAIN_FORKNUM, strategy, EB_LOCK_FIRST);
#else
    LockRelationForExtension(relation, ExclusiveLock);
    Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, P_NEW, RBM_ZERO_AND_LOCK, strategy);
    UnlockRelationForExtension(relation, ExclusiveLock);
    return buffer;
#endif
}

/* Prunes a heap page, under a cleanup lock. */
static inline void holo_prune(Relation relation, Buffer buffer)
{
    GlobalVisState *horizon = GlobalVisTestFor(relation);
    OffsetNumber offset;
#if PG_VERSION_NUM >= 170000
    PruneFreezeResult result;
    heap_page_prune_and_freeze(relation, buffer, horizon, 0, NULL, &result, PRUNE_VACUUM_SCAN,
                               &offset, NULL, NULL);
#else
    int newly_dead;
    heap_page_prune(relation, buffer, InvalidTransactionId, horizon, InvalidTransactionId, 0,
                    &newly_dead, &offset);
#endif
}

typedef struct HoloCutoffs {
    TransactionId oldest_xid;
    MultiXactId oldest_multi;
    TransactionId freeze_xid;
    MultiXactId freeze_multi;
} HoloCutoffs;

static inline HoloCutoffs holo_vacuum_cutoffs(Relation relation, VacuumParams *params)
{
#if PG_VERSION_NUM >= 160000
    struct VacuumCutoffs cutoffs;
    vacuum_get_cutoffs(relation, params, &cutoffs);
    return (HoloCutoffs){cutoffs.OldestXmin, cutoffs.OldestMxact, cutoffs.FreezeLimit,
                         cutoffs.MultiXactCutoff};
#else
    HoloCutoffs cutoffs;
    vacuum_set_xid_limits(relation, params->freeze_min_age, params->freeze_table_age,
                          params->multixact_freeze_min_age, params->multixact_freeze_table_age,
                          &cutoffs.oldest_xid, &cutoffs.oldest_multi, &cutoffs.freeze_xid,
                          &cutoffs.freeze_multi);
    return cutoffs;
#endif
}

/* Updates pg_class. Invalid ids leave relfrozenxid and relminmxid alone. */
static inline void holo_update_class(Relation relation, BlockNumber pages, double rows,
                                     bool has_index, TransactionId frozen, MultiXactId multi)
{
#if PG_VERSION_NUM >= 180000
    vac_update_relstats(relation, pages, rows, 0, 0, has_index, frozen, multi, NULL, NULL, false);
#else
    vac_update_relstats(relation, pages, rows, 0, has_index, frozen, multi, NULL, NULL, false);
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

/* As that many calls of pgstat_count_heap_getnext. */
static inline void holo_count_scanned(Relation relation, int64 rows)
{
    if (!pgstat_should_count_relation(relation))
        return;
#if PG_VERSION_NUM >= 160000
    relation->pgstat_info->counts.tuples_returned += rows;
#else
    relation->pgstat_info->t_counts.t_tuples_returned += rows;
#endif
}
