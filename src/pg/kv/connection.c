/* Commands about the connection itself. */
#include "pg/kv/command.h"

#include <sys/time.h>

#include "access/xlog.h"
#include "miscadmin.h"

#include "pg/kv/login.h"

static void run_auth(HoloKvCall *call)
{
    if (call->count > 3)
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    HoloBytes name =
        call->count == 3 ? call->arguments[1] : (HoloBytes){"default", strlen("default")};
    holo_kv_log_in(call, name, call->arguments[call->count - 1]);
    holo_kv_reply_ok(call);
}

static void check_name(HoloKvCall *call, HoloBytes name)
{
    if (name.length >= HOLO_KV_NAME_SIZE)
        holo_kv_refuse(call, "ERR Client names cannot be longer than %d bytes.",
                       HOLO_KV_NAME_SIZE - 1);
    for (size_t i = 0; i < name.length; i++)
        if (name.data[i] < '!' || name.data[i] > '~')
            holo_kv_refuse(
                call, "ERR Client names cannot contain spaces, newlines or special characters.");
}

static void set_name(HoloKvSession *session, HoloBytes name)
{
    memcpy(session->name, name.data, name.length);
    session->name[name.length] = '\0';
}

static void reply_greeting(HoloKvCall *call)
{
    HoloReply *reply = call->reply;
    holo_reply_map(reply, 7);
    holo_reply_text(reply, "server");
    holo_reply_text(reply, "redis");
    holo_reply_text(reply, "version");
    holo_reply_text(reply, HOLO_KV_REDIS_VERSION);
    holo_reply_text(reply, "proto");
    holo_reply_integer(reply, reply->is_resp3 ? 3 : 2);
    holo_reply_text(reply, "id");
    holo_reply_integer(reply, call->client->id);
    holo_reply_text(reply, "mode");
    holo_reply_text(reply, "standalone");
    holo_reply_text(reply, "role");
    holo_reply_text(reply, RecoveryInProgress() ? "replica" : "master");
    holo_reply_text(reply, "modules");
    holo_reply_array(reply, 0);
}

static void run_hello(HoloKvCall *call)
{
    int64 version = call->session->is_resp3 ? 3 : 2;
    if (call->count > 1)
        version = holo_kv_count_argument(call, 1, PG_INT64_MIN,
                                         "ERR Protocol version is not an integer or out of range");
    if (version != 2 && version != 3)
        holo_kv_refuse(call, "NOPROTO unsupported protocol version");
    const HoloBytes *login = NULL;
    const HoloBytes *name = NULL;
    for (int i = 2; i < call->count; i++) {
        if (holo_kv_argument_is(call, i, "auth") && i + 2 < call->count) {
            login = &call->arguments[i + 1];
            i += 2;
        } else if (holo_kv_argument_is(call, i, "setname") && i + 1 < call->count) {
            name = &call->arguments[++i];
            check_name(call, *name);
        } else {
            holo_kv_refuse(call, "ERR Syntax error in HELLO option '%s'",
                           holo_kv_excerpt(call->arguments[i]));
        }
    }
    if (login != NULL)
        holo_kv_log_in(call, login[0], login[1]);
    if (!OidIsValid(call->session->role))
        holo_kv_refuse(call, "NOAUTH HELLO must be called with the client already authenticated, "
                             "otherwise the HELLO <proto> AUTH <user> <pass> option can be used to "
                             "authenticate the client and select the RESP protocol version at the "
                             "same time");
    if (name != NULL)
        set_name(call->session, *name);
    call->reply->is_resp3 = call->session->is_resp3 = version == 3;
    reply_greeting(call);
}

static void describe_client(HoloKvCall *call)
{
    const HoloKvSession *session = call->session;
    holo_reply_verbatim(call->reply,
                        psprintf("id=%lld fd=%d name=%s db=%d user=%s resp=%d\n",
                                 (long long)call->client->id, call->client->socket, session->name,
                                 session->db, GetUserNameFromId(session->role, false),
                                 session->is_resp3 ? 3 : 2));
}

static void run_client(HoloKvCall *call)
{
    if (holo_kv_is_subcommand(call, "id", 2)) {
        holo_reply_integer(call->reply, call->client->id);
    } else if (holo_kv_is_subcommand(call, "getname", 2)) {
        const char *name = call->session->name;
        holo_kv_reply_value(call, (HoloBytes){name[0] != '\0' ? name : NULL, strlen(name)});
    } else if (holo_kv_is_subcommand(call, "setname", 3)) {
        check_name(call, call->arguments[2]);
        set_name(call->session, call->arguments[2]);
        holo_kv_reply_ok(call);
    } else if (holo_kv_is_subcommand(call, "setinfo", 4)) {
        if (!holo_kv_argument_is(call, 2, "lib-name") && !holo_kv_argument_is(call, 2, "lib-ver"))
            holo_kv_refuse(call, "ERR Unrecognized option '%s'",
                           holo_kv_excerpt(call->arguments[2]));
        holo_kv_reply_ok(call);
    } else if (holo_kv_is_subcommand(call, "info", 2)) {
        describe_client(call);
    } else {
        holo_kv_refuse_subcommand(call);
    }
}

static void run_echo(HoloKvCall *call)
{
    holo_reply_bytes(call->reply, call->arguments[1]);
}

static void run_ping(HoloKvCall *call)
{
    if (call->count > 2)
        holo_kv_refuse_arity(call);
    if (call->count == 2)
        run_echo(call);
    else
        holo_reply_status(call->reply, "PONG");
}

static void run_quit(HoloKvCall *call)
{
    call->session->is_closing = true;
    holo_kv_reply_ok(call);
}

static void run_select(HoloKvCall *call)
{
    call->session->db = holo_kv_database_argument(call, 1);
    holo_kv_reply_ok(call);
}

static void run_time(HoloKvCall *call)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    holo_reply_array(call->reply, 2);
    holo_reply_text(call->reply, psprintf("%lld", (long long)now.tv_sec));
    holo_reply_text(call->reply, psprintf("%lld", (long long)now.tv_usec));
}

const HoloKvCommand holo_kv_connection_commands[] = {
    {"auth", run_auth, -2, HOLO_KV_FOR_GUESTS, HOLO_KV_NO_KEYS, 0},
    {"client", run_client, -2, 0, HOLO_KV_NO_KEYS, 0},
    {"echo", run_echo, 2, 0, HOLO_KV_NO_KEYS, 0},
    {"hello", run_hello, -1, HOLO_KV_FOR_GUESTS, HOLO_KV_NO_KEYS, 0},
    {"ping", run_ping, -1, 0, HOLO_KV_NO_KEYS, 0},
    {"quit", run_quit, -1, HOLO_KV_FOR_GUESTS | HOLO_KV_NEVER_QUEUED, HOLO_KV_NO_KEYS, 0},
    {"select", run_select, 2, 0, HOLO_KV_NO_KEYS, 0},
    {"time", run_time, 1, 0, HOLO_KV_NO_KEYS, 0},
    {0},
};
