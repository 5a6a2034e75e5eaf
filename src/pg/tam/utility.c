#include "pg/tam/utility.h"

#include "postgres.h"

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "tcop/utility.h"

#include "pg/bridge/utility_call.h"
#include "pg/bridge/wakeup.h"
#include "pg/load/command.h"
#include "pg/tam/options.h"
#include "pg/tam/utility_ddl.h"

static ProcessUtility_hook_type next_hook;

/* The target of CREATE TABLE AS or CREATE MATERIALIZED VIEW, under EXPLAIN too; else NULL. */
static IntoClause *target_of(Node *statement)
{
    if (IsA(statement, ExplainStmt))
        statement = castNode(Query, ((ExplainStmt *)statement)->query)->utilityStmt;
    if (statement == NULL || !IsA(statement, CreateTableAsStmt))
        return NULL;
    return ((CreateTableAsStmt *)statement)->into;
}

static void run_creation(HoloUtilityCall *call)
{
    Node *statement = holo_writable_statement(call);
    HoloCreation *creation = IsA(statement, CreateStmt)
                                 ? holo_prepare_table((CreateStmt *)statement)
                                 : holo_prepare_table_as(target_of(statement));
    holo_pass_on(call);
    if (creation != NULL)
        holo_finish_creation(creation);
}

static void pass_on_watching(const HoloUtilityCall *call, HoloColumnWatch *watch)
{
    holo_start_column_watch(watch);
    PG_TRY();
    {
        holo_pass_on(call);
    }
    PG_FINALLY();
    {
        holo_stop_column_watch(watch);
    }
    PG_END_TRY();
}

/* Runs a statement that may rename, retype or drop columns, or change options. */
static void run_alteration(HoloUtilityCall *call)
{
    HoloAlteration *alteration = NULL;
    if (IsA(call->planned->utilityStmt, AlterTableStmt))
        alteration = holo_prepare_alteration((AlterTableStmt *)holo_writable_statement(call));

    HoloColumnWatch watch;
    pass_on_watching(call, &watch);
    if (alteration != NULL)
        holo_restore_options(alteration);
    holo_follow_columns(&watch);
    if (alteration != NULL)
        holo_finish_alteration(alteration);
}

static bool may_alter_tables(const Node *statement)
{
    return IsA(statement, AlterTableStmt) || IsA(statement, RenameStmt) ||
           IsA(statement, DropStmt) || IsA(statement, DropOwnedStmt);
}

/* Elsewhere PostgreSQL refuses DDL, or no table is holo's. */
static bool ddl_matters(void)
{
    return !XactReadOnly && !IsInParallelMode() && OidIsValid(holo_access_method());
}

static void process_utility(PlannedStmt *planned, const char *text, bool read_only_tree,
                            ProcessUtilityContext context, ParamListInfo params,
                            QueryEnvironment *environment, DestReceiver *dest,
                            QueryCompletion *completion)
{
    HoloUtilityCall call = {next_hook, planned,     text, read_only_tree, context,
                            params,    environment, dest, completion};
    Node *statement = planned->utilityStmt;

    if (IsA(statement, CopyStmt) && ((CopyStmt *)statement)->is_from) {
        holo_run_copy_from(&call);
    } else if ((IsA(statement, CreateStmt) || target_of(statement) != NULL) && ddl_matters()) {
        run_creation(&call);
    } else if (may_alter_tables(statement) && ddl_matters()) {
        run_alteration(&call);
    } else if (IsA(statement, CreatedbStmt)) {
        holo_pass_on(&call);
        holo_note_database(get_database_oid(((CreatedbStmt *)statement)->dbname, false));
    } else {
        holo_pass_on(&call);
    }
}

void holo_utility_init(void)
{
    next_hook = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
    holo_copy_command_init(next_hook);
    holo_column_watch_init();
}
