#include "pg/tam/options.h"

#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/bridge/options.h"
#include "pg/compat/ops.h"

typedef struct Option {
    const char *name;
    void (*check)(const char *value);
} Option;

static void check_orientation(const char *value)
{
    holo_parse_orientation(value);
}

static void check_clustering_key(const char *value)
{
    holo_parse_clustering_key(value);
}

static void check_ttl_column(const char *value)
{
    holo_parse_ttl_column(value);
}

static void check_ttl(const char *value)
{
    holo_parse_ttl(value);
}

static const Option known_options[] = {
    {"orientation", check_orientation},
    {"clustering_key", check_clustering_key},
    {"ttl_column", check_ttl_column},
    {"ttl", check_ttl},
};

static const Option *known_option(const DefElem *option)
{
    for (size_t i = 0; i < lengthof(known_options); i++)
        if (option->defnamespace == NULL && strcmp(option->defname, known_options[i].name) == 0)
            return &known_options[i];
    return NULL;
}

static int count_named(List *options, const char *name)
{
    int count = 0;
    ListCell *cell;
    foreach (cell, options)
        count += strcmp(lfirst_node(DefElem, cell)->defname, name) == 0;
    return count;
}

Oid holo_access_method(void)
{
    return get_am_oid("holo", true);
}

bool holo_manages(Oid relation)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (tuple == NULL)
        return false;
    Form_pg_class class = (Form_pg_class)GETSTRUCT(tuple);
    bool managed = class->relkind == RELKIND_PARTITIONED_TABLE
                       ? count_named(holo_reloptions(relation), "orientation") > 0
                       : OidIsValid(class->relam) && class->relam == holo_access_method();
    ReleaseSysCache(tuple);
    return managed;
}

List *holo_take_options(List **options)
{
    List *taken = NIL;
    ListCell *cell;
    foreach (cell, *options)
        if (known_option(lfirst(cell)) != NULL)
            taken = lappend(taken, lfirst(cell));
    *options = list_difference_ptr(*options, taken);
    return taken;
}

List *holo_options_without(List *options, List *removed)
{
    List *kept = NIL;
    ListCell *cell;
    foreach (cell, options)
        if (count_named(removed, lfirst_node(DefElem, cell)->defname) == 0)
            kept = lappend(kept, lfirst(cell));
    return kept;
}

List *holo_options_with(List *options, List *changes)
{
    return list_concat(holo_options_without(options, changes), changes);
}

List *holo_one_option(const char *name, const char *value)
{
    return list_make1(makeDefElem(pstrdup(name), (Node *)makeString(pstrdup(value)), -1));
}

List *holo_parent_options(List *options)
{
    return holo_options_with(holo_one_option("orientation", "column"), options);
}

void holo_check_options(List *options)
{
    ListCell *cell;
    foreach (cell, options) {
        DefElem *option = lfirst(cell);
        if (count_named(options, option->defname) > 1)
            ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                            errmsg("parameter \"%s\" specified more than once", option->defname)));
        known_option(option)->check(defGetString(option));
    }
}

void holo_refuse_options(List *options, const char *table)
{
    if (options != NIL)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("option \"%s\" is for holo tables, and \"%s\" is not one",
                               linitial_node(DefElem, options)->defname, table),
                        errhint("Create the table with USING holo, or convert it with ALTER TABLE "
                                "... SET ACCESS METHOD holo.")));
}

static void check_key_columns(Oid relation)
{
    List *items = holo_clustering_key(relation);
    ListCell *cell;
    foreach (cell, items) {
        const char *column = ((HoloKeyItem *)lfirst(cell))->column;
        const char *obstacle = holo_clustering_obstacle(relation, column);
        if (obstacle != NULL)
            ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                            errmsg("column \"%s\" cannot be in the clustering key of \"%s\"",
                                   column, get_rel_name(relation)),
                            errdetail_internal("%s", obstacle),
                            errhint("Leave it out of the option \"clustering_key\".")));
    }
}

static const char *expiry_obstacle(Oid relation, const char *column)
{
    if (get_rel_relkind(relation) == RELKIND_MATVIEW)
        return "Rows cannot be deleted from a materialized view.";
    if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP)
        return "Background workers cannot reach a temporary table.";
    return column != NULL ? holo_ttl_obstacle(relation, column)
                          : "The option \"ttl\" needs the option \"ttl_column\".";
}

static void check_expiry(Oid relation)
{
    const char *column = holo_ttl_column(relation);
    if (column == NULL && count_named(holo_reloptions(relation), "ttl") == 0)
        return;
    const char *obstacle = expiry_obstacle(relation, column);
    if (obstacle != NULL)
        ereport(ERROR,
                (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                 column != NULL ? errmsg("rows of \"%s\" cannot expire by column \"%s\"",
                                         get_rel_name(relation), column)
                                : errmsg("rows of \"%s\" cannot expire", get_rel_name(relation)),
                 errdetail_internal("%s", obstacle),
                 errhint("Name a date or timestamp column of an ordinary table in \"ttl_column\", "
                         "or leave out both it and \"ttl\".")));
}

void holo_check_columns(Oid relation)
{
    check_key_columns(relation);
    check_expiry(relation);
}

List *holo_stored_options(Oid relation)
{
    List *all = holo_reloptions(relation);
    return holo_take_options(&all);
}

/* Ties a partitioned table to the extension, as its access method would. */
static void set_parent_dependency(Oid relation, bool depends)
{
    deleteDependencyRecordsForClass(RelationRelationId, relation, AccessMethodRelationId,
                                    DEPENDENCY_NORMAL);
    if (!depends)
        return;
    ObjectAddress table = {RelationRelationId, relation, 0};
    ObjectAddress method = {AccessMethodRelationId, holo_access_method(), 0};
    recordDependencyOn(&table, &method, DEPENDENCY_NORMAL);
}

static void write_reloptions(Oid relation, List *options)
{
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
    if (tuple == NULL)
        elog(ERROR, "cache lookup failed for relation %u", relation);

    int column = Anum_pg_class_reloptions;
    Datum value = transformRelOptions((Datum)0, options, NULL, NULL, false, false);
    bool is_null = options == NIL;
    tuple =
        heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &value, &is_null);
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
}

void holo_store_options(Oid relation, List *options)
{
    List *others = holo_reloptions(relation);
    if (equal(holo_take_options(&others), options))
        return;
    /* holo's come first, so that dump and restore keep the order. */
    write_reloptions(relation, list_concat_copy(options, others));
    if (!HOLO_PARENTS_HAVE_ACCESS_METHOD && get_rel_relkind(relation) == RELKIND_PARTITIONED_TABLE)
        set_parent_dependency(relation, options != NIL);
    CommandCounterIncrement();
}
