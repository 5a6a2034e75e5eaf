#include "pg/foreign/columns.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "pg/cold/catalog.h"
#include "pg/cold/server_options.h"
#include "pg/foreign/command.h"
#include "pg/foreign/companion.h"

/* The companion's alteration, in the steps that it needs. */
typedef struct Alteration {
    Relation foreign;
    Oid companion;
    List *given; /* the user's commands */
    List *main;
    List *afterwards;
    List *retyped; /* attribute numbers */
} Alteration;

void holo_withhold_conversions(AlterTableStmt *statement)
{
    Oid relation = RangeVarGetRelid(statement->relation, NoLock, true);
    if (!holo_is_writable_foreign_table(relation) || has_subclass(relation))
        return;
    ListCell *cell;
    foreach (cell, statement->cmds)
        if (lfirst_node(AlterTableCmd, cell)->subtype == AT_AlterColumnType)
            castNode(ColumnDef, lfirst_node(AlterTableCmd, cell)->def)->raw_default = NULL;
}

static AlterTableCmd *make_command(AlterTableType type, const char *name, ColumnDef *definition)
{
    AlterTableCmd *command = makeNode(AlterTableCmd);
    command->subtype = type;
    command->name = pstrdup(name);
    command->def = (Node *)definition;
    return command;
}

/* The user's command of this type on a column, or NULL. */
static const AlterTableCmd *given_command(const Alteration *alteration, AlterTableType type,
                                          const char *name)
{
    ListCell *cell;
    foreach (cell, alteration->given) {
        const AlterTableCmd *command = lfirst(cell);
        if (command->subtype == type &&
            strcmp(type == AT_AddColumn ? ((ColumnDef *)command->def)->colname : command->name,
                   name) == 0)
            return command;
    }
    return NULL;
}

static ColumnDef *definition_of(const FormData_pg_attribute *column, Node *value)
{
    ColumnDef *definition = makeColumnDef(NameStr(column->attname), column->atttypid,
                                          column->atttypmod, column->attcollation);
    definition->raw_default = value;
    return definition;
}

/* A column's default or generation expression, as the parser would give it. NULL for none. */
static Node *raw_default(Relation foreign, AttrNumber attnum)
{
    Node *value = build_column_default(foreign, attnum);
    if (value == NULL)
        return NULL;
    /* These are the forms in which constants read back exactly. */
    int level = NewGUCNestLevel();
    holo_set_locally("DateStyle", "ISO");
    holo_set_locally("extra_float_digits", "3");
    const char *text = deparse_expression(
        value, deparse_context_for(RelationGetRelationName(foreign), RelationGetRelid(foreign)),
        false, false);
    AtEOXact_GUC(true, level);
    const SelectStmt *query = castNode(SelectStmt, holo_parse_sql(psprintf("SELECT %s", text)));
    return linitial_node(ResTarget, query->targetList)->val;
}

/* What existing rows get: the default that the column was added with, whatever followed. */
static Node *initial_value(const Alteration *alteration, const FormData_pg_attribute *column)
{
    const AlterTableCmd *added = given_command(alteration, AT_AddColumn, NameStr(column->attname));
    if (added == NULL ||
        given_command(alteration, AT_ColumnDefault, NameStr(column->attname)) == NULL)
        return raw_default(alteration->foreign, column->attnum);
    ListCell *cell;
    foreach (cell, ((ColumnDef *)added->def)->constraints)
        if (lfirst_node(Constraint, cell)->contype == CONSTR_DEFAULT)
            return copyObjectImpl(lfirst_node(Constraint, cell)->raw_expr);
    return NULL;
}

static void add_column(Alteration *alteration, const FormData_pg_attribute *column)
{
    const char *name = NameStr(column->attname);
    Node *value = column->attgenerated == '\0' ? initial_value(alteration, column) : NULL;
    alteration->main =
        lappend(alteration->main, make_command(AT_AddColumn, name, definition_of(column, value)));
    if (value != NULL)
        alteration->afterwards =
            lappend(alteration->afterwards, make_command(AT_ColumnDefault, name, NULL));
}

static void generate_column(Alteration *alteration, const FormData_pg_attribute *column)
{
    ColumnDef *definition = definition_of(column, raw_default(alteration->foreign, column->attnum));
    alteration->afterwards = lappend(
        alteration->afterwards, make_command(AT_AlterColumnType, definition->colname, definition));
}

