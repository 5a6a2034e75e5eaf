/*
 * A fetch is one ranged request, of whole cache blocks. Its bytes stay in memory for a while, and
 * go to the cache when they are first read or are pushed out. A read takes each of its pieces from
 * a fetch, or else from the cache, or else starts a fetch.
 */
#include "core/lake/fetch.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/base/bits.h"
#include "core/base/print.h"
#include "core/lake/s3.h"

/* The stretch of an object that one cache entry holds. */
#define SLAB ((uint64_t)512 << 10)

/* Fetching a gap of up to this size is cheaper than another request. */
#define LARGEST_GAP ((uint64_t)64 << 10)

/* One connection to S3 is slower than the network, so long ranges are split. */
#define LARGEST_FETCH ((uint64_t)4 << 20)

/* Past the first bound, fetches that are in the cache leave memory; past the second, any may. */
#define ROOM_FOR_SAVED ((uint64_t)24 << 20)
#define ROOM_FOR_ALL ((uint64_t)96 << 20)
#define REQUEST_OVERHEAD ((uint64_t)32 << 10)

/* An object, as one call sees it. */
typedef struct Source {
    const HoloSite *site;
    const HoloObject *object;
    HoloObjectNames names;
    bool may_use_cache;
} Source;

typedef struct Fetch {
    struct Fetch *next;
    const HoloSite *site;
    HoloObjectNames names;
    uint64_t object_size;
    uint64_t start;
    uint64_t end;
    HoloRequest *request;
    _Atomic int owners;
    _Atomic bool is_read;
    _Atomic bool is_offered; /* to the cache */
    _Atomic bool is_saved;
} Fetch;

static struct {
    pthread_mutex_t lock;
    Fetch *oldest;
    _Atomic uint64_t size;
} fetches = {.lock = PTHREAD_MUTEX_INITIALIZER};

HoloCacheName holo_url_name(const HoloSite *site, const char *key)
{
    return holo_cache_name((const char *[]){site->root_url, key, NULL}, "", 0);
}

HoloObjectNames holo_object_names(const HoloSite *site, const HoloObject *object)
{
    const char *version[] = {site->options.endpoint, site->root_url, object->key, object->version,
                             NULL};
    return (HoloObjectNames){holo_url_name(site, object->key),
                             holo_cache_name(version, &object->size, sizeof object->size)};
}

HoloCacheEntry holo_object_entry(const HoloObjectNames *names, const char *kind, const void *what,
                                 size_t length)
{
    char version[2 * sizeof names->version + 1];
    holo_print_hex(&names->version, sizeof names->version, version);
    return (HoloCacheEntry){
        .object = names->url,
        .name = holo_cache_name((const char *[]){version, kind, NULL}, what, length),
    };
}

/* An empty entry, whose name only these credentials give. */
static HoloCacheEntry pass_entry(const HoloSite *site, const HoloObjectNames *names)
{
    return holo_object_entry(names, "pass", &site->credentials, sizeof site->credentials);
}

bool holo_may_use_cache(const HoloSite *site, const HoloObjectNames *names)
{
    if (site->methods != &holo_s3_methods)
        return true;
    HoloCacheEntry pass = pass_entry(site, names);
    return holo_cache_read_label(&pass);
}

static HoloCacheEntry slab_entry(const HoloObjectNames *names, uint64_t object_size,
                                 uint64_t offset)
{
    uint64_t slab = offset / SLAB;
    HoloCacheEntry entry = holo_object_entry(names, "bytes", &slab, sizeof slab);
    entry.size = HOLO_MIN(SLAB, object_size - slab * SLAB);
    return entry;
}

static uint64_t end_in_slab(uint64_t start, uint64_t end)
{
    return HOLO_MIN(end, (start / SLAB + 1) * SLAB);
}

static bool has_arrived(const Fetch *fetch)
{
    uint64_t size;
    HoloByteRange range = {fetch->start, fetch->end - fetch->start};
    return holo_request_is_done(fetch->request) && holo_s3_succeeded(fetch->request) &&
           holo_s3_has_range(fetch->request, range, &size) && size == fetch->object_size;
}

static const char *bytes_at(const Fetch *fetch, uint64_t offset)
{
    return (const char *)fetch->request->reply.body.buffer.data + (offset - fetch->start);
}

static void write_to_cache(void *argument)
{
    Fetch *fetch = argument;
    bool is_saved = true;
    for (uint64_t start = fetch->start, end; start < fetch->end; start = end) {
        end = end_in_slab(start, fetch->end);
        HoloCacheEntry entry = slab_entry(&fetch->names, fetch->object_size, start);
        is_saved &= holo_cache_write(&entry, start % SLAB,
                                     (HoloBytes){bytes_at(fetch, start), end - start});
    }
    HoloCacheEntry pass = pass_entry(fetch->site, &fetch->names);
    fetch->is_saved = (holo_cache_read_label(&pass) || holo_cache_write_label(&pass)) && is_saved;
}

