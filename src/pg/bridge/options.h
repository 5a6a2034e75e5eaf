/* A holo table's options, as they stand in pg_class.reloptions. */
#pragma once

#include "postgres.h"

#include "datatype/timestamp.h"
#include "utils/rel.h"

/* The layouts that segments should have. Test one with `&`. */
typedef enum HoloOrientation {
    HOLO_ORIENTATION_COLUMN = 1,
    HOLO_ORIENTATION_ROW = 2,
    HOLO_ORIENTATION_BOTH = HOLO_ORIENTATION_COLUMN | HOLO_ORIENTATION_ROW,
} HoloOrientation;

typedef struct HoloClusterColumn {
    AttrNumber attnum;
    bool descending;
    bool nulls_first;
} HoloClusterColumn;

typedef struct HoloOptions {
    HoloOrientation orientation;
    AttrNumber ttl_column; /* 0 unless rows expire */
    Interval ttl;
    int cluster_count; /* 0 if the table has no clustering_key */
    HoloClusterColumn cluster[INDEX_MAX_KEYS];
} HoloOptions;

/* Reads the catalog. In the middle of DDL, it leaves out any column that is gone or unsuitable. */
void holo_options_of(Relation relation, HoloOptions *options);

/* Each raises an error for a value that no table accepts. */
HoloOrientation holo_parse_orientation(const char *value);
char *holo_parse_ttl_column(const char *value);
Interval holo_parse_ttl(const char *value);

/* The name in a table's ttl_column, or NULL. */
char *holo_ttl_column(Oid relation);

/* Why a column cannot be the ttl_column, as a sentence, or NULL if it can. */
const char *holo_ttl_obstacle(Oid relation, const char *column);

/* Why a column cannot be in a clustering_key, as a sentence, or NULL if it can. */
const char *holo_clustering_obstacle(Oid relation, const char *column);

/* One column of a clustering_key, as written. */
typedef struct HoloKeyItem {
    char *column;
    bool descending;
    bool nulls_first;
} HoloKeyItem;

/* A list of HoloKeyItem. Raises an error for anything but a list of distinct names and orders. */
List *holo_parse_clustering_key(const char *key);
char *holo_format_clustering_key(List *items);
HoloKeyItem *holo_find_key_item(List *items, const char *column);

/* A table's stored key, as a list of HoloKeyItem. NIL if it has none. */
List *holo_clustering_key(Oid relation);

/* All of a table's reloptions, heap's too, as DefElems. NIL if it is gone. */
List *holo_reloptions(Oid relation);
