/*
 * Locks on keys, which make each command atomic across workers. They last until the transaction
 * ends. A transaction takes none until its first write, and from then on locks all that it reads.
 *
 * A lock is a byte in shared memory, and nobody waits for one. A command that keeps losing runs
 * alone instead: writers share a heavyweight lock, the gate, which it takes exclusively. So there
 * is neither deadlock nor starvation.
 */
#pragma once

#include "postgres.h"

#include "core/vector/value.h"

/* The same in every database, so that SELECT, MOVE and COPY need no more locks. */
uint32 holo_kv_stripe(HoloBytes key);

bool holo_kv_is_locking(void);

/* May wait. False if the gate is wanted alone, but this transaction already shares it. */
bool holo_kv_enter_gate(bool alone);

/* Within the gate. False if another worker has the key. */
bool holo_kv_try_lock(HoloBytes key);

/* After the transaction has ended. */
void holo_kv_unlock_all(void);
