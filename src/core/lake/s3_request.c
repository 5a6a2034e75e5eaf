#include "core/lake/s3_request.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <time.h>

#include "core/base/print.h"

#define LONGEST_TOKEN 2048
#define LONGEST_QUOTE 200
#define DATE_LENGTH 8

typedef struct Details {
    const HoloSite *site;
    const char *action;
    const char *key;
    const char *host;
    const char *path; /* escaped, like the query */
    const char *query;
    const char *body_hash;
    const char *range_header;
    const char *version_header;
    const char *root_name;
    const HoloXml *document;
} Details;

static const char *escape(const char *text, bool keeps_slashes, HoloArena *arena)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    char *escaped = holo_alloc(arena, 3 * strlen(text) + 1);
    char *to = escaped;
    for (; *text != '\0'; text++) {
        if (strchr(plain, *text) != NULL || (keeps_slashes && *text == '/'))
            *to++ = *text;
        else
            to += sprintf(to, "%%%02X", (unsigned char)*text);
    }
    *to = '\0';
    return escaped;
}

static const char *join_query(const char *const *parameters, HoloArena *arena)
{
    const char *query = "";
    for (; parameters[0] != NULL; parameters += 2)
        if (parameters[1] != NULL)
            query = holo_print(arena, "%s%s%s=%s", query, *query != '\0' ? "&" : "", parameters[0],
                               escape(parameters[1], false, arena));
    return query;
}

static const char *to_hex(const uint8_t *digest, HoloArena *arena)
{
    if (digest == NULL)
        holo_raise(HOLO_INTERNAL, "OpenSSL could not compute a SHA-256 digest");
    char *hex = holo_alloc(arena, 2 * SHA256_DIGEST_LENGTH + 1);
    holo_print_hex(digest, SHA256_DIGEST_LENGTH, hex);
    return hex;
}

static const char *hash(const char *data, size_t length, HoloArena *arena)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    return to_hex(SHA256((const uint8_t *)data, length, digest), arena);
}

/* Signature Version 4 derives its key through each part of the scope. The text comes last. */
static const char *sign(const char *secret, const char *const *steps, HoloArena *arena)
{
    const char *first_key = holo_print(arena, "AWS4%s", secret);
    const uint8_t *key = (const uint8_t *)first_key;
    for (size_t length = strlen(first_key); key != NULL && *steps != NULL;
         steps++, length = SHA256_DIGEST_LENGTH)
        key = HMAC(EVP_sha256(), key, (int)length, (const uint8_t *)*steps, strlen(*steps),
                   holo_alloc(arena, SHA256_DIGEST_LENGTH), NULL);
    return to_hex(key, arena);
}

/* `headers` are in the order of their names, which are in lower case, with no space after them. */
static const char *authorization(HoloRequest *request, const char *const *headers, const char *time)
{
    const Details *details = request->context;
    const HoloSiteOptions *options = &details->site->options;
    HoloArena *arena = &request->arena;
    const char *lines = "";
    const char *names = "";
    for (; *headers != NULL; headers++) {
        lines = holo_print(arena, "%s%s\n", lines, *headers);
        names = holo_print(arena, "%s%s%.*s", names, *names != '\0' ? ";" : "",
                           (int)strcspn(*headers, ":"), *headers);
    }
    const char *canonical =
        holo_print(arena, "%s\n%s\n%s\n%s\n%s\n%s", request->verb, details->path, details->query,
                   lines, names, details->body_hash);
    const char *date = holo_print(arena, "%.*s", DATE_LENGTH, time);
    const char *scope = holo_print(arena, "%s/%s/s3/aws4_request", date, options->region);
    const char *text = holo_print(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                                  hash(canonical, strlen(canonical), arena));
    const char *steps[] = {date, options->region, "s3", "aws4_request", text, NULL};
    return holo_print(
        arena, "authorization:AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
        options->access_key_id, scope, names, sign(options->secret_access_key, steps, arena));
}

static void prepare(HoloRequest *request, const char **headers)
{
    const Details *details = request->context;
    const HoloSiteOptions *options = &details->site->options;
    HoloArena *arena = &request->arena;
    char stamp[sizeof "20000101T000000Z"];
    time_t now = time(NULL);
    (void)strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));

    int count = 0;
    headers[count++] = holo_print(arena, "host:%s", details->host);
    if (details->version_header != NULL)
        headers[count++] = details->version_header;
    if (details->range_header != NULL)
        headers[count++] = details->range_header;
    headers[count++] = holo_print(arena, "x-amz-content-sha256:%s", details->body_hash);
    headers[count++] = holo_print(arena, "x-amz-date:%s", stamp);
    if (*options->session_token != '\0')
        headers[count++] = holo_print(arena, "x-amz-security-token:%s", options->session_token);
    if (*options->access_key_id != '\0')
        headers[count] = authorization(request, headers, stamp);
}

