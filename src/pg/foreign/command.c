#include "pg/foreign/command.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

void holo_run_command(Node *statement)
{
    PlannedStmt *planned = makeNode(PlannedStmt);
    planned->commandType = CMD_UTILITY;
    planned->utilityStmt = statement;
    planned->stmt_location = -1;
    ProcessUtility(planned, "", false, PROCESS_UTILITY_SUBCOMMAND, NULL, NULL, None_Receiver, NULL);
}

void holo_run_sql(const char *sql)
{
    holo_run_command(holo_parse_sql(sql));
}

void holo_run_command_unchecked(Node *statement)
{
    Oid user;
    int restrictions;
    GetUserIdAndSecContext(&user, &restrictions);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, restrictions | SECURITY_LOCAL_USERID_CHANGE);
    holo_run_command(statement);
    SetUserIdAndSecContext(user, restrictions);
}

Node *holo_parse_sql(const char *sql)
{
    return linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
}

RangeVar *holo_range_var(Oid relation)
{
    return makeRangeVar(get_namespace_name(get_rel_namespace(relation)), get_rel_name(relation),
                        -1);
}

char *holo_quoted_name(Oid relation)
{
    const RangeVar *name = holo_range_var(relation);
    return quote_qualified_identifier(name->schemaname, name->relname);
}
