/* SET, RESET, SET ACCESS METHOD and ATTACH PARTITION, and how they reach partitions. */
#include "pg/tam/utility_ddl.h"

#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "pg/bridge/wakeup.h"
#include "pg/compat/ops.h"
#include "pg/tam/options.h"

struct HoloAlteration {
    Oid relation;
    bool reaches_partitions;
    List *options;         /* the table's, once it is altered */
    List *set;             /* holo's options that the statement sets */
    List *reset;           /* and those that it resets */
    bool has_heap_options; /* PostgreSQL will check all reloptions, so holo's must hide */
    AlterTableCmd *method; /* SET ACCESS METHOD */
    RangeVar *attached;
};

static AlterTableCmd *make_command(AlterTableType type, char *name, List *options)
{
    AlterTableCmd *command = makeNode(AlterTableCmd);
    command->subtype = type;
    command->name = name;
    command->def = (Node *)options;
    return command;
}

static bool concerns_options(const AlterTableStmt *statement)
{
    ListCell *cell;
    foreach (cell, statement->cmds) {
        AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;
        if (type == AT_SetRelOptions || type == AT_ResetRelOptions || type == AT_SetAccessMethod ||
            type == AT_AttachPartition)
            return true;
    }
    return false;
}

/* Moves holo's options out of a SET or a RESET. Returns whether any others remain. */
static bool take_changes(HoloAlteration *alteration, AlterTableCmd *command)
{
    List *others = (List *)command->def;
    List *taken = holo_take_options(&others);
    command->def = (Node *)others;
    if (command->subtype == AT_SetRelOptions) {
        holo_check_options(taken);
        alteration->set = holo_options_with(alteration->set, taken);
    } else {
        alteration->set = holo_options_without(alteration->set, taken);
        alteration->reset = holo_options_with(alteration->reset, taken);
    }
    alteration->has_heap_options |= others != NIL;
    return others != NIL;
}

static void read_commands(HoloAlteration *alteration, AlterTableStmt *statement)
{
    ListCell *cell;
    foreach (cell, statement->cmds) {
        AlterTableCmd *command = lfirst(cell);
        if (command->subtype == AT_SetAccessMethod)
            alteration->method = command;
        else if (command->subtype == AT_AttachPartition)
            alteration->attached = castNode(PartitionCmd, command->def)->name;
        else if ((command->subtype == AT_SetRelOptions || command->subtype == AT_ResetRelOptions) &&
                 !take_changes(alteration, command))
            statement->cmds = foreach_delete_current(statement->cmds, cell);
    }
}

static bool ends_as_holo(const HoloAlteration *alteration, bool partitioned)
{
    if (alteration->method == NULL)
        return holo_manages(alteration->relation) || (partitioned && alteration->set != NIL);

    const char *name = alteration->method->name;
    if (name == NULL && partitioned)
        return false;
    return get_table_am_oid(name != NULL ? name : default_table_access_method, false) ==
           holo_access_method();
}

/* Keeps PostgreSQL's own record of a parent's access method, where it has one, in step. */
static void prepare_parent(const HoloAlteration *alteration, AlterTableStmt *statement)
{
    if (!HOLO_PARENTS_HAVE_ACCESS_METHOD)
        statement->cmds = list_delete_ptr(statement->cmds, alteration->method);
    else if (alteration->method == NULL && !holo_manages(alteration->relation))
        statement->cmds = lappend(statement->cmds, make_command(AT_SetAccessMethod, "holo", NIL));
}

HoloAlteration *holo_prepare_alteration(AlterTableStmt *statement)
{
    if (!concerns_options(statement))
        return NULL;
    Oid relation = AlterTableLookupRelation(statement, AlterTableGetLockLevel(statement->cmds));
    char kind = get_rel_relkind(relation);
    bool partitioned = kind == RELKIND_PARTITIONED_TABLE;
    if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW && !partitioned)
        return NULL;

    HoloAlteration *alteration = palloc0(sizeof *alteration);
    alteration->relation = relation;
    alteration->reaches_partitions = partitioned && statement->relation->inh;
    read_commands(alteration, statement);

    if (ends_as_holo(alteration, partitioned)) {
        List *kept = holo_options_without(holo_stored_options(relation), alteration->reset);
        List *options = holo_options_with(kept, alteration->set);
        alteration->options = partitioned ? holo_parent_options(options) : options;
    } else {
        holo_refuse_options(alteration->set, statement->relation->relname);
        if (!holo_manages(relation))
            return NULL;
    }
    if (partitioned)
        prepare_parent(alteration, statement);

    /* Stored now, the new options guide a rewrite. */
    holo_store_options(relation, alteration->has_heap_options ? NIL : alteration->options);
    return alteration;
}

void holo_restore_options(const HoloAlteration *alteration)
{
    holo_store_options(alteration->relation, alteration->options);
}

/* Runs ALTER TABLE as the user would, with its checks, and this hook again. */
static void alter_partition(Oid partition, List *commands)
{
    AlterTableStmt *statement = makeNode(AlterTableStmt);
    statement->relation =
        makeRangeVar(get_namespace_name(get_rel_namespace(partition)), get_rel_name(partition), -1);
    statement->objtype = OBJECT_TABLE;
    statement->cmds = commands;

    PlannedStmt *planned = makeNode(PlannedStmt);
    planned->commandType = CMD_UTILITY;
    planned->utilityStmt = (Node *)statement;
    planned->stmt_location = -1;
    ProcessUtility(planned, "ALTER TABLE", true, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver,
                   NULL);
}

static List *commands_for_partitions(const HoloAlteration *alteration)
{
    List *commands = NIL;
    List *set = alteration->method != NULL ? alteration->options : alteration->set;
    if (alteration->method != NULL)
        commands = lappend(commands, alteration->method);
    if (alteration->reset != NIL)
        commands = lappend(commands, make_command(AT_ResetRelOptions, NULL, alteration->reset));
    if (set != NIL)
        commands = lappend(commands, make_command(AT_SetRelOptions, NULL, set));
    return commands;
}

/* A partitioned table that is not holo's is passed through, to reach its holo partitions. */
static void alter_partitions(Oid parent, List *commands, bool converts)
{
    List *partitions = find_inheritance_children(parent, AlterTableGetLockLevel(commands));
    ListCell *cell;
    foreach (cell, partitions) {
        Oid partition = lfirst_oid(cell);
        char kind = get_rel_relkind(partition);
        if (holo_manages(partition) || (converts && kind != RELKIND_FOREIGN_TABLE))
            alter_partition(partition, commands);
        else if (kind == RELKIND_PARTITIONED_TABLE)
            alter_partitions(partition, commands, converts);
    }
}

/* An attached table keeps its access method and its own options, and gains the rest. */
static void adopt_partition(const HoloAlteration *alteration)
{
    Oid partition = RangeVarGetRelid(alteration->attached, NoLock, false);
    List *gained = holo_options_without(alteration->options, holo_stored_options(partition));
    if (gained != NIL && holo_manages(partition))
        alter_partition(partition, list_make1(make_command(AT_SetRelOptions, NULL, gained)));
}

void holo_finish_alteration(const HoloAlteration *alteration)
{
    holo_check_columns(alteration->relation);
    holo_note_table(alteration->relation);
    if (!alteration->reaches_partitions)
        return;

    List *commands = commands_for_partitions(alteration);
    if (commands != NIL)
        alter_partitions(alteration->relation, commands,
                         alteration->method != NULL && alteration->options != NIL);
    if (alteration->attached != NULL)
        adopt_partition(alteration);
}
