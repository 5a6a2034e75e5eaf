/* Differences between PostgreSQL versions, for fixed plans. */
#pragma once

#include "postgres.h"

#include "access/attmap.h"
#include "access/genam.h"
#include "executor/executor.h"
#include "nodes/plannodes.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 180000
#define HOLO_RUN_ONCE_PARAMETER
#define HOLO_RUN_ONCE_ARGUMENT
#define holo_begin_keyed_scan(table, index, snapshot, keys)                                        \
    index_beginscan(table, index, snapshot, NULL, keys, 0)
#else
#define HOLO_RUN_ONCE_PARAMETER , bool is_once
#define HOLO_RUN_ONCE_ARGUMENT , is_once
#define holo_begin_keyed_scan(table, index, snapshot, keys)                                        \
    index_beginscan(table, index, snapshot, keys, 0)
#endif

/* Whether each page that is read must be tested for "snapshot too old". */
#if PG_VERSION_NUM >= 170000
#define holo_snapshots_expire() false
#else
#define holo_snapshots_expire() (old_snapshot_threshold >= 0)
#endif

static inline bool holo_has_virtual_columns(Relation table pg_attribute_unused())
{
#if PG_VERSION_NUM >= 180000
    const TupleConstr *constraints = RelationGetDescr(table)->constr;
    return constraints != NULL && constraints->has_generated_virtual;
#else
    return false;
#endif
}

/* For the entry of a partition, whose rights are those of the table that the query names. */
static inline void holo_waive_permissions(RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 160000
    entry->perminfoindex = 0;
#else
    entry->requiredPerms = 0;
#endif
}

static inline void holo_set_range_table(PlannedStmt *statement, const Query *query)
{
    statement->rtable = query->rtable;
#if PG_VERSION_NUM >= 160000
    statement->permInfos = query->rteperminfos;
#endif
#if PG_VERSION_NUM >= 180000
    statement->unprunableRelids = bms_add_range(NULL, 1, list_length(query->rtable));
#endif
}

static inline void holo_set_returning_aliases(ModifyTable *plan pg_attribute_unused(),
                                              const Query *query pg_attribute_unused())
{
#if PG_VERSION_NUM >= 180000
    plan->returningOldAlias = query->returningOldAlias;
    plan->returningNewAlias = query->returningNewAlias;
#endif
}

/* One that prunes nothing as it runs. */
static inline Append *holo_make_append(void)
{
    Append *append = makeNode(Append);
#if PG_VERSION_NUM >= 180000
    append->part_prune_index = -1;
#endif
    return append;
}

/* Checks the rights to a statement's tables, and gives them to the executor. */
static inline void holo_admit_range_table(EState *estate, PlannedStmt *statement)
{
#if PG_VERSION_NUM >= 160000
    ExecCheckPermissions(statement->rtable, statement->permInfos, true);
#else
    ExecCheckRTPerms(statement->rtable, true);
#endif
#if PG_VERSION_NUM >= 180000
    ExecInitRangeTable(estate, statement->rtable, statement->permInfos,
                       statement->unprunableRelids);
#elif PG_VERSION_NUM >= 160000
    ExecInitRangeTable(estate, statement->rtable, statement->permInfos);
#else
    ExecInitRangeTable(estate, statement->rtable);
#endif
}

#if PG_VERSION_NUM >= 160000
#define holo_same_columns(left, right) (build_attrmap_by_name_if_req(left, right, false) == NULL)
#else
#define holo_same_columns(left, right) (build_attrmap_by_name_if_req(left, right) == NULL)
#endif
