#include "pg/foreign/companion.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_depend.h"
#include "commands/tablecmds.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/cold/home.h"
#include "pg/cold/rights.h"
#include "pg/compat/store.h"
#include "pg/foreign/command.h"
#include "pg/foreign/options.h"
#include "pg/tam/handler.h"
#include "pg/tam/options.h"

#define NAME_INFIX "_holo_"
#define SUFFIX_LENGTH ((int)sizeof NAME_INFIX - 1 + HOLO_TABLE_ID_LENGTH)

/* No other table has an automatic dependency on the whole of a foreign table. */
static Oid other_half(Oid relation, bool is_foreign)
{
    ScanKeyData keys[2];
    ScanKeyInit(&keys[0], is_foreign ? Anum_pg_depend_refclassid : Anum_pg_depend_classid,
                BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
    ScanKeyInit(&keys[1], is_foreign ? Anum_pg_depend_refobjid : Anum_pg_depend_objid,
                BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relation));
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(
        catalog, is_foreign ? DependReferenceIndexId : DependDependerIndexId, true, NULL, 2, keys);
    Oid found = InvalidOid;
    for (HeapTuple row; !OidIsValid(found) && (row = systable_getnext(scan)) != NULL;) {
        const FormData_pg_depend *link = (Form_pg_depend)GETSTRUCT(row);
        if (link->deptype == DEPENDENCY_AUTO && link->classid == RelationRelationId &&
            link->refclassid == RelationRelationId && link->refobjsubid == 0 &&
            get_rel_relkind(link->objid) == RELKIND_RELATION &&
            get_rel_relkind(link->refobjid) == RELKIND_FOREIGN_TABLE)
            found = is_foreign ? link->objid : link->refobjid;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

/* The id at the end of a name like a companion's, or NULL. */
static const char *id_in_name(const char *name)
{
    const char *suffix = name + Max((int)strlen(name) - SUFFIX_LENGTH, 0);
    return suffix > name && strncmp(suffix, NAME_INFIX, strlen(NAME_INFIX)) == 0
               ? suffix + strlen(NAME_INFIX)
               : NULL;
}

static char *companion_name(Oid foreign)
{
    const char *name = get_rel_name(foreign);
    int kept = pg_mbcliplen(name, (int)strlen(name), NAMEDATALEN - 1 - SUFFIX_LENGTH);
    return psprintf("%.*s" NAME_INFIX "%s", kept, name, holo_foreign_table(foreign).id);
}

Oid holo_companion_of(Oid relation)
{
    return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE ? other_half(relation, true)
                                                              : InvalidOid;
}

Oid holo_foreign_table_of(Oid companion)
{
    const char *name = get_rel_name(companion);
    return name != NULL && id_in_name(name) != NULL ? other_half(companion, false) : InvalidOid;
}

Relation holo_open_companion(Relation foreign, LOCKMODE lock)
{
    Oid oid = holo_companion_of(RelationGetRelid(foreign));
    Relation companion = OidIsValid(oid) ? try_table_open(oid, lock) : NULL;
    if (companion == NULL)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("the rows of foreign table \"%s\" are missing",
                               RelationGetRelationName(foreign)),
                        errdetail("Their table \"%s\" was dropped, or left out of a restore.",
                                  companion_name(RelationGetRelid(foreign))),
                        errhint("Restore that table, or TRUNCATE the foreign table.")));
    return companion;
}

AttrNumber holo_companion_column(Relation foreign, AttrNumber attnum, Relation companion)
{
    if (attnum == SelfItemPointerAttributeNumber)
        return attnum;
    const FormData_pg_attribute *wanted = TupleDescAttr(RelationGetDescr(foreign), attnum - 1);
    AttrNumber found = get_attnum(RelationGetRelid(companion), NameStr(wanted->attname));
    if (found <= 0 ||
        TupleDescAttr(RelationGetDescr(companion), found - 1)->atttypid != wanted->atttypid)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("column \"%s\" of foreign table \"%s\" does not match table \"%s\"",
                               NameStr(wanted->attname), RelationGetRelationName(foreign),
                               RelationGetRelationName(companion))));
    return found;
}

