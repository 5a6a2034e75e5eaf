/*
 * A row of an exposed table, as a hash. Everything goes through SQL as the current role, so the
 * table's rights, policies, constraints and triggers hold. An unknown field raises an error.
 */
#pragma once

#include "pg/kv/members.h"

typedef struct HoloKvExposed HoloKvExposed;

/* NULL unless the key has an exposed table's prefix. With `will_write` the row is locked. */
HoloKvExposed *holo_kv_exposed_find(int db, HoloBytes key, bool will_write);

bool holo_kv_exposed_exists(const HoloKvExposed *row);
const char *holo_kv_exposed_table(const HoloKvExposed *row);
uint64 holo_kv_exposed_version(const HoloKvExposed *row);

/* NULL data stands for NULL. Setting returns whether the field had a value. */
HoloBytes holo_kv_exposed_get(const HoloKvExposed *row, HoloBytes field);
bool holo_kv_exposed_set(HoloKvExposed *row, HoloBytes field, HoloBytes value);

HoloKvMembers holo_kv_exposed_list(const HoloKvExposed *row);

/* Updates the fields that were set, or inserts them. */
void holo_kv_exposed_save(HoloKvExposed *row);

bool holo_kv_exposed_delete(HoloKvExposed *row);
