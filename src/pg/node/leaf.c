#include "pg/node/leaf.h"

#include "access/table.h"

#include "pg/foreign/companion.h"
#include "pg/foreign/dumps.h"
#include "pg/foreign/options.h"
#include "pg/store/scan.h"

HoloLeaf *holo_leaf_open(Oid relation)
{
    HoloLeaf *leaf = palloc(sizeof *leaf);
    *leaf = (HoloLeaf){table_open(relation, NoLock), .context = CurrentMemoryContext};
    if (leaf->relation->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
        leaf->stored = leaf->relation;
    return leaf;
}

void holo_leaf_close(HoloLeaf *leaf)
{
    if (leaf->stored != NULL && leaf->stored != leaf->relation)
        table_close(leaf->stored, NoLock);
    table_close(leaf->relation, NoLock);
}

static void find_foreign_rows(HoloLeaf *leaf)
{
    MemoryContext outer = MemoryContextSwitchTo(leaf->context);
    if (holo_foreign_table(RelationGetRelid(leaf->relation)).format == HOLO_FORMAT_OWN) {
        leaf->stored = holo_open_companion(leaf->relation, AccessShareLock);
        holo_refuse_second_dump(leaf->relation, leaf->stored);
    } else {
        leaf->files = holo_file_scan_begin(leaf->relation);
    }
    MemoryContextSwitchTo(outer);
}

HoloTable *holo_leaf_read(HoloLeaf *leaf, Snapshot snapshot, const HoloTableRequest *request)
{
    if (leaf->stored == NULL && leaf->files == NULL)
        find_foreign_rows(leaf);
    if (leaf->files != NULL)
        return holo_file_scan_next(leaf->files, request);
    const AttrNumber *attnums = request->attnums;
    if (leaf->stored != leaf->relation) {
        AttrNumber *mapped = palloc(request->column_count * sizeof *mapped);
        for (int i = 0; i < request->column_count; i++)
            mapped[i] = holo_companion_column(leaf->relation, attnums[i], leaf->stored);
        attnums = mapped;
    }
    leaf->table =
        holo_table_open(leaf->stored, snapshot, attnums, request->column_count, request->memory);
    return leaf->table;
}

bool holo_leaf_has_more(const HoloLeaf *leaf)
{
    return leaf->files != NULL && holo_file_scan_has_more(leaf->files);
}

void holo_leaf_rewind(HoloLeaf *leaf)
{
    if (leaf->table != NULL)
        holo_table_close(leaf->table);
    leaf->table = NULL;
    if (leaf->files != NULL)
        holo_file_scan_rewind(leaf->files);
}
