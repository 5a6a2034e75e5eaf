#include "pg/kv/key.h"

#include "miscadmin.h"

#include "core/base/hash.h"
#include "pg/kv/locks.h"
#include "pg/kv/members.h"
#include "pg/kv/pending.h"
#include "pg/kv/shared.h"
#include "pg/kv/table.h"

static void find_row(HoloKvKey *key, int64 now, bool wants_value)
{
    HoloKvRow *row = &key->row;
    row->id = holo_kv_key_id(row->db, row->key);
    const HoloKvRow *pending = holo_kv_pending(&row->id);
    if (pending != NULL)
        *row = *pending;
    else
        holo_kv_read_row(row, wants_value);
    key->has_member_rows = row->members > 0;
    if (row->expires != 0 && row->expires < now)
        holo_kv_clear(key);
}

HoloKvKey holo_kv_find_in(HoloKvCall *call, int db, HoloBytes name, bool wants_value)
{
    CHECK_FOR_INTERRUPTS();
    HoloKvKey key = {.row = {.db = db, .key = name}};
    key.exposed = holo_kv_exposed_find(db, name, call->writes);
    if (key.exposed != NULL)
        key.row.type = holo_kv_exposed_exists(key.exposed) ? HOLO_KV_HASH : HOLO_KV_NONE;
    else
        find_row(&key, call->now, wants_value);
    if ((call->command->flags & HOLO_KV_READ) != 0)
        ++*(key.row.type != HOLO_KV_NONE ? &call->session->hits : &call->session->misses);
    return key;
}

HoloKvKey holo_kv_find(HoloKvCall *call, HoloBytes name, bool wants_value)
{
    return holo_kv_find_in(call, call->session->db, name, wants_value);
}

HoloKvKey holo_kv_find_typed(HoloKvCall *call, HoloBytes name, HoloKvType type)
{
    HoloKvKey key = holo_kv_find(call, name, true);
    if (key.row.type != type && key.row.type != HOLO_KV_NONE)
        holo_kv_refuse(call, HOLO_KV_WRONG_TYPE);
    return key;
}

void holo_kv_clear(HoloKvKey *key)
{
    key->row.type = HOLO_KV_NONE;
    key->row.expires = key->row.members = 0;
    key->row.value = (HoloBytes){0};
}

void holo_kv_require_own(const HoloKvKey *key)
{
    if (key->exposed != NULL)
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("Operation against a key that is a row of table %s",
                               holo_kv_exposed_table(key->exposed))));
}

void holo_kv_store(HoloKvKey *key)
{
    HoloKvRow *row = &key->row;
    holo_kv_require_own(key);
    if (key->has_member_rows && row->members == 0)
        holo_kv_delete_members(row);
    key->has_member_rows = row->members > 0;
    if (row->type == HOLO_KV_NONE)
        holo_kv_shared->deletions[holo_kv_stripe(row->key)]++;
    if (!holo_kv_table_is_direct(true) || !holo_kv_defer(row))
        holo_kv_write_row(row);
}

bool holo_kv_delete(HoloKvKey *key)
{
    if (key->row.type == HOLO_KV_NONE)
        return false;
    if (key->exposed != NULL)
        return holo_kv_exposed_delete(key->exposed);
    holo_kv_clear(key);
    holo_kv_store(key);
    return true;
}

/* A key that is missing twice may have come and gone meanwhile, which leaves no row to tell by. */
uint64 holo_kv_version(HoloKvCall *call, int db, HoloBytes name)
{
    holo_kv_settle();
    HoloKvKey key = holo_kv_find_in(call, db, name, false);
    if (key.row.type == HOLO_KV_NONE)
        return holo_kv_shared->deletions[holo_kv_stripe(name)];
    if (key.exposed != NULL)
        return holo_kv_exposed_version(key.exposed);
    return holo_checksum(&key.row.tid, sizeof key.row.tid, key.row.xmin);
}

const char *holo_kv_type_name(HoloKvType type)
{
    switch (type) {
    case HOLO_KV_STRING:
        return "string";
    case HOLO_KV_HASH:
        return "hash";
    case HOLO_KV_SET:
        return "set";
    case HOLO_KV_SORTED_SET:
        return "zset";
    default:
        return "none";
    }
}
