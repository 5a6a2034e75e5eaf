#include "pg/foreign/file_columns.h"

#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/base/error.h"
#include "core/expr/node.h"
#include "pg/bridge/datum.h"
#include "pg/foreign/footers.h"
#include "pg/foreign/paths.h"
#include "pg/foreign/types.h"

#define NO_FIELD (-1)

typedef struct Column {
    const FormData_pg_attribute *attribute;
    HoloDatumType held;
    HoloForeignColumn source;
    bool has_lake_type; /* any other can come only from the name of a folder */
    HoloLakeType type;
    int iceberg_field;

    /* What the current file's key or manifest entry says. */
    bool is_constant;
    HoloZone zone;
} Column;

struct HoloFileColumns {
    HoloZones zones;
    Relation foreign;
    const HoloFileSet *set;
    HoloArena *arena;
    MemoryContext scratch;
    Column *items;
    int count;
    HoloTableColumn *table_columns;
    HoloLakeColumn *sources;
    HoloEvaluator *evaluator;
    const char *key; /* of the current file */
};

static const HoloZone unknown_zone = {.has_nulls = true, .has_values = true};

static void report_mismatch(const HoloFileColumns *columns, const Column *column, const char *where,
                            HoloLakeType found)
{
    const FormData_pg_attribute *attribute = column->attribute;
    ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("column \"%s\" of foreign table \"%s\" cannot be read as %s",
                           NameStr(attribute->attname), RelationGetRelationName(columns->foreign),
                           format_type_with_typemod(attribute->atttypid, attribute->atttypmod)),
                    errdetail("In \"%s\" it is %s.", where,
                              format_type_with_typemod(holo_lake_type_oid(found),
                                                       holo_lake_type_modifier(found))),
                    errhint("Alter the column's type, or import the table again.")));
}

/* Whether each value of one type is the same value of another, held in the same way. */
static bool widens_to(HoloLakeType from, HoloLakeType to)
{
    if (from.is_array != to.is_array)
        return false;
    if (from.kind == HOLO_LAKE_NUMERIC && to.kind == HOLO_LAKE_NUMERIC)
        return to.precision == 0 || (to.scale == from.scale && to.precision >= from.precision);
    return from.kind == to.kind || (from.kind == HOLO_LAKE_REAL && to.kind == HOLO_LAKE_DOUBLE) ||
           (from.kind == HOLO_LAKE_INTEGER && to.kind == HOLO_LAKE_BIGINT);
}

/* A field that the table has dropped since it was imported reads as NULL. */
static int find_iceberg_field(const HoloFileColumns *columns, const Column *column)
{
    const HoloIcebergTable *table = columns->set->iceberg;
    const HoloForeignColumn *source = &column->source;
    int found = NO_FIELD;
    for (uint32 i = 0; i < table->field_count; i++) {
        const HoloIcebergField *field = &table->fields[i];
        if (source->field_id != 0 ? field->id == source->field_id
                                  : strcmp(field->name, source->name) == 0)
            return (int)i;
        if (source->field_id == 0 && !source->is_exact &&
            pg_strcasecmp(field->name, source->name) == 0)
            found = (int)i;
    }
    if (found == NO_FIELD && source->field_id == 0)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
                        errmsg("the Iceberg table of \"%s\" has no field for column \"%s\"",
                               RelationGetRelationName(columns->foreign),
                               NameStr(column->attribute->attname))));
    return found;
}

static void describe_column(const HoloFileColumns *columns, AttrNumber attnum, Column *column)
{
    const FormData_pg_attribute *attribute =
        TupleDescAttr(RelationGetDescr(columns->foreign), attnum - 1);
    *column = (Column){
        .attribute = attribute,
        .held = holo_datum_type(attribute->atttypid),
        .source = holo_foreign_column(columns->foreign, attnum),
    };
    column->has_lake_type =
        holo_lake_type_for(attribute->atttypid, attribute->atttypmod, &column->type);
    if (columns->set->iceberg == NULL)
        return;
    column->iceberg_field = find_iceberg_field(columns, column);
    if (column->iceberg_field == NO_FIELD)
        return;
    HoloLakeType found = columns->set->iceberg->fields[column->iceberg_field].type;
    if (!column->has_lake_type || !widens_to(found, column->type))
        report_mismatch(columns, column, holo_foreign_table(attribute->attrelid).path, found);
}

static HoloZone zone_of_column(HoloZones *zones, uint32_t column)
{
    return ((HoloFileColumns *)zones)->items[column].zone;
}

