/* Commands on strings. */
#include "pg/kv/expiry.h"

#include "core/resp/number.h"

typedef struct Options {
    bool nx;
    bool xx;
    bool gets;
    bool has_no_time; /* KEEPTTL for SET, and PERSIST for GETEX */
    int time_argument;
    int time_form;
} Options;

static HoloKvKey find_string(HoloKvCall *call)
{
    return holo_kv_find_typed(call, call->arguments[1], HOLO_KV_STRING);
}

/* It keeps any expiry. */
static void change(HoloKvKey *key, HoloBytes value)
{
    key->row.type = HOLO_KV_STRING;
    key->row.members = 0;
    key->row.value = value;
    holo_kv_store(key);
}

static void overwrite(HoloKvCall *call, HoloBytes name, HoloBytes value, int64 expires)
{
    HoloKvKey key = holo_kv_find(call, name, false);
    key.row.expires = expires;
    change(&key, value);
}

static int time_form_of(HoloBytes word)
{
    static const char *const words[] = {"px", "ex", "pxat", "exat"};
    for (size_t form = 0; form < lengthof(words); form++)
        if (holo_kv_is_word(word, words[form]))
            return (int)form;
    return -1;
}

static Options parse_options(HoloKvCall *call, bool is_set)
{
    Options options = {0};
    for (int i = is_set ? 3 : 2; i < call->count; i++) {
        int form = time_form_of(call->arguments[i]);
        bool has_time = options.time_argument > 0;
        if (form >= 0 && i + 1 < call->count && !options.has_no_time &&
            (!has_time || form == options.time_form)) {
            options.time_form = form;
            options.time_argument = ++i;
        } else if (is_set && !options.xx && holo_kv_argument_is(call, i, "nx")) {
            options.nx = true;
        } else if (is_set && !options.nx && holo_kv_argument_is(call, i, "xx")) {
            options.xx = true;
        } else if (is_set && holo_kv_argument_is(call, i, "get")) {
            options.gets = true;
        } else if (!has_time && holo_kv_argument_is(call, i, is_set ? "keepttl" : "persist")) {
            options.has_no_time = true;
        } else {
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
        }
    }
    return options;
}

static int64 time_of(HoloKvCall *call, Options options)
{
    return options.time_argument > 0
               ? holo_kv_time_argument(call, options.time_argument, options.time_form, 1)
               : 0;
}

static void run_set(HoloKvCall *call)
{
    Options options = parse_options(call, true);
    int64 expires = time_of(call, options);
    HoloKvKey key =
        options.gets ? find_string(call) : holo_kv_find(call, call->arguments[1], false);
    bool applies = key.row.type == HOLO_KV_NONE ? !options.xx : !options.nx;
    if (options.gets || !applies)
        holo_kv_reply_value(call, options.gets ? key.row.value : (HoloBytes){0});
    else
        holo_kv_reply_ok(call);
    if (!options.has_no_time)
        key.row.expires = expires;
    if (applies)
        change(&key, call->arguments[2]);
}

static void run_setex(HoloKvCall *call)
{
    overwrite(call, call->arguments[1], call->arguments[3],
              holo_kv_time_argument(call, 2, call->command->variant, 1));
    holo_kv_reply_ok(call);
}

/* SETNX is MSETNX of one key. */
static void run_mset(HoloKvCall *call)
{
    bool needs_missing = call->command->variant;
    if (call->count % 2 == 0)
        holo_kv_refuse_arity(call);
    bool applies = true;
    for (int i = 1; needs_missing && applies && i < call->count; i += 2)
        applies = holo_kv_find(call, call->arguments[i], false).row.type == HOLO_KV_NONE;
    for (int i = 1; applies && i < call->count; i += 2)
        overwrite(call, call->arguments[i], call->arguments[i + 1], 0);
    if (needs_missing)
        holo_reply_integer(call->reply, applies);
    else
        holo_kv_reply_ok(call);
}

static void run_get(HoloKvCall *call)
{
    holo_kv_reply_value(call, find_string(call).row.value);
}

static void run_mget(HoloKvCall *call)
{
    holo_reply_array(call->reply, call->count - 1);
    for (int i = 1; i < call->count; i++) {
        HoloKvKey key = holo_kv_find(call, call->arguments[i], true);
        holo_kv_reply_value(call, key.row.type == HOLO_KV_STRING ? key.row.value : (HoloBytes){0});
    }
}

static void run_getset(HoloKvCall *call)
{
    HoloKvKey key = find_string(call);
    holo_kv_reply_value(call, key.row.value);
    key.row.expires = 0;
    change(&key, call->arguments[2]);
}

static void run_getdel(HoloKvCall *call)
{
    HoloKvKey key = find_string(call);
    holo_kv_reply_value(call, key.row.value);
    holo_kv_delete(&key);
}

static void run_getex(HoloKvCall *call)
{
    Options options = parse_options(call, false);
    HoloKvKey key = find_string(call);
    holo_kv_reply_value(call, key.row.value);
    if (key.row.type != HOLO_KV_NONE && options.time_argument > 0)
        holo_kv_expire_at(call, &key, time_of(call, options));
    else if (options.has_no_time)
        holo_kv_persist(&key);
}

