#include "pg/kv/scan.h"

#include "common/pg_prng.h"
#include "miscadmin.h"

#include "core/resp/glob.h"
#include "core/resp/number.h"
#include "pg/kv/collection.h"
#include "pg/kv/pending.h"
#include "pg/kv/prefixes.h"
#include "pg/kv/table.h"

#define SLOTS (INT64CONST(1) << HOLO_KV_SLOT_BITS)
#define LIVE_KEYS                                                                                  \
    " FROM holo.kv WHERE slot >= $1 AND slot < $2 AND (expires IS NULL OR expires >= $3)"

typedef struct Scan {
    int db;
    uint64 cursor;
    int64 count;
    HoloBytes pattern;   /* NULL data for any */
    HoloBytes type_name; /* likewise */

    int64 seen;
    HoloKvMembers found;
} Scan;

HoloBytes holo_kv_pattern_argument(HoloKvCall *call, int number)
{
    if (call->arguments[number].length > HOLO_LONGEST_GLOB)
        holo_kv_refuse(call, "ERR pattern exceeds %d bytes", HOLO_LONGEST_GLOB);
    return call->arguments[number];
}

static uint64 cursor_argument(HoloKvCall *call, int number)
{
    const char *text = holo_kv_excerpt(call->arguments[number]);
    char *end;
    errno = 0;
    uint64 cursor = strtoull(text, &end, 10);
    if (*end != '\0' || errno != 0 || isspace((unsigned char)text[0]))
        holo_kv_refuse(call, "ERR invalid cursor");
    return cursor % SLOTS;
}

static void parse_options(HoloKvCall *call, int first, Scan *scan)
{
    scan->count = 10;
    for (int i = first; i < call->count; i += 2) {
        bool has_value = i + 1 < call->count;
        if (has_value && holo_kv_argument_is(call, i, "count"))
            scan->count = holo_kv_integer_argument(call, i + 1);
        else if (has_value && holo_kv_argument_is(call, i, "match"))
            scan->pattern = holo_kv_pattern_argument(call, i + 1);
        else if (has_value && holo_kv_argument_is(call, i, "type") && call->command->variant == 0)
            scan->type_name = call->arguments[i + 1];
        else
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
        if (scan->count < 1)
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    }
}

static bool matches(const Scan *scan, HoloBytes name)
{
    CHECK_FOR_INTERRUPTS();
    return scan->pattern.data == NULL || holo_resp_glob_matches(scan->pattern, name);
}

/* The one row past the count gives the next cursor. A key with an exposed prefix is out of reach.
 */
static void take_key(void *context, const Datum *values, const bool *nulls pg_attribute_unused())
{
    Scan *scan = context;
    if (scan->seen++ == scan->count) {
        scan->cursor = DatumGetInt64(values[2]) % SLOTS;
        return;
    }
    HoloBytes name = holo_kv_bytes_of(values[0]);
    HoloBytes rest;
    const char *type = holo_kv_type_name((HoloKvType)DatumGetChar(values[1]));
    if (matches(scan, name) && !OidIsValid(holo_kv_match_prefix(scan->db, name, &rest)) &&
        (scan->type_name.data == NULL || holo_kv_is_word(scan->type_name, type)))
        holo_kv_add_member(&scan->found, (HoloMember){.name = name});
}

/* The cursor becomes the next one, or 0. */
static void scan_keys(HoloKvCall *call, Scan *scan)
{
    int64 from = (int64)scan->cursor;
    bool is_whole = scan->count == PG_INT64_MAX;
    scan->db = call->session->db;
    scan->cursor = scan->seen = 0;
    holo_kv_table_open();
    holo_kv_settle();
    holo_kv_sql(&(HoloKvStatement){
        .text = is_whole ? "SELECT key, type" LIVE_KEYS
                         : "SELECT key, type, slot" LIVE_KEYS " ORDER BY slot LIMIT $4",
        .mode = is_whole ? HOLO_KV_READS_ALL : HOLO_KV_READS,
        HOLO_KV_PARAMETERS(HOLO_KV_INT8(scan->db * SLOTS + from),
                           HOLO_KV_INT8((scan->db + 1) * SLOTS), HOLO_KV_INT8(call->now),
                           HOLO_KV_INT8(scan->count + !is_whole)),
        .take = take_key,
        .context = scan,
    });

    /* Two keys may share a slot, and then both must be in one reply. */
    if (scan->cursor == (uint64)from && scan->seen > scan->count) {
        scan->count *= 2;
        scan_keys(call, scan);
    }
}

static void reply_cursor(HoloKvCall *call, uint64 cursor)
{
    char text[HOLO_RESP_NUMBER_SIZE];
    holo_reply_array(call->reply, 2);
    holo_reply_bytes(call->reply, (HoloBytes){text, holo_resp_print_integer((int64)cursor, text)});
}

