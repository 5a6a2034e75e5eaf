/*
 * A restore adds foreign keys and triggers after the rows. Were rows to expire in between, it could
 * fail, so its sessions hold expiry back until they end.
 */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* Call when a table is copied into. It does nothing outside a restore. */
void holo_note_possible_restore(Oid table);

/* True of all the tables of the same owner. */
bool holo_is_being_restored(Relation table);
