/* The columns that suit a set of files. */
#pragma once

#include "pg/foreign/file_set.h"

typedef struct HoloInferredColumn {
    HoloForeignColumn source;
    Oid type;
    int32 modifier;
} HoloInferredColumn;

/*
 * A list of HoloInferredColumn: every field of any file, in the order first met, and then Hive's
 * partition columns. An Iceberg table needs no `files`. Raises an error if no type suits a field.
 */
List *holo_infer_columns(const HoloFileSet *set, const HoloParquetFile *const *files);