Oid holo_loadable_companion(Relation table)
{
    if (!OidIsValid(holo_companion_of(RelationGetRelid(table))))
        return InvalidOid;
    Relation companion = holo_open_companion(table, RowExclusiveLock);
    TupleDesc columns = RelationGetDescr(table);
    bool is_alike = columns->natts == RelationGetNumberOfAttributes(companion);
    for (AttrNumber attnum = 1; is_alike && attnum <= columns->natts; attnum++)
        is_alike = TupleDescAttr(columns, attnum - 1)->attisdropped ||
                   holo_companion_column(table, attnum, companion) == attnum;
    Oid oid = is_alike ? RelationGetRelid(companion) : InvalidOid;
    table_close(companion, NoLock);
    return oid;
}

static void tie(Oid foreign, Oid companion)
{
    if (OidIsValid(holo_foreign_table_of(companion)))
        ereport(ERROR,
                (errcode(ERRCODE_DUPLICATE_OBJECT),
                 errmsg("table \"%s\" already has the rows of foreign table \"%s\"",
                        get_rel_name(companion), get_rel_name(holo_foreign_table_of(companion)))));
    ObjectAddress depender = {RelationRelationId, companion, 0};
    ObjectAddress referenced = {RelationRelationId, foreign, 0};
    recordDependencyOn(&depender, &referenced, DEPENDENCY_AUTO);
    CommandCounterIncrement();
    holo_align_companion(foreign);
}

static List *column_definitions(Oid foreign)
{
    List *columns = NIL;
    Relation relation = table_open(foreign, NoLock);
    for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++) {
        const FormData_pg_attribute *column = TupleDescAttr(RelationGetDescr(relation), i);
        if (!column->attisdropped)
            columns = lappend(columns, makeColumnDef(NameStr(column->attname), column->atttypid,
                                                     column->atttypmod, column->attcollation));
    }
    table_close(relation, NoLock);
    return columns;
}

void holo_create_companion(Oid foreign)
{
    CreateStmt *statement = makeNode(CreateStmt);
    statement->relation = holo_range_var(foreign);
    statement->relation->relname = companion_name(foreign);
    statement->tableElts = column_definitions(foreign);
    statement->accessMethod = "holo";
    if (get_rel_relispartition(foreign))
        statement->options = holo_stored_options(get_partition_parent(foreign, true));
    holo_run_command((Node *)statement);

    Oid companion = get_relname_relid(companion_name(foreign), get_rel_namespace(foreign));
    /* It has no key, and a publication of all tables would include it. */
    holo_run_sql(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", holo_quoted_name(companion)));
    tie(foreign, companion);
}

static bool is_own_holo_table(Oid table)
{
    return get_rel_relkind(table) == RELKIND_RELATION && holo_manages(table) &&
           !get_rel_relispartition(table) && holo_owns_relation(table, GetUserId());
}

void holo_reunite_foreign_table(Oid foreign)
{
    Oid companion = get_relname_relid(companion_name(foreign), get_rel_namespace(foreign));
    if (is_own_holo_table(companion))
        tie(foreign, companion);
}

/* The user's foreign table that lacks a companion of this name, if any. */
static Oid awaiting_table(const char *name, Oid schema)
{
    if (id_in_name(name) == NULL)
        return InvalidOid;
    ListCell *cell;
    foreach (cell, holo_writable_foreign_tables()) {
        Oid foreign = lfirst_oid(cell);
        if (get_rel_namespace(foreign) == schema && strcmp(companion_name(foreign), name) == 0 &&
            holo_owns_relation(foreign, GetUserId()) && !OidIsValid(holo_companion_of(foreign)))
            return foreign;
    }
    return InvalidOid;
}

bool holo_is_awaited_companion(const RangeVar *name)
{
    return id_in_name(name->relname) != NULL &&
           OidIsValid(awaiting_table(name->relname, RangeVarGetCreationNamespace(name)));
}

void holo_reunite_companion(Oid table)
{
    Oid foreign = awaiting_table(get_rel_name(table), get_rel_namespace(table));
    if (OidIsValid(foreign) && is_own_holo_table(table))
        tie(foreign, table);
}

/* The roles, other than the owner, that a table's grants give any of these rights. */
static List *grantees(Oid relation, AclMode rights)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (!HeapTupleIsValid(row))
        return NIL;
    bool is_null;
    Datum stored = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &is_null);
    const Acl *acl = is_null ? NULL : DatumGetAclP(stored);
    List *roles = NIL;
    for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++) {
        const AclItem *item = &ACL_DAT(acl)[i];
        if ((item->ai_privs & rights) != 0 &&
            item->ai_grantee != ((Form_pg_class)GETSTRUCT(row))->relowner)
            roles = list_append_unique_oid(roles, item->ai_grantee);
    }
    ReleaseSysCache(row);
    return roles;
}

