/* The commands that go through a database's keys, or a collection's members. */
#pragma once

#include "pg/kv/command.h"

typedef struct HoloKvCensus {
    int64 keys;
    int64 expiring;
} HoloKvCensus;

/* Of the keys that the role sees. It reads the whole table. */
HoloKvCensus holo_kv_census(HoloKvCall *call, int db);

/* Refuses one that is too long. */
HoloBytes holo_kv_pattern_argument(HoloKvCall *call, int number);
