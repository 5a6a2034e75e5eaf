#include "pg/kv/multi.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "pg/kv/batch.h"
#include "pg/kv/dispatch.h"
#include "pg/kv/key.h"
#include "pg/kv/locks.h"
#include "pg/kv/pending.h"
#include "pg/kv/table.h"
#include "pg/kv/transaction.h"

/* In a client's buffer, the key follows. */
typedef struct Watch {
    uint64 version;
    int db;
    int length;
} Watch;

/* Steps through a queue or a list of watches. */
typedef struct Walk {
    HoloBytes rest;
    Watch watch;
    HoloBytes key;
} Walk;

static HoloRequest queued;

static Walk start_walk(const HoloSpool *buffer, HoloKvSpan span)
{
    return (Walk){.rest = {buffer->data + span.start, span.end - span.start}};
}

static void advance(Walk *walk, size_t size)
{
    walk->rest = (HoloBytes){walk->rest.data + size, walk->rest.length - size};
}

static bool next_request(Walk *walk)
{
    if (holo_request_parse(&queued, walk->rest, &(HoloProgress){0}, false) != HOLO_PARSE_DONE)
        return false;
    advance(walk, queued.size);
    return true;
}

static bool next_watch(Walk *walk)
{
    if (walk->rest.length == 0)
        return false;
    memcpy(&walk->watch, walk->rest.data, sizeof walk->watch);
    walk->key = (HoloBytes){walk->rest.data + sizeof walk->watch, walk->watch.length};
    advance(walk, sizeof walk->watch + walk->key.length);
    return true;
}

static void extend(HoloSpool *buffer, HoloKvSpan *span, const void *data, size_t length)
{
    if (span->end - span->start + length > HOLO_RESP_LONGEST_REQUEST)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("transaction exceeds %zu MB", HOLO_RESP_LONGEST_REQUEST >> 20)));
    holo_spool_append(buffer, data, length);
    span->end = buffer->length;
}

void holo_kv_enqueue(HoloKvCall *call, HoloBytes request)
{
    HoloKvSession *session = call->session;
    extend(&call->client->queue, &session->queued, request.data, request.length);
    session->queued_count++;
    session->queued_flags |= call->command->flags;
    holo_reply_status(call->reply, "QUEUED");
}

bool holo_kv_lock_multi(const HoloKvClient *client)
{
    for (Walk walk = start_walk(&client->watches, client->session.watched); next_watch(&walk);)
        if (!holo_kv_try_lock(walk.key))
            return false;
    for (Walk walk = start_walk(&client->queue, client->session.queued); next_request(&walk);)
        if (!holo_kv_lock_request(&queued))
            return false;
    return true;
}

void holo_kv_end_multi(HoloKvSession *session)
{
    session->is_in_multi = session->is_multi_spoiled = false;
    session->queued_count = session->queued_flags = 0;
    session->queued.start = session->queued.end;
    session->watched.start = session->watched.end;
}

static bool has_changed_key(HoloKvCall *call)
{
    for (Walk walk = start_walk(&call->client->watches, call->session->watched); next_watch(&walk);)
        if (holo_kv_version(call, walk.watch.db, walk.key) != walk.watch.version)
            return true;
    return false;
}

/* As in Redis, a command that fails leaves the others of its transaction in effect. */
static void run_carefully(HoloKvCall *call)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    size_t reply_start = call->reply->buffer->length;
    holo_kv_settle();
    holo_kv_table_close();
    holo_kv_become(call->session->role);
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(context);
    PG_TRY();
    holo_kv_run_request(call, &queued);
    holo_kv_settle();
    holo_kv_table_close();
    ReleaseCurrentSubTransaction();
    PG_CATCH();
    MemoryContextSwitchTo(context);
    ErrorData *error = CopyErrorData();
    if (holo_kv_is_transient(error) || error->sqlerrcode == ERRCODE_QUERY_CANCELED)
        PG_RE_THROW();
    FlushErrorState();
    holo_kv_table_forget();
    holo_kv_forget_pending();
    RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(context);
    call->reply->buffer->length = reply_start;
    holo_reply_error(call->reply, holo_kv_error_reply(error));
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
}

static void run_queue(HoloKvCall *call, Walk walk)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "holo kv queued", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);
    while (next_request(&walk)) {
        CHECK_FOR_INTERRUPTS();
        if (call->client->is_careful)
            run_carefully(call);
        else
            holo_kv_run_request(call, &queued);
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(previous);
}

static void run_exec(HoloKvCall *call)
{
    HoloKvSession *session = call->session;
    if (!session->is_in_multi)
        holo_kv_refuse(call, "ERR EXEC without MULTI");
    Walk walk = start_walk(&call->client->queue, session->queued);
    bool may_run = !session->is_multi_spoiled && !has_changed_key(call);
    if (may_run)
        holo_reply_array(call->reply, session->queued_count);
    else if (session->is_multi_spoiled)
        holo_reply_error(call->reply,
                         "EXECABORT Transaction discarded because of previous errors.");
    else
        holo_reply_null_array(call->reply);
    holo_kv_end_multi(session);
    if (may_run)
        run_queue(call, walk);
}

static void run_multi(HoloKvCall *call)
{
    if (call->session->is_in_multi)
        holo_kv_refuse(call, "ERR MULTI calls can not be nested");
    call->session->is_in_multi = true;
    holo_kv_reply_ok(call);
}

static void run_discard(HoloKvCall *call)
{
    if (!call->session->is_in_multi)
        holo_kv_refuse(call, "ERR DISCARD without MULTI");
    holo_kv_end_multi(call->session);
    holo_kv_reply_ok(call);
}

static void run_watch(HoloKvCall *call)
{
    HoloKvSession *session = call->session;
    if (session->is_in_multi)
        holo_kv_refuse(call, "ERR WATCH inside MULTI is not allowed");
    for (int i = 1; i < call->count; i++) {
        HoloBytes key = call->arguments[i];
        Watch watch = {holo_kv_version(call, session->db, key), session->db, (int)key.length};
        extend(&call->client->watches, &session->watched, &watch, sizeof watch);
        extend(&call->client->watches, &session->watched, key.data, key.length);
    }
    holo_kv_reply_ok(call);
}

static void run_unwatch(HoloKvCall *call)
{
    call->session->watched.start = call->session->watched.end;
    holo_kv_reply_ok(call);
}

const HoloKvCommand holo_kv_multi_commands[] = {
    {"discard", run_discard, 1, HOLO_KV_NEVER_QUEUED, HOLO_KV_NO_KEYS, 0},
    {"exec", run_exec, 1, HOLO_KV_NEVER_QUEUED, HOLO_KV_NO_KEYS, 0},
    {"multi", run_multi, 1, HOLO_KV_NEVER_QUEUED, HOLO_KV_NO_KEYS, 0},
    {"unwatch", run_unwatch, 1, 0, HOLO_KV_NO_KEYS, 0},
    {"watch", run_watch, -2, HOLO_KV_NEVER_QUEUED, HOLO_KV_EVERY_KEY, 0},
    {0},
};
