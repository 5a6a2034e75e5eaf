#include "pg/kv/batch.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/base/clock.h"
#include "pg/kv/dispatch.h"
#include "pg/kv/locks.h"
#include "pg/kv/multi.h"
#include "pg/kv/pace.h"
#include "pg/kv/pending.h"
#include "pg/kv/stats.h"
#include "pg/kv/transaction.h"

#define COMMANDS_PER_CLIENT 1024
#define COMMANDS_PER_TRANSACTION 8192

#define FIRST_PAUSE_NS UINT64_C(1000000)
#define MOST_DOUBLINGS 8

/* One transaction. */
typedef struct Attempt {
    HoloKvClient **clients;
    int count;
    size_t memory_limit;
    int limit; /* of commands */

    int first;
    int next; /* the clients from `first` to this one have saved their sessions */
    int done;
    HoloKvClient *last; /* whose command was begun last */
    bool is_committing;
    ErrorData *error;
} Attempt;

static HoloRequest request;
static MemoryContext command_context;
static MemoryContext error_context;

static HoloParse parse(HoloKvClient *client)
{
    HoloKvSession *session = &client->session;
    HoloBytes rest = {client->input.data + session->consumed,
                      client->input.length - session->consumed};
    return holo_request_parse(&request, rest, &client->progress, !OidIsValid(session->role));
}

static void reply_error(HoloKvClient *client, const char *text)
{
    holo_reply_error(&(HoloReply){.buffer = &client->output}, text);
}

/* A command that runs again is not paid for again. */
static bool must_wait_its_turn(HoloKvClient *client)
{
    const HoloKvSession *session = &client->session;
    int limit = session->rate_limit >= 0 ? session->rate_limit : holo_kv_settings.rate_limit;
    if (limit == 0 || !OidIsValid(session->role) || session->commands < client->paid_commands)
        return false;
    client->paid_commands = session->commands + 1;
    uint64 now = holo_nanoseconds();
    uint64 turn = holo_kv_pace(session->role, limit, now);
    if (turn > now)
        client->resume_at = turn;
    return turn > now;
}

static void finish_request(HoloKvClient *client)
{
    client->session.consumed += request.size;
    client->session.commands++;
    client->session.needs_input = client->session.consumed == client->input.length;
}

static HoloKvOutcome run_command(HoloKvClient *client)
{
    HoloParse parsed = parse(client);
    if (parsed == HOLO_PARSE_ERROR) {
        reply_error(client, psprintf("ERR Protocol error: %s", request.error));
        client->session.is_closing = true;
    }
    client->session.needs_input = parsed == HOLO_PARSE_MORE;
    if (parsed != HOLO_PARSE_DONE || must_wait_its_turn(client))
        return HOLO_KV_LATER;
    HoloKvOutcome outcome = request.count > 0 ? holo_kv_dispatch(client, &request) : HOLO_KV_DONE;
    if (outcome == HOLO_KV_DONE)
        finish_request(client);
    return outcome;
}

static bool has_turn(const HoloKvClient *client)
{
    return client->session.commands < client->last_command && holo_kv_client_can_run(client);
}

/* Returns false if the transaction should end. One that has met a lock has its own, to spare
 * others. */
static bool run_client(Attempt *attempt, HoloKvClient *client)
{
    while (has_turn(client)) {
        if (attempt->done == attempt->limit || (client->setbacks > 0 && attempt->done > 0))
            return false;
        CHECK_FOR_INTERRUPTS();
        HoloKvClient *previous = attempt->last;
        attempt->last = client;
        HoloKvOutcome outcome = run_command(client);
        MemoryContextReset(command_context);
        if (outcome != HOLO_KV_DONE) {
            attempt->last = previous;
            return outcome == HOLO_KV_LATER;
        }
        attempt->done++;
        if (client->setbacks > 0)
            return false;
        if (holo_spools_size() > attempt->memory_limit)
            client->last_command = client->session.commands;
    }
    return true;
}

static void save(HoloKvClient *client)
{
    client->saved = client->session;
    client->saved_output = client->output.length;
}

static void run_clients(Attempt *attempt)
{
    holo_kv_begin();
    MemoryContextSwitchTo(command_context);
    for (;; attempt->next++) {
        HoloKvClient *client = attempt->clients[attempt->next];
        save(client);
        if (!run_client(attempt, client) || attempt->next + 1 == attempt->count)
            break;
    }
    attempt->is_committing = true;
    holo_kv_settle();
    holo_kv_own_stats()->commits += holo_kv_commit();
}

static void try_clients(Attempt *attempt)
{
    PG_TRY();
    run_clients(attempt);
    PG_CATCH();
    MemoryContextSwitchTo(error_context);
    attempt->error = CopyErrorData();
    holo_kv_abort();
    holo_kv_forget_pending();
    PG_END_TRY();
    holo_kv_unlock_all();
    MemoryContextSwitchTo(error_context);
    MemoryContextReset(command_context);
}