static void retype_column(Alteration *alteration, const FormData_pg_attribute *column)
{
    const char *name = NameStr(column->attname);
    const AlterTableCmd *given = given_command(alteration, AT_AlterColumnType, name);
    if (given == NULL || list_member_int(alteration->retyped, column->attnum))
        return;
    ColumnDef *definition =
        definition_of(column, copyObjectImpl(((ColumnDef *)given->def)->raw_default));
    alteration->main =
        lappend(alteration->main, make_command(AT_AlterColumnType, name, definition));
    alteration->retyped = lappend_int(alteration->retyped, column->attnum);
}

static void rename_column(Oid companion, const char *old_name, const char *new_name)
{
    holo_run_sql(psprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", holo_quoted_name(companion),
                          quote_identifier(old_name), quote_identifier(new_name)));
}

/* A column that goes by its own name must go on showing the same field of the files. */
static void keep_field(Oid foreign, const HoloChange *change, const char *new_name)
{
    if (holo_find_option(GetForeignColumnOptions(foreign, change->attnum), "name") == NULL)
        holo_run_sql(psprintf("ALTER FOREIGN TABLE ONLY %s ALTER COLUMN %s OPTIONS (name %s)",
                              holo_quoted_name(foreign), quote_identifier(new_name),
                              quote_literal_cstr(change->name)));
}

static void follow_change(Alteration *alteration, const HoloChange *change)
{
    const FormData_pg_attribute *column =
        TupleDescAttr(RelationGetDescr(alteration->foreign), change->attnum - 1);
    if (change->kind == HOLO_COLUMN_DROPPED &&
        get_attnum(alteration->companion, change->name) != InvalidAttrNumber)
        alteration->main =
            lappend(alteration->main, make_command(AT_DropColumn, change->name, NULL));
    if (column->attisdropped)
        return;
    if (change->kind == HOLO_COLUMN_ADDED)
        add_column(alteration, column);
    else if (change->kind == HOLO_COLUMN_ALTERED)
        retype_column(alteration, column);
    else if (change->kind == HOLO_DEFAULT_SET && column->attgenerated == ATTRIBUTE_GENERATED_STORED)
        generate_column(alteration, column);
}

static bool drops_only(List *commands)
{
    ListCell *cell;
    foreach (cell, commands)
        if (lfirst_node(AlterTableCmd, cell)->subtype != AT_DropColumn)
            return false;
    return true;
}

/* A cascade drops columns whoever owns the table, and runs nobody's code. */
static void alter_companion(const Alteration *alteration, List *commands)
{
    if (commands == NIL)
        return;
    AlterTableStmt *statement = makeNode(AlterTableStmt);
    statement->relation = holo_range_var(alteration->companion);
    statement->objtype = OBJECT_TABLE;
    statement->cmds = commands;
    if (drops_only(commands))
        holo_run_command_unchecked((Node *)statement);
    else
        holo_run_command((Node *)statement);
}

static void follow_renames(Oid foreign, Oid companion, List *changes)
{
    ListCell *cell;
    foreach (cell, changes) {
        const HoloChange *change = lfirst(cell);
        if (change->object != foreign || change->kind != HOLO_COLUMN_ALTERED)
            continue;
        const char *name = get_attname(foreign, change->attnum, false);
        if (strcmp(name, change->name) == 0 || get_attnum(foreign, name) == InvalidAttrNumber)
            continue;
        if (OidIsValid(companion))
            rename_column(companion, change->name, name);
        else if (!holo_is_writable_foreign_table(foreign))
            keep_field(foreign, change, name);
    }
}

void holo_follow_foreign_columns(Oid foreign, List *changes, List *commands)
{
    Alteration alteration = {.companion = holo_companion_of(foreign), .given = commands};
    follow_renames(foreign, alteration.companion, changes);
    if (!OidIsValid(alteration.companion))
        return;
    alteration.foreign = table_open(foreign, AccessShareLock);
    ListCell *cell;
    foreach (cell, changes) {
        const HoloChange *change = lfirst(cell);
        if (change->object == foreign && change->attnum > 0)
            follow_change(&alteration, change);
    }
    table_close(alteration.foreign, NoLock);
    alter_companion(&alteration, alteration.main);
    alter_companion(&alteration, alteration.afterwards);
}
