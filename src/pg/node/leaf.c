#include "pg/node/leaf.h"

#include "access/table.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "pg/compat/foreign.h"
#include "pg/foreign/companion.h"
#include "pg/foreign/options.h"
#include "pg/store/scan.h"

/* pg_dump begins by locking the tables that it dumps. */
static void refuse_second_dump(Relation foreign)
{
    if (strcmp(application_name, "pg_dump") != 0)
        return;
    Oid companion = holo_companion_of(RelationGetRelid(foreign));
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, companion);
    if (holo_holds_lock(&tag, AccessShareLock))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("the dump would have the rows of foreign table \"%s\" twice",
                               RelationGetRelationName(foreign)),
                        errdetail("They are dumped with table \"%s\".", get_rel_name(companion)),
                        errhint("Leave out either --include-foreign-data or that table.")));
}

HoloLeaf *holo_leaf_open(Relation relation, Snapshot snapshot, HoloFileCounts *counts)
{
    HoloLeaf *leaf = palloc(sizeof *leaf);
    *leaf = (HoloLeaf){.relation = relation, .snapshot = snapshot};
    if (relation->rd_rel->relkind != RELKIND_FOREIGN_TABLE) {
        leaf->stored = relation;
    } else if (holo_foreign_table(RelationGetRelid(relation)).format == HOLO_FORMAT_OWN) {
        refuse_second_dump(relation);
        leaf->stored = holo_open_companion(relation, AccessShareLock);
    } else {
        leaf->files = holo_file_scan_begin(relation, counts);
    }
    return leaf;
}

HoloTable *holo_leaf_read(HoloLeaf *leaf, const HoloTableRequest *request)
{
    if (leaf->files != NULL)
        return holo_file_scan_next(leaf->files, request);
    const AttrNumber *attnums = request->attnums;
    if (leaf->stored != leaf->relation) {
        AttrNumber *mapped = palloc(request->column_count * sizeof *mapped);
        for (int i = 0; i < request->column_count; i++)
            mapped[i] = holo_companion_column(leaf->relation, attnums[i], leaf->stored);
        attnums = mapped;
    }
    leaf->table = holo_table_open(leaf->stored, leaf->snapshot, attnums, request->column_count,
                                  request->memory);
    return leaf->table;
}

bool holo_leaf_has_more(const HoloLeaf *leaf)
{
    return leaf->files != NULL && holo_file_scan_has_more(leaf->files);
}

void holo_leaf_close(HoloLeaf *leaf)
{
    if (leaf->table != NULL)
        holo_table_close(leaf->table);
    if (leaf->stored != NULL && leaf->stored != leaf->relation)
        table_close(leaf->stored, NoLock);
}
