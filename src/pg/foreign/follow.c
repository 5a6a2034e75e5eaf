#include "pg/foreign/follow.h"

#include "catalog/namespace.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_table.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "pg/cold/server_options.h"
#include "pg/foreign/columns.h"
#include "pg/foreign/companion.h"
#include "pg/foreign/constraints.h"

/* The part of the wrapper that is locked while a writable table claims its path. */
#define PATHS_LOCK 0x686f

static bool is_same_folder(const char *left, const char *right)
{
    return left == NULL || right == NULL
               ? left == right
               : strcmp(holo_folder_of_path(left), holo_folder_of_path(right)) == 0;
}

static bool is_same_root(Oid left_server, Oid right_server)
{
    HoloSiteOptions left = holo_parse_server_options(GetForeignServer(left_server)->options).site;
    HoloSiteOptions right = holo_parse_server_options(GetForeignServer(right_server)->options).site;
    return strcmp(left.endpoint, right.endpoint) == 0 && strcmp(left.bucket, right.bucket) == 0;
}

static void claim_path(Oid foreign, HoloForeignTable table)
{
    if (table.path == NULL)
        return;
    LockDatabaseObject(ForeignDataWrapperRelationId, GetForeignServer(table.server)->fdwid,
                       PATHS_LOCK, ExclusiveLock);
    ListCell *cell;
    foreach (cell, list_delete_oid(holo_writable_foreign_tables(), foreign)) {
        HoloForeignTable other = holo_foreign_table(lfirst_oid(cell));
        const char *name = get_rel_name(lfirst_oid(cell));
        if (is_same_folder(table.path, other.path) && is_same_root(table.server, other.server))
            ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
                            errmsg("path \"%s\" already belongs to foreign table \"%s\"",
                                   table.path, name),
                            errhint("Give each writable table a folder of its own.")));
    }
}

static void follow_creation(Oid relation, const char *new_id)
{
    if (get_rel_relkind(relation) == RELKIND_RELATION)
        holo_reunite_companion(relation);
    if (!holo_is_writable_foreign_table(relation))
        return;
    if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("writable foreign table \"%s\" cannot be temporary",
                               get_rel_name(relation))));
    HoloForeignTable table = holo_foreign_table(relation);
    claim_path(relation, table);
    if (new_id != NULL && strcmp(table.id, new_id) == 0)
        holo_create_companion(relation);
    else
        holo_reunite_foreign_table(relation);
}

static void check_new_options(Oid foreign, HoloForeignTable before)
{
    HoloForeignTable now = holo_foreign_table(foreign);
    /* PostgreSQL asks for this right only when the table is created. */
    holo_usable_server(GetForeignServer(now.server)->servername);
    if ((before.format == HOLO_FORMAT_OWN || now.format == HOLO_FORMAT_OWN) &&
        (now.format != before.format || !is_same_folder(now.path, before.path) ||
         strcmp(now.id, before.id) != 0))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot change the options of writable foreign table \"%s\"",
                               get_rel_name(foreign)),
                        errhint("Create another table, and copy the rows with INSERT.")));
}

static Oid foreign_half(Oid relation)
{
    Oid foreign = holo_foreign_table_of(relation);
    return OidIsValid(foreign) ? foreign : relation;
}

static List *tables_with(List *changes, bool is_of_columns)
{
    List *tables = NIL;
    ListCell *cell;
    foreach (cell, changes) {
        const HoloChange *change = lfirst(cell);
        if (is_of_columns ? change->attnum > 0 : change->kind == HOLO_TABLE_ALTERED)
            tables = list_append_unique_oid(tables, foreign_half(change->object));
    }
    return tables;
}

void holo_follow_changes(List *changes, List *commands, const char *new_id)
{
    List *created = NIL;
    ListCell *cell;
    foreach (cell, changes) {
        const HoloChange *change = lfirst(cell);
        if (change->kind == HOLO_OPTIONS_ALTERED)
            check_new_options(change->object, change->options);
        if (change->kind == HOLO_TABLE_CREATED) {
            follow_creation(change->object, new_id);
            created = lappend_oid(created, change->object);
        }
    }
    /* pg_upgrade alters each of the two for itself, and their files come later. */
    if (IsBinaryUpgrade)
        return;
    foreach (cell, list_difference_oid(tables_with(changes, true), created))
        if (holo_is_foreign_table(lfirst_oid(cell)))
            holo_follow_foreign_columns(lfirst_oid(cell), changes, commands);
    foreach (cell, tables_with(changes, false))
        holo_align_companion(lfirst_oid(cell));
    holo_check_foreign_rows(changes);
}

List *holo_lock_granted_tables(const GrantStmt *statement)
{
    if (statement->objtype != OBJECT_TABLE || statement->targtype == ACL_TARGET_DEFAULTS)
        return NIL;
    List *tables = NIL;
    ListCell *cell;
    if (statement->targtype == ACL_TARGET_ALL_IN_SCHEMA)
        tables = holo_writable_foreign_tables();
    else
        foreach (cell, statement->objects) {
            Oid table = foreign_half(RangeVarGetRelid(lfirst(cell), NoLock, true));
            if (OidIsValid(holo_companion_of(table)))
                tables = lappend_oid(tables, table);
        }
    list_sort(tables, list_oid_cmp);
    foreach (cell, tables)
        LockDatabaseObject(ForeignTableRelationId, lfirst_oid(cell), 0, ExclusiveLock);
    return tables;
}

static void refuse_companion(const RangeVar *name)
{
    Oid foreign =
        name != NULL ? holo_foreign_table_of(RangeVarGetRelid(name, NoLock, true)) : InvalidOid;
    if (OidIsValid(foreign))
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" holds the rows of foreign table \"%s\"", name->relname,
                               get_rel_name(foreign)),
                        errhint("Alter the foreign table instead.")));
}

/* These are what a restore may need, or change only how rows are stored. */
static bool is_harmless(AlterTableType type)
{
    static const AlterTableType harmless[] = {
        AT_ChangeOwner,   AT_ReplicaIdentity, AT_SetRelOptions, AT_ResetRelOptions,
        AT_SetTableSpace, AT_SetStatistics,   AT_EnableTrigAll, AT_DisableTrigAll,
    };
    for (size_t i = 0; i < lengthof(harmless); i++)
        if (harmless[i] == type)
            return true;
    return false;
}

static void protect_from_alteration(const AlterTableStmt *statement)
{
    ListCell *cell;
    foreach (cell, statement->cmds) {
        const AlterTableCmd *command = lfirst(cell);
        if (!is_harmless(command->subtype))
            refuse_companion(statement->relation);
        if (command->subtype == AT_AttachPartition)
            refuse_companion(castNode(PartitionCmd, command->def)->name);
    }
}

void holo_protect_companions(Node *statement)
{
    if (IsBinaryUpgrade)
        return;
    if (IsA(statement, AlterTableStmt))
        protect_from_alteration((AlterTableStmt *)statement);
    else if (IsA(statement, RenameStmt))
        refuse_companion(((RenameStmt *)statement)->relation);
    else if (IsA(statement, AlterObjectSchemaStmt))
        refuse_companion(((AlterObjectSchemaStmt *)statement)->relation);
    else if (IsA(statement, IndexStmt))
        refuse_companion(((IndexStmt *)statement)->relation);
    else if (IsA(statement, CreateTrigStmt))
        refuse_companion(((CreateTrigStmt *)statement)->relation);
    else if (IsA(statement, RuleStmt))
        refuse_companion(((RuleStmt *)statement)->relation);
}