static void offer_to_cache(Fetch *fetch)
{
    HoloStatus ignored;
    if (holo_cache.size > 0 && has_arrived(fetch) && !atomic_exchange(&fetch->is_offered, true))
        holo_catch(write_to_cache, fetch, &ignored);
}

static void let_go(Fetch *fetch)
{
    if (--fetch->owners > 0)
        return;
    holo_request_release(fetch->request);
    free(fetch);
}

static uint64_t memory_of(const Fetch *fetch)
{
    return fetch->end - fetch->start + REQUEST_OVERHEAD;
}

/* Drops the oldest fetch that a test picks. Returns whether there was one. */
static bool drop_one(bool (*is_picked)(const Fetch *fetch, const void *argument),
                     const void *argument)
{
    pthread_mutex_lock(&fetches.lock);
    Fetch **link = &fetches.oldest;
    while (*link != NULL && !is_picked(*link, argument))
        link = &(*link)->next;
    Fetch *fetch = *link;
    if (fetch != NULL) {
        *link = fetch->next;
        fetches.size -= memory_of(fetch);
    }
    pthread_mutex_unlock(&fetches.lock);
    if (fetch == NULL)
        return false;
    offer_to_cache(fetch);
    let_go(fetch);
    return true;
}

static bool is_any(const Fetch *fetch HOLO_UNUSED, const void *unused HOLO_UNUSED)
{
    return true;
}

static bool is_same(const Fetch *fetch, const void *other)
{
    return fetch == other;
}

static bool is_saved(const Fetch *fetch, const void *unused HOLO_UNUSED)
{
    return fetch->is_saved;
}

static bool is_done(const Fetch *fetch, const void *unused HOLO_UNUSED)
{
    return holo_request_is_done(fetch->request);
}

/* Returns whether there is room for more. */
static bool make_room(void)
{
    while (fetches.size > ROOM_FOR_SAVED && drop_one(is_saved, NULL))
        continue;
    while (fetches.size > ROOM_FOR_ALL && drop_one(is_done, NULL))
        continue;
    return fetches.size <= ROOM_FOR_ALL;
}

void holo_fetch_settle(void)
{
    while (fetches.size > 0 && drop_one(is_any, NULL))
        continue;
    holo_cache_close_files();
}

static uint64_t round_down(uint64_t offset)
{
    return offset - offset % HOLO_CACHE_BLOCK;
}

static uint64_t round_up(const Source *source, uint64_t offset)
{
    return HOLO_MIN(round_down(offset + HOLO_CACHE_BLOCK - 1), source->object->size);
}

/* The caller lets it go. */
static Fetch *start_fetch(const Source *source, uint64_t start, uint64_t end)
{
    const HoloObject *object = source->object;
    start = round_down(start);
    end = round_up(source, HOLO_MIN(end, start + LARGEST_FETCH));
    HoloS3Call call = {
        .verb = "GET",
        .action = "read",
        .key = object->key,
        .range = {start, end - start},
        .version = object->version,
    };
    HoloRequest *request = holo_s3_request(source->site, &call);
    Fetch *fetch = malloc(sizeof *fetch);
    if (fetch == NULL) {
        holo_request_release(request);
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
    }
    *fetch =
        (Fetch){NULL, source->site, source->names, object->size, start, end, request, .owners = 2};
    holo_request_send(request);

    pthread_mutex_lock(&fetches.lock);
    Fetch **link = &fetches.oldest;
    while (*link != NULL)
        link = &(*link)->next;
    *link = fetch;
    fetches.size += memory_of(fetch);
    pthread_mutex_unlock(&fetches.lock);
    return fetch;
}

/* The fetch that has a byte and reaches the furthest, or NULL. The caller lets it go. */
static Fetch *find_fetch(const Source *source, uint64_t offset)
{
    Fetch *found = NULL;
    pthread_mutex_lock(&fetches.lock);
    for (Fetch *fetch = fetches.oldest; fetch != NULL; fetch = fetch->next)
        if (fetch->start <= offset && offset < fetch->end && fetch->site == source->site &&
            memcmp(&fetch->names, &source->names, sizeof fetch->names) == 0 &&
            (found == NULL || fetch->end > found->end))
            found = fetch;
    if (found != NULL)
        found->owners++;
    pthread_mutex_unlock(&fetches.lock);
    return found;
}

static Source open_source(const HoloSite *site, const HoloObject *object)
{
    Source source = {site, object, holo_object_names(site, object), false};
    source.may_use_cache = holo_may_use_cache(site, &source.names);
    return source;
}

typedef enum Presence {
    MISSING,
    COMING,
    PRESENT
} Presence;

/* Of the first piece of a range. It moves `end` to the piece's. */
static Presence find_piece(const Source *source, uint64_t start, uint64_t *end)
{
    Fetch *fetch = find_fetch(source, start);
    if (fetch != NULL) {
        Presence presence = holo_request_is_done(fetch->request) ? PRESENT : COMING;
        *end = HOLO_MIN(*end, fetch->end);
        let_go(fetch);
        return presence;
    }
    *end = end_in_slab(start, *end);
    if (!source->may_use_cache)
        return MISSING;
    HoloCacheEntry entry = slab_entry(&source->names, source->object->size, start);
    return holo_cache_has(&entry, start % SLAB, *end - start) ? PRESENT : MISSING;
}

