/* Differences between PostgreSQL versions, for rewriting queries into regions. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "parser/parse_relation.h"

/* The expressions that a range table entry's columns are merely names for, if they are. */
static inline List *holo_aliased_exprs(const RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 180000
    if (entry->rtekind == RTE_GROUP)
        return entry->groupexprs;
#endif
    return entry->rtekind == RTE_JOIN ? entry->joinaliasvars : NIL;
}

/* From PostgreSQL 18, the last entry of a grouped query stands for its keys. */
static inline bool holo_is_group_entry(const RangeTblEntry *entry)
{
    return entry->rtekind != RTE_JOIN && holo_aliased_exprs(entry) != NIL;
}

/* For a range table that goes from one query to another. */
static inline void holo_pass_permissions(Query *from pg_attribute_unused(),
                                         Query *to pg_attribute_unused())
{
#if PG_VERSION_NUM >= 160000
    to->rteperminfos = from->rteperminfos;
    from->rteperminfos = NIL;
#endif
}

/* For an entry that has been copied from one query into another. */
static inline void holo_move_permissions(const Query *from pg_attribute_unused(),
                                         RangeTblEntry *entry pg_attribute_unused(),
                                         Query *to pg_attribute_unused())
{
#if PG_VERSION_NUM >= 160000
    if (entry->perminfoindex == 0)
        return;
    to->rteperminfos =
        lappend(to->rteperminfos, copyObject(getRTEPermissionInfo(from->rteperminfos, entry)));
    entry->perminfoindex = list_length(to->rteperminfos);
#endif
}

#if PG_VERSION_NUM >= 170000
#define holo_plan_subquery(root, query) subquery_planner((root)->glob, query, root, false, 0, NULL)
#else
#define holo_plan_subquery(root, query) subquery_planner((root)->glob, query, root, false, 0)
#endif

#if PG_VERSION_NUM >= 160000
#define holo_subquery_path(root, rel, path)                                                        \
    create_subqueryscan_path(root, rel, path, true, NIL, NULL)
#else
#define holo_subquery_path(root, rel, path) create_subqueryscan_path(root, rel, path, NIL, NULL)
#endif
