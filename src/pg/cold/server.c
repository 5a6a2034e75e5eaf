#include "pg/cold/server.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_foreign_server.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/base/print.h"
#include "pg/cold/cache.h"
#include "pg/cold/server_options.h"

typedef struct Handle {
    struct Handle *next;
    HoloServerId id;
    Oid role;
    HoloBucket *bucket;
} Handle;

static Handle *handles;
static ProcessUtility_hook_type next_utility_hook;

static Oid wrapper_oid(void)
{
    return get_foreign_data_wrapper_oid(HOLO_WRAPPER, true);
}

static HoloServerOptions options_of(Oid server)
{
    return holo_parse_server_options(GetForeignServer(server)->options);
}

static char *id_text(const HoloServerId *id)
{
    return DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(id)));
}

HoloServerId holo_server_id(Oid server)
{
    HoloServerOptions options = options_of(server);
    if (!options.has_id)
        ereport(ERROR,
                (errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
                 errmsg("server \"%s\" has no option \"id\"", GetForeignServer(server)->servername),
                 errhint("Create the server again.")));
    return options.id;
}

Oid holo_server_by_id(const HoloServerId *id)
{
    Oid wrapper = wrapper_oid();
    Oid found = InvalidOid;
    Relation catalog = table_open(ForeignServerRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
    for (HeapTuple tuple; !OidIsValid(found) && (tuple = systable_getnext(scan)) != NULL;) {
        Form_pg_foreign_server form = (Form_pg_foreign_server)GETSTRUCT(tuple);
        const ForeignServer *server =
            form->srvfdw == wrapper ? GetForeignServerExtended(form->oid, FSV_MISSING_OK) : NULL;
        if (server == NULL)
            continue;
        HoloServerOptions options = holo_parse_server_options(server->options);
        if (options.has_id && memcmp(&options.id, id, sizeof *id) == 0)
            found = server->serverid;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

Oid holo_usable_server(const char *name)
{
    const ForeignServer *server = GetForeignServerByName(name, false);
    if (server->fdwid != wrapper_oid())
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("server \"%s\" does not use the wrapper " HOLO_WRAPPER, name)));
    if (!DatumGetBool(DirectFunctionCall2(has_server_privilege_id,
                                          ObjectIdGetDatum(server->serverid),
                                          CStringGetTextDatum("USAGE"))))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, name);
    return server->serverid;
}

static bool has_mapping(Oid role, Oid server)
{
    return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role),
                                 ObjectIdGetDatum(server));
}

/* The role is often not the one that runs the query, and may have been dropped. */
static List *mapping_options(Oid role, Oid server)
{
    if (has_mapping(role, server) || has_mapping(InvalidOid, server))
        return GetUserMapping(role, server)->options;
    const char *name = GetUserNameFromId(role, true);
    ereport(ERROR,
            (errcode(ERRCODE_UNDEFINED_OBJECT),
             errmsg("user mapping not found for %s on server \"%s\"",
                    name != NULL ? psprintf("\"%s\"", name) : "a dropped role",
                    GetForeignServer(server)->servername),
             errdetail("A moved table uses the mapping of the role that moved it, and a foreign "
                       "table that of its owner."),
             errhint("Create the mapping, or have a role with one call holo.move_to_cold or own "
                     "the foreign table.")));
}

static void look_up_bucket(HoloBucket *bucket, void *context)
{
    const Handle *handle = context;
    Oid server = holo_server_by_id(&handle->id);
    if (!OidIsValid(server))
        ereport(ERROR,
                (errcode(ERRCODE_UNDEFINED_OBJECT),
                 errmsg("the server that holds these cold rows does not exist"),
                 errhint("Create it again, with the option id '%s'.", id_text(&handle->id))));
    HoloSiteOptions site = options_of(server).site;
    if (!holo_starts_with(site.endpoint, HOLO_FILE_SCHEME))
        holo_parse_mapping_options(mapping_options(handle->role, server), &site);
    holo_cache_attach();
    holo_bucket_configure(bucket, &site);
}

