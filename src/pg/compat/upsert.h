/* How ModifyTable's state and the B-tree differ between versions of PostgreSQL. */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "utils/relcache.h"

/* Share-locked, or InvalidBuffer if the index has no pages yet. */
static inline Buffer holo_btree_root(Relation index)
{
#if PG_VERSION_NUM >= 160000
    return _bt_getroot(index, NULL, BT_READ);
#else
    return _bt_getroot(index, BT_READ);
#endif
}

/* The attributes that any index uses, numbered as by pull_varattnos. */
static inline Bitmapset *holo_indexed_attributes(Relation table)
{
#if PG_VERSION_NUM >= 160000
    return bms_join(RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_HOT_BLOCKING),
                    RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_SUMMARIZED));
#else
    return RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_ALL);
#endif
}

/* As ExecGetAllUpdatedCols, for a table that may then have rows inserted. */
static inline Bitmapset *holo_updated_attributes(ResultRelInfo *table, EState *estate)
{
#if PG_VERSION_NUM < 160000
    /* Inserts share the expressions, and asking would prepare only those that an update needs. */
    if (table->ri_GeneratedExprs == NULL)
        ExecInitStoredGenerated(table, estate, CMD_INSERT);
#endif
    return ExecGetAllUpdatedCols(table, estate);
}

/* As ExecInsertIndexTuples. With `arbiters`, a conflict on one of them only sets `has_conflict`. */
static inline List *holo_index_row(ResultRelInfo *table, TupleTableSlot *slot, EState *estate,
                                   bool is_update, List *arbiters, bool *has_conflict)
{
#if PG_VERSION_NUM >= 160000
    return ExecInsertIndexTuples(table, slot, estate, is_update, arbiters != NIL, has_conflict,
                                 arbiters, false);
#else
    return ExecInsertIndexTuples(table, slot, estate, is_update, arbiters != NIL, has_conflict,
                                 arbiters);
#endif
}

/* The MergeActionStates of WHEN MATCHED; none if the join alone does not tell which rows match. */
static inline List *holo_matched_actions(const ResultRelInfo *table)
{
#if PG_VERSION_NUM >= 170000
    return table->ri_MergeJoinCondition == NULL ? table->ri_MergeActions[MERGE_WHEN_MATCHED] : NIL;
#else
    return table->ri_matchedMergeAction;
#endif
}

/* Whether RETURNING speaks of OLD or NEW. */
static inline bool holo_returns_versions(const ResultRelInfo *table pg_attribute_unused())
{
#if PG_VERSION_NUM >= 180000
    return table->ri_projectReturning != NULL && (table->ri_projectReturning->pi_state.flags &
                                                  (EEO_FLAG_HAS_OLD | EEO_FLAG_HAS_NEW)) != 0;
#else
    return false;
#endif
}

static inline void holo_run_to_end(QueryDesc *query)
{
#if PG_VERSION_NUM >= 180000
    ExecutorRun(query, ForwardScanDirection, 0);
#else
    ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
}
