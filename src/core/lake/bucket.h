/*
 * Immutable objects in an S3 bucket or under a local folder. Keys are relative to its root, and
 * cannot leave it. Every call is safe on threads, retries what may pass, honours cancels, and
 * otherwise raises an error that names the object.
 */
#pragma once

#include "core/vector/value.h"

typedef struct HoloBucket HoloBucket;

/* Whether a key, or the start of one, is relative, and has no part that is empty, "." or "..". */
bool holo_key_is_safe(const char *key);

/* How outside readers name a key, such as s3://bucket/key or file:///root/key. */
const char *holo_bucket_url(const HoloBucket *bucket, const char *key, HoloArena *arena);

/* The reverse. Raises an error for a URL outside the bucket. */
const char *holo_bucket_key(const HoloBucket *bucket, const char *url, HoloArena *arena);

typedef struct HoloObject {
    HoloBucket *bucket;
    const char *key;
    uint64_t size;

    /* Its ETag or time of change, which reads insist on. "" if the key is never written twice. */
    const char *version;

    int64_t modified; /* in seconds since 1970; set by finding and listing only */
} HoloObject;

/* Returns false if there is none. */
bool holo_bucket_find(HoloBucket *bucket, const char *key, HoloArena *arena, HoloObject *object);

/* Every object whose key starts with `prefix`, in order of key. Returns their number. */
size_t holo_bucket_list(HoloBucket *bucket, const char *prefix, HoloArena *arena,
                        HoloObject **objects);

/* Durable when it returns. */
void holo_bucket_put(HoloBucket *bucket, const char *key, HoloBytes data);

/* Also removes them from the cache. A missing key is no error. */
void holo_bucket_delete(HoloBucket *bucket, const char *const *keys, size_t count);

/* Writes an object of any size in bounded memory. Freeing `memory` first abandons it. */
typedef struct HoloUpload HoloUpload;

HoloUpload *holo_upload_begin(HoloBucket *bucket, const char *key, HoloMemory *memory);
void holo_upload_append(HoloUpload *upload, HoloBytes data);
void holo_upload_finish(HoloUpload *upload);

/*
 * Discards what crashes left of uploads: those under `prefix` that began at least `seconds` ago
 * and that `is_mine` accepts, if it is given. Returns their number.
 */
size_t holo_bucket_abort_uploads(HoloBucket *bucket, const char *prefix, int64_t seconds,
                                 bool (*is_mine)(const char *key, void *argument), void *argument,
                                 HoloArena *arena);

typedef struct HoloByteRange {
    uint64_t offset;
    uint64_t length;
} HoloByteRange;

/* Through the cache. A range beyond the object's size is reported as damage. */
void holo_object_read(const HoloObject *object, HoloByteRange range, void *to);

typedef struct HoloObjectRange {
    const HoloObject *object;
    HoloByteRange range;
} HoloObjectRange;

/* Says that these will soon be read, so that they are fetched together and concurrently. */
void holo_objects_prefetch(const HoloObjectRange *ranges, size_t count);