/* The variant is the sign. */
static void run_incr(HoloKvCall *call)
{
    int64 number = call->count == 3 ? holo_kv_integer_argument(call, 2) : 1;
    if (number == PG_INT64_MIN && call->command->variant < 0)
        holo_kv_refuse(call, "ERR decrement would overflow");
    number *= call->command->variant;
    HoloKvKey key = find_string(call);
    change(&key, holo_kv_add_integer(call, key.row.value, &number, HOLO_KV_NOT_INTEGER));
    holo_reply_integer(call->reply, number);
}

static void run_incrbyfloat(HoloKvCall *call)
{
    HoloKvKey key = find_string(call);
    long double addend;
    if (!holo_resp_parse_long_double(call->arguments[2], &addend))
        holo_kv_refuse(call, HOLO_KV_NOT_FLOAT);
    change(&key, holo_kv_add_float(call, key.row.value, addend, HOLO_KV_NOT_FLOAT));
    holo_reply_bytes(call->reply, key.row.value);
}

static void run_strlen(HoloKvCall *call)
{
    holo_reply_integer(call->reply, (int64)find_string(call).row.value.length);
}

/* Writes over part of the string, after padding it with zeros. */
static void splice(HoloKvCall *call, HoloKvKey *key, uint64 offset, HoloBytes part)
{
    HoloBytes old = key->row.value;
    if (offset + part.length > HOLO_RESP_LONGEST_ARGUMENT)
        holo_kv_refuse(call, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    size_t length = Max(old.length, offset + part.length);
    char *value = palloc0(length);
    if (old.data != NULL)
        memcpy(value, old.data, old.length);
    memcpy(value + offset, part.data, part.length);
    change(key, (HoloBytes){value, length});
}

static void run_append(HoloKvCall *call)
{
    HoloKvKey key = find_string(call);
    splice(call, &key, key.row.value.length, call->arguments[2]);
    holo_reply_integer(call->reply, (int64)key.row.value.length);
}

static void run_setrange(HoloKvCall *call)
{
    int64 offset = holo_kv_integer_argument(call, 2);
    if (offset < 0)
        holo_kv_refuse(call, "ERR offset is out of range");
    HoloKvKey key = find_string(call);
    if (call->arguments[3].length > 0)
        splice(call, &key, offset, call->arguments[3]);
    holo_reply_integer(call->reply, (int64)key.row.value.length);
}

static void run_getrange(HoloKvCall *call)
{
    int64 first = holo_kv_integer_argument(call, 2);
    int64 last = holo_kv_integer_argument(call, 3);
    HoloBytes value = find_string(call).row.value;
    int64 length = (int64)value.length;
    bool is_backward = last < 0 && first < 0 && first > last;
    first = first < 0 ? Max(first + length, 0) : first;
    last = Min(last < 0 ? Max(last + length, 0) : last, length - 1);
    holo_reply_bytes(call->reply, is_backward || first > last
                                      ? (HoloBytes){"", 0}
                                      : (HoloBytes){value.data + first, last - first + 1});
}

/* GETBIT and SETBIT. */
static void run_bit(HoloKvCall *call)
{
    static const char *const bad_offset = "ERR bit offset is not an integer or out of range";
    static const char *const bad_bit = "ERR bit is not an integer or out of range";
    uint64 offset = holo_kv_count_argument(call, 2, 0, bad_offset);
    if (offset / 8 >= HOLO_RESP_LONGEST_ARGUMENT)
        holo_kv_refuse(call, "%s", bad_offset);
    int64 bit = call->count == 4 ? holo_kv_count_argument(call, 3, 0, bad_bit) : 0;
    if (bit > 1)
        holo_kv_refuse(call, "%s", bad_bit);
    HoloKvKey key = find_string(call);
    int mask = 0x80 >> offset % 8;
    int byte = offset / 8 < key.row.value.length ? key.row.value.data[offset / 8] : 0;
    if (call->count == 4)
        splice(call, &key, offset / 8,
               (HoloBytes){&(char){(char)(bit ? byte | mask : byte & ~mask)}, 1});
    holo_reply_integer(call->reply, (byte & mask) != 0);
}

const HoloKvCommand holo_kv_string_commands[] = {
    {"append", run_append, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"decr", run_incr, 2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, -1},
    {"decrby", run_incr, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, -1},
    {"get", run_get, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"getbit", run_bit, 3, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"getdel", run_getdel, 2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"getex", run_getex, -2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"getrange", run_getrange, 4, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"getset", run_getset, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"incr", run_incr, 2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 1},
    {"incrby", run_incr, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 1},
    {"incrbyfloat", run_incrbyfloat, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"mget", run_mget, -2, HOLO_KV_READ, HOLO_KV_EVERY_KEY, 0},
    {"mset", run_mset, -3, HOLO_KV_WRITE, HOLO_KV_PAIRED_KEYS, false},
    {"msetnx", run_mset, -3, HOLO_KV_WRITE, HOLO_KV_PAIRED_KEYS, true},
    {"psetex", run_setex, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_MILLISECONDS},
    {"set", run_set, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"setbit", run_bit, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"setex", run_setex, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_SECONDS},
    {"setnx", run_mset, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, true},
    {"setrange", run_setrange, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"strlen", run_strlen, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"substr", run_getrange, 4, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {0},
};
