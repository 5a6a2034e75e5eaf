/* A row group's directory. docs/iceberg.md describes its bytes. */
#pragma once

#include "core/lake/archive_column.h"

/* `footer` describes this row group alone. */
void holo_archive_put_directory(HoloOutput *output, const HoloArchivedColumn *columns,
                                uint32_t column_count, uint32_t rows, HoloBytes footer);

/* What other readers see of a column. */
typedef struct HoloArchiveField {
    int32_t id; /* 0 if it was left out */
    HoloLakeType type;
    uint64_t size;
    HoloParquetStatistics statistics;
} HoloArchiveField;

typedef struct HoloArchiveDirectory {
    uint32_t rows;
    uint32_t column_count;
    HoloArchiveField *fields;
    HoloLakeColumn *columns; /* without their slices */
    HoloBytes footer;
} HoloArchiveDirectory;

/* The result points into the bytes. */
HoloArchiveDirectory holo_archive_read_directory(HoloBytes bytes, HoloArena *arena);