HoloBucket *holo_server_bucket(const HoloServerId *id, Oid role)
{
    for (const Handle *handle = handles; handle != NULL; handle = handle->next)
        if (handle->role == role && memcmp(&handle->id, id, sizeof *id) == 0)
            return handle->bucket;
    Handle *handle = MemoryContextAlloc(TopMemoryContext, sizeof *handle);
    *handle = (Handle){handles, *id, role, holo_bucket_create(look_up_bucket, handle)};
    handles = handle;
    return handle->bucket;
}

static void expire_buckets(Datum argument, int cache, uint32 hash)
{
    for (const Handle *handle = handles; handle != NULL; handle = handle->next)
        holo_bucket_expire(handle->bucket);
}

static bool is_written_here(HeapTuple row)
{
    if (!HeapTupleIsValid(row))
        return false;
    bool is_own = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
    ReleaseSysCache(row);
    return is_own;
}

bool holo_server_is_committed(Oid server, Oid role)
{
    Datum id = ObjectIdGetDatum(server);
    return !is_written_here(SearchSysCache1(FOREIGNSERVEROID, id)) &&
           !is_written_here(SearchSysCache2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role), id)) &&
           !is_written_here(
               SearchSysCache2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(InvalidOid), id));
}

int64 holo_server_keep_deleted(Oid server)
{
    return options_of(server).keep_deleted;
}

uint64 holo_server_object_size(Oid server)
{
    return options_of(server).object_size;
}

void holo_check_path(const char *path)
{
    if (!holo_key_is_safe(path) || strstr(path, "://") != NULL)
        ereport(ERROR,
                (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid path \"%s\"", path),
                 errdetail("A path is relative to the server's root, has at most %d bytes, and has "
                           "no part that is empty, \".\" or \"..\".",
                           HOLO_LONGEST_KEY)));
}

/* A dump gives the id that the server had. Two servers with one id would read each other's rows. */
static void give_id(CreateForeignServerStmt *statement)
{
    const char *given = holo_find_option(statement->options, "id");
    if (given == NULL) {
        char *id = id_text(DatumGetUUIDP(DirectFunctionCall1(gen_random_uuid, 0)));
        statement->options =
            lappend(statement->options, makeDefElem("id", (Node *)makeString(id), -1));
        return;
    }
    LockDatabaseObject(ForeignServerRelationId, InvalidOid, 0, ExclusiveLock);
    Oid other =
        holo_server_by_id(DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(given))));
    if (OidIsValid(other) && other != get_foreign_server_oid(statement->servername, true))
        ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
                        errmsg("server \"%s\" already has the id %s",
                               GetForeignServer(other)->servername, given),
                        errhint("Leave the option \"id\" out.")));
}

static void protect_id(const AlterForeignServerStmt *statement)
{
    const ForeignServer *server = GetForeignServerByName(statement->servername, true);
    if (server == NULL || server->fdwid != wrapper_oid())
        return;
    ListCell *cell;
    foreach (cell, statement->options)
        if (strcmp(lfirst_node(DefElem, cell)->defname, "id") == 0)
            ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                            errmsg("cannot change the id of server \"%s\"", server->servername),
                            errdetail("Cold tables name their server by it.")));
}

static void process_utility(PlannedStmt *planned, const char *text, bool read_only_tree,
                            ProcessUtilityContext context, ParamListInfo params,
                            QueryEnvironment *environment, DestReceiver *dest,
                            QueryCompletion *completion)
{
    const Node *statement = planned->utilityStmt;
    if (IsA(statement, CreateForeignServerStmt) &&
        strcmp(((const CreateForeignServerStmt *)statement)->fdwname, HOLO_WRAPPER) == 0) {
        planned = copyObjectImpl(planned);
        give_id((CreateForeignServerStmt *)planned->utilityStmt);
    } else if (IsA(statement, AlterForeignServerStmt)) {
        protect_id((const AlterForeignServerStmt *)statement);
    }
    next_utility_hook(planned, text, read_only_tree, context, params, environment, dest,
                      completion);
}

void holo_servers_init(void)
{
    holo_cache_init();
    CacheRegisterSyscacheCallback(FOREIGNSERVEROID, expire_buckets, 0);
    CacheRegisterSyscacheCallback(USERMAPPINGOID, expire_buckets, 0);
    next_utility_hook = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
}
