/*
 * A hash, set or sorted set, however it is kept: packed in its key's row, spread over a row for
 * each member once it outgrows that, or as the columns of an exposed row. A missing key is an empty
 * one.
 */
#pragma once

#include "pg/kv/key.h"
#include "pg/kv/members.h"

typedef struct HoloKvCollection {
    HoloKvKey key;
    HoloKvType type;
    bool is_spread;
    HoloKvMembers packed; /* otherwise; a sorted set's are in order */
    bool is_changed;
} HoloKvCollection;

/* Refuses a key of another type. */
HoloKvCollection *holo_kv_open(HoloKvCall *call, HoloBytes name, HoloKvType type);

/* For a key that was found with its value, and is missing or of this type. */
HoloKvCollection *holo_kv_open_key(HoloKvKey key, HoloKvType type);

/* Stores these distinct members in place of whatever the key had. */
void holo_kv_replace(HoloKvKey key, HoloKvType type, HoloKvMembers members, int64 expires);

int64 holo_kv_size(const HoloKvCollection *collection);

/* All of them. The caller may reorder the list only if it changes the collection no further. */
HoloKvMembers holo_kv_list(const HoloKvCollection *collection);

/* The result's name has NULL data, and so has its value, if there is no such member. */
HoloMember holo_kv_get(const HoloKvCollection *collection, HoloBytes name);

/* These return whether the member was new, and whether it was there. */
bool holo_kv_put(HoloKvCollection *collection, HoloMember member);
bool holo_kv_remove(HoloKvCollection *collection, HoloBytes name);

void holo_kv_remove_all(HoloKvCollection *collection, HoloKvMembers members);

/* After the last change. An empty collection's key is deleted. */
void holo_kv_save(HoloKvCollection *collection);

/* Of a sorted set. The list is the caller's own. */
HoloKvMembers holo_kv_range(const HoloKvCollection *collection, const HoloKvRange *range);
int64 holo_kv_count(const HoloKvCollection *collection, const HoloKvRange *range);

/* For qsort: by score, and then by name. */
int holo_kv_compare_members(const void *left, const void *right);

typedef enum HoloKvLayout {
    HOLO_KV_NAMES,
    HOLO_KV_FLAT,  /* each name, and then its value or score */
    HOLO_KV_PAIRS, /* the same, but RESP3 has an array for each */
} HoloKvLayout;

void holo_kv_reply_members(HoloKvCall *call, HoloKvType type, HoloKvMembers members,
                           HoloKvLayout layout);

/* HLEN, SCARD and ZCARD; HDEL, SREM and ZREM; HEXISTS and SISMEMBER. The variant is the type. */
void holo_kv_run_size(HoloKvCall *call);
void holo_kv_run_remove(HoloKvCall *call);
void holo_kv_run_contains(HoloKvCall *call);