static bool is_one_of(const char *code, const char *const *codes)
{
    while (*codes != NULL && strcmp(code, *codes) != 0)
        codes++;
    return *codes != NULL;
}

#define IS_ONE_OF(code, ...) is_one_of(code, (const char *const[]){__VA_ARGS__, NULL})

static bool is_passing_failure(const HoloRequest *request)
{
    long status = request->reply.status;
    /* A reply of 200 may still end in an error, or end early. */
    return status / 100 == 2 || (status / 100 == 5 && status != 501) || status == 408 ||
           status == 429 ||
           IS_ONE_OF(holo_s3_error_code(request), "RequestTimeout", "SlowDown", "IncompleteBody",
                     "OperationAborted", "ConditionalRequestConflict");
}

static bool should_retry(HoloRequest *request)
{
    Details *details = request->context;
    const HoloOutput *body = &request->reply.body;
    details->document = NULL;
    if (request->reply.status / 100 != 2 || details->root_name != NULL)
        details->document =
            holo_xml_parse((HoloBytes){body->buffer.data, body->size}, &request->arena);
    return !holo_s3_succeeded(request) && is_passing_failure(request);
}

/* Amazon prefers buckets in host names, and other stores often have no such names. */
static bool uses_virtual_host(const HoloSiteOptions *options)
{
    if (strcmp(options->addressing, "auto") != 0)
        return strcmp(options->addressing, "virtual") == 0;
    const char *bucket = options->bucket;
    return holo_ends_with(options->endpoint, ".amazonaws.com") &&
           bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
}

static void address(HoloRequest *request, Details *details, const HoloS3Call *call)
{
    HoloArena *arena = &request->arena;
    const HoloSiteOptions *options = &details->site->options;
    const char *host = strstr(options->endpoint, "://") + strlen("://");
    const char *key = call->is_on_bucket ? "" : escape(call->key, true, arena);
    if (uses_virtual_host(options)) {
        details->host = holo_print(arena, "%s.%s", options->bucket, host);
        details->path = holo_print(arena, "/%s", key);
    } else {
        details->host = host;
        details->path = holo_print(arena, "/%s%s%s", options->bucket, *key != '\0' ? "/" : "", key);
    }
    details->query = join_query(call->query, arena);
    request->url = holo_print(arena, "%.*s%s%s%s%s", (int)(host - options->endpoint),
                              options->endpoint, details->host, details->path,
                              *details->query != '\0' ? "?" : "", details->query);
}

typedef struct Draft {
    HoloRequest *request;
    const HoloSite *site;
    const HoloS3Call *call;
} Draft;

static void fill_in(void *argument)
{
    static const HoloRequestMethods methods = {prepare, should_retry};
    const Draft *draft = argument;
    const HoloS3Call *call = draft->call;
    HoloRequest *request = draft->request;
    HoloArena *arena = &request->arena;
    Details *details = HOLO_NEW(arena, Details);
    *details = (Details){
        .site = draft->site,
        .action = call->action,
        .key = holo_print(arena, "%s", call->key),
        .body_hash = hash(call->body.data != NULL ? call->body.data : "", call->body.length, arena),
        .root_name = call->document,
    };
    address(request, details, call);
    if (call->range.length > 0)
        details->range_header =
            holo_print(arena, "range:bytes=%" PRIu64 "-%" PRIu64, call->range.offset,
                       call->range.offset + call->range.length - 1);
    if (call->version != NULL && *call->version != '\0')
        details->version_header = holo_print(arena, "if-match:%s", call->version);
    if (call->body.data != NULL)
        request->body = holo_bytes_copy(arena, call->body.data, call->body.length);
    request->methods = &methods;
    request->context = details;
    request->verb = call->verb;
    request->ca_file = draft->site->options.ca_file;
    request->timeout_seconds = draft->site->options.timeout_seconds;
    request->expected_size = call->range.length;
}

HoloRequest *holo_s3_request(const HoloSite *site, const HoloS3Call *call)
{
    Draft draft = {holo_request_create(), site, call};
    HoloStatus status;
    if (!holo_catch(fill_in, &draft, &status)) {
        holo_request_release(draft.request);
        holo_reraise(&status);
    }
    return draft.request;
}

typedef struct Owner {
    HoloCleanup cleanup;
    HoloRequest *request;
} Owner;

static void release_owned(HoloCleanup *self)
{
    holo_request_release(((Owner *)self)->request);
}

