#include "pg/foreign/infer.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/foreign/footers.h"
#include "pg/foreign/paths.h"
#include "pg/foreign/types.h"

static List *add_column(List *columns, HoloForeignColumn source, Oid type, int32 modifier)
{
    if (list_length(columns) == MaxHeapAttributeNumber)
        ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
                        errmsg("the files have more than %d columns", MaxHeapAttributeNumber),
                        errhint("Name the ones that you need in CREATE FOREIGN TABLE.")));
    HoloInferredColumn *column = palloc(sizeof *column);
    *column = (HoloInferredColumn){source, type, modifier};
    return lappend(columns, column);
}

/* It looks at `likely` first, since files tend to agree. */
static HoloInferredColumn *find_column(List *columns, const HoloForeignColumn *source, int likely)
{
    for (int i = 0; i < list_length(columns); i++) {
        HoloInferredColumn *column = list_nth(columns, (likely + i) % list_length(columns));
        if (strcmp(column->source.name, source->name) == 0 &&
            column->source.occurrence == source->occurrence)
            return column;
    }
    return NULL;
}

static List *add_fields(List *columns, const HoloParquetFile *file)
{
    for (uint32 field = 0; field < file->field_count; field++) {
        CHECK_FOR_INTERRUPTS();
        HoloForeignColumn source = {file->fields[field].name, .is_exact = true, .occurrence = 1};
        for (uint32 earlier = 0; earlier < field; earlier++)
            source.occurrence += strcmp(file->fields[earlier].name, source.name) == 0;
        if (find_column(columns, &source, (int)field) == NULL)
            columns = add_column(columns, source, InvalidOid, -1);
    }
    return columns;
}

/* One column's field in each file, or -1. */
typedef struct Fields {
    const HoloParquetFile *const *files;
    int *numbers;
    size_t count;
} Fields;

/* The first file that cannot be read as the type, or `count`. */
static size_t first_misfit(const Fields *fields, HoloLakeType type)
{
    size_t i = 0;
    while (i < fields->count &&
           (fields->numbers[i] < 0 ||
            holo_parquet_is_readable_as(fields->files[i], (uint32)fields->numbers[i], type)))
        i++;
    return i;
}

static HoloLakeType type_in(const Fields *fields, size_t file)
{
    return fields->files[file]->fields[fields->numbers[file]].type;
}

static char *type_name(HoloLakeType type)
{
    return format_type_with_typemod(holo_lake_type_oid(type), holo_lake_type_modifier(type));
}

/* The type of one of the files if that holds them all, and otherwise the widest of its family. */
static HoloLakeType common_type(const Fields *fields, const char *name)
{
    size_t first = 0;
    while (fields->numbers[first] < 0)
        first++;
    size_t widest = first;
    size_t misfit;
    while ((misfit = first_misfit(fields, type_in(fields, widest))) > widest &&
           misfit < fields->count)
        widest = misfit;
    if (misfit == fields->count)
        return type_in(fields, widest);

    const HoloLakeKind fallbacks[] = {HOLO_LAKE_NUMERIC, HOLO_LAKE_DOUBLE};
    for (size_t i = 0; i < lengthof(fallbacks); i++) {
        HoloLakeType type = {.kind = fallbacks[i], .is_array = type_in(fields, widest).is_array};
        if (first_misfit(fields, type) == fields->count)
            return type;
    }
    ereport(ERROR,
            (errcode(ERRCODE_DATATYPE_MISMATCH),
             errmsg("no type suits column \"%s\" of all the files", name),
             errdetail("It is %s in \"%s\", and %s in \"%s\".", type_name(type_in(fields, misfit)),
                       fields->files[misfit]->object->key, type_name(type_in(fields, widest)),
                       fields->files[widest]->object->key)));
}

static void choose_types(List *columns, const HoloParquetFile *const *files, size_t count)
{
    Fields fields = {files, palloc(count * sizeof(int)), count};
    ListCell *cell;
    foreach (cell, columns) {
        CHECK_FOR_INTERRUPTS();
        HoloInferredColumn *column = lfirst(cell);
        for (size_t i = 0; i < count; i++)
            fields.numbers[i] = holo_find_field(files[i], &column->source);
        HoloLakeType type = common_type(&fields, column->source.name);
        column->type = holo_lake_type_oid(type);
        column->modifier = holo_lake_type_modifier(type);
    }
}

static Oid wider_hive_type(Oid type, const char *value)
{
    Oid own = value != NULL ? holo_hive_type(value) : type;
    if (!OidIsValid(type) || own == type)
        return own;
    bool are_times =
        (own == DATEOID || own == TIMESTAMPOID) && (type == DATEOID || type == TIMESTAMPOID);
    return are_times ? TIMESTAMPOID : TEXTOID;
}

/* One that the files have too keeps their type. */
static List *add_partition_columns(List *columns, const HoloFileSet *set)
{
    List *added = NIL;
    ListCell *cell;
    for (size_t i = 0; i < set->count; i++) {
        CHECK_FOR_INTERRUPTS();
        foreach (cell, holo_hive_pairs(set->objects[i].key)) {
            const HoloHivePair *pair = lfirst(cell);
            HoloForeignColumn source = {pair->name, .is_exact = true, .occurrence = 1};
            if (find_column(added, &source, 0) == NULL)
                added = add_column(added, source, InvalidOid, -1);
            HoloInferredColumn *column = find_column(added, &source, 0);
            column->type = wider_hive_type(column->type, pair->value);
        }
    }
    foreach (cell, added) {
        const HoloInferredColumn *column = lfirst(cell);
        if (find_column(columns, &column->source, 0) == NULL)
            columns = add_column(columns, column->source,
                                 OidIsValid(column->type) ? column->type : TEXTOID, -1);
    }
    return columns;
}

static List *iceberg_columns(const HoloIcebergTable *table)
{
    List *columns = NIL;
    for (uint32 i = 0; i < table->field_count; i++) {
        const HoloIcebergField *field = &table->fields[i];
        HoloForeignColumn source = {field->name, .occurrence = 1, .field_id = field->id};
        columns = add_column(columns, source, holo_lake_type_oid(field->type),
                             holo_lake_type_modifier(field->type));
    }
    return columns;
}

List *holo_infer_columns(const HoloFileSet *set, const HoloParquetFile *const *files)
{
    if (set->iceberg != NULL)
        return iceberg_columns(set->iceberg);
    List *columns = NIL;
    for (size_t i = 0; i < set->count; i++)
        columns = add_fields(columns, files[i]);
    choose_types(columns, files, set->count);
    return add_partition_columns(columns, set);
}
