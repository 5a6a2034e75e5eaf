/*
 * holo's own Parquet files, in which each row group is one segment's rows.
 *
 * A row group's *directory* is a short, versioned byte string that is kept locally. It holds what
 * pruning and reading need, so that no footer is ever fetched. Every value comes back unchanged:
 * where Parquet cannot hold a column's values exactly, a native copy of that column lies between
 * the row groups, out of other readers' sight.
 */
#pragma once

#include "core/lake/lake_segment.h"

/* One for each of a table's attributes, dropped ones too. */
typedef struct HoloArchiveColumn {
    const char *name;
    int32_t field_id;  /* 0 for a dropped column, which is left out and reads as NULL */
    HoloType held;     /* how its values come, and come back */
    HoloLakeType type; /* what other readers see: no interval, and no array */
    bool is_required;  /* no row is NULL, nor will any be */
    bool has_default;  /* in a row group that is older than the column, it is not NULL */

    /*
     * For a type that Parquet lacks: the text form, in UTF-8, of a flat vector without NULLs. It is
     * called on the host's thread.
     */
    HoloVector (*print)(const struct HoloArchiveColumn *self, const HoloVector *values,
                        HoloArena *arena);
    void *context;
} HoloArchiveColumn;

/* It takes memory for one row group, and up to `workers` threads. The columns must outlive it. */
typedef struct HoloArchive HoloArchive;

HoloArchive *holo_archive_begin(HoloBucket *bucket, const char *key,
                                const HoloArchiveColumn *columns, uint32_t column_count,
                                int workers, HoloMemory *memory);

/* Adds flat vectors as holo_segment_encode takes them. Returns their directory. */
HoloBytes holo_archive_add(HoloArchive *archive, const HoloVector *columns, uint32_t rows,
                           HoloArena *arena);

/* The bytes written so far. */
uint64_t holo_archive_size(const HoloArchive *archive);

/* Makes the object durable, and returns its size. */
uint64_t holo_archive_finish(HoloArchive *archive);

/* Reads nothing yet. The object and the directory must outlive the segment. */
const HoloSegment *holo_archive_segment(const HoloObject *object, HoloBytes directory,
                                        HoloArena *arena);

/*
 * Whether other readers see a row group rightly as these columns: each lies under its field id in a
 * form that suits its type, or is dropped, or was added since and is NULL.
 */
bool holo_archive_shows(HoloBytes directory, const HoloArchiveColumn *columns,
                        uint32_t column_count);
