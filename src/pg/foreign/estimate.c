#include "pg/foreign/estimate.h"

#include "access/table.h"
#include "optimizer/plancat.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "pg/foreign/companion.h"
#include "pg/foreign/file_set.h"
#include "pg/foreign/footers.h"

typedef struct Remembered {
    Oid foreign;
    double rows;
} Remembered;

static HTAB *remembered;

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
