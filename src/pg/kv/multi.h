/* MULTI, EXEC and WATCH. */
#pragma once

#include "pg/kv/command.h"

/* Takes a request that has passed its checks, as it came. */
void holo_kv_enqueue(HoloKvCall *call, HoloBytes request);

/* Locks the keys that are queued or watched. False if another worker has one. */
bool holo_kv_lock_multi(const HoloKvClient *client);

/* Drops the queue and the watches. */
void holo_kv_end_multi(HoloKvSession *session);