HoloRequest *holo_s3_send(const HoloSite *site, const HoloS3Call *call, HoloArena *arena)
{
    Owner *owner = HOLO_NEW(arena, Owner);
    *owner = (Owner){{.run = release_owned}, holo_s3_request(site, call)};
    holo_memory_add_cleanup(arena->memory, &owner->cleanup);
    holo_request_send(owner->request);
    return owner->request;
}

const HoloXml *holo_s3_document(const HoloRequest *request)
{
    return request->reply.failure == NULL ? ((const Details *)request->context)->document : NULL;
}

bool holo_s3_succeeded(const HoloRequest *request)
{
    const Details *details = request->context;
    const HoloXml *document = details->document;
    return request->reply.failure == NULL && request->reply.status / 100 == 2 &&
           (details->root_name == NULL ||
            (document != NULL && strcmp(document->name, details->root_name) == 0));
}

const char *holo_s3_error_code(const HoloRequest *request)
{
    return holo_xml_text(holo_s3_document(request), "Code");
}

bool holo_s3_is_token(const char *text)
{
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    return text[length] == '\0' && length > 0 && length <= LONGEST_TOKEN;
}

void holo_s3_fail(const HoloRequest *request, HoloCode code, const char *reason)
{
    const Details *details = request->context;
    holo_raise(code, "could not %s \"%s%.400s\": %s", details->action, details->site->root_url,
               details->key, reason);
}

/* A store's own words are left out where they might repeat a request's token. */
static const char *describe_status(const HoloRequest *request, char *to, size_t size)
{
    const char *code = holo_s3_error_code(request);
    bool is_word = *code != '\0';
    for (const char *next = code; *next != '\0'; next++)
        is_word &= isalnum((unsigned char)*next) != 0;
    (void)snprintf(to, size, "HTTP %ld%s%.60s", request->reply.status, is_word ? " " : "",
                   is_word ? code : "");
    return to;
}

static HoloCode explain_failure(const HoloRequest *request, char *to, size_t size)
{
#define BECAUSE(code, ...) ((void)snprintf(to, size, __VA_ARGS__), code)
    const HoloSiteOptions *options = &((const Details *)request->context)->site->options;
    const char *code = holo_s3_error_code(request);
    long status = request->reply.status;
    char buffer[LONGEST_QUOTE];
    const char *reply = request->reply.failure != NULL
                            ? request->reply.failure
                            : describe_status(request, buffer, sizeof buffer);
    if (request->reply.failure != NULL || is_passing_failure(request))
        return BECAUSE(HOLO_UNREACHABLE, "%s failed %d time%s: %s", options->endpoint,
                       request->attempts, request->attempts == 1 ? "" : "s", reply);
    if (strcmp(code, "NoSuchBucket") == 0)
        return BECAUSE(HOLO_NOT_FOUND, "bucket \"%s\" does not exist", options->bucket);
    if (strcmp(code, "NoSuchKey") == 0)
        return BECAUSE(HOLO_NOT_FOUND, "the object does not exist");
    if (IS_ONE_OF(code, "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken",
                  "InvalidToken", "InvalidTokenId", "TokenRefreshRequired"))
        return BECAUSE(HOLO_WRONG_KEY, "the credentials of access key \"%.128s\" were refused (%s)",
                       options->access_key_id, reply);
    if (strcmp(code, "RequestTimeTooSkewed") == 0)
        return BECAUSE(HOLO_IO_ERROR, "this machine's clock differs from the store's (%s)", reply);
    if ((status == 401 || status == 403) && *options->access_key_id == '\0')
        return BECAUSE(HOLO_DENIED, "the user mapping has no key (%s)", reply);
    if (status == 401 || status == 403)
        return BECAUSE(HOLO_DENIED, "access key \"%.128s\" is denied that (%s)",
                       options->access_key_id, reply);
    if (status / 100 == 3 || strcmp(code, "AuthorizationHeaderMalformed") == 0)
        return BECAUSE(HOLO_IO_ERROR, "bucket \"%s\" is not at %s in region \"%s\" (%s)",
                       options->bucket, options->endpoint, options->region, reply);
    if (status == 412)
        return BECAUSE(HOLO_CHANGED, "the object changed while it was being read");
    if (status == 416)
        return BECAUSE(HOLO_CORRUPT, "the object is damaged: it is shorter than it was");
    return BECAUSE(status == 404 ? HOLO_NOT_FOUND : HOLO_IO_ERROR, "%s refused (%s)",
                   options->endpoint, reply);
#undef BECAUSE
}

void holo_s3_await(HoloRequest *request)
{
    holo_request_wait(request);
    char reason[600];
    if (!holo_s3_succeeded(request))
        holo_s3_fail(request, explain_failure(request, reason, sizeof reason), reason);
}
