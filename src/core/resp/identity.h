/*
 * What indexes a row of holo.kv. It is taken from SHA-256, so a key or member may be of any length,
 * and nobody can make one that stands for another's.
 */
#pragma once

#include "core/vector/value.h"

#define HOLO_KV_DATABASES 16
#define HOLO_KV_DIGEST_SIZE 32

/* A database's keys have consecutive slots, and a cursor among them is exact as a double. */
#define HOLO_KV_SLOT_BITS 52

typedef struct HoloKvId {
    int64_t slot; /* a member's is the complement of its key's */
    unsigned char id[16];
} HoloKvId;

void holo_kv_digest(HoloBytes first, HoloBytes second, unsigned char *digest);

HoloKvId holo_kv_key_id(int database, HoloBytes key);
HoloKvId holo_kv_member_id(const HoloKvId *key, HoloBytes member);