static void run_scan(HoloKvCall *call)
{
    Scan scan = {.cursor = cursor_argument(call, 1)};
    parse_options(call, 2, &scan);
    scan_keys(call, &scan);
    reply_cursor(call, scan.cursor);
    holo_kv_reply_members(call, HOLO_KV_NONE, scan.found, HOLO_KV_NAMES);
}

static void run_keys(HoloKvCall *call)
{
    Scan scan = {.count = PG_INT64_MAX, .pattern = holo_kv_pattern_argument(call, 1)};
    scan_keys(call, &scan);
    holo_kv_reply_members(call, HOLO_KV_NONE, scan.found, HOLO_KV_NAMES);
}

static void run_randomkey(HoloKvCall *call)
{
    Scan scan = {.cursor = pg_prng_uint64(&pg_global_prng_state) % SLOTS, .count = 16};
    scan_keys(call, &scan);
    if (scan.found.count < scan.count) {
        scan = (Scan){.count = 2 * scan.count};
        scan_keys(call, &scan);
    }
    if (scan.found.count == 0)
        holo_reply_null(call->reply);
    else
        holo_reply_bytes(
            call->reply,
            scan.found.items[pg_prng_uint64(&pg_global_prng_state) % scan.found.count].name);
}

static void run_scan_members(HoloKvCall *call)
{
    HoloKvType type = (HoloKvType)call->command->variant;
    Scan scan = {.cursor = cursor_argument(call, 2)};
    HoloKvCollection *collection = holo_kv_open(call, call->arguments[1], type);
    if (collection->key.row.type != HOLO_KV_NONE)
        parse_options(call, 3, &scan);
    HoloKvMembers page = collection->is_spread
                             ? holo_kv_page_members(&collection->key.row, &scan.cursor, scan.count)
                             : holo_kv_list(collection);
    for (int64 i = 0; i < page.count; i++)
        if (matches(&scan, page.items[i].name))
            holo_kv_add_member(&scan.found, page.items[i]);
    reply_cursor(call, collection->is_spread ? scan.cursor : 0);

    /* These are flat arrays of strings in RESP3 too. */
    HoloKvCall plain = *call;
    plain.reply = &(HoloReply){.buffer = call->reply->buffer};
    holo_kv_reply_members(&plain, type, scan.found,
                          type == HOLO_KV_SET ? HOLO_KV_NAMES : HOLO_KV_FLAT);
}

static void take_census(void *context, const Datum *values, const bool *nulls pg_attribute_unused())
{
    *(HoloKvCensus *)context = (HoloKvCensus){DatumGetInt64(values[0]), DatumGetInt64(values[1])};
}

HoloKvCensus holo_kv_census(HoloKvCall *call, int db)
{
    HoloKvCensus census = {0};
    holo_kv_table_open();
    holo_kv_settle();
    holo_kv_sql(&(HoloKvStatement){
        .text = "SELECT count(*), count(expires)" LIVE_KEYS,
        .mode = HOLO_KV_READS_ALL,
        HOLO_KV_PARAMETERS(HOLO_KV_INT8(db * SLOTS), HOLO_KV_INT8((db + 1) * SLOTS),
                           HOLO_KV_INT8(call->now)),
        .take = take_census,
        .context = &census,
    });
    return census;
}

static void run_dbsize(HoloKvCall *call)
{
    holo_reply_integer(call->reply, holo_kv_census(call, call->session->db).keys);
}

static void run_flush(HoloKvCall *call)
{
    if (call->count > 2 || (call->count == 2 && !holo_kv_argument_is(call, 1, "sync") &&
                            !holo_kv_argument_is(call, 1, "async")))
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    holo_kv_table_open();
    holo_kv_settle();
    holo_kv_sql(&(HoloKvStatement){
        .text =
            call->command->variant ? "DELETE FROM holo.kv" : "DELETE FROM holo.kv WHERE db = $1",
        .mode = HOLO_KV_WRITES_ALL,
        HOLO_KV_PARAMETERS(HOLO_KV_INT8(call->session->db)),
    });
    holo_kv_reply_ok(call);
}

const HoloKvCommand holo_kv_scan_commands[] = {
    {"dbsize", run_dbsize, 1, HOLO_KV_READ, HOLO_KV_NO_KEYS, 0},
    {"flushall", run_flush, -1, HOLO_KV_WRITE | HOLO_KV_ALL_KEYS, HOLO_KV_NO_KEYS, true},
    {"flushdb", run_flush, -1, HOLO_KV_WRITE | HOLO_KV_ALL_KEYS, HOLO_KV_NO_KEYS, false},
    {"hscan", run_scan_members, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_HASH},
    {"keys", run_keys, 2, HOLO_KV_READ, HOLO_KV_NO_KEYS, 0},
    {"randomkey", run_randomkey, 1, HOLO_KV_READ, HOLO_KV_NO_KEYS, 0},
    {"scan", run_scan, -2, HOLO_KV_READ, HOLO_KV_NO_KEYS, 0},
    {"sscan", run_scan_members, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SET},
    {"zscan", run_scan_members, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SORTED_SET},
    {0},
};
