/*
 * A small hash, set or sorted set as one value: a version byte and a count of 2 bytes, and for each
 * member its name and then a hash's value or a sorted set's score of 8 bytes. A name or value is a
 * length of 2 bytes and the bytes. Numbers are little-endian.
 */
#pragma once

#include "core/vector/value.h"

#define HOLO_PACKED_MOST_MEMBERS 256
#define HOLO_PACKED_LARGEST 32768

/* The letters are stored. */
typedef enum HoloKvType {
    HOLO_KV_NONE = 0,
    HOLO_KV_STRING = 's',
    HOLO_KV_HASH = 'h',
    HOLO_KV_SET = 'm',
    HOLO_KV_SORTED_SET = 'z',
} HoloKvType;

typedef struct HoloMember {
    HoloBytes name;
    HoloBytes value;
    double score;
} HoloMember;

size_t holo_kv_packed_size(HoloKvType type, const HoloMember *members, int count);

/* The members are within both limits. */
void holo_kv_pack(HoloKvType type, const HoloMember *members, int count, char *to);

/* These raise if the value is damaged. The members point into it. */
int holo_kv_packed_count(HoloBytes packed);
void holo_kv_unpack(HoloKvType type, HoloBytes packed, HoloMember *members);
