/* The files of an Iceberg table, as holo.cold_export_files lists them. */
#pragma once

#include "core/lake/iceberg_write.h"
#include "pg/cold/export_survey.h"

/* These numbers are stored. Each kind of file has a manifest of its own. */
typedef enum HoloFileKind {
    HOLO_FILE_PARTS = 0,   /* an object that holds cold parts */
    HOLO_FILE_TAIL = 1,    /* a copy of the rows that lie in none */
    HOLO_FILE_DELETES = 2, /* the positions of an object's rows that are gone */
    HOLO_FILE_MANIFEST = 3,
} HoloFileKind;

typedef struct HoloExportedFile {
    HoloFileKind kind;
    uint64 signature; /* a hash of all that its contents follow from */
    const char *key;
    HoloIcebergListed listed;
} HoloExportedFile;

/* One run of an export. */
typedef struct HoloExport {
    HoloExportTarget target;
    HoloIcebergCommit commit;
} HoloExport;

/* Replaces the files of one home, or of none for InvalidOid. Those that stay are not made again. */
typedef struct HoloFileSet {
    const HoloExport *export;
    Oid source;
    int64 *old; /* the signatures of the old files, sorted */
    bool *is_kept;
    int old_count;
} HoloFileSet;

HoloFileSet holo_files_begin(const HoloExport *export, Oid source);

/* Keeps the file that has this signature, or returns false if there is none. */
bool holo_files_keep(HoloFileSet *files, uint64 signature);

void holo_files_add(HoloFileSet *files, const HoloExportedFile *file);

/* Forgets the rest. */
void holo_files_finish(HoloFileSet *files);

/* All of a table's files of one kind, in a fixed order. */
List *holo_files_of_kind(const HoloExportTarget *target, HoloFileKind kind);

/* Writes what is missing of a home's data and delete files. */
void holo_export_home(HoloFileSet *files, HoloSurvey *survey);

/* The arguments $1 and $2 of holo_catalog_query. */
#define HOLO_TARGET_ARGUMENTS(target)                                                              \
    {OIDOID, ObjectIdGetDatum((target)->root)},                                                    \
    {                                                                                              \
        UUIDOID, PointerGetDatum(&(target)->server)                                                \
    }
