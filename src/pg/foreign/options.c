#include "pg/foreign/options.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_foreign_table.h"
#include "common/string.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/cold/server_options.h"

/* A wrapper can be renamed, so it is known by its handler. */
bool holo_is_lake_server(Oid server)
{
    Oid handler = GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler;
    return OidIsValid(handler) && strcmp(get_func_name(handler), "foreign_handler") == 0 &&
           strcmp(get_namespace_name(get_func_namespace(handler)), "holo") == 0;
}

/* A table that is being created or dropped may have no row in pg_foreign_table. */
bool holo_is_foreign_table(Oid relation)
{
    return SearchSysCacheExists1(FOREIGNTABLEREL, ObjectIdGetDatum(relation)) &&
           holo_is_lake_server(GetForeignTable(relation)->serverid);
}

bool holo_is_writable_foreign_table(Oid relation)
{
    return holo_is_foreign_table(relation) &&
           holo_foreign_table(relation).format == HOLO_FORMAT_OWN;
}

const char *holo_format_name(HoloFormat format)
{
    return format == HOLO_FORMAT_PARQUET ? "parquet" : "iceberg";
}

static HoloFormat parse_format(const char *name)
{
    if (name == NULL)
        return HOLO_FORMAT_OWN;
    for (HoloFormat format = HOLO_FORMAT_PARQUET; format <= HOLO_FORMAT_ICEBERG; format++)
        if (pg_strcasecmp(name, holo_format_name(format)) == 0)
            return format;
    ereport(ERROR,
            (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
             errmsg("invalid value for option \"format\": \"%s\"", name),
             errhint("Use parquet or iceberg to read existing files, or leave the option out for "
                     "a writable table.")));
}

HoloForeignTable holo_foreign_table(Oid relation)
{
    const ForeignTable *table = GetForeignTable(relation);
    return (HoloForeignTable){
        .server = table->serverid,
        .format = parse_format(holo_find_option(table->options, "format")),
        .path = holo_find_option(table->options, "path"),
        .id = holo_find_option(table->options, "id"),
    };
}

static int32 number_option(List *options, const char *name, int32 otherwise)
{
    const char *text = holo_find_option(options, name);
    int32 number = text != NULL ? pg_strtoint32(text) : otherwise;
    if (text != NULL && number < 1)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("option \"%s\" must be at least 1", name)));
    return number;
}

static HoloForeignColumn parse_column(List *options, const char *own_name)
{
    const char *name = holo_find_option(options, "name");
    bool is_exact = name != NULL;
    if (!is_exact)
        name = own_name;
    return (HoloForeignColumn){
        .is_exact = is_exact,
        .name = pg_server_to_any(name, (int)strlen(name), PG_UTF8),
        .occurrence = number_option(options, "occurrence", 1),
        .field_id = number_option(options, "field_id", 0),
    };
}

HoloForeignColumn holo_foreign_column(Relation relation, AttrNumber attnum)
{
    return parse_column(
        GetForeignColumnOptions(RelationGetRelid(relation), attnum),
        pstrdup(NameStr(TupleDescAttr(RelationGetDescr(relation), attnum - 1)->attname)));
}

List *holo_writable_foreign_tables(void)
{
    List *tables = NIL;
    Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
    for (HeapTuple row; (row = systable_getnext(scan)) != NULL;) {
        Oid relation = ((Form_pg_foreign_table)GETSTRUCT(row))->ftrelid;
        if (holo_is_writable_foreign_table(relation))
            tables = lappend_oid(tables, relation);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return tables;
}

HoloFormat holo_format_of_path(const char *path)
{
    if (strpbrk(path, "*?") != NULL || pg_str_endswith(path, ".parquet"))
        return HOLO_FORMAT_PARQUET;
    return pg_str_endswith(path, ".metadata.json") || pg_str_endswith(path, ".metadata.json.gz")
               ? HOLO_FORMAT_ICEBERG
               : HOLO_FORMAT_OWN;
}

char *holo_folder_of_path(const char *path)
{
    return psprintf("%s%s", path, path[0] == '\0' || pg_str_endswith(path, "/") ? "" : "/");
}

static void check_names(List *options, const char *const names[3])
{
    ListCell *cell;
    foreach (cell, options) {
        const char *name = lfirst_node(DefElem, cell)->defname;
        if (strcmp(name, names[0]) != 0 && strcmp(name, names[1]) != 0 &&
            strcmp(name, names[2]) != 0)
            ereport(ERROR,
                    (errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
                     errmsg("invalid option \"%s\"", name),
                     errhint("The options here are %s, %s and %s.", names[0], names[1], names[2])));
    }
}

static void check_table_options(List *options)
{
    check_names(options, (const char *[]){"path", "format", "id"});
    const char *path = holo_find_option(options, "path");
    const char *id = holo_find_option(options, "id");
    if (path != NULL)
        holo_check_path(path);
    if (parse_format(holo_find_option(options, "format")) != HOLO_FORMAT_OWN) {
        if (path == NULL || id != NULL)
            ereport(ERROR,
                    (errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
                     errmsg("a table with a \"format\" needs a \"path\" and has no \"id\"")));
    } else if (id == NULL || strlen(id) != HOLO_TABLE_ID_LENGTH ||
               strspn(id, "0123456789abcdef") != HOLO_TABLE_ID_LENGTH) {
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("a writable table needs the \"id\" that holo gave it"),
                        errhint("Leave that option to holo.")));
    }
}

void holo_check_foreign_options(List *options, Oid catalog)
{
    if (catalog == ForeignTableRelationId) {
        check_table_options(options);
        return;
    }
    check_names(options, (const char *[]){"name", "occurrence", "field_id"});
    parse_column(options, "");
}

static void add_option(CreateForeignTableStmt *statement, char *name, const char *value)
{
    statement->options =
        lappend(statement->options, makeDefElem(name, (Node *)makeString(pstrdup(value)), -1));
}

const char *holo_complete_foreign_options(CreateForeignTableStmt *statement)
{
    const char *path = holo_find_option(statement->options, "path");
    if (holo_find_option(statement->options, "format") != NULL ||
        holo_find_option(statement->options, "id") != NULL)
        return NULL;
    if (path != NULL && holo_format_of_path(path) != HOLO_FORMAT_OWN) {
        add_option(statement, "format", holo_format_name(holo_format_of_path(path)));
        return NULL;
    }
    char bytes[HOLO_TABLE_ID_LENGTH / 2];
    if (!pg_strong_random(bytes, sizeof bytes))
        ereport(ERROR, (errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a table id")));
    char *id = palloc0(HOLO_TABLE_ID_LENGTH + 1);
    hex_encode(bytes, sizeof bytes, id);
    add_option(statement, "id", id);
    return id;
}

const char *holo_key_of_path(const char *path)
{
    return pg_server_to_any(path, (int)strlen(path), PG_UTF8);
}
