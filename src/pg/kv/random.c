/* Commands that pick members at random. The variant is the type. */
#include "pg/kv/collection.h"

#include "common/pg_prng.h"

/* Members of a large collection are drawn from a page of at least this many, at a random place. */
#define LEAST_POOL 32

#define MOST_DRAWS (1 << 24)

static int64 random_below(int64 limit)
{
    return (int64)pg_prng_uint64_range(&pg_global_prng_state, 0, limit - 1);
}

/* At least `count` distinct members, if there are so many. The list is the caller's own. */
static HoloKvMembers gather_pool(const HoloKvCollection *collection, int64 count)
{
    HoloKvMembers pool = {0};
    HoloKvMembers rest;
    int64 size = Max(count, LEAST_POOL);
    if (collection->is_spread && size < holo_kv_size(collection) / 2) {
        uint64 cursor = random_below(INT64CONST(1) << HOLO_KV_SLOT_BITS);
        pool = holo_kv_page_members(&collection->key.row, &cursor, size);
        if (pool.count == size)
            return pool;
        rest = holo_kv_page_members(&collection->key.row, &(uint64){0}, size - pool.count);
    } else {
        rest = holo_kv_list(collection);
    }
    for (int64 i = 0; i < rest.count; i++)
        holo_kv_add_member(&pool, rest.items[i]);
    return pool;
}

/* A negative count allows repeats. */
static HoloKvMembers draw(const HoloKvCollection *collection, int64 count)
{
    HoloKvMembers pool = gather_pool(collection, count < 0 ? -count : count);
    HoloKvMembers drawn = {0};
    while (pool.count > 0 && drawn.count < (count < 0 ? -count : count)) {
        HoloMember *member = &pool.items[random_below(pool.count)];
        holo_kv_add_member(&drawn, *member);
        if (count > 0)
            *member = pool.items[--pool.count];
    }
    return drawn;
}

static void reply_one(HoloKvCall *call, HoloKvMembers drawn)
{
    holo_kv_reply_value(call, drawn.count > 0 ? drawn.items[0].name : (HoloBytes){0});
}

static void run_pick(HoloKvCall *call)
{
    HoloKvType type = (HoloKvType)call->command->variant;
    if (type == HOLO_KV_SET && call->count > 3)
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    int64 count = call->count > 2 ? holo_kv_integer_argument(call, 2) : 1;
    bool with_values = call->count > 3;
    if (with_values &&
        (call->count > 4 ||
         !holo_kv_argument_is(call, 3, type == HOLO_KV_HASH ? "withvalues" : "withscores")))
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    if (count < -MOST_DRAWS || (with_values && count > PG_INT64_MAX / 2))
        holo_kv_refuse(call, "ERR value is out of range");
    HoloKvMembers drawn = draw(holo_kv_open(call, call->arguments[1], type), count);
    if (call->count == 2)
        reply_one(call, drawn);
    else
        holo_kv_reply_members(call, with_values ? type : HOLO_KV_NONE, drawn,
                              with_values ? HOLO_KV_PAIRS : HOLO_KV_NAMES);
}

static void run_spop(HoloKvCall *call)
{
    if (call->count > 3)
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    int64 count = call->count == 3 ? holo_kv_count_argument(call, 2, 0, HOLO_KV_NOT_POSITIVE) : 1;
    HoloKvCollection *set = holo_kv_open(call, call->arguments[1], HOLO_KV_SET);
    HoloKvMembers drawn = draw(set, count);
    if (call->count == 2)
        reply_one(call, drawn);
    else
        holo_kv_reply_members(call, HOLO_KV_SET, drawn, HOLO_KV_NAMES);
    holo_kv_remove_all(set, drawn);
    holo_kv_save(set);
}

const HoloKvCommand holo_kv_random_commands[] = {
    {"hrandfield", run_pick, -2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_HASH},
    {"spop", run_spop, -2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_SET},
    {"srandmember", run_pick, -2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SET},
    {"zrandmember", run_pick, -2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SORTED_SET},
    {0},
};
