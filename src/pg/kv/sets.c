/* Commands on one set, and SMOVE. */
#include "pg/kv/collection.h"

static HoloKvCollection *open_set(HoloKvCall *call, int number)
{
    return holo_kv_open(call, call->arguments[number], HOLO_KV_SET);
}

static bool contains(const HoloKvCollection *set, HoloBytes name)
{
    return holo_kv_get(set, name).name.data != NULL;
}

static bool add(HoloKvCollection *set, HoloBytes name)
{
    return !contains(set, name) && holo_kv_put(set, (HoloMember){.name = name});
}

static void run_sadd(HoloKvCall *call)
{
    HoloKvCollection *set = open_set(call, 1);
    int64 added = 0;
    for (int i = 2; i < call->count; i++)
        added += add(set, call->arguments[i]);
    holo_kv_save(set);
    holo_reply_integer(call->reply, added);
}

static void run_smismember(HoloKvCall *call)
{
    const HoloKvCollection *set = open_set(call, 1);
    holo_reply_array(call->reply, call->count - 2);
    for (int i = 2; i < call->count; i++)
        holo_reply_integer(call->reply, contains(set, call->arguments[i]));
}

static void run_smembers(HoloKvCall *call)
{
    holo_kv_reply_members(call, HOLO_KV_SET, holo_kv_list(open_set(call, 1)), HOLO_KV_NAMES);
}

static void run_smove(HoloKvCall *call)
{
    HoloBytes name = call->arguments[3];
    HoloKvCollection *source = open_set(call, 1);
    HoloKvCollection *target = holo_kv_size(source) > 0 ? open_set(call, 2) : NULL;
    bool is_there = target != NULL && contains(source, name);
    if (is_there && !holo_bytes_equal(call->arguments[1], call->arguments[2])) {
        holo_kv_remove(source, name);
        holo_kv_save(source);
        add(target, name);
        holo_kv_save(target);
    }
    holo_reply_integer(call->reply, is_there);
}

const HoloKvCommand holo_kv_set_commands[] = {
    {"sadd", run_sadd, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"scard", holo_kv_run_size, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SET},
    {"sismember", holo_kv_run_contains, 3, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SET},
    {"smembers", run_smembers, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"smismember", run_smismember, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"smove", run_smove, 4, HOLO_KV_WRITE, HOLO_KV_TWO_KEYS, 0},
    {"srem", holo_kv_run_remove, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_SET},
    {0},
};
