/* Differences between PostgreSQL versions, for the planner hooks and plan nodes. */
#pragma once

#include "postgres.h"

#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "utils/acl.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#define HOLO_HAS_INFINITE_INTERVALS (PG_VERSION_NUM >= 170000)

/* What an enable_* setting that is off does to a path. */
static inline void holo_disable_path(Path *path)
{
#if PG_VERSION_NUM >= 180000
    path->disabled_nodes++;
#else
    path->startup_cost += disable_cost;
    path->total_cost += disable_cost;
#endif
}

static inline AclResult holo_may_call(Oid function)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE);
#else
    return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE);
#endif
}
