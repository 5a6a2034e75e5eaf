/* The options of holo_s3's servers and mappings, as lists of DefElems. */
#pragma once

#include "core/lake/site.h"
#include "pg/cold/server.h"

#define HOLO_WRAPPER "holo_s3"

typedef struct HoloServerOptions {
    HoloSiteOptions site; /* with no credentials */
    bool has_id;
    HoloServerId id;
    int64 keep_deleted;
    uint64 object_size;
} HoloServerOptions;

/* Both raise an error for an option that is unknown or wrong. */
HoloServerOptions holo_parse_server_options(List *options);
void holo_parse_mapping_options(List *options, HoloSiteOptions *site);

/* NULL if it is absent. */
const char *holo_find_option(List *options, const char *name);
