/* A setting for tests: each query first flushes its tables, so that any suite meets segments. */
#include "pg/tam/callbacks.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/executor.h"
#include "utils/guc.h"

#include "pg/store/maintain.h"
#include "pg/tam/handler.h"

static bool flushes_early;
static ExecutorStart_hook_type next_executor_start;

static void flush_if_free(Oid relid)
{
    if (!ConditionalLockRelationOid(relid, ShareUpdateExclusiveLock))
        return;
    Relation relation = relation_open(relid, NoLock);
    if (holo_is_holo_relation(relation) && !RELATION_IS_OTHER_TEMP(relation))
        holo_flush_quietly(relation);
    relation_close(relation, ShareUpdateExclusiveLock);
}

static void start_executor(QueryDesc *query, int flags)
{
    ListCell *cell;
    if (flushes_early && !RecoveryInProgress() && !IsInParallelMode())
        foreach (cell, query->plannedstmt->rtable)
            if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_RELATION)
                flush_if_free(lfirst_node(RangeTblEntry, cell)->relid);
    if (next_executor_start != NULL)
        next_executor_start(query, flags);
    else
        standard_ExecutorStart(query, flags);
}

void holo_early_flush_init(void)
{
    DefineCustomBoolVariable("holo.debug_flush_early",
                             "Flushes each holo table before each query on it, for tests.", NULL,
                             &flushes_early, false, PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
    next_executor_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
}
