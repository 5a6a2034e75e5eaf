/* The members of a collection that is spread over rows. Each function takes the key's own row. */
#pragma once

#include "pg/kv/row.h"

#include <math.h>

typedef struct HoloKvMembers {
    HoloMember *items;
    int64 count;
    int64 capacity;
} HoloKvMembers;

/* Members of a sorted set, in order of score and then name. */
typedef struct HoloKvRange {
    double least;
    double greatest;
    HoloBytes from;   /* the least name */
    HoloBytes before; /* a name past the greatest, or NULL data */
    bool is_reversed;
    int64 offset;
    int64 limit;
} HoloKvRange;

#define HOLO_KV_WHOLE_RANGE                                                                        \
    ((HoloKvRange){                                                                                \
        .least = -INFINITY, .greatest = INFINITY, .from = {"", 0}, .limit = PG_INT64_MAX})

/* Zeroed, a list is empty. */
void holo_kv_add_member(HoloKvMembers *members, HoloMember member);

/* A row that is ready to be read, or to be written if there is known to be none. */
HoloKvRow holo_kv_member_row(const HoloKvRow *key, HoloBytes name);

void holo_kv_delete_members(const HoloKvRow *key);

/* Up to `limit` from a cursor, in the order of their ids. The cursor becomes the next, or 0. */
HoloKvMembers holo_kv_page_members(const HoloKvRow *key, uint64 *cursor, int64 limit);

HoloKvMembers holo_kv_range_members(const HoloKvRow *key, const HoloKvRange *range);

/* It heeds neither offset nor limit. */
int64 holo_kv_count_members(const HoloKvRow *key, const HoloKvRange *range);
