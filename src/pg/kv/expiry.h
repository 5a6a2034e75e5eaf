/* Times of expiry, as commands give them. */
#pragma once

#include "pg/kv/key.h"

/* A form of time is a sum of these. */
#define HOLO_KV_MILLISECONDS 0
#define HOLO_KV_SECONDS 1
#define HOLO_KV_ABSOLUTE 2

/* In Unix milliseconds. Refuses what overflows, and what is below `least` as it was given. */
int64 holo_kv_time_argument(HoloKvCall *call, int number, int form, int64 least);

/* Stores a key, which exists and has its value, with this time; or deletes it if that has come. */
void holo_kv_expire_at(HoloKvCall *call, HoloKvKey *key, int64 time);

/* Likewise with no time. Returns whether it had one. */
bool holo_kv_persist(HoloKvKey *key);
