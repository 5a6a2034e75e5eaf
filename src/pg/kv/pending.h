/*
 * Keys that the transaction has changed but not yet written. However often a batch changes a key,
 * the table gets one new version.
 */
#pragma once

#include "pg/kv/row.h"

/* NULL unless the key is pending. Its value lasts until the next holo_kv_settle. */
const HoloKvRow *holo_kv_pending(const HoloKvId *id);

/* Takes a copy of a key's row, which may be written directly. False if it must be written now. */
bool holo_kv_defer(const HoloKvRow *row);

/* While it is off, a write that fails does so within its own command. */
void holo_kv_allow_deferral(bool is_allowed);

/* Writes them all. Rows that were read before are then out of date. */
void holo_kv_settle(void);

/* Before a command: if they take much memory, or the current role must go through SQL. */
void holo_kv_settle_if_needed(void);

/* After an error. */
void holo_kv_forget_pending(void);
