#include <stdlib.h>
#include <time.h>

#include "core/base/bits.h"
#include "core/base/print.h"
#include "core/base/threads.h"
#include "core/lake/fetch.h"

#define RANGES_AT_ONCE 512

struct HoloBucket {
    void (*look_up)(HoloBucket *bucket, void *context);
    void *context;
    HoloArena arena; /* the host's */
    HoloSite *_Atomic site;
    _Atomic uint64_t expiries;
    _Atomic uint64_t expiries_heeded;
};

HoloBucket *holo_bucket_create(void (*look_up)(HoloBucket *bucket, void *context), void *context)
{
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    HoloBucket *bucket = HOLO_NEW(&arena, HoloBucket);
    *bucket = (HoloBucket){.look_up = look_up, .context = context, .arena = arena, .expiries = 1};
    return bucket;
}

/* Shares the strings that have not changed. Returns whether this one has. */
static bool update_option(const char **option, const char *value, HoloArena *arena)
{
    if (*option != NULL && strcmp(*option, value) == 0)
        return false;
    *option = holo_print(arena, "%s", value);
    return true;
}

void holo_bucket_configure(HoloBucket *bucket, const HoloSiteOptions *options)
{
    HoloArena *arena = &bucket->arena;
    HoloSiteOptions kept = bucket->site != NULL ? bucket->site->options : (HoloSiteOptions){0};
    bool has_changed = kept.timeout_seconds != options->timeout_seconds;
    kept.timeout_seconds = options->timeout_seconds;
    has_changed |= update_option(&kept.endpoint, options->endpoint, arena);
    has_changed |= update_option(&kept.bucket, options->bucket, arena);
    has_changed |= update_option(&kept.region, options->region, arena);
    has_changed |= update_option(&kept.addressing, options->addressing, arena);
    has_changed |= update_option(&kept.ca_file, options->ca_file, arena);
    has_changed |= update_option(&kept.access_key_id, options->access_key_id, arena);
    has_changed |= update_option(&kept.secret_access_key, options->secret_access_key, arena);
    has_changed |= update_option(&kept.session_token, options->session_token, arena);
    if (!has_changed)
        return;

    HoloSite *site = HOLO_NEW(arena, HoloSite);
    *site = (HoloSite){.options = kept, .older = bucket->site};
    if (holo_starts_with(kept.endpoint, HOLO_FILE_SCHEME)) {
        site->methods = &holo_folder_methods;
        site->root_url = holo_print(arena, "%s/%s%s", kept.endpoint, kept.bucket,
                                    *kept.bucket != '\0' ? "/" : "");
    } else {
        const char *credentials[] = {kept.access_key_id, kept.secret_access_key, kept.session_token,
                                     NULL};
        site->methods = &holo_s3_methods;
        site->root_url = holo_print(arena, "s3://%s/", kept.bucket);
        site->credentials = holo_cache_name(credentials, "", 0);
    }
    bucket->site = site;
}

void holo_bucket_expire(HoloBucket *bucket)
{
    bucket->expiries++;
}

static void look_up_site(void *argument)
{
    HoloBucket *bucket = argument;
    uint64_t expiries = bucket->expiries;
    bucket->look_up(bucket, bucket->context);
    bucket->expiries_heeded = expiries;
}

const HoloSite *holo_bucket_site(HoloBucket *bucket)
{
    if (bucket->expiries_heeded != bucket->expiries)
        holo_host_call(look_up_site, bucket);
    return bucket->site;
}

bool holo_key_is_safe(const char *key)
{
    if (strlen(key) > HOLO_LONGEST_KEY)
        return false;
    for (const char *part = key; *part != '\0';) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return false;
        part += length + (part[length] == '/');
    }
    return true;
}

static const HoloSite *site_for_prefix(HoloBucket *bucket, const char *prefix)
{
    const HoloSite *site = holo_bucket_site(bucket);
    if (!holo_key_is_safe(prefix))
        holo_raise(HOLO_INVALID, "path \"%.500s\" is not a plain path within \"%s\"", prefix,
                   site->root_url);
    return site;
}

static bool names_object(const char *key)
{
    return *key != '\0' && !holo_ends_with(key, "/");
}

