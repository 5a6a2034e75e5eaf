/* Commands about the server: COMMAND, CONFIG GET and INFO. */
#include "pg/kv/dispatch.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/formatting.h"

#include "core/resp/glob.h"
#include "core/resp/identity.h"
#include "pg/kv/scan.h"
#include "pg/kv/stats.h"

static void describe_command(HoloReply *reply, const HoloKvCommand *command)
{
    static const int positions[][3] = {
        [HOLO_KV_ONE_KEY] = {1, 1, 1},      [HOLO_KV_TWO_KEYS] = {1, 2, 1},
        [HOLO_KV_EVERY_KEY] = {1, -1, 1},   [HOLO_KV_PAIRED_KEYS] = {1, -1, 2},
        [HOLO_KV_COUNTED_KEYS] = {0, 0, 0},
    };
    if (command == NULL) {
        holo_reply_null(reply);
        return;
    }
    holo_reply_array(reply, 10);
    holo_reply_text(reply, command->name);
    holo_reply_integer(reply, command->arity);
    bool has_access = (command->flags & (HOLO_KV_READ | HOLO_KV_WRITE)) != 0;
    holo_reply_set(reply, has_access + (command->keys == HOLO_KV_COUNTED_KEYS));
    if (has_access)
        holo_reply_status(reply, (command->flags & HOLO_KV_WRITE) != 0 ? "write" : "readonly");
    if (command->keys == HOLO_KV_COUNTED_KEYS)
        holo_reply_status(reply, "movablekeys");
    for (int i = 0; i < 3; i++)
        holo_reply_integer(reply, positions[command->keys][i]);

    /* ACL categories, tips, specifications of keys, and subcommands. */
    for (int i = 0; i < 4; i++)
        holo_reply_set(reply, 0);
}

static void describe_commands(HoloKvCall *call, bool gives_names)
{
    List *commands = NIL;
    for (int i = 2; i < call->count; i++)
        commands = lappend(commands,
                           unconstify(HoloKvCommand *, holo_kv_find_command(call->arguments[i])));
    if (commands == NIL)
        commands = holo_kv_all_commands();
    holo_reply_array(call->reply, list_length(commands));
    ListCell *cell;
    foreach (cell, commands) {
        const HoloKvCommand *command = lfirst(cell);
        if (gives_names)
            holo_reply_text(call->reply, command->name);
        else
            describe_command(call->reply, command);
    }
}

static void run_command(HoloKvCall *call)
{
    if (call->count == 1 || holo_kv_is_subcommand(call, "info", -2))
        describe_commands(call, false);
    else if (holo_kv_is_subcommand(call, "list", 2))
        describe_commands(call, true);
    else if (holo_kv_is_subcommand(call, "count", 2))
        holo_reply_integer(call->reply, list_length(holo_kv_all_commands()));
    else
        holo_kv_refuse_subcommand(call);
}

static bool is_asked_for(HoloKvCall *call, const char *name)
{
    for (int i = 2; i < call->count; i++) {
        HoloBytes given = holo_kv_pattern_argument(call, i);
        const char *pattern = asc_tolower(given.data, given.length);
        if (holo_resp_glob_matches((HoloBytes){pattern, strlen(pattern)},
                                   (HoloBytes){name, strlen(name)}))
            return true;
    }
    return false;
}

static void run_config(HoloKvCall *call)
{
    if (!holo_kv_is_subcommand(call, "get", -3))
        holo_kv_refuse_subcommand(call);
    const char *settings[][2] = {
        {"appendfsync", "always"},
        {"appendonly", "yes"},
        {"databases", psprintf("%d", HOLO_KV_DATABASES)},
        {"maxclients", psprintf("%d", holo_kv_settings.max_connections)},
        {"maxmemory", "0"},
        {"maxmemory-policy", "noeviction"},
        {"notify-keyspace-events", ""},
        {"port", psprintf("%d", holo_kv_settings.port)},
        {"proto-max-bulk-len", psprintf("%zu", HOLO_RESP_LONGEST_ARGUMENT)},
        {"save", ""},
        {"timeout", "0"},
    };
    size_t count = 0;
    for (size_t i = 0; i < lengthof(settings); i++)
        if (is_asked_for(call, settings[i][0]))
            memmove(settings[count++], settings[i], sizeof *settings);
    holo_reply_map(call->reply, (int64)count);
    for (size_t i = 0; i < 2 * count; i++)
        holo_reply_text(call->reply, settings[i / 2][i % 2]);
}

