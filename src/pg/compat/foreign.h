/* Differences between PostgreSQL versions, for foreign tables. */
#pragma once

#include "postgres.h"

#include "access/attmap.h"
#include "commands/tablecmds.h"
#include "optimizer/pathnode.h"
#include "rewrite/rewriteHandler.h"

#if PG_VERSION_NUM >= 160000
#define holo_map_by_name(from, to) build_attrmap_by_name(from, to, false)
#define holo_truncate_tables(relations, oids, logged)                                              \
    ExecuteTruncateGuts(relations, oids, logged, DROP_RESTRICT, false, false)
#else
#define holo_map_by_name build_attrmap_by_name
#define holo_truncate_tables(relations, oids, logged)                                              \
    ExecuteTruncateGuts(relations, oids, logged, DROP_RESTRICT, false)
#endif

static inline Path *holo_foreign_path(PlannerInfo *root, RelOptInfo *rel, Cost startup, Cost total)
{
#if PG_VERSION_NUM >= 180000
    return (Path *)create_foreignscan_path(root, rel, NULL, rel->rows, 0, startup, total, NIL,
                                           rel->lateral_relids, NULL, NIL, NIL);
#elif PG_VERSION_NUM >= 170000
    return (Path *)create_foreignscan_path(root, rel, NULL, rel->rows, startup, total, NIL,
                                           rel->lateral_relids, NULL, NIL, NIL);
#else
    return (Path *)create_foreignscan_path(root, rel, NULL, rel->rows, startup, total, NIL,
                                           rel->lateral_relids, NULL, NIL);
#endif
}

/* An expression over a table, with its virtual columns replaced by what they compute. */
#if PG_VERSION_NUM >= 180000
#define holo_expand_virtual_columns(expr, relation)                                                \
    expand_generated_columns_in_expr(expr, relation, 1)
#else
#define holo_expand_virtual_columns(expr, relation) (expr)
#endif

/* Whether a column, numbered from 0, has a NOT NULL constraint that is valid. */
#if PG_VERSION_NUM >= 180000
#define holo_is_surely_not_null(descriptor, index)                                                 \
    (TupleDescCompactAttr(descriptor, index)->attnullability == ATTNULLABLE_VALID)
#else
#define holo_is_surely_not_null(descriptor, index) (TupleDescAttr(descriptor, index)->attnotnull)
#endif
