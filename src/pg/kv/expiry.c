#include "pg/kv/expiry.h"

#include "common/int.h"

typedef struct Conditions {
    bool nx;
    bool xx;
    bool gt;
    bool lt;
} Conditions;

int64 holo_kv_time_argument(HoloKvCall *call, int number, int form, int64 least)
{
    int64 time = holo_kv_integer_argument(call, number);
    if (time < least ||
        pg_mul_s64_overflow(time, (form & HOLO_KV_SECONDS) != 0 ? 1000 : 1, &time) ||
        pg_add_s64_overflow(time, (form & HOLO_KV_ABSOLUTE) != 0 ? 0 : call->now, &time))
        holo_kv_refuse(call, "ERR invalid expire time in '%s' command", call->command->name);
    return time;
}

void holo_kv_expire_at(HoloKvCall *call, HoloKvKey *key, int64 time)
{
    key->row.expires = time;
    if (time <= call->now)
        holo_kv_clear(key);
    holo_kv_store(key);
}

bool holo_kv_persist(HoloKvKey *key)
{
    if (key->row.expires == 0)
        return false;
    key->row.expires = 0;
    holo_kv_store(key);
    return true;
}

static Conditions parse_conditions(HoloKvCall *call)
{
    Conditions is = {0};
    for (int i = 3; i < call->count; i++) {
        if (holo_kv_argument_is(call, i, "nx"))
            is.nx = true;
        else if (holo_kv_argument_is(call, i, "xx"))
            is.xx = true;
        else if (holo_kv_argument_is(call, i, "gt"))
            is.gt = true;
        else if (holo_kv_argument_is(call, i, "lt"))
            is.lt = true;
        else
            holo_kv_refuse(call, "ERR Unsupported option %s", holo_kv_excerpt(call->arguments[i]));
    }
    if (is.nx && (is.xx || is.gt || is.lt))
        holo_kv_refuse(call, "ERR NX and XX, GT or LT options at the same time are not compatible");
    if (is.gt && is.lt)
        holo_kv_refuse(call, "ERR GT and LT options at the same time are not compatible");
    return is;
}

static bool allows(Conditions is, int64 current, int64 time)
{
    if (current == 0)
        return !is.xx && !is.gt;
    return !is.nx && (!is.gt || time > current) && (!is.lt || time < current);
}

static void run_expire(HoloKvCall *call)
{
    Conditions conditions = parse_conditions(call);
    int64 time = holo_kv_time_argument(call, 2, call->command->variant, PG_INT64_MIN);
    HoloKvKey key = holo_kv_find(call, call->arguments[1], true);
    bool applies = key.row.type != HOLO_KV_NONE && allows(conditions, key.row.expires, time);
    if (applies)
        holo_kv_expire_at(call, &key, time);
    holo_reply_integer(call->reply, applies);
}

static void run_persist(HoloKvCall *call)
{
    HoloKvKey key = holo_kv_find(call, call->arguments[1], true);
    holo_reply_integer(call->reply, holo_kv_persist(&key));
}

static void run_ttl(HoloKvCall *call)
{
    int form = call->command->variant;
    HoloKvKey key = holo_kv_find(call, call->arguments[1], false);
    int64 time = key.row.expires - ((form & HOLO_KV_ABSOLUTE) != 0 ? 0 : call->now);
    if ((form & HOLO_KV_SECONDS) != 0)
        time = time / 1000 + (time % 1000 >= 500);
    holo_reply_integer(call->reply, key.row.type == HOLO_KV_NONE ? -2
                                    : key.row.expires == 0       ? -1
                                                                 : time);
}

#define AT_SECOND (HOLO_KV_ABSOLUTE | HOLO_KV_SECONDS)

const HoloKvCommand holo_kv_expiry_commands[] = {
    {"expire", run_expire, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_SECONDS},
    {"expireat", run_expire, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, AT_SECOND},
    {"expiretime", run_ttl, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, AT_SECOND},
    {"persist", run_persist, 2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"pexpire", run_expire, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_MILLISECONDS},
    {"pexpireat", run_expire, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_ABSOLUTE},
    {"pexpiretime", run_ttl, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_ABSOLUTE},
    {"pttl", run_ttl, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_MILLISECONDS},
    {"ttl", run_ttl, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SECONDS},
    {0},
};