/* A section that is not a default one must be named, or "all" asked for. */
static bool begin_section(HoloKvCall *call, StringInfo text, const char *title, bool is_default)
{
    const char *name = asc_tolower(title, strlen(title));
    bool is_wanted = is_default && call->count == 1;
    for (int i = 1; i < call->count; i++)
        is_wanted |= holo_kv_argument_is(call, i, name) || holo_kv_argument_is(call, i, "all") ||
                     holo_kv_argument_is(call, i, "everything") ||
                     (is_default && holo_kv_argument_is(call, i, "default"));
    if (is_wanted)
        appendStringInfo(text, "%s# %s\r\n", text->len > 0 ? "\r\n" : "", title);
    return is_wanted;
}

static void add_number(StringInfo text, const char *name, int64 value)
{
    appendStringInfo(text, "%s:%lld\r\n", name, (long long)value);
}

static void add_stats(StringInfo text, const HoloKvStats *stats)
{
    add_number(text, "total_connections_received", stats->total_connections);
    add_number(text, "total_commands_processed", stats->commands);
    add_number(text, "instantaneous_ops_per_sec", stats->commands_per_second);
    add_number(text, "keyspace_hits", stats->hits);
    add_number(text, "keyspace_misses", stats->misses);
    add_number(text, "total_commits", stats->commits);
}

static void add_keyspace(HoloKvCall *call, StringInfo text)
{
    for (int db = 0; db < HOLO_KV_DATABASES; db++) {
        HoloKvCensus census = holo_kv_census(call, db);
        if (census.keys > 0)
            appendStringInfo(text, "db%d:keys=%lld,expires=%lld,avg_ttl=0\r\n", db,
                             (long long)census.keys, (long long)census.expiring);
    }
}

static void run_info(HoloKvCall *call)
{
    StringInfo text = makeStringInfo();
    HoloKvStats stats = holo_kv_total_stats();
    if (begin_section(call, text, "Server", true)) {
        appendStringInfoString(text, "redis_version:" HOLO_KV_REDIS_VERSION "\r\n"
                                     "redis_mode:standalone\r\nserver_name:holo\r\n");
        add_number(text, "process_id", MyProcPid);
        add_number(text, "tcp_port", holo_kv_settings.port);
        add_number(text, "uptime_in_seconds", call->now / 1000 - MyStartTime);
    }
    if (begin_section(call, text, "Clients", true)) {
        add_number(text, "connected_clients", stats.connections);
        add_number(text, "maxclients", holo_kv_settings.max_connections);
    }
    if (begin_section(call, text, "Persistence", true))
        add_number(text, "loading", 0);
    if (begin_section(call, text, "Stats", true))
        add_stats(text, &stats);
    if (begin_section(call, text, "Replication", true))
        appendStringInfo(text, "role:%s\r\n", RecoveryInProgress() ? "slave" : "master");
    if (begin_section(call, text, "Latencystats", true))
        appendStringInfo(text, "latency_percentiles_usec_all:p50=%lld,p99=%lld,p99.9=%lld\r\n",
                         (long long)holo_kv_latency(&stats, 0.5),
                         (long long)holo_kv_latency(&stats, 0.99),
                         (long long)holo_kv_latency(&stats, 0.999));
    if (begin_section(call, text, "Cluster", true))
        add_number(text, "cluster_enabled", 0);

    /* It reads the table, and clients send a bare INFO on connecting. */
    if (begin_section(call, text, "Keyspace", false))
        add_keyspace(call, text);
    holo_reply_verbatim(call->reply, text->data);
}

const HoloKvCommand holo_kv_info_commands[] = {
    {"command", run_command, -1, 0, HOLO_KV_NO_KEYS, 0},
    {"config", run_config, -2, 0, HOLO_KV_NO_KEYS, 0},
    {"info", run_info, -1, 0, HOLO_KV_NO_KEYS, 0},
    {0},
};
