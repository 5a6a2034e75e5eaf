/* Commands on keys of any type. */
#include "pg/kv/collection.h"

#define SAME_OBJECTS "ERR source and destination objects are the same"

static void run_del(HoloKvCall *call)
{
    int64 deleted = 0;
    for (int i = 1; i < call->count; i++) {
        HoloKvKey key = holo_kv_find(call, call->arguments[i], false);
        deleted += holo_kv_delete(&key);
    }
    holo_reply_integer(call->reply, deleted);
}

static void run_exists(HoloKvCall *call)
{
    int64 found = 0;
    for (int i = 1; i < call->count; i++)
        found += holo_kv_find(call, call->arguments[i], false).row.type != HOLO_KV_NONE;
    holo_reply_integer(call->reply, found);
}

static void run_type(HoloKvCall *call)
{
    holo_reply_status(call->reply,
                      holo_kv_type_name(holo_kv_find(call, call->arguments[1], false).row.type));
}

/* Returns false if there is no source, or there is a target that may not be replaced. */
static bool copy_key(HoloKvCall *call, const HoloKvKey *source, int db, HoloBytes name,
                     bool replaces)
{
    const HoloKvRow *row = &source->row;
    if (row->type == HOLO_KV_NONE)
        return false;
    holo_kv_require_own(source);
    HoloKvKey target = holo_kv_find_in(call, db, name, false);
    if (target.row.type != HOLO_KV_NONE && !replaces)
        return false;
    if (row->members > 0) {
        holo_kv_replace(target, row->type, holo_kv_list(holo_kv_open_key(*source, row->type)),
                        row->expires);
        return true;
    }
    holo_kv_clear(&target);
    target.row.type = row->type;
    target.row.value = row->value;
    target.row.expires = row->expires;
    holo_kv_store(&target);
    return true;
}

static void run_rename(HoloKvCall *call)
{
    bool replaces = call->command->variant;
    HoloKvKey source = holo_kv_find(call, call->arguments[1], true);
    if (source.row.type == HOLO_KV_NONE)
        holo_kv_refuse(call, "ERR no such key");
    bool is_moved = !holo_bytes_equal(call->arguments[1], call->arguments[2]) &&
                    copy_key(call, &source, source.row.db, call->arguments[2], replaces) &&
                    holo_kv_delete(&source);
    if (replaces)
        holo_kv_reply_ok(call);
    else
        holo_reply_integer(call->reply, is_moved);
}

static void run_move(HoloKvCall *call)
{
    int db = holo_kv_database_argument(call, 2);
    if (db == call->session->db)
        holo_kv_refuse(call, SAME_OBJECTS);
    HoloKvKey source = holo_kv_find(call, call->arguments[1], true);
    holo_reply_integer(call->reply, copy_key(call, &source, db, call->arguments[1], false) &&
                                        holo_kv_delete(&source));
}

static void run_copy(HoloKvCall *call)
{
    int db = call->session->db;
    bool replaces = false;
    for (int i = 3; i < call->count; i++) {
        if (holo_kv_argument_is(call, i, "replace"))
            replaces = true;
        else if (holo_kv_argument_is(call, i, "db") && i + 1 < call->count)
            db = holo_kv_database_argument(call, ++i);
        else
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    }
    if (db == call->session->db && holo_bytes_equal(call->arguments[1], call->arguments[2]))
        holo_kv_refuse(call, SAME_OBJECTS);
    HoloKvKey source = holo_kv_find(call, call->arguments[1], true);
    holo_reply_integer(call->reply, copy_key(call, &source, db, call->arguments[2], replaces));
}

const HoloKvCommand holo_kv_key_commands[] = {
    {"copy", run_copy, -3, HOLO_KV_WRITE, HOLO_KV_TWO_KEYS, 0},
    {"del", run_del, -2, HOLO_KV_WRITE, HOLO_KV_EVERY_KEY, 0},
    {"exists", run_exists, -2, HOLO_KV_READ, HOLO_KV_EVERY_KEY, 0},
    {"move", run_move, 3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"rename", run_rename, 3, HOLO_KV_WRITE, HOLO_KV_TWO_KEYS, true},
    {"renamenx", run_rename, 3, HOLO_KV_WRITE, HOLO_KV_TWO_KEYS, false},
    {"touch", run_exists, -2, HOLO_KV_READ, HOLO_KV_EVERY_KEY, 0},
    {"type", run_type, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, 0},
    {"unlink", run_del, -2, HOLO_KV_WRITE, HOLO_KV_EVERY_KEY, 0},
    {0},
};
