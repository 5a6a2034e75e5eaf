/*
 * ALTER TABLE would stamp each row with its own xid, and older snapshots would find the table
 * empty. Heap's VACUUM FULL keeps every header, and the pages that it writes make a memtable.
 */
#include "pg/cold/convert.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am_d.h"
#include "commands/cluster.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/lsyscache.h"

#include "pg/store/space.h"
#include "pg/store/store.h"
#include "pg/tam/options.h"

static void copy_rows(Relation from, Relation to)
{
    /* Autovacuum would otherwise remove values of rows that this copy still takes for alive. */
    if (OidIsValid(from->rd_rel->reltoastrelid))
        LockRelationOid(from->rd_rel->reltoastrelid, AccessExclusiveLock);

    TransactionId frozen = from->rd_rel->relfrozenxid;
    MultiXactId multi = from->rd_rel->relminmxid;
    double kept = 0;
    double removed = 0;
    double recently_dead = 0;
    holo_store_create(to);
    table_relation_copy_for_cluster(from, to, NULL, false, GetOldestNonRemovableTransactionId(from),
                                    &frozen, &multi, &kept, &removed, &recently_dead);
    holo_sweep(to, true, NULL);
}

void holo_convert(Oid relid)
{
    if (holo_manages(relid))
        return;
    Relation from = table_open(relid, AccessExclusiveLock);
    FormData_pg_class class = *from->rd_rel;
    if (class.relam == holo_access_method()) {
        table_close(from, NoLock);
        return;
    }
    if (from->rd_tableam != GetHeapamTableAmRoutine())
        ereport(ERROR,
                (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                 errmsg("\"%s\" is neither a heap table nor a holo table", NameStr(class.relname)),
                 errhint("Use ALTER TABLE ... SET ACCESS METHOD holo first.")));
    CheckTableNotInUse(from, "holo.move_to_cold");
    TransferPredicateLocksToHeapRelation(from);

    Oid transient = make_new_heap(relid, class.reltablespace, holo_access_method(),
                                  class.relpersistence, AccessExclusiveLock);
    Relation to = table_open(transient, AccessExclusiveLock);
    copy_rows(from, to);
    table_close(to, NoLock);
    table_close(from, NoLock);
    finish_heap_swap(relid, transient, false, false, false, true, class.relfrozenxid,
                     class.relminmxid, class.relpersistence);
    CommandCounterIncrement();
}
