#include "core/lake/http.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/print.h"
#include "core/base/threads.h"
#include "core/base/traffic.h"

/* Times are in milliseconds. The pauses between the attempts add up to about five seconds. */
#define MOST_ATTEMPTS 10
#define FIRST_PAUSE 25
#define LONGEST_PAUSE 2000
#define TIMEOUTS_TO_GIVE_UP 2
#define IDLE_SLEEP 3600000
#define EXIT_GRACE 1000

/* A waiting host has other threads to serve, and interrupts to look for. */
#define WAIT_NAP 2

#define LARGEST_DOCUMENT ((size_t)32 << 20)
#define RECEIVE_BUFFER 131072L
#define SLOWEST_BYTES_PER_SECOND 64L

typedef struct Transfer {
    HoloRequest request;
    struct Transfer *next;
    _Atomic int owners;
    _Atomic bool is_done;
    _Atomic bool is_awaited;
    _Atomic bool is_unwanted;

    /* The thread's alone. */
    CURL *handle;
    struct curl_slist *headers;
    uint64_t not_before;
    uint64_t first_failure;
    CURLcode outcome;
    bool will_retry;
    char error[CURL_ERROR_SIZE];
} Transfer;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t finished;
    pthread_t thread;
    CURLM *_Atomic multi; /* NULL until the thread runs */
    Transfer *sent;       /* newest first */
    _Atomic bool has_news;
    _Atomic uint64_t stop_time;

    /* The thread's alone. */
    Transfer *queue;
    int active_count;
    uint64_t next_start;
} http = {.lock = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};

static uint64_t now(void)
{
    return holo_nanoseconds() / 1000000;
}

static void let_go(Transfer *transfer)
{
    if (--transfer->owners == 0)
        holo_memory_destroy(transfer->request.arena.memory);
}

typedef struct Piece {
    HoloRequest *request;
    HoloBytes bytes;
} Piece;

static void keep_piece(void *argument)
{
    const Piece *piece = argument;
    HoloOutput *body = &piece->request->reply.body;
    if (body->size == 0)
        holo_output_room(body, piece->request->expected_size);
    holo_put_bytes(body, piece->bytes.data, piece->bytes.length);
}

static size_t receive(char *data, size_t unit HOLO_UNUSED, size_t length, void *argument)
{
    HoloRequest *request = argument;
    HoloStatus status;
    if (request->reply.body.size + length > HOLO_MAX(request->expected_size, LARGEST_DOCUMENT) ||
        !holo_catch(keep_piece, &(Piece){request, {data, length}}, &status))
        return 0;
    holo_traffic.bytes += request->expected_size == 0 ? length : 0;
    return length;
}

/* COPY's programs must not inherit connections. */
static int close_on_exec(void *unused HOLO_UNUSED, curl_socket_t socket,
                         curlsocktype purpose HOLO_UNUSED)
{
    return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static void check_curl(bool succeeded)
{
    if (!succeeded)
        holo_raise(HOLO_OUT_OF_MEMORY, "libcurl is out of memory, or lacks an option");
}

#define SET(option, value) check_curl(curl_easy_setopt(transfer->handle, option, value) == CURLE_OK)

static void set_connection_options(Transfer *transfer)
{
    const HoloRequest *request = &transfer->request;
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_PROXY, ""); /* not the environment's */
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_BUFFERSIZE, RECEIVE_BUFFER);
    SET(CURLOPT_CONNECTTIMEOUT, (long)request->timeout_seconds);
    SET(CURLOPT_LOW_SPEED_TIME, (long)request->timeout_seconds);
    SET(CURLOPT_LOW_SPEED_LIMIT, SLOWEST_BYTES_PER_SECOND);
    /* With a folder of certificates too, libcurl would parse the bundle for each connection. */
    SET(CURLOPT_CAPATH, NULL);
    if (*request->ca_file != '\0')
        SET(CURLOPT_CAINFO, request->ca_file);
}

static void add_header(Transfer *transfer, const char *header)
{
    struct curl_slist *longer = curl_slist_append(transfer->headers, header);
    check_curl(longer != NULL);
    transfer->headers = longer;
}

