/* What must follow DDL, so that foreign tables and their companions stay as one. */
#pragma once

#include "pg/foreign/changes.h"

/* `new_id` is the one that holo made up for the statement's table, if any. */
void holo_follow_changes(List *changes, List *commands, const char *new_id);

/*
 * Returns the foreign tables whose companions must follow a GRANT or REVOKE. Each is locked, since
 * a parallel restore grants on both halves at once, and both grants write the companion's rights.
 */
List *holo_lock_granted_tables(const GrantStmt *statement);

/* Raises an error for a statement that would make a companion differ from its foreign table. */
void holo_protect_companions(Node *statement);
