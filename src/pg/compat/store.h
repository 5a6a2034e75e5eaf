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
#define holo_count_update pgstat_count_heap_update
#define HOLO_UPDATE_ALL_INDEXES TU_All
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
#define holo_count_update(relation, is_hot, has_moved) pgstat_count_heap_update(relation, is_hot)
#define HOLO_UPDATE_ALL_INDEXES true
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