static void begin_attempt(void *argument)
{
    Transfer *transfer = argument;
    HoloRequest *request = &transfer->request;
    transfer->handle = curl_easy_init();
    check_curl(transfer->handle != NULL);
    http.active_count++;
    request->attempts++;
    request->reply.body.size = 0;
    holo_traffic.requests += request->attempts > 1;

    const char *headers[HOLO_MOST_HEADERS + 1] = {0};
    request->methods->prepare(request, headers);
    for (const char **header = headers; *header != NULL; header++)
        add_header(transfer, *header);
    add_header(transfer, "Content-Type:");
    set_connection_options(transfer);
    SET(CURLOPT_PRIVATE, transfer);
    SET(CURLOPT_ERRORBUFFER, transfer->error);
    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_PATH_AS_IS, 1L);
    SET(CURLOPT_CUSTOMREQUEST, request->verb);
    SET(CURLOPT_HTTPHEADER, transfer->headers);
    SET(CURLOPT_WRITEFUNCTION, receive);
    SET(CURLOPT_WRITEDATA, request);
    if (request->body.data != NULL) {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        SET(CURLOPT_POSTFIELDS, request->body.data);
    }
    check_curl(curl_multi_add_handle(http.multi, transfer->handle) == CURLM_OK);
}

static void end_attempt(Transfer *transfer)
{
    if (transfer->handle == NULL)
        return;
    curl_multi_remove_handle(http.multi, transfer->handle);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    transfer->handle = NULL;
    transfer->headers = NULL;
    http.active_count--;
    http.has_news = true;
}

static void finish(Transfer *transfer)
{
    end_attempt(transfer);
    pthread_mutex_lock(&http.lock);
    transfer->is_done = true;
    pthread_mutex_unlock(&http.lock);
    pthread_cond_broadcast(&http.finished);
}

/* Nothing may unwind the thread, so a step that raises ends its request. */
static bool try_step(HoloTask step, Transfer *transfer)
{
    HoloStatus status;
    if (holo_catch(step, transfer, &status))
        return true;
    end_attempt(transfer);
    *stpncpy(transfer->error, status.message, sizeof transfer->error - 1) = '\0';
    transfer->request.reply.failure = transfer->error;
    finish(transfer);
    return false;
}

static const char *reply_header(Transfer *transfer, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(transfer->handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? holo_print(&transfer->request.arena, "%s", header->value)
               : "";
}

static bool may_pass(CURLcode outcome)
{
    return outcome != CURLE_PEER_FAILED_VERIFICATION && outcome != CURLE_SSL_CACERT_BADFILE &&
           outcome != CURLE_URL_MALFORMAT && outcome != CURLE_UNSUPPORTED_PROTOCOL &&
           outcome != CURLE_WRITE_ERROR;
}

static void read_reply(void *argument)
{
    Transfer *transfer = argument;
    HoloRequest *request = &transfer->request;
    HoloReply *reply = &request->reply;
    if (transfer->outcome != CURLE_OK) {
        reply->failure = transfer->outcome == CURLE_WRITE_ERROR ? "the reply is too large"
                         : *transfer->error != '\0'
                             ? holo_print(&request->arena, "%s", transfer->error)
                             : curl_easy_strerror(transfer->outcome);
        transfer->will_retry = may_pass(transfer->outcome);
        return;
    }
    reply->failure = NULL;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->etag = reply_header(transfer, "ETag");
    reply->content_range = reply_header(transfer, "Content-Range");
    reply->last_modified = reply_header(transfer, "Last-Modified");
    transfer->will_retry = request->methods->should_retry(request);
}

static void conclude_attempt(Transfer *transfer)
{
    const HoloRequest *request = &transfer->request;
    if (!try_step(read_reply, transfer))
        return;
    if (request->attempts == 1)
        transfer->first_failure = now();
    uint64_t patience = (uint64_t)request->timeout_seconds * 1000 * TIMEOUTS_TO_GIVE_UP;
    if (!transfer->will_retry || request->attempts == MOST_ATTEMPTS ||
        now() - transfer->first_failure >= patience) {
        finish(transfer);
        return;
    }
    end_attempt(transfer);
    /* Requests that were throttled together must not come back together. */
    uint64_t pause = HOLO_MIN(FIRST_PAUSE << (request->attempts - 1), LONGEST_PAUSE);
    transfer->not_before = now() + pause - holo_hash_word(holo_nanoseconds()) % (pause / 2);
}

static void start_if_due(Transfer *transfer, uint64_t time)
{
    if (transfer->not_before > time)
        http.next_start = HOLO_MIN(http.next_start, transfer->not_before);
    else if (http.active_count < HOLO_MOST_CONNECTIONS || transfer->is_awaited)
        try_step(begin_attempt, transfer);
}

static void take_sent(void)
{
    Transfer **end = &http.queue;
    while (*end != NULL)
        end = &(*end)->next;
    pthread_mutex_lock(&http.lock);
    while (http.sent != NULL) {
        Transfer *transfer = http.sent;
        http.sent = transfer->next;
        transfer->next = *end;
        *end = transfer;
    }
    pthread_mutex_unlock(&http.lock);
}

static void review_queue(void)
{
    uint64_t time = now();
    http.has_news = false;
    http.next_start = time + IDLE_SLEEP;
    take_sent();
    for (Transfer **link = &http.queue, *transfer; (transfer = *link) != NULL;) {
        if (transfer->is_done || transfer->is_unwanted) {
            *link = transfer->next;
            end_attempt(transfer);
            let_go(transfer);
            continue;
        }
        if (transfer->handle == NULL)
            start_if_due(transfer, time);
        link = &transfer->next;
    }
}

static void advance_transfers(void)
{
    int count;
    curl_multi_perform(http.multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(http.multi, &count)) != NULL;) {
        Transfer *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        transfer->outcome = message->data.result;
        conclude_attempt(transfer);
    }
}

