#include "pg/foreign/estimate.h"

#include "access/table.h"
#include "optimizer/plancat.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "pg/foreign/companion.h"
#include "pg/foreign/file_set.h"
#include "pg/foreign/footers.h"

typedef struct Remembered {
    Oid foreign;
    double rows;
} Remembered;

static HTAB *remembered;
static get_relation_stats_hook_type next_statistics_hook;

void holo_remember_foreign_rows(Oid foreign, double rows)
{
    if (remembered == NULL)
        remembered =
            hash_create("holo foreign rows", 16,
                        &(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(Remembered)},
                        HASH_ELEM | HASH_BLOBS);
    ((Remembered *)hash_search(remembered, &foreign, HASH_ENTER, NULL))->rows = rows;
}

static double rows_in_companion(Relation foreign)
{
    Relation companion = holo_open_companion(foreign, AccessShareLock);
    BlockNumber pages;
    double rows;
    double visible;
    estimate_rel_size(companion, NULL, &pages, &rows, &visible);
    table_close(companion, AccessShareLock);
    return rows;
}

static double rows_in_files(Relation foreign)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo estimate", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(context);
    const HoloFileSet *set = holo_files_of(foreign);
    size_t opened = set->iceberg == NULL ? Min(set->count, 1) : 0;
    double rows = holo_file_set_rows(set, holo_open_footers(set->objects, opened), opened);
    MemoryContextSwitchTo(outer);
    MemoryContextDelete(context);
    holo_remember_foreign_rows(RelationGetRelid(foreign), rows);
    return rows;
}

double holo_estimate_foreign_rows(Relation foreign)
{
    Oid oid = RelationGetRelid(foreign);
    if (holo_foreign_table(oid).format == HOLO_FORMAT_OWN)
        return rows_in_companion(foreign);
    const Remembered *known =
        remembered != NULL ? hash_search(remembered, &oid, HASH_FIND, NULL) : NULL;
    if (known != NULL)
        return known->rows;
    return foreign->rd_rel->reltuples >= 0 ? foreign->rd_rel->reltuples : rows_in_files(foreign);
}

static HeapTuple statistics_of(Oid relation, AttrNumber attnum)
{
    return SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(relation), Int16GetDatum(attnum),
                           BoolGetDatum(false));
}

static HeapTuple companion_statistics(Oid foreign, AttrNumber attnum)
{
    HeapTuple own = statistics_of(foreign, attnum);
    if (HeapTupleIsValid(own)) {
        ReleaseSysCache(own);
        return NULL;
    }
    Oid companion = holo_companion_of(foreign);
    AttrNumber stored = get_attnum(companion, get_attname(foreign, attnum, false));
    return get_atttype(companion, stored) == get_atttype(foreign, attnum)
               ? statistics_of(companion, stored)
               : NULL;
}

/* They are not marked as readable by the user, so only leakproof operators get to see them. */
static bool find_statistics(PlannerInfo *root, RangeTblEntry *entry, AttrNumber attnum,
                            VariableStatData *data)
{
    if (next_statistics_hook != NULL && next_statistics_hook(root, entry, attnum, data))
        return true;
    if (entry->rtekind != RTE_RELATION || entry->relkind != RELKIND_FOREIGN_TABLE || entry->inh ||
        attnum <= 0)
        return false;
    data->statsTuple = companion_statistics(entry->relid, attnum);
    data->freefunc = ReleaseSysCache;
    data->acl_ok = false;
    return HeapTupleIsValid(data->statsTuple);
}

void holo_foreign_statistics_init(void)
{
    next_statistics_hook = get_relation_stats_hook;
    get_relation_stats_hook = find_statistics;
}