static const char *role_text(Oid role)
{
    return role == ACL_ID_PUBLIC ? "PUBLIC" : quote_identifier(GetUserNameFromId(role, false));
}

/* Who may read all of the foreign table may dump it. Only the owner may write to its companion. */
void holo_align_companion_readers(Oid foreign)
{
    Oid companion = holo_companion_of(foreign);
    if (!OidIsValid(companion))
        return;
    const char *name = holo_quoted_name(companion);
    List *readers = grantees(foreign, ACL_SELECT);
    List *excess = list_union_oid(grantees(companion, ~(AclMode)ACL_SELECT),
                                  list_difference_oid(grantees(companion, ACL_SELECT), readers));
    ListCell *cell;
    foreach (cell, excess)
        holo_run_command_unchecked(holo_parse_sql(
            psprintf("REVOKE ALL ON %s FROM %s CASCADE", name, role_text(lfirst_oid(cell)))));
    foreach (cell, list_difference_oid(readers, grantees(companion, ACL_SELECT)))
        holo_run_command_unchecked(holo_parse_sql(
            psprintf("GRANT SELECT ON %s TO %s", name, role_text(lfirst_oid(cell)))));
}

static void align_home(Oid foreign, Oid companion)
{
    HoloForeignTable table = holo_foreign_table(foreign);
    const HoloHome *present = holo_home_of(companion);
    HoloHome home = {
        .relation = companion,
        .shown = foreign,
        .place.server = holo_server_id(table.server),
        .place.role = holo_owner_of(foreign),
        .place.folder = table.path != NULL ? holo_folder_of_path(table.path)
                        : present != NULL  ? present->place.folder
                                           : NULL,
        .is_whole = true,
    };
    if (present == NULL || present->shown != foreign || present->place.role != home.place.role)
        holo_home_set(&home);
}

static void move_to_schema(Oid companion, Oid schema)
{
    Relation relation = table_open(companion, AccessExclusiveLock);
    AlterTableNamespaceInternal(relation, RelationGetNamespace(relation), schema,
                                new_object_addresses());
    table_close(relation, NoLock);
    CommandCounterIncrement();
}

void holo_align_companion(Oid foreign)
{
    Oid companion = holo_companion_of(foreign);
    /* pg_upgrade brings over all of this as it was. */
    if (!OidIsValid(companion) || IsBinaryUpgrade)
        return;
    if (get_rel_namespace(companion) != get_rel_namespace(foreign))
        move_to_schema(companion, get_rel_namespace(foreign));
    if (strcmp(get_rel_name(companion), companion_name(foreign)) != 0) {
        RenameRelationInternal(companion, companion_name(foreign), true, false);
        CommandCounterIncrement();
    }
    if (holo_owner_of(companion) != holo_owner_of(foreign)) {
        ATExecChangeOwner(companion, holo_owner_of(foreign), true, AccessExclusiveLock);
        CommandCounterIncrement();
    }
    holo_align_companion_readers(foreign);
    align_home(foreign, companion);
}
