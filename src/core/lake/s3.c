/* Finding, listing and deleting objects on S3. */
#include "core/lake/s3.h"

#include <curl/curl.h>

#include "core/base/bits.h"
#include "core/base/print.h"
#include "core/lake/fetch.h"
#include "core/lake/s3_listing.h"

static const char *parse_size_before(const char *text, char separator, uint64_t *size)
{
    text = text != NULL ? holo_parse_size(text, size) : NULL;
    return text != NULL && *text == separator ? text + 1 : NULL;
}

bool holo_s3_has_range(const HoloRequest *request, HoloByteRange range, uint64_t *object_size)
{
    const HoloReply *reply = &request->reply;
    *object_size = reply->body.size;
    if (reply->body.size != range.length)
        return false;
    if (reply->status != 206)
        return range.offset == 0;
    uint64_t first = 0;
    uint64_t last = 0;
    const char *text = holo_starts_with(reply->content_range, "bytes ")
                           ? reply->content_range + strlen("bytes ")
                           : NULL;
    text = parse_size_before(text, '-', &first);
    text = parse_size_before(text, '/', &last);
    return parse_size_before(text, '\0', object_size) != NULL && first == range.offset &&
           last + 1 == range.offset + range.length;
}

typedef struct Search {
    const HoloSite *site;
    const char *key;
    HoloArena *arena;
    HoloObject *object;
    bool is_found;
} Search;

/* It asks for one byte, since the reply to a HEAD could not say what is wrong. */
static void search(void *argument, HoloArena *scratch)
{
    Search *search = argument;
    HoloS3Call call = {.verb = "GET", .action = "open", .key = search->key, .range = {0, 1}};
    HoloRequest *request = holo_s3_send(search->site, &call, scratch);
    const HoloReply *reply = &request->reply;
    holo_request_wait(request);
    if (strcmp(holo_s3_error_code(request), "NoSuchKey") == 0)
        return;
    search->is_found = true;
    *search->object = (HoloObject){.version = ""};
    if (reply->failure == NULL &&
        (reply->status == 416 || (reply->status == 200 && reply->body.size == 0)))
        return;
    holo_s3_await(request);
    if (!holo_s3_has_range(request, call.range, &search->object->size) ||
        !holo_s3_is_token(reply->etag))
        holo_s3_fail(request, HOLO_IO_ERROR,
                     "the reply lacks the range that was asked for, or an ETag");
    search->object->version = holo_print(search->arena, "%s", reply->etag);
    search->object->modified = curl_getdate(reply->last_modified, NULL);
}

static bool find_object(const HoloSite *site, const char *key, HoloArena *arena, HoloObject *object)
{
    Search state = {site, key, arena, object, false};
    holo_with_scratch(search, &state);
    return state.is_found;
}

typedef struct Listing {
    const HoloSite *site;
    const char *prefix;
    HoloArena *arena;
    HoloOutput *found;
    HoloListingCursor cursor;
} Listing;

static void list_page(Listing *listing, HoloS3Call call, HoloPageReader *read, HoloArena *scratch)
{
    call.verb = "GET";
    call.action = "list";
    call.key = listing->prefix;
    call.is_on_bucket = true;
    HoloRequest *request = holo_s3_send(listing->site, &call, scratch);
    holo_s3_await(request);
    if (!read(holo_s3_document(request), listing->prefix, listing->arena, listing->found,
              &listing->cursor))
        holo_s3_fail(request, HOLO_IO_ERROR, "the listing is malformed");
}

static void list_object_page(void *argument, HoloArena *scratch)
{
    Listing *listing = argument;
    HoloS3Call call = {
        .query = {"continuation-token", listing->cursor.marker, "encoding-type", "url", "list-type",
                  "2", "prefix", listing->prefix},
        .document = "ListBucketResult",
    };
    list_page(listing, call, holo_read_object_page, scratch);
}

/* It sends no prefix, since MinIO takes that for one whole key. */
static void list_upload_page(void *argument, HoloArena *scratch)
{
    Listing *listing = argument;
    HoloS3Call call = {
        .query = {"encoding-type", "url", "key-marker", listing->cursor.marker, "upload-id-marker",
                  listing->cursor.upload_marker, "uploads", ""},
        .document = "ListMultipartUploadsResult",
    };
    list_page(listing, call, holo_read_upload_page, scratch);
}

static void list_pages(Listing listing, void (*list_one)(void *, HoloArena *))
{
    do
        holo_with_scratch(list_one, &listing);
    while (listing.cursor.marker != NULL);
}

static void list_objects(const HoloSite *site, const char *prefix, HoloArena *arena,
                         HoloOutput *found)
{
    list_pages((Listing){site, prefix, arena, found, {0}}, list_object_page);
}

static void list_leftovers(const HoloSite *site, const char *prefix, HoloArena *arena,
                           HoloOutput *found)
{
    list_pages((Listing){site, prefix, arena, found, {0}}, list_upload_page);
}

typedef struct Removal {
    const HoloSite *site;
    HoloS3Call calls[HOLO_MOST_CONNECTIONS / 2];
    size_t count;
} Removal;

static void remove_together(void *argument, HoloArena *scratch)
{
    const Removal *removal = argument;
    HoloRequest **requests = HOLO_ARRAY(scratch, HoloRequest *, removal->count);
    for (size_t i = 0; i < removal->count; i++)
        requests[i] = holo_s3_send(removal->site, &removal->calls[i], scratch);
    for (size_t i = 0; i < removal->count; i++) {
        holo_request_wait(requests[i]);
        const char *code = holo_s3_error_code(requests[i]);
        if (strcmp(code, "NoSuchKey") != 0 && strcmp(code, "NoSuchUpload") != 0)
            holo_s3_await(requests[i]);
    }
}

/* One request a key: the call for many needs MD5, and not every store has it. */
static void remove_objects(const HoloSite *site, const char *const *keys, size_t count)
{
    Removal removal = {.site = site};
    for (size_t i = 0; i < count; i++) {
        removal.calls[removal.count++] =
            (HoloS3Call){.verb = "DELETE", .action = "delete", .key = keys[i]};
        if (removal.count == sizeof removal.calls / sizeof *removal.calls || i + 1 == count) {
            holo_with_scratch(remove_together, &removal);
            removal.count = 0;
        }
    }
}

static void discard(const HoloSite *site, const HoloLeftover *leftover)
{
    Removal removal = {site, {holo_s3_abort_call(leftover->key, leftover->id)}, 1};
    holo_with_scratch(remove_together, &removal);
}

const HoloSiteMethods holo_s3_methods = {
    .find = find_object,
    .list = list_objects,
    .list_leftovers = list_leftovers,
    .discard = discard,
    .remove = remove_objects,
    .begin_upload = holo_s3_begin_upload,
    .read = holo_fetch_read,
};
