/* How COPY FROM's internals differ between versions of PostgreSQL. */
#pragma once

#include "postgres.h"

#include "commands/copyfrom_internal.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parse_node.h"
#include "utils/backend_progress.h"
#include "utils/memutils.h"

/*
 * libpq/libpq.h would need Kerberos's headers, which PostgreSQL's development packages do not
 * bring. This is the little that holo needs of it.
 */
extern void pq_startmsgread(void);
extern void pq_endmsgread(void);
extern int pq_peekbyte(void);
extern int pq_getbyte(void);
extern int pq_getmessage(StringInfo message, int limit);
extern bool pq_buffer_has_data(void);          /* up to 16 */
extern ssize_t pq_buffer_remaining_data(void); /* from 17 */

#define HOLO_LARGE_MESSAGE_LIMIT ((int)MaxAllocSize - 1)
#define HOLO_SMALL_MESSAGE_LIMIT 10000

/* It is the first member of a Port. */
static inline pgsocket holo_client_socket(void)
{
    return *(const pgsocket *)MyProcPort;
}

/* Whether the user may insert into these columns of the one relation that `pstate` holds. */
static inline bool holo_may_insert(ParseState *pstate, ParseNamespaceItem *item, Bitmapset *columns)
{
#if PG_VERSION_NUM >= 160000
    item->p_perminfo->requiredPerms = ACL_INSERT;
    item->p_perminfo->insertedCols = columns;
    return ExecCheckPermissions(pstate->p_rtable, pstate->p_rteperminfos, false);
#else
    item->p_rte->requiredPerms = ACL_INSERT;
    item->p_rte->insertedCols = columns;
    return ExecCheckRTPerms(pstate->p_rtable, false);
#endif
}

static inline void holo_init_copy_range_table(EState *estate, CopyFromState copy)
{
#if PG_VERSION_NUM >= 180000
    ExecInitRangeTable(estate, copy->range_table, copy->rteperminfos, bms_make_singleton(1));
#elif PG_VERSION_NUM >= 160000
    ExecInitRangeTable(estate, copy->range_table, copy->rteperminfos);
#else
    ExecInitRangeTable(estate, copy->range_table);
#endif
}

static inline bool holo_is_truncated_in(Relation relation, SubTransactionId subtransaction)
{
#if PG_VERSION_NUM >= 160000
    return relation->rd_newRelfilelocatorSubid == subtransaction;
#else
    return relation->rd_newRelfilenodeSubid == subtransaction;
#endif
}

static inline TupleConversionMap *holo_root_to_partition_map(ResultRelInfo *partition,
                                                             EState *estate pg_attribute_unused())
{
#if PG_VERSION_NUM >= 160000
    return ExecGetRootToChildMap(partition, estate);
#else
    return partition->ri_RootToPartitionMap;
#endif
}

/* Returns the deferred constraints that must be checked again. */
static inline List *holo_insert_index_entries(ResultRelInfo *table, TupleTableSlot *slot,
                                              EState *estate)
{
#if PG_VERSION_NUM >= 160000
    return ExecInsertIndexTuples(table, slot, estate, false, false, NULL, NIL, false);
#else
    return ExecInsertIndexTuples(table, slot, estate, false, false, NULL, NIL);
#endif
}

/* The default of the column `copy->defmap[index]`. */
static inline ExprState *holo_copy_default(CopyFromState copy, int index)
{
#if PG_VERSION_NUM >= 160000
    return copy->defexprs[copy->defmap[index]];
#else
    return copy->defexprs[index];
#endif
}

/* The DEFAULT option, or NULL. */
static inline const char *holo_copy_default_marker(CopyFromState copy pg_attribute_unused())
{
#if PG_VERSION_NUM >= 160000
    return copy->opts.default_print;
#else
    return NULL;
#endif
}

static inline bool holo_client_data_is_buffered(void)
{
#if PG_VERSION_NUM >= 170000
    return pq_buffer_remaining_data() > 0;
#else
    return pq_buffer_has_data();
#endif
}

/* Whether ON_ERROR is in force. */
static inline bool holo_copy_skips_bad_rows(CopyFromState copy pg_attribute_unused())
{
#if PG_VERSION_NUM >= 170000
    return copy->opts.on_error != COPY_ON_ERROR_STOP;
#else
    return false;
#endif
}

/* Call after each NextCopyFrom. Returns true, having counted the row, if ON_ERROR drops it. */
static inline bool holo_copy_skip_row(CopyFromState copy pg_attribute_unused())
{
#if PG_VERSION_NUM >= 170000
    if (!holo_copy_skips_bad_rows(copy) || !copy->escontext->error_occurred)
        return false;
    copy->escontext->error_occurred = false;
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_SKIPPED, (int64)copy->num_errors);
#if PG_VERSION_NUM >= 180000
    int64 limit = copy->opts.reject_limit;
    if (limit > 0 && copy->num_errors > (uint64)limit)
        ereport(ERROR, (errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                        errmsg("skipped more than REJECT_LIMIT (%" PRId64
                               ") rows due to data type incompatibility",
                               limit)));
#endif
    return true;
#else
    return false;
#endif
}

static inline void holo_copy_report_skipped(CopyFromState copy pg_attribute_unused())
{
#if PG_VERSION_NUM >= 170000
    uint64 count = copy->num_errors;
    if (count > 0 && copy->opts.log_verbosity >= COPY_LOG_VERBOSITY_DEFAULT)
        ereport(NOTICE,
                errmsg_plural(UINT64_FORMAT " row was skipped due to data type incompatibility",
                              UINT64_FORMAT " rows were skipped due to data type incompatibility",
                              count, count));
#endif
}
