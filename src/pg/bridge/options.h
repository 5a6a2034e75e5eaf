/* A holo table's options, as they stand in pg_class.reloptions. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

typedef struct HoloClusterColumn {
    AttrNumber attnum;
    bool descending;
    bool nulls_first;
} HoloClusterColumn;

typedef struct HoloOptions {
    int cluster_count; /* 0 if the table has no clustering_key */
    HoloClusterColumn cluster[INDEX_MAX_KEYS];
} HoloOptions;

/* In the middle of DDL, the key leaves out any column that is gone or cannot be sorted. */
void holo_options_of(Relation relation, HoloOptions *options);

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
