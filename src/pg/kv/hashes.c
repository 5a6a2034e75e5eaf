/* Commands on hashes. */
#include "pg/kv/collection.h"

#include "core/resp/number.h"

static HoloKvCollection *open_hash(HoloKvCall *call)
{
    return holo_kv_open(call, call->arguments[1], HOLO_KV_HASH);
}

static HoloBytes field_value(HoloKvCall *call, const HoloKvCollection *hash)
{
    return holo_kv_get(hash, call->arguments[2]).value;
}

static void set_field(HoloKvCall *call, HoloKvCollection *hash, HoloBytes value)
{
    holo_kv_put(hash, (HoloMember){.name = call->arguments[2], .value = value});
    holo_kv_save(hash);
}

static void run_hset(HoloKvCall *call)
{
    if (call->count % 2 == 1)
        holo_kv_refuse_arity(call);
    HoloKvCollection *hash = open_hash(call);
    int64 added = 0;
    for (int i = 2; i < call->count; i += 2)
        added += holo_kv_put(
            hash, (HoloMember){.name = call->arguments[i], .value = call->arguments[i + 1]});
    holo_kv_save(hash);
    if (call->command->variant)
        holo_reply_integer(call->reply, added);
    else
        holo_kv_reply_ok(call);
}

static void run_hsetnx(HoloKvCall *call)
{
    HoloKvCollection *hash = open_hash(call);
    bool is_new = field_value(call, hash).data == NULL;
    if (is_new)
        set_field(call, hash, call->arguments[3]);
    holo_reply_integer(call->reply, is_new);
}

static void run_hincrby(HoloKvCall *call)
{
    int64 number = holo_kv_integer_argument(call, 3);
    HoloKvCollection *hash = open_hash(call);
    set_field(call, hash,
              holo_kv_add_integer(call, field_value(call, hash), &number,
                                  "ERR hash value is not an integer"));
    holo_reply_integer(call->reply, number);
}

static void run_hincrbyfloat(HoloKvCall *call)
{
    long double addend;
    if (!holo_resp_parse_long_double(call->arguments[3], &addend))
        holo_kv_refuse(call, HOLO_KV_NOT_FLOAT);
    if (isinf(addend))
        holo_kv_refuse(call, "ERR value is NaN or Infinity");
    HoloKvCollection *hash = open_hash(call);
    HoloBytes sum =
        holo_kv_add_float(call, field_value(call, hash), addend, "ERR hash value is not a float");
    set_field(call, hash, sum);
    holo_reply_bytes(call->reply, sum);
}

static void run_hget(HoloKvCall *call)
{
    holo_kv_reply_value(call, field_value(call, open_hash(call)));
}

static void run_hstrlen(HoloKvCall *call)
{
    holo_reply_integer(call->reply, (int64)field_value(call, open_hash(call)).length);
}

static void run_hmget(HoloKvCall *call)
{
    const HoloKvCollection *hash = open_hash(call);
    holo_reply_array(call->reply, call->count - 2);
    for (int i = 2; i < call->count; i++)
        holo_kv_reply_value(call, holo_kv_get(hash, call->arguments[i]).value);
}

/* The variant is the layout. */
static void run_hgetall(HoloKvCall *call)
{
    holo_kv_reply_members(call, HOLO_KV_HASH, holo_kv_list(open_hash(call)),
                          (HoloKvLayout)call->command->variant);
}

static void run_hvals(HoloKvCall *call)
{
    HoloKvMembers fields = holo_kv_list(open_hash(call));
    holo_reply_array(call->reply, fields.count);
    for (int64 i = 0; i < fields.count; i++)
        holo_reply_bytes(call->reply, fields.items[i].value);
}

const HoloKvCommand holo_kv_hash_commands[] = {
    {"hdel", holo_kv_run_remove, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_HASH},
    {"hexists", holo_kv_run_contains, 3, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_HASH},
    {"hget", run_hget, 3, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"hgetall", run_hgetall, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_FLAT},
    {"hincrby", run_hincrby, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"hincrbyfloat", run_hincrbyfloat, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"hkeys", run_hgetall, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_NAMES},
    {"hlen", holo_kv_run_size, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_HASH},
    {"hmget", run_hmget, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"hmset", run_hset, -4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, false},
    {"hset", run_hset, -4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, true},
    {"hsetnx", run_hsetnx, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"hstrlen", run_hstrlen, 3, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"hvals", run_hvals, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {0},
};
