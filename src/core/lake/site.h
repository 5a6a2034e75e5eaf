/* Where a bucket's objects lie and how to reach them: for the host, and for each kind of store. */
#pragma once

#include "core/codec/stream.h"
#include "core/lake/bucket.h"
#include "core/lake/cache.h"

#define HOLO_FILE_SCHEME "file://"
#define HOLO_LONGEST_KEY 1024

/* A server's options and a mapping's. No string is NULL; an absent one is empty. */
typedef struct HoloSiteOptions {
    const char *endpoint; /* with no slash at its end */
    const char *bucket;
    const char *region;
    const char *addressing;
    const char *ca_file;
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token;
    int timeout_seconds;
} HoloSiteOptions;

/*
 * `look_up` runs on the host's thread before the first request, and again after holo_bucket_expire.
 * It calls holo_bucket_configure, or raises. The bucket lasts as long as the process.
 */
HoloBucket *holo_bucket_create(void (*look_up)(HoloBucket *bucket, void *context), void *context);
void holo_bucket_configure(HoloBucket *bucket, const HoloSiteOptions *options);
void holo_bucket_expire(HoloBucket *bucket);

/* One configuration of a bucket. Immutable, and never freed, since requests may outlast it. */
typedef struct HoloSite {
    const struct HoloSiteMethods *methods;
    HoloSiteOptions options;
    const char *root_url; /* which keys are appended to */
    HoloCacheName credentials;
    struct HoloSite *older;
} HoloSite;

const HoloSite *holo_bucket_site(HoloBucket *bucket);

/* Whether reading a range would wait for no request. */
bool holo_object_is_near(const HoloObject *object, HoloByteRange range);

/* What a crash left of an upload. */
typedef struct HoloLeftover {
    const char *key;
    const char *id;
    int64_t began; /* in seconds since 1970 */
} HoloLeftover;

/* Each kind of store's upload starts with this. */
struct HoloUpload {
    HoloCleanup abandon; /* does nothing once it is finished */
    const HoloSite *site;
    void (*append)(HoloUpload *self, HoloBytes data);
    void (*finish)(HoloUpload *self);
};

/* As the functions of bucket.h. Keys have been checked, and objects come with no bucket. */
typedef struct HoloSiteMethods {
    bool (*find)(const HoloSite *site, const char *key, HoloArena *arena, HoloObject *object);

    /* These add HoloObjects and HoloLeftovers to `found`, in any order. */
    void (*list)(const HoloSite *site, const char *prefix, HoloArena *arena, HoloOutput *found);
    void (*list_leftovers)(const HoloSite *site, const char *prefix, HoloArena *arena,
                           HoloOutput *found);

    void (*discard)(const HoloSite *site, const HoloLeftover *leftover);
    void (*remove)(const HoloSite *site, const char *const *keys, size_t count);

    /* The upload lies in `arena`, which is never freed but with its memory. */
    HoloUpload *(*begin_upload)(const HoloSite *site, const char *key, HoloArena *arena);

    void (*read)(const HoloSite *site, const HoloObject *object, HoloByteRange range, void *to);
} HoloSiteMethods;

extern const HoloSiteMethods holo_folder_methods;
extern const HoloSiteMethods holo_s3_methods;

/* Runs a task with an arena that is freed afterwards, even if the task raises. */
void holo_with_scratch(void (*task)(void *argument, HoloArena *scratch), void *argument);