bool holo_fetch_has(const HoloSite *site, const HoloObject *object, HoloByteRange range)
{
    Source source = open_source(site, object);
    for (uint64_t start = range.offset, end; start < range.offset + range.length; start = end) {
        end = range.offset + range.length;
        if (find_piece(&source, start, &end) != PRESENT)
            return false;
    }
    return true;
}

/* Missing pieces that will make one request. */
typedef struct Run {
    uint64_t start;
    uint64_t end;
} Run;

static void flush_run(const Source *source, Run *run)
{
    if (run->start < run->end && make_room())
        let_go(start_fetch(source, run->start, run->end));
    run->start = run->end = 0;
}

static void add_missing(const Source *source, HoloByteRange range, Run *run)
{
    for (uint64_t start = HOLO_MAX(range.offset, run->end), end;
         start < range.offset + range.length; start = end) {
        end = range.offset + range.length;
        if (find_piece(source, start, &end) != MISSING)
            continue;
        if (run->end == 0 || start > run->end + LARGEST_GAP || end > run->start + LARGEST_FETCH) {
            flush_run(source, run);
            run->start = round_down(start);
        }
        run->end = end = round_up(source, end);
    }
}

void holo_fetch_ahead(const HoloSite *site, const HoloObject *object, const HoloObjectRange *ranges,
                      size_t count)
{
    Source source = open_source(site, object);
    Run run = {0};
    for (size_t i = 0; i < count; i++)
        add_missing(&source, ranges[i].range, &run);
    flush_run(&source, &run);
}

/* A reader that goes on where a fetch ended gets twice as much the next time. */
static Fetch *fetch_now(const Source *source, uint64_t start, uint64_t end)
{
    Fetch *before = start > 0 ? find_fetch(source, start - 1) : NULL;
    uint64_t ahead = before != NULL && before->is_read ? 2 * (before->end - before->start) : 0;
    if (before != NULL)
        let_go(before);
    make_room();
    return start_fetch(source, start, HOLO_MAX(end, start + ahead));
}

static void await_fetch(void *argument)
{
    const Fetch *fetch = argument;
    holo_s3_await(fetch->request);
    uint64_t size;
    HoloByteRange range = {fetch->start, fetch->end - fetch->start};
    bool has_range = holo_s3_has_range(fetch->request, range, &size);
    if (size != fetch->object_size && (has_range || fetch->request->reply.body.size < range.length))
        holo_s3_fail(fetch->request, HOLO_CORRUPT, "the object is damaged: its size has changed");
    if (!has_range)
        holo_s3_fail(fetch->request, HOLO_IO_ERROR, "the reply lacks the range that was asked for");
}

/* Copies what a fetch has of a range, lets it go, and returns where that ends. */
static uint64_t take_from_fetch(Fetch *fetch, uint64_t start, uint64_t end, char *to)
{
    HoloStatus status;
    if (!holo_catch(await_fetch, fetch, &status)) {
        drop_one(is_same, fetch);
        let_go(fetch);
        holo_reraise(&status);
    }
    end = HOLO_MIN(end, fetch->end);
    memcpy(to, bytes_at(fetch, start), end - start);
    fetch->is_read = true;
    offer_to_cache(fetch);
    let_go(fetch);
    return end;
}

static uint64_t read_piece(const Source *source, uint64_t start, uint64_t end, char *to)
{
    Fetch *fetch = find_fetch(source, start);
    /* What failed while no one waited may have failed long ago. */
    if (fetch != NULL && holo_request_is_done(fetch->request) &&
        !holo_s3_succeeded(fetch->request)) {
        drop_one(is_same, fetch);
        let_go(fetch);
        fetch = NULL;
    }
    if (fetch != NULL)
        return take_from_fetch(fetch, start, end, to);
    HoloCacheEntry entry = slab_entry(&source->names, source->object->size, start);
    uint64_t piece_end = end_in_slab(start, end);
    if (holo_may_use_cache(source->site, &source->names) &&
        holo_cache_read(&entry, start % SLAB, piece_end - start, to))
        return piece_end;
    return take_from_fetch(fetch_now(source, start, end), start, end, to);
}

void holo_fetch_read(const HoloSite *site, const HoloObject *object, HoloByteRange range, void *to)
{
    Source source = {site, object, holo_object_names(site, object), false};
    uint64_t end = range.offset + range.length;
    for (uint64_t start = range.offset, asked = start; start < end;) {
        if (end - start > LARGEST_FETCH && asked <= start) {
            asked = HOLO_MIN(end, start + ROOM_FOR_SAVED);
            holo_fetch_ahead(site, object, &(HoloObjectRange){object, {start, asked - start}}, 1);
        }
        start = read_piece(&source, start, end, (char *)to + (start - range.offset));
    }
}
