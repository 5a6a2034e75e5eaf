/* Who may move what, and what may not be dropped from under cold data. */
#pragma once

#include "postgres.h"

/* InvalidOid if the table is gone. */
Oid holo_owner_of(Oid table);

/* Raises an error unless the table exists and the role owns it. Takes no lock. */
void holo_check_owner(Oid table, Oid role);

/* The same, and unless the table can be cold and the role may use the server. */
void holo_check_may_move(Oid table, Oid server, Oid role);

/* Installs the hooks that keep a server while cold rows lie on it. */
void holo_cold_guards_init(void);
