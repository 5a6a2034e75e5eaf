#include "pg/cold/rights.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_type_d.h"
#include "foreign/foreign.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/cold/catalog.h"
#include "pg/cold/home.h"
#include "pg/cold/stub.h"
#include "pg/store/store.h"

typedef struct DroppedServer {
    HoloServerId id;
    char *name;
} DroppedServer;

static object_access_hook_type next_object_access;

/* In this transaction. Some may be back through a savepoint. */
static List *dropped_servers;

Oid holo_owner_of(Oid table)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
    if (!HeapTupleIsValid(row))
        return InvalidOid;
    Oid owner = ((Form_pg_class)GETSTRUCT(row))->relowner;
    ReleaseSysCache(row);
    return owner;
}

void holo_check_owner(Oid table, Oid role)
{
    char *name = get_rel_name(table);
    if (name == NULL)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
                        errmsg("relation with OID %u does not exist", table)));
    if (!holo_owns_relation(table, role))
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(table)), name);
}

void holo_check_may_move(Oid table, Oid server, Oid role)
{
    holo_check_owner(table, role);
    char kind = get_rel_relkind(table);
    if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
        IsCatalogRelationOid(table) || get_rel_persistence(table) != RELPERSISTENCE_PERMANENT ||
        get_rel_namespace(table) == get_rel_namespace(holo_catalog_table("cold_homes")))
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" cannot be moved to the cold tier", get_rel_name(table)),
                        errdetail("Only users' permanent tables and their partitions can.")));

    const char *name = GetForeignServer(server)->servername;
    if (!DatumGetBool(DirectFunctionCall3(has_server_privilege_id_id, ObjectIdGetDatum(role),
                                          ObjectIdGetDatum(server), CStringGetTextDatum("USAGE"))))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, name);
}

static bool has_parts_on(Oid table, const HoloServerId *server)
{
    Relation relation = try_relation_open(table, AccessShareLock);
    if (relation == NULL)
        return false;
    bool found = false;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    for (uint32 i = 0; i < manifest->part_count && !found; i++) {
        HoloBlob *data = manifest->parts[i]->data;
        found = data->is_stub && holo_same_server(&holo_blob_stub(data)->server, server);
    }
    holo_manifest_release(manifest);
    relation_close(relation, AccessShareLock);
    return found;
}

/* The manifests are asked too, since a move that was rolled back leaves cold parts and no home. */
static void refuse_if_used(const DroppedServer *server)
{
    ListCell *cell;
    foreach (cell, holo_catalog_query(
                       "SELECT c.oid, EXISTS (SELECT FROM holo.live_homes WHERE relation = c.oid "
                       "AND server = $1) FROM pg_class c JOIN pg_am a ON a.oid = relam "
                       "WHERE amname = 'holo' AND relkind = 'r' AND relpersistence <> 't'",
                       HOLO_ARGUMENTS({UUIDOID, PointerGetDatum(&server->id)}))) {
        const Datum *values = ((HoloCatalogRow *)lfirst(cell))->values;
        Oid table = DatumGetObjectId(values[0]);
        if (DatumGetBool(values[1]) || has_parts_on(table, &server->id))
            ereport(ERROR, (errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                            errmsg("cannot drop server %s because table %s has cold rows on it",
                                   server->name, get_rel_name(table)),
                            errhint("Drop the table, or bring it back with holo.move_to_hot.")));
    }
}

/* Only now is it known which tables went with the server. */
static void end_transaction(XactEvent event, void *argument pg_attribute_unused())
{
    List *servers = dropped_servers;
    dropped_servers = NIL;
    if (servers == NIL || (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) ||
        !OidIsValid(holo_catalog_table("cold_homes")))
        return;
    ListCell *cell;
    foreach (cell, servers)
        if (!OidIsValid(holo_server_by_id(&((DroppedServer *)lfirst(cell))->id)))
            refuse_if_used(lfirst(cell));
}

static void note_dropped_server(Oid server)
{
    const ForeignServer *description = GetForeignServer(server);
    if (strcmp(GetForeignDataWrapper(description->fdwid)->fdwname, "holo_s3") != 0)
        return;
    MemoryContext previous = MemoryContextSwitchTo(TopTransactionContext);
    DroppedServer *dropped = palloc(sizeof *dropped);
    *dropped = (DroppedServer){holo_server_id(server), pstrdup(description->servername)};
    dropped_servers = lappend(dropped_servers, dropped);
    MemoryContextSwitchTo(previous);
}

static void on_object_access(ObjectAccessType access, Oid class, Oid object, int part,
                             void *argument)
{
    if (next_object_access != NULL)
        next_object_access(access, class, object, part, argument);
    if (access == OAT_DROP && class == ForeignServerRelationId)
        note_dropped_server(object);
}

void holo_cold_guards_init(void)
{
    next_object_access = object_access_hook;
    object_access_hook = on_object_access;
    RegisterXactCallback(end_transaction, NULL);
}
