/* What must follow DDL, so that foreign tables and their companions stay as one. */
#pragma once

#include "pg/foreign/changes.h"

/* `new_id` is the one that holo made up for the statement's table, if any. */
void holo_follow_changes(List *changes, List *commands, const char *new_id);

/* After GRANT or REVOKE. */
void holo_follow_grant(const GrantStmt *statement);

/* Raises an error for a statement that would make a companion differ from its foreign table. */
void holo_protect_companions(Node *statement);