HoloFileColumns *holo_file_columns(Relation foreign, const HoloFileSet *set,
                                   const AttrNumber *attnums, int count, HoloArena *arena)
{
    HoloFileColumns *columns = HOLO_NEW(arena, HoloFileColumns);
    *columns = (HoloFileColumns){
        .zones.zone = zone_of_column,
        .foreign = foreign,
        .set = set,
        .arena = arena,
        .scratch = AllocSetContextCreate(CurrentMemoryContext, "holo file", ALLOCSET_DEFAULT_SIZES),
        .items = HOLO_ARRAY(arena, Column, count),
        .count = count,
        .table_columns = HOLO_ARRAY(arena, HoloTableColumn, count),
        .sources = HOLO_ARRAY(arena, HoloLakeColumn, count),
    };
    for (int i = 0; i < count; i++) {
        describe_column(columns, attnums[i], &columns->items[i]);
        columns->table_columns[i] =
            (HoloTableColumn){.type = columns->items[i].held.type, .stored = (uint32)i};
    }
    return columns;
}

const HoloTableColumn *holo_file_table_columns(const HoloFileColumns *columns)
{
    return columns->table_columns;
}

/* `value` is NULL for NULL. */
static void set_constant(Column *column, const HoloValue *value)
{
    column->is_constant = true;
    column->zone =
        value == NULL
            ? (HoloZone){.has_nulls = true}
            : (HoloZone){.has_values = true, .has_bounds = true, .min = *value, .max = *value};
}

static void name_file(void *columns)
{
    errcontext("the folders of \"%s\"", ((HoloFileColumns *)columns)->key);
}

static void parse_folder(HoloFileColumns *columns, Column *column, const char *text)
{
    ErrorContextCallback context = {error_context_stack, name_file, columns};
    error_context_stack = &context;
    Oid input;
    Oid parameter;
    getTypeInputInfo(column->attribute->atttypid, &input, &parameter);
    Datum datum = OidInputFunctionCall(input, pg_any_to_server(text, (int)strlen(text), PG_UTF8),
                                       parameter, column->attribute->atttypmod);
    HoloValue value = holo_value_from_datum(column->held, datum, columns->arena);
    set_constant(column, &value);
    error_context_stack = context.previous;
}

static void read_folders(HoloFileColumns *columns, Column *column, List *pairs)
{
    for (int i = list_length(pairs) - 1; i >= 0 && !column->is_constant; i--) {
        const HoloHivePair *pair = list_nth(pairs, i);
        if ((column->source.is_exact ? strcmp : pg_strcasecmp)(pair->name, column->source.name) !=
                0 ||
            column->source.occurrence > 1)
            continue;
        if (pair->value == NULL)
            set_constant(column, NULL);
        else
            parse_folder(columns, column, pair->value);
    }
}

