/* Keys as commands see them: in holo.kv or in an exposed table, and missing once they expire. */
#pragma once

#include "pg/kv/command.h"
#include "pg/kv/exposed.h"
#include "pg/kv/row.h"

typedef struct HoloKvKey {
    HoloKvRow row;          /* the command changes its type, value, members and expiry */
    bool has_member_rows;   /* in the table, even if the key has expired */
    HoloKvExposed *exposed; /* or NULL */
} HoloKvKey;

/* A key that was found is out of date once the same key has been stored through another. */
HoloKvKey holo_kv_find_in(HoloKvCall *call, int db, HoloBytes name, bool wants_value);

/* In the client's database. */
HoloKvKey holo_kv_find(HoloKvCall *call, HoloBytes name, bool wants_value);

/* With its value. Refuses a key of another type. */
HoloKvKey holo_kv_find_typed(HoloKvCall *call, HoloBytes name, HoloKvType type);

/* Makes it a missing key, until the caller gives it other contents or stores it. */
void holo_kv_clear(HoloKvKey *key);

/* It was found with its value, or has a new one. Raises an error for an exposed row. */
void holo_kv_store(HoloKvKey *key);

/* Returns whether there was a key to delete. */
bool holo_kv_delete(HoloKvKey *key);

/* Raises an error if the key is an exposed row. */
void holo_kv_require_own(const HoloKvKey *key);

/* It changes whenever the key is written or expires, and very rarely otherwise. */
uint64 holo_kv_version(HoloKvCall *call, int db, HoloBytes name);

const char *holo_kv_type_name(HoloKvType type);
