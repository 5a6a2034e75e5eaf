/* How PostgreSQL's columns appear in Parquet and Iceberg. docs/iceberg.md has the table. */
#pragma once

#include "postgres.h"

#include "catalog/pg_attribute.h"

#include "core/lake/archive.h"

/* In the current memory context. A field id of 0 leaves the column out. */
HoloArchiveColumn holo_archive_column(const FormData_pg_attribute *attribute, int32 field_id);

/* Text in the database's encoding as UTF-8, with U+FFFD for what has no counterpart. */
char *holo_to_utf8(const char *text);
