#include "pg/cold/erasure.h"

#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "utils/snapmgr.h"
#include "utils/xid8.h"

#include "pg/bridge/wakeup.h"
#include "pg/cold/catalog.h"
#include "pg/store/horizon.h"
#include "pg/store/maintain.h"
#include "pg/store/merge.h"
#include "pg/store/view.h"

bool holo_has_deleted_rows(Relation relation)
{
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    HoloView view;
    holo_view_open(&view, holo_manifest_acquire(relation), snapshot);
    bool found = false;
    for (uint32 i = 0; i < view.part_count && !found; i++)
        found = view.parts[i].hidden != NULL;
    holo_view_close(&view);
    UnregisterSnapshot(snapshot);
    return found;
}

void holo_defer_erasure(Relation relation)
{
    holo_catalog_query(
        "INSERT INTO holo.cold_erasures VALUES ($1, $2)",
        HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(RelationGetRelid(relation))},
                       {XID8OID, FullTransactionIdGetDatum(ReadNextFullTransactionId())}));
}

static FullTransactionId full_horizon(Relation relation)
{
    TransactionId horizon = holo_horizon(relation);
    FullTransactionId next = ReadNextFullTransactionId();
    uint32 age = XidFromFullTransactionId(next) - horizon;
    return FullTransactionIdFromU64(U64FromFullTransactionId(next) - age);
}

static bool claim_due_requests(Relation relation)
{
    return holo_catalog_query(
               "DELETE FROM holo.cold_erasures WHERE relation = $1 AND horizon <= $2 RETURNING 1",
               HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(RelationGetRelid(relation))},
                              {XID8OID, FullTransactionIdGetDatum(full_horizon(relation))})) != NIL;
}

static bool has_dead_rows(const HoloRun *run)
{
    for (uint32 i = 0; i < run->part_count; i++)
        if (run->parts[i].dead_rows > 0)
            return true;
    return false;
}

bool holo_resume_erasure(Relation relation, HoloOutlet *outlet, HoloPace pace)
{
    if (!claim_due_requests(relation))
        return false;
    holo_flush_quietly(relation);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    ListCell *cell;
    foreach (cell, manifest->runs) {
        HoloRun *run = lfirst(cell);
        if (run->is_frozen && has_dead_rows(run))
            holo_merge_runs(relation, list_make1(run), outlet, pace);
    }
    holo_manifest_release(manifest);
    holo_note_table(RelationGetRelid(relation));
    return true;
}
