#include "pg/cold/export_files.h"

#include "catalog/pg_type_d.h"

#include "pg/cold/catalog.h"

#define OF_SOURCE "holo.cold_export_files WHERE root = $1 AND server = $2 AND source = $3"
#define SOURCE_ARGUMENTS(files)                                                                    \
    HOLO_TARGET_ARGUMENTS(&(files)->export->target),                                               \
    {                                                                                              \
        OIDOID, ObjectIdGetDatum((files)->source)                                                  \
    }

HoloFileSet holo_files_begin(const HoloExport *export, Oid source)
{
    HoloFileSet files = {.export = export, .source = source};
    List *rows = holo_catalog_query("SELECT signature FROM " OF_SOURCE " ORDER BY signature",
                                    HOLO_ARGUMENTS(SOURCE_ARGUMENTS(&files)));
    files.old = palloc(list_length(rows) * sizeof *files.old);
    files.is_kept = palloc0(list_length(rows) * sizeof *files.is_kept);
    ListCell *cell;
    foreach (cell, rows)
        files.old[files.old_count++] = DatumGetInt64(((HoloCatalogRow *)lfirst(cell))->values[0]);
    return files;
}

static int compare_signatures(const void *left, const void *right)
{
    return (*(const int64 *)left > *(const int64 *)right) -
           (*(const int64 *)left < *(const int64 *)right);
}

bool holo_files_keep(HoloFileSet *files, uint64 signature)
{
    const int64 *old =
        bsearch(&signature, files->old, files->old_count, sizeof *old, compare_signatures);
    if (old != NULL)
        files->is_kept[old - files->old] = true;
    return old != NULL;
}

void holo_files_add(HoloFileSet *files, const HoloExportedFile *file)
{
    const HoloIcebergListed *listed = &file->listed;
    text *description =
        cstring_to_text_with_len(listed->description.data, (int)listed->description.length);
    holo_catalog_query(
        "INSERT INTO holo.cold_export_files VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        HOLO_ARGUMENTS(
            SOURCE_ARGUMENTS(files), {INT8OID, UInt64GetDatum(file->signature)},
            {INT4OID, Int32GetDatum(file->kind)}, {TEXTOID, CStringGetTextDatum(file->key)},
            {INT8OID, Int64GetDatum(listed->sequence)}, {INT8OID, UInt64GetDatum(listed->rows)},
            {INT8OID, UInt64GetDatum(listed->size)}, {BYTEAOID, PointerGetDatum(description)}));
}

void holo_files_finish(HoloFileSet *files)
{
    for (int index = 0; index < files->old_count; index++)
        if (!files->is_kept[index])
            holo_catalog_query("DELETE FROM " OF_SOURCE " AND signature = $4",
                               HOLO_ARGUMENTS(SOURCE_ARGUMENTS(files),
                                              {INT8OID, Int64GetDatum(files->old[index])}));
}

List *holo_files_of_kind(const HoloExportTarget *target, HoloFileKind kind)
{
    List *files = holo_catalog_query(
        "SELECT signature, key, sequence, rows, bytes, description FROM holo.cold_export_files "
        "WHERE root = $1 AND server = $2 AND kind = $3 ORDER BY sequence, source, signature",
        HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(target), {INT4OID, Int32GetDatum(kind)}));
    ListCell *cell;
    foreach (cell, files) {
        const Datum *values = ((HoloCatalogRow *)lfirst(cell))->values;
        bytea *description = DatumGetByteaPP(values[5]);
        HoloExportedFile *file = lfirst(cell) = palloc(sizeof *file);
        *file = (HoloExportedFile){kind, DatumGetUInt64(values[0]),
                                   .key = TextDatumGetCString(values[1])};
        file->listed = (HoloIcebergListed){
            .content =
                kind == HOLO_FILE_DELETES ? HOLO_ICEBERG_POSITION_DELETES : HOLO_ICEBERG_DATA,
            .sequence = DatumGetInt64(values[2]),
            .rows = DatumGetUInt64(values[3]),
            .size = DatumGetUInt64(values[4]),
            .description = {VARDATA_ANY(description), VARSIZE_ANY_EXHDR(description)},
        };
    }
    return files;
}

List *holo_exported_keys(const HoloServerId *server)
{
    List *keys = holo_catalog_query(
        "SELECT key FROM holo.cold_export_files WHERE server = $1 UNION ALL "
        "SELECT unnest(ARRAY[list_key, metadata_key]) FROM holo.cold_exports WHERE server = $1",
        HOLO_ARGUMENTS({UUIDOID, PointerGetDatum(server)}));
    ListCell *cell;
    foreach (cell, keys)
        lfirst(cell) = TextDatumGetCString(((HoloCatalogRow *)lfirst(cell))->values[0]);
    return keys;
}