static void *run_transfers(void *unused)
{
    for (;;) {
        uint64_t stop_time = http.stop_time;
        if (http.has_news || now() >= http.next_start)
            review_queue();
        if (stop_time != 0 && (http.queue == NULL || now() >= stop_time))
            return unused;
        advance_transfers();
        uint64_t time = now();
        uint64_t until = stop_time != 0 ? HOLO_MIN(stop_time, http.next_start) : http.next_start;
        if (!http.has_news && until > time)
            curl_multi_poll(http.multi, NULL, 0, (int)(until - time), NULL);
    }
}

/* With the lock held. */
static bool start_thread(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return false;
    CURLM *multi = curl_multi_init();
    if (multi == NULL)
        return false;
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)HOLO_MOST_CONNECTIONS);
    http.multi = multi;
    if (holo_start_thread(&http.thread, run_transfers))
        return true;
    http.multi = NULL;
    curl_multi_cleanup(multi);
    return false;
}

static void tell_thread(void)
{
    if (!atomic_exchange(&http.has_news, true))
        curl_multi_wakeup(http.multi);
}

HoloRequest *holo_request_create(void)
{
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    Transfer *transfer = HOLO_NEW(&arena, Transfer);
    transfer->request = (HoloRequest){.arena = arena, .reply.body.memory = arena.memory};
    transfer->owners = 1;
    return &transfer->request;
}

void holo_request_send(HoloRequest *request)
{
    Transfer *transfer = (Transfer *)request;
    /* They are counted now, while it is plain whose they are. */
    holo_traffic.requests++;
    holo_traffic.bytes += request->expected_size;
    pthread_mutex_lock(&http.lock);
    bool is_running = http.stop_time == 0 && (http.multi != NULL || start_thread());
    if (is_running) {
        transfer->owners++;
        transfer->next = http.sent;
        http.sent = transfer;
    }
    pthread_mutex_unlock(&http.lock);
    if (is_running) {
        tell_thread();
    } else {
        request->reply.failure = "the thread that sends requests could not start";
        transfer->is_done = true;
    }
}

bool holo_request_is_done(const HoloRequest *request)
{
    return ((const Transfer *)request)->is_done;
}

void holo_request_wait(HoloRequest *request)
{
    Transfer *transfer = (Transfer *)request;
    if (!transfer->is_done && !atomic_exchange(&transfer->is_awaited, true))
        tell_thread();
    while (!transfer->is_done) {
        holo_poll();
        struct timespec until = holo_deadline(WAIT_NAP);
        pthread_mutex_lock(&http.lock);
        if (!transfer->is_done)
            pthread_cond_timedwait(&http.finished, &http.lock, &until);
        pthread_mutex_unlock(&http.lock);
    }
}

void holo_request_release(HoloRequest *request)
{
    Transfer *transfer = (Transfer *)request;
    transfer->is_unwanted = true;
    if (transfer->owners > 1)
        tell_thread();
    let_go(transfer);
}

void holo_request_send_and_forget(HoloRequest *request)
{
    holo_request_send(request);
    let_go((Transfer *)request);
}

void holo_requests_stop(void)
{
    pthread_mutex_lock(&http.lock);
    bool is_running = http.stop_time == 0 && http.multi != NULL;
    http.stop_time = now() + EXIT_GRACE;
    pthread_mutex_unlock(&http.lock);
    if (!is_running)
        return;
    curl_multi_wakeup(http.multi);
    /* It may be stuck on a name that is being resolved. */
    struct timespec until = holo_deadline(2 * EXIT_GRACE);
    pthread_timedjoin_np(http.thread, NULL, &until);
}