/* Files have UTF-8, so their bounds say nothing of the converted values. */
static bool needs_conversion(const Column *column)
{
    return column->type.kind == HOLO_LAKE_TEXT && !column->type.is_array &&
           GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

/* Equal floats or numerics may still differ, and the bounds of strings may be cut short. */
static void read_manifest(Column *column, HoloZone zone)
{
    column->zone = zone;
    column->zone.has_bounds &= !needs_conversion(column);
    if (column->held.type == HOLO_INT && zone.has_bounds && !zone.has_nulls &&
        zone.min.integer == zone.max.integer)
        set_constant(column, &zone.min);
}

static void enter_file(HoloFileColumns *columns, size_t file)
{
    const HoloFileSet *set = columns->set;
    MemoryContextReset(columns->scratch);
    MemoryContext outer = MemoryContextSwitchTo(columns->scratch);
    columns->key = set->objects[file].key;
    List *pairs = set->iceberg == NULL ? holo_hive_pairs(columns->key) : NIL;
    for (int i = 0; i < columns->count; i++) {
        Column *column = &columns->items[i];
        column->is_constant = false;
        column->zone = unknown_zone;
        if (set->iceberg == NULL) {
            read_folders(columns, column, pairs);
        } else if (column->iceberg_field == NO_FIELD) {
            set_constant(column, NULL);
        } else {
            read_manifest(column, set->iceberg_files[file].zones[column->iceberg_field]);
        }
    }
    MemoryContextSwitchTo(outer);
}

static bool reads_only_constants(const HoloFileColumns *columns, const HoloExpr *expr)
{
    for (uint32 i = 0; i < expr->argument_count; i++)
        if (!reads_only_constants(columns, expr->arguments[i]))
            return false;
    return expr->kind != HOLO_EXPR_COLUMN || columns->items[expr->column].is_constant;
}

/* A condition, on the one row that stands for all of a file's. */
typedef struct Trial {
    HoloBatch batch;
    HoloFileColumns *columns;
    const HoloExpr *condition;
    HoloSelection rows;
} Trial;

static HoloVector read_constant(HoloBatch *batch, uint32_t index, const HoloSelection *rows,
                                HoloArena *arena)
{
    const Column *column = &((Trial *)batch)->columns->items[index];
    return holo_vector_constant(
        column->held.type, column->zone.has_values ? &column->zone.min : NULL, rows->count, arena);
}

static void run_trial(void *argument)
{
    Trial *trial = argument;
    holo_evaluator_begin(trial->columns->evaluator, &trial->batch);
    holo_evaluate_filter(trial->columns->evaluator, trial->condition, &trial->rows);
}

/* If it fails, it is left to fail on the file's rows, should there be any. */
static HoloVerdict try_condition(HoloFileColumns *columns, const HoloExpr *condition)
{
    if (columns->evaluator == NULL)
        columns->evaluator = holo_evaluator_create(columns->arena);
    Trial trial = {.batch = {1, read_constant}, .columns = columns, .condition = condition};
    holo_select_all(&trial.rows, 1);
    HoloStatus status;
    if (holo_catch(run_trial, &trial, &status))
        return trial.rows.count > 0 ? HOLO_ALL_ROWS : HOLO_NO_ROWS;
    if (!status.is_data_error)
        holo_reraise(&status);
    return HOLO_SOME_ROWS;
}

bool holo_file_may_match(HoloFileColumns *columns, size_t file, HoloExprList conditions)
{
    if (conditions.count > 0)
        enter_file(columns, file);
    bool has_passed_all = true;
    for (uint32 i = 0; i < conditions.count; i++) {
        const HoloExpr *condition = conditions.items[i];
        HoloVerdict verdict = holo_expr_judge(condition, &columns->zones);
        /* One that can fail sees only values that the conditions before it let through. */
        if (verdict == HOLO_SOME_ROWS && (has_passed_all || !holo_expr_can_fail(condition)) &&
            reads_only_constants(columns, condition))
            verdict = try_condition(columns, condition);
        if (verdict == HOLO_NO_ROWS)
            return false;
        has_passed_all = has_passed_all && verdict == HOLO_ALL_ROWS;
    }
    return true;
}

bool holo_file_is_constant(HoloFileColumns *columns, size_t file)
{
    enter_file(columns, file);
    for (int i = 0; i < columns->count; i++)
        if (!columns->items[i].is_constant)
            return false;
    return true;
}

/* Makes the column a constant if the file has no field for it. */
static int locate_column(HoloFileColumns *columns, Column *column, size_t file,
                         const HoloParquetFile *parquet)
{
    const HoloFileSet *set = columns->set;
    if (set->iceberg == NULL) {
        int field = holo_find_field(parquet, &column->source);
        if (field == NO_FIELD)
            set_constant(column, NULL);
        return field;
    }
    HoloIcebergSource source = holo_iceberg_source(set->iceberg, &set->iceberg_files[file], parquet,
                                                   (uint32)column->iceberg_field);
    if (!source.is_stored && !source.is_null && needs_conversion(column))
        holo_lake_parse(column->type, &source.value.bytes, NULL, 1, columns->arena);
    if (!source.is_stored)
        set_constant(column, source.is_null ? NULL : &source.value);
    return source.is_stored ? (int)source.field : NO_FIELD;
}

const HoloLakeColumn *holo_file_sources(HoloFileColumns *columns, size_t file,
                                        const HoloParquetFile *parquet)
{
    enter_file(columns, file);
    for (int i = 0; i < columns->count; i++) {
        Column *column = &columns->items[i];
        int field = column->is_constant ? NO_FIELD : locate_column(columns, column, file, parquet);
        if (field == NO_FIELD) {
            columns->sources[i] = (HoloLakeColumn){
                .source = HOLO_LAKE_CONSTANT,
                .summary = {.type = column->held.type, .zone = column->zone},
            };
            continue;
        }
        if (!column->has_lake_type ||
            !holo_parquet_is_readable_as(parquet, (uint32)field, column->type))
            report_mismatch(columns, column, columns->key, parquet->fields[field].type);
        columns->sources[i] = (HoloLakeColumn){
            .source = HOLO_LAKE_PARQUET,
            .parquet = {.file = parquet, .field = (uint32)field, .type = column->type},
            .is_recoded = needs_conversion(column),
        };
    }
    return columns->sources;
}
