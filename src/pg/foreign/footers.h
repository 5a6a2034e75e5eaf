/* Opening many Parquet files at once. */
#pragma once

#include "postgres.h"

#include "core/lake/parquet.h"

#include "pg/foreign/options.h"

/* Their footers, which last as long as the current memory context. */
const HoloParquetFile **holo_open_footers(const HoloObject *objects, size_t count);

/* The number of the file's field that a column shows, or -1. It goes by name. */
int holo_find_field(const HoloParquetFile *file, const HoloForeignColumn *column);
