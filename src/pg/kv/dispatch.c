#include "pg/kv/dispatch.h"

#include "access/xact.h"

#include "pg/kv/locks.h"
#include "pg/kv/multi.h"
#include "pg/kv/pending.h"
#include "pg/kv/transaction.h"

#define BUCKETS 1024
#define LONGEST_NAME 32
#define ECHOED_LENGTH 128

/* A command that has lost its keys to other workers this often runs alone. */
#define MOST_CONFLICTS 2

static const HoloKvCommand *buckets[BUCKETS];

static const HoloKvCommand **bucket_of(HoloBytes name)
{
    uint32 hash = 0;
    for (size_t i = 0; i < Min(name.length, LONGEST_NAME); i++)
        hash = hash * 31 + (name.data[i] | 0x20);
    while (buckets[hash % BUCKETS] != NULL && !holo_kv_is_word(name, buckets[hash % BUCKETS]->name))
        hash++;
    return &buckets[hash % BUCKETS];
}

List *holo_kv_all_commands(void)
{
    static const HoloKvCommand *const groups[] = {
        holo_kv_algebra_commands,    holo_kv_connection_commands, holo_kv_expiry_commands,
        holo_kv_hash_commands,       holo_kv_info_commands,       holo_kv_key_commands,
        holo_kv_lcs_commands,        holo_kv_multi_commands,      holo_kv_random_commands,
        holo_kv_range_commands,      holo_kv_scan_commands,       holo_kv_set_commands,
        holo_kv_sorted_set_commands, holo_kv_string_commands,
    };
    List *commands = NIL;
    for (size_t i = 0; i < lengthof(groups); i++)
        for (const HoloKvCommand *command = groups[i]; command->name != NULL; command++)
            commands = lappend(commands, unconstify(HoloKvCommand *, command));
    return commands;
}

const HoloKvCommand *holo_kv_find_command(HoloBytes name)
{
    static bool is_filled;
    ListCell *cell;
    foreach (cell, is_filled ? NIL : holo_kv_all_commands()) {
        const HoloKvCommand *command = lfirst(cell);
        *bucket_of((HoloBytes){command->name, strlen(command->name)}) = command;
    }
    is_filled = true;
    return *bucket_of(name);
}

static const char *describe_unknown(const HoloRequest *request)
{
    StringInfo echo = makeStringInfo();
    for (int i = 1; i < request->count && echo->len < ECHOED_LENGTH; i++)
        appendStringInfo(echo, "'%.*s' ", ECHOED_LENGTH - echo->len,
                         holo_kv_excerpt(request->arguments[i]));
    return psprintf("ERR unknown command '%s', with args beginning with: %s",
                    holo_kv_excerpt(request->arguments[0]), echo->data);
}

/* NULL if the command may run. */
static const char *objection(const HoloKvCommand *command, const HoloRequest *request,
                             const HoloKvSession *session)
{
    if (!holo_kv_fits_arity(request->count, command->arity))
        return psprintf("ERR wrong number of arguments for '%s' command", command->name);
    if (!OidIsValid(session->role) && (command->flags & HOLO_KV_FOR_GUESTS) == 0)
        return "NOAUTH Authentication required.";
    if ((command->flags & HOLO_KV_WRITE) != 0 && XactReadOnly)
        return "READONLY You can't write against a read only replica.";
    return NULL;
}

static bool lock_keys(const HoloKvCommand *command, const HoloRequest *request)
{
    HoloKvKeys keys = command->keys;
    int end = keys <= HOLO_KV_TWO_KEYS ? 1 + (int)keys : request->count;
    for (int i = 1; i < end; i += keys == HOLO_KV_PAIRED_KEYS ? 2 : 1)
        if (!holo_kv_try_lock(request->arguments[i]))
            return false;
    return true;
}

bool holo_kv_lock_request(const HoloRequest *request)
{
    return lock_keys(holo_kv_find_command(request->arguments[0]), request);
}

static HoloKvOutcome lock(HoloKvCall *call, const HoloRequest *request)
{
    HoloKvClient *client = call->client;
    bool is_exec = call->session->is_in_multi && strcmp(call->command->name, "exec") == 0;
    int flags = is_exec ? call->session->queued_flags : call->command->flags;
    call->writes = (flags & HOLO_KV_WRITE) != 0;
    if (!call->writes && !holo_kv_is_locking())
        return HOLO_KV_DONE;
    if (!holo_kv_enter_gate((flags & HOLO_KV_ALL_KEYS) != 0 || client->conflicts >= MOST_CONFLICTS))
        return HOLO_KV_NEW_TRANSACTION;
    if (is_exec ? !holo_kv_lock_multi(client) : !lock_keys(call->command, request)) {
        client->conflicts++;
        client->last_command = call->session->commands;
        return HOLO_KV_LATER;
    }
    holo_kv_see_commits();
    return HOLO_KV_DONE;
}

static void run(HoloKvCall *call)
{
    sigjmp_buf refusal;
    if (OidIsValid(call->session->role))
        holo_kv_become(call->session->role);
    holo_kv_settle_if_needed();
    call->reply_start = call->reply->buffer->length;
    call->refusal = &refusal;
    if (sigsetjmp(refusal, 0) == 0)
        call->command->run(call);
    call->refusal = NULL;
}

void holo_kv_run_request(const HoloKvCall *exec, const HoloRequest *request)
{
    HoloKvCall call = *exec;
    call.command = holo_kv_find_command(request->arguments[0]);
    call.count = request->count;
    call.arguments = request->arguments;
    call.writes = (call.command->flags & HOLO_KV_WRITE) != 0;
    run(&call);
}

HoloKvOutcome holo_kv_dispatch(HoloKvClient *client, const HoloRequest *request)
{
    HoloKvSession *session = &client->session;
    HoloKvCall call = {
        .command = holo_kv_find_command(request->arguments[0]),
        .count = request->count,
        .arguments = request->arguments,
        .client = client,
        .session = session,
        .reply = &(HoloReply){.buffer = &client->output, .is_resp3 = session->is_resp3},
    };
    const char *error = call.command == NULL ? describe_unknown(request)
                                             : objection(call.command, request, session);
    if (call.command == NULL || error != NULL) {
        session->is_multi_spoiled |= session->is_in_multi;
        holo_reply_error(call.reply, error);
        return HOLO_KV_DONE;
    }
    if (session->is_in_multi && (call.command->flags & HOLO_KV_NEVER_QUEUED) == 0) {
        holo_kv_enqueue(&call, (HoloBytes){client->input.data + session->consumed, request->size});
        return HOLO_KV_DONE;
    }
    HoloKvOutcome outcome = lock(&call, request);
    if (outcome == HOLO_KV_DONE) {
        call.now = holo_kv_clock();
        run(&call);
    }
    return outcome;
}