static void forget_obstacles(HoloKvClient *client)
{
    client->conflicts = client->setbacks = 0;
    client->is_careful = false;
}

static void confirm(const Attempt *attempt)
{
    HoloKvStats *stats = holo_kv_own_stats();
    for (int i = attempt->first; i <= attempt->next; i++) {
        HoloKvClient *client = attempt->clients[i];
        stats->hits += client->session.hits - client->saved.hits;
        stats->misses += client->session.misses - client->saved.misses;
        if (client->session.commands > client->saved.commands)
            forget_obstacles(client);
    }
}

static void roll_back(const Attempt *attempt)
{
    for (int i = attempt->first; i <= attempt->next; i++) {
        HoloKvClient *client = attempt->clients[i];
        client->session = client->saved;
        client->output.length = client->saved_output;
        client->queue.length = client->session.queued.end;
        client->watches.length = client->session.watched.end;
        client->progress = (HoloProgress){0};
    }
}

bool holo_kv_is_transient(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
           error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE ||
           error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

const char *holo_kv_error_reply(ErrorData *error)
{
    int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
    if (category == ERRCODE_INTERNAL_ERROR || category == ERRCODE_SYSTEM_ERROR ||
        category == ERRCODE_INSUFFICIENT_RESOURCES)
        ereport(LOG,
                (errcode(error->sqlerrcode), errmsg("a Redis command failed: %s", error->message)));
    const char *code = error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE      ? "NOPERM"
                       : error->sqlerrcode == ERRCODE_READ_ONLY_SQL_TRANSACTION ? "READONLY"
                       : error->sqlerrcode == ERRCODE_WRONG_OBJECT_TYPE         ? "WRONGTYPE"
                                                                                : "ERR";
    return psprintf("%s %s", code, error->message);
}

static void blame(HoloKvClient *client, ErrorData *error)
{
    if (holo_kv_is_transient(error)) {
        int doublings = Min(client->setbacks, MOST_DOUBLINGS);
        client->setbacks = doublings + 1;
        client->is_broken |= client->has_hung_up && doublings == MOST_DOUBLINGS;
        client->resume_at = holo_nanoseconds() + (FIRST_PAUSE_NS << doublings);
        return;
    }
    if (parse(client) != HOLO_PARSE_DONE || request.count == 0) {
        client->is_broken = true;
        return;
    }
    bool is_exec = client->session.is_in_multi && holo_kv_is_word(request.arguments[0], "exec");
    if (is_exec && !client->is_careful) {
        client->is_careful = true;
        return;
    }
    if (is_exec)
        holo_kv_end_multi(&client->session);
    client->session.is_multi_spoiled |= client->session.is_in_multi;
    reply_error(client, holo_kv_error_reply(error));
    finish_request(client);
    forget_obstacles(client);
}

/* Returns how many commands the next attempt may run. */
static int recover(const Attempt *attempt, bool *defers)
{
    roll_back(attempt);
    if (attempt->done <= (attempt->is_committing ? 1 : 0)) {
        blame(attempt->last != NULL ? attempt->last : attempt->clients[attempt->first],
              attempt->error);
        return COMMANDS_PER_TRANSACTION;
    }
    if (!attempt->is_committing)
        return attempt->done;
    bool was_deferring = *defers;
    *defers = false;
    return was_deferring ? attempt->done : attempt->done / 2;
}

static int64 count_commands(HoloKvClient **clients, int count)
{
    int64 total = 0;
    for (int i = 0; i < count; i++)
        total += clients[i]->session.commands;
    return total;
}

int64 holo_kv_run_batch(HoloKvClient **clients, int count, size_t memory_limit)
{
    if (command_context == NULL) {
        command_context = AllocSetContextCreate(TopMemoryContext, "holo kv command", 1 << 16,
                                                1 << 16, ALLOCSET_DEFAULT_MAXSIZE);
        error_context =
            AllocSetContextCreate(TopMemoryContext, "holo kv error", ALLOCSET_DEFAULT_SIZES);
    }
    for (int i = 0; i < count; i++)
        clients[i]->last_command = clients[i]->session.commands + COMMANDS_PER_CLIENT;
    int64 before = count_commands(clients, count);
    int limit = COMMANDS_PER_TRANSACTION;
    bool defers = true;
    for (int first = 0; first < count;) {
        if (!has_turn(clients[first])) {
            first++;
            continue;
        }
        Attempt attempt = {.clients = clients,
                           .count = count,
                           .memory_limit = memory_limit,
                           .limit = limit,
                           .first = first,
                           .next = first};
        save(clients[first]);
        holo_kv_allow_deferral(defers);
        try_clients(&attempt);
        if (attempt.error != NULL) {
            limit = recover(&attempt, &defers);
        } else {
            confirm(&attempt);
            limit = COMMANDS_PER_TRANSACTION;
            first = attempt.next;
        }
        MemoryContextReset(error_context);
    }
    MemoryContextSwitchTo(TopMemoryContext);
    return count_commands(clients, count) - before;
}
