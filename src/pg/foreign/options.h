/* What the catalog says of the wrapper holo_s3's foreign tables. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"
#include "utils/rel.h"

/* The hexadecimal digits of a writable table's option `id`. */
#define HOLO_TABLE_ID_LENGTH 12

typedef enum HoloFormat {
    HOLO_FORMAT_OWN, /* writable, with a companion */
    HOLO_FORMAT_PARQUET,
    HOLO_FORMAT_ICEBERG,
} HoloFormat;

typedef struct HoloForeignTable {
    Oid server;
    HoloFormat format;
    const char *path; /* a writable table may have none */
    const char *id;   /* of a writable table: what ties it to its companion in a dump */
} HoloForeignTable;

/* Which field of other people's files a column shows. */
typedef struct HoloForeignColumn {
    const char *name; /* in UTF-8 */
    bool is_exact;    /* otherwise a field whose name differs only in case will do */
    int occurrence;   /* among fields of that name, from 1 */
    int32 field_id;   /* 0 for none */
} HoloForeignColumn;

bool holo_is_lake_server(Oid server);

/* Both are false for a relation of any other kind or wrapper, or one that is gone. */
bool holo_is_foreign_table(Oid relation);
bool holo_is_writable_foreign_table(Oid relation);

HoloForeignTable holo_foreign_table(Oid relation);
HoloForeignColumn holo_foreign_column(Relation relation, AttrNumber attnum);

/* The OIDs of all the database's writable foreign tables. */
List *holo_writable_foreign_tables(void);

/* For the wrapper's validator: DefElems of a foreign table or, by `catalog`, of a column. */
void holo_check_foreign_options(List *options, Oid catalog);

/* Adds a new table's `format` or `id`, where it lacks both. Returns the id if it made one up. */
const char *holo_complete_foreign_options(CreateForeignTableStmt *statement);

/* What a path's spelling says that it holds. HOLO_FORMAT_OWN if it may be any folder. */
HoloFormat holo_format_of_path(const char *path);
const char *holo_format_name(HoloFormat format);

/* The path with one slash at its end, or "" for the root. */
char *holo_folder_of_path(const char *path);

/* The path in UTF-8, as objects are named. */
const char *holo_key_of_path(const char *path);
