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

void holo_options_of(Relation relation, HoloOptions *options);