static const HoloSite *site_for_key(HoloBucket *bucket, const char *key)
{
    const HoloSite *site = site_for_prefix(bucket, key);
    if (!names_object(key))
        holo_raise(HOLO_INVALID, "\"%s%s\" names a folder, not an object", site->root_url, key);
    return site;
}

const char *holo_bucket_url(const HoloBucket *bucket, const char *key, HoloArena *arena)
{
    return holo_print(arena, "%s%s", holo_bucket_site((HoloBucket *)bucket)->root_url, key);
}

/* Hadoop writes s3a:// for s3://, and both file:/path and /path for file:///path. */
static const char *usual_url(const char *url, HoloArena *arena)
{
    if (holo_starts_with(url, "s3a://") || holo_starts_with(url, "s3n://"))
        return holo_print(arena, "s3%s", url + strlen("s3a"));
    if (holo_starts_with(url, "file:/") && !holo_starts_with(url, HOLO_FILE_SCHEME))
        url += strlen("file:");
    return holo_print(arena, "%s%s", *url == '/' ? HOLO_FILE_SCHEME : "", url);
}

const char *holo_bucket_key(const HoloBucket *bucket, const char *url, HoloArena *arena)
{
    const char *root = holo_bucket_site((HoloBucket *)bucket)->root_url;
    const char *usual = usual_url(url, arena);
    if (!holo_starts_with(usual, root) || !holo_key_is_safe(usual + strlen(root)))
        holo_raise(HOLO_DENIED, "\"%.500s\" lies outside the server's root \"%s\"", url, root);
    return usual + strlen(root);
}

bool holo_bucket_find(HoloBucket *bucket, const char *key, HoloArena *arena, HoloObject *object)
{
    const HoloSite *site = site_for_prefix(bucket, key);
    if (!names_object(key) || !site->methods->find(site, key, arena, object))
        return false;
    object->bucket = bucket;
    object->key = holo_print(arena, "%s", key);
    return true;
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const HoloObject *)left)->key, ((const HoloObject *)right)->key);
}

size_t holo_bucket_list(HoloBucket *bucket, const char *prefix, HoloArena *arena,
                        HoloObject **objects)
{
    const HoloSite *site = site_for_prefix(bucket, prefix);
    HoloOutput found = {.memory = arena->memory};
    site->methods->list(site, prefix, arena, &found);
    const HoloObject *all = found.buffer.data;
    size_t count = 0;
    *objects = holo_alloc(arena, found.size);
    for (size_t i = 0; i < found.size / sizeof *all; i++) {
        /* Consoles make empty objects that stand for folders. */
        if (!names_object(all[i].key))
            continue;
        (*objects)[count] = all[i];
        (*objects)[count++].bucket = bucket;
    }
    holo_output_free(&found);
    qsort(*objects, count, sizeof **objects, compare_keys);
    return count;
}

typedef struct Scratch {
    void (*task)(void *argument, HoloArena *scratch);
    void *argument;
    HoloArena arena;
} Scratch;

static void run_with_scratch(void *argument)
{
    Scratch *scratch = argument;
    scratch->task(scratch->argument, &scratch->arena);
}

void holo_with_scratch(void (*task)(void *argument, HoloArena *scratch), void *argument)
{
    Scratch scratch = {task, argument, holo_arena(holo_memory_create((HoloMemoryLimits){0}))};
    HoloStatus status;
    bool succeeded = holo_catch(run_with_scratch, &scratch, &status);
    holo_memory_destroy(scratch.arena.memory);
    if (!succeeded)
        holo_reraise(&status);
}

static HoloUpload *begin_upload(const HoloSite *site, const char *key, HoloMemory *memory)
{
    HoloArena first = holo_arena(memory);
    HoloArena *arena = HOLO_NEW(&first, HoloArena);
    *arena = first;
    HoloUpload *upload = site->methods->begin_upload(site, holo_print(arena, "%s", key), arena);
    holo_memory_add_cleanup(memory, &upload->abandon);
    return upload;
}

typedef struct Put {
    const HoloSite *site;
    const char *key;
    HoloBytes data;
} Put;

