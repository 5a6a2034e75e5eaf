/* A bucket in a temporary folder, which goes when the program ends. */
#pragma once

#include <ftw.h>

#include "core/lake/site.h"
#include "unit/check.h"

static char folder_endpoint[] = HOLO_FILE_SCHEME "/tmp/holo-test-XXXXXX";

static inline int remove_entry(const char *path, const struct stat *status HOLO_UNUSED,
                               int kind HOLO_UNUSED, struct FTW *place HOLO_UNUSED)
{
    return remove(path);
}

static inline void remove_folder(void)
{
    nftw(folder_endpoint + strlen(HOLO_FILE_SCHEME), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static inline void look_up_folder(HoloBucket *bucket, void *context HOLO_UNUSED)
{
    holo_bucket_configure(
        bucket, &(HoloSiteOptions){folder_endpoint, "", "", "", "", "", "", .session_token = ""});
}

static inline HoloBucket *temporary_bucket(void)
{
    static HoloBucket *bucket;
    if (bucket == NULL) {
        CHECK(mkdtemp(folder_endpoint + strlen(HOLO_FILE_SCHEME)) != NULL);
        CHECK(atexit(remove_folder) == 0);
        bucket = holo_bucket_create(look_up_folder, NULL);
    }
    return bucket;
}
