/* holo.import_table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "pg/bridge/host.h"
#include "pg/cold/server.h"
#include "pg/foreign/footers.h"
#include "pg/foreign/infer.h"

static bool is_taken(const char *name, List *taken)
{
    ListCell *cell;
    foreach (cell, taken)
        if (strcmp(lfirst(cell), name) == 0)
            return true;
    return SystemAttributeByName(name) != NULL;
}

/* The field's name, cut to PostgreSQL's length, and numbered if that one is taken. */
static char *column_name(const char *field, List *taken)
{
    if (field[0] == '\0')
        field = "column";
    for (int number = 1;; number++) {
        CHECK_FOR_INTERRUPTS();
        const char *suffix = number > 1 ? psprintf("_%d", number) : "";
        int kept = pg_mbcliplen(field, (int)strlen(field), NAMEDATALEN - 1 - (int)strlen(suffix));
        char *name = psprintf("%.*s%s", kept, field, suffix);
        if (!is_taken(name, taken))
            return name;
        pfree(name);
    }
}

/* Whether going by its name in any case might find another column's field. */
static bool has_namesake(const HoloInferredColumn *column, List *columns)
{
    ListCell *cell;
    foreach (cell, columns) {
        const HoloInferredColumn *other = lfirst(cell);
        if (other != column && pg_strcasecmp(other->source.name, column->source.name) == 0)
            return true;
    }
    return false;
}

static void append_columns(StringInfo sql, List *columns)
{
    List *taken = NIL;
    ListCell *cell;
    foreach (cell, columns) {
        const HoloInferredColumn *column = lfirst(cell);
        const HoloForeignColumn *source = &column->source;
        const char *field = pg_any_to_server(source->name, (int)strlen(source->name), PG_UTF8);
        char *name = column_name(field, taken);
        appendStringInfo(sql, "%s%s %s", taken != NIL ? ", " : "", quote_identifier(name),
                         format_type_with_typemod(column->type, column->modifier));
        taken = lappend(taken, name);
        if (source->field_id != 0)
            appendStringInfo(sql, " OPTIONS (field_id '%d')", source->field_id);
        else if (source->occurrence > 1)
            appendStringInfo(sql, " OPTIONS (name %s, occurrence '%d')", quote_literal_cstr(field),
                             source->occurrence);
        else if (strcmp(name, field) != 0 || has_namesake(column, columns))
            appendStringInfo(sql, " OPTIONS (name %s)", quote_literal_cstr(field));
    }
}

/* So that planning needs no request. */
static void store_row_count(Oid table, double rows)
{
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for relation %u", table);
    ((Form_pg_class)GETSTRUCT(row))->reltuples = (float4)rows;
    CatalogTupleUpdate(catalog, &row->t_self, row);
    table_close(catalog, RowExclusiveLock);
}

static void run_statement(const char *sql)
{
    SPI_connect();
    if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
        elog(ERROR, "could not create a foreign table");
    SPI_finish();
}

static Oid import_table(RangeVar *name, const char *server, const char *given_path)
{
    HoloBucket *bucket = holo_bucket_for(holo_usable_server(server), GetUserId());
    Oid schema = RangeVarGetAndCheckCreationNamespace(name, NoLock, NULL);
    const char *path = holo_key_of_path(given_path);
    HoloFormat format = holo_detect_format(bucket, &path);
    const HoloFileSet *set = holo_files_at(bucket, format, path);
    size_t opened = set->iceberg == NULL ? set->count : 0;
    if (set->iceberg == NULL && opened == 0)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FILE),
                        errmsg("server \"%s\" has no Parquet file or Iceberg table at \"%s\"",
                               server, given_path)));
    const HoloParquetFile **files = holo_open_footers(set->objects, opened);

    StringInfo sql = makeStringInfo();
    appendStringInfo(sql, "CREATE FOREIGN TABLE %s (",
                     quote_qualified_identifier(get_namespace_name(schema), name->relname));
    append_columns(sql, holo_infer_columns(set, files));
    appendStringInfo(sql, ") SERVER %s OPTIONS (path %s, format '%s')", quote_identifier(server),
                     quote_literal_cstr(pg_any_to_server(path, (int)strlen(path), PG_UTF8)),
                     holo_format_name(format));
    run_statement(sql->data);
    Oid table = get_relname_relid(name->relname, schema);
    store_row_count(table, holo_file_set_rows(set, files, opened));
    return table;
}

HOLO_SQL_FUNCTION(holo_sql_import_table);
Datum holo_sql_import_table(PG_FUNCTION_ARGS)
{
    PreventCommandIfReadOnly("holo.import_table()");
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo import", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(context);
    Oid table =
        import_table(makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0))),
                     text_to_cstring(PG_GETARG_TEXT_PP(1)), text_to_cstring(PG_GETARG_TEXT_PP(2)));
    MemoryContextSwitchTo(outer);
    MemoryContextDelete(context);
    PG_RETURN_OID(table);
}