static void put_object(void *argument, HoloArena *scratch)
{
    const Put *put = argument;
    HoloUpload *upload = begin_upload(put->site, put->key, scratch->memory);
    holo_upload_append(upload, put->data);
    holo_upload_finish(upload);
}

void holo_bucket_put(HoloBucket *bucket, const char *key, HoloBytes data)
{
    holo_with_scratch(put_object, &(Put){site_for_key(bucket, key), key, data});
}

static void announce_deletion(void *object)
{
    holo_cache.announce_deletion(*(HoloCacheName *)object);
}

/* The cache goes first, since nothing would come back for what it has of an object that is gone. */
void holo_bucket_delete(HoloBucket *bucket, const char *const *keys, size_t count)
{
    if (count == 0)
        return;
    const HoloSite *site = holo_bucket_site(bucket);
    holo_fetch_settle();
    for (size_t i = 0; i < count; i++) {
        HoloCacheName object = holo_url_name(site_for_key(bucket, keys[i]), keys[i]);
        holo_cache_forget(object);
        if (holo_cache.announce_deletion != NULL)
            holo_host_call(announce_deletion, &object);
    }
    site->methods->remove(site, keys, count);
}

HoloUpload *holo_upload_begin(HoloBucket *bucket, const char *key, HoloMemory *memory)
{
    return begin_upload(site_for_key(bucket, key), key, memory);
}

void holo_upload_append(HoloUpload *upload, HoloBytes data)
{
    upload->append(upload, data);
}

void holo_upload_finish(HoloUpload *upload)
{
    upload->finish(upload);
}

size_t holo_bucket_abort_uploads(HoloBucket *bucket, const char *prefix, int64_t seconds,
                                 bool (*is_mine)(const char *key, void *argument), void *argument,
                                 HoloArena *arena)
{
    const HoloSite *site = site_for_prefix(bucket, prefix);
    HoloOutput found = {.memory = arena->memory};
    site->methods->list_leftovers(site, prefix, arena, &found);
    const HoloLeftover *all = found.buffer.data;
    size_t count = 0;
    for (size_t i = 0; i < found.size / sizeof *all; i++) {
        if (all[i].began > time(NULL) - seconds ||
            (is_mine != NULL && !is_mine(all[i].key, argument)))
            continue;
        site->methods->discard(site, &all[i]);
        count++;
    }
    holo_output_free(&found);
    return count;
}

static bool is_within(const HoloObject *object, HoloByteRange range)
{
    return range.offset <= object->size && range.length <= object->size - range.offset;
}

void holo_object_read(const HoloObject *object, HoloByteRange range, void *to)
{
    const HoloSite *site = site_for_key(object->bucket, object->key);
    if (!is_within(object, range))
        holo_raise(HOLO_CORRUPT, "object \"%s%s\" is damaged: it refers to bytes beyond its end",
                   site->root_url, object->key);
    if (range.length > 0)
        site->methods->read(site, object, range, to);
}

bool holo_object_is_near(const HoloObject *object, HoloByteRange range)
{
    const HoloSite *site = site_for_key(object->bucket, object->key);
    return site->methods != &holo_s3_methods || !is_within(object, range) ||
           holo_fetch_has(site, object, range);
}

static int compare_offsets(const void *left_range, const void *right_range)
{
    uint64_t left = ((const HoloObjectRange *)left_range)->range.offset;
    uint64_t right = ((const HoloObjectRange *)right_range)->range.offset;
    return (left > right) - (left < right);
}

void holo_objects_prefetch(const HoloObjectRange *ranges, size_t count)
{
    HoloObjectRange sorted[RANGES_AT_ONCE];
    for (size_t next = 0; next < count;) {
        holo_poll();
        const HoloObject *object = ranges[next].object;
        size_t taken = 0;
        for (; next < count && ranges[next].object == object && taken < RANGES_AT_ONCE; next++)
            if (is_within(object, ranges[next].range))
                sorted[taken++] = ranges[next];
        const HoloSite *site = site_for_key(object->bucket, object->key);
        if (site->methods != &holo_s3_methods)
            continue;
        qsort(sorted, taken, sizeof *sorted, compare_offsets);
        holo_fetch_ahead(site, object, sorted, taken);
    }
}
