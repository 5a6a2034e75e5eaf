#include "pg/foreign/dumps.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/memutils.h"

#include "pg/foreign/companion.h"

static List *dumped_companions;

static void forget_companions(void *unused pg_attribute_unused())
{
    dumped_companions = NIL;
}

static void note_companion(Oid companion)
{
    static MemoryContextCallback on_end = {.func = forget_companions};
    MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);
    bool is_first = dumped_companions == NIL;
    dumped_companions = lappend_oid(dumped_companions, companion);
    if (is_first)
        MemoryContextRegisterResetCallback(TopTransactionContext, &on_end);
    MemoryContextSwitchTo(outer);
}

void holo_note_dumped_tables(const LockStmt *statement)
{
    if (!XactReadOnly || statement->mode != AccessShareLock)
        return;
    ListCell *cell;
    foreach (cell, statement->relations) {
        Oid table = RangeVarGetRelid(lfirst(cell), NoLock, true);
        if (OidIsValid(holo_foreign_table_of(table)))
            note_companion(table);
    }
}

void holo_refuse_second_dump(Relation foreign, Relation companion)
{
    if (list_member_oid(dumped_companions, RelationGetRelid(companion)))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("the dump would have the rows of foreign table \"%s\" twice",
                               RelationGetRelationName(foreign)),
                        errdetail("They are dumped with table \"%s\".",
                                  RelationGetRelationName(companion)),
                        errhint("Leave out either --include-foreign-data or that table.")));
}
