/* The utility hook. It comes before that of holo's tables, which sees what it runs in turn. */
#include "pg/foreign/foreign.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/copy.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"

#include "pg/bridge/utility_call.h"
#include "pg/compat/store.h"
#include "pg/foreign/columns.h"
#include "pg/foreign/command.h"
#include "pg/foreign/companion.h"
#include "pg/foreign/dumps.h"
#include "pg/foreign/estimate.h"
#include "pg/foreign/follow.h"
#include "pg/foreign/types.h"
#include "pg/tam/options.h"

static ProcessUtility_hook_type next_hook;

static ResTarget *column_target(const char *name)
{
    ColumnRef *column = makeNode(ColumnRef);
    column->fields = list_make1(makeString(pstrdup(name)));
    column->location = -1;
    ResTarget *target = makeNode(ResTarget);
    target->val = (Node *)column;
    target->location = -1;
    return target;
}

/* PostgreSQL copies out of a foreign table only through a query. */
static void copy_by_query(CopyStmt *statement)
{
    Relation relation = table_openrv(statement->relation, AccessShareLock);
    TupleDesc descriptor = RelationGetDescr(relation);
    SelectStmt *query = makeNode(SelectStmt);
    ListCell *cell;
    foreach (cell, CopyGetAttnums(descriptor, relation, statement->attlist))
        query->targetList = lappend(
            query->targetList,
            column_target(NameStr(TupleDescAttr(descriptor, lfirst_int(cell) - 1)->attname)));
    table_close(relation, NoLock);
    statement->relation->inh = false;
    query->fromClause = list_make1(statement->relation);
    statement->query = (Node *)query;
    statement->relation = NULL;
    statement->attlist = NIL;
}

/* A dump of the foreign table alone, with --include-foreign-data, restores its rows by COPY. */
static void prepare_copy(CopyStmt *statement, Oid foreign)
{
    if (!statement->is_from) {
        copy_by_query(statement);
    } else if (holo_is_writable_foreign_table(foreign) && !XactReadOnly &&
               holo_owns_relation(foreign, GetUserId()) &&
               !OidIsValid(holo_companion_of(foreign))) {
        LockRelationOid(foreign, AccessExclusiveLock);
        holo_create_companion(foreign);
    }
}

static Oid copied_foreign_table(const Node *statement)
{
    const RangeVar *name = IsA(statement, CopyStmt) ? ((CopyStmt *)statement)->relation : NULL;
    Oid relation = name != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
    return OidIsValid(relation) && holo_is_foreign_table(relation) ? relation : InvalidOid;
}

/* Returns the id that it made up for a new table, if any. */
static const char *prepare_ddl(Node *statement)
{
    if (IsA(statement, AlterTableStmt))
        holo_withhold_conversions((AlterTableStmt *)statement);
    /* A restore may have been told to ignore access methods. */
    if (IsA(statement, CreateStmt) &&
        holo_is_awaited_companion(((CreateStmt *)statement)->relation))
        ((CreateStmt *)statement)->accessMethod = "holo";
    if (!IsA(statement, CreateForeignTableStmt))
        return NULL;
    CreateForeignTableStmt *creation = (CreateForeignTableStmt *)statement;
    Oid server = get_foreign_server_oid(creation->servername, true);
    return OidIsValid(server) && holo_is_lake_server(server)
               ? holo_complete_foreign_options(creation)
               : NULL;
}

static bool may_change_foreign_tables(const Node *statement)
{
    switch (nodeTag(statement)) {
    case T_AlterTableStmt: {
        /* This commits along the way, and only widens bounds. */
        const List *commands = ((AlterTableStmt *)statement)->cmds;
        return commands != NIL &&
               linitial_node(AlterTableCmd, commands)->subtype != AT_DetachPartition;
    }
    case T_DropStmt:
        return ((DropStmt *)statement)->behavior == DROP_CASCADE;
    case T_CreateStmt:
    case T_CreateForeignTableStmt:
    case T_RenameStmt:
    case T_AlterObjectSchemaStmt:
    case T_DropOwnedStmt:
    case T_ReassignOwnedStmt:
        return true;
    default:
        return false;
    }
}

static bool is_ddl_possible(void)
{
    return !XactReadOnly && !IsInParallelMode() && OidIsValid(holo_access_method());
}

static void pass_on_logging(const HoloUtilityCall *call, HoloChangeLog *log)
{
    holo_start_change_log(log);
    PG_TRY();
    {
        holo_pass_on(call);
    }
    PG_FINALLY();
    {
        holo_stop_change_log(log);
    }
    PG_END_TRY();
}

static void run_and_follow(HoloUtilityCall *call)
{
    const Node *given = call->planned->utilityStmt;
    List *commands =
        IsA(given, AlterTableStmt) ? copyObjectImpl(((AlterTableStmt *)given)->cmds) : NIL;
    const char *new_id = prepare_ddl(holo_writable_statement(call));
    HoloChangeLog log;
    pass_on_logging(call, &log);
    holo_follow_changes(log.changes, commands, new_id);
}

static void run_ddl(HoloUtilityCall *call)
{
    Node *statement = call->planned->utilityStmt;
    holo_protect_companions(statement);
    List *granted =
        IsA(statement, GrantStmt) ? holo_lock_granted_tables((GrantStmt *)statement) : NIL;
    if (may_change_foreign_tables(statement))
        run_and_follow(call);
    else
        holo_pass_on(call);
    ListCell *cell;
    foreach (cell, granted)
        holo_align_companion_readers(lfirst_oid(cell));
}

static void process_utility(PlannedStmt *planned, const char *text, bool read_only_tree,
                            ProcessUtilityContext context, ParamListInfo params,
                            QueryEnvironment *environment, DestReceiver *dest,
                            QueryCompletion *completion)
{
    HoloUtilityCall call = {next_hook, planned,     text, read_only_tree, context,
                            params,    environment, dest, completion};
    Node *statement = planned->utilityStmt;
    Oid copied = copied_foreign_table(statement);
    if (OidIsValid(copied))
        prepare_copy((CopyStmt *)holo_writable_statement(&call), copied);
    if (IsA(statement, LockStmt))
        holo_note_dumped_tables((LockStmt *)statement);

    /* Transaction control may come when no catalog can be read. */
    if (!IsA(statement, TransactionStmt) && context != PROCESS_UTILITY_SUBCOMMAND &&
        is_ddl_possible())
        run_ddl(&call);
    else
        holo_pass_on(&call);
}

void holo_foreign_init(void)
{
    holo_lake_types_init();
    holo_change_log_init();
    holo_foreign_statistics_init();
    next_hook = ProcessUtility_hook;
    ProcessUtility_hook = process_utility;
}
