/* holo.verify. */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/base/bits.h"
#include "pg/bridge/host.h"
#include "pg/cold/rights.h"
#include "pg/commands/targets.h"
#include "pg/foreign/companion.h"
#include "pg/tam/handler.h"
#include "pg/verify/verifier.h"

static const char *check_metapage(HoloVerifier *verifier, void *unused pg_attribute_unused())
{
    const char *problem = holo_verify_page_of_kind(verifier, HOLO_META_BLOCK, HOLO_PAGE_META);
    if (PageIsNew(verifier->page.data) && !holo_meta_exists(verifier->relation))
        return NULL;
    if (problem != NULL)
        return problem;
    const HoloMeta *meta = &((HoloMetaPage *)(verifier->page.data + HOLO_BODY_OFFSET))->meta;
    if (meta->next_block > HOLO_BLOCK_LIMIT || meta->swept_generation > meta->generation ||
        meta->garbage_generation > meta->generation || meta->reclaimed_epoch > meta->safe_epoch)
        return "its counters contradict each other";
    return NULL;
}

static const char *check_manifest(HoloVerifier *verifier, void *unused pg_attribute_unused())
{
    uint32 safe_epoch = holo_meta_read(verifier->relation).safe_epoch;
    verifier->manifest = holo_manifest_acquire(verifier->relation);
    return verifier->manifest->epoch < safe_epoch ? "it is older than the metapage says" : NULL;
}

static void verify_structures(HoloVerifier *verifier)
{
    /* What this backend has cached would hide damage. */
    holo_store_forget(verifier->relation);
    if (holo_verify(verifier, "metapage", check_metapage, NULL) &&
        holo_store_exists(verifier->relation)) {
        if (holo_verify(verifier, "manifest", check_manifest, NULL))
            holo_verify_runs(verifier);
        holo_verify_maps(verifier);
        if (verifier->manifest != NULL)
            holo_manifest_release(verifier->manifest);
    }
    holo_verify_other_pages(verifier);
}

/* A standby has nothing of an unlogged table. */
static void verify_table(Relation relation, Oid shown, ReturnSetInfo *result)
{
    if (RELATION_IS_OTHER_TEMP(relation))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot access temporary tables of other sessions")));
    if (!RelationIsPermanent(relation) && RecoveryInProgress())
        return;
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo verify", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    HoloVerifier *verifier = palloc0(sizeof *verifier);
    verifier->relation = relation;
    verifier->shown = shown;
    verifier->result = result;
    verifier->size = RelationGetNumberOfBlocks(relation);
    verifier->checked = palloc0(holo_words(verifier->size) * sizeof(uint64));
    if (verifier->size > 0)
        verify_structures(verifier);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
}

/* Returns false if the relation is no holo table. One that was dropped meanwhile has no damage. */
static bool verify_relation(Oid table, ReturnSetInfo *result)
{
    LockRelationOid(table, AccessShareLock);
    Oid companion = holo_companion_of(table);
    Relation relation =
        try_relation_open(OidIsValid(companion) ? companion : table, AccessShareLock);
    bool is_holo = relation != NULL && holo_is_holo_relation(relation);
    if (is_holo)
        verify_table(relation, table, result);
    if (relation != NULL)
        relation_close(relation, AccessShareLock);
    UnlockRelationOid(table, AccessShareLock);
    return is_holo || relation == NULL;
}

HOLO_SQL_FUNCTION(holo_sql_verify);
Datum holo_sql_verify(PG_FUNCTION_ARGS)
{
    /* It shows no row's values, so the role for monitoring that scans tables may run it too. */
    Oid table = PG_GETARG_OID(0);
    if (get_rel_name(table) == NULL || !has_privs_of_role(GetUserId(), ROLE_PG_STAT_SCAN_TABLES))
        holo_check_owner(table, GetUserId());

    InitMaterializedSRF(fcinfo, 0);
    ListCell *cell;
    foreach (cell, holo_leaves(table))
        if (!verify_relation(lfirst_oid(cell), (ReturnSetInfo *)fcinfo->resultinfo) &&
            lfirst_oid(cell) == table)
            ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                            errmsg("\"%s\" is not a holo table", get_rel_name(table))));
    PG_RETURN_VOID();
}
