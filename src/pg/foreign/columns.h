/* Doing to a companion's columns what a statement did to its foreign table's. */
#pragma once

#include "pg/foreign/changes.h"

/*
 * PostgreSQL allows no USING in a foreign table's ALTER COLUMN TYPE. If the statement is on a
 * writable one, this takes those clauses out, for holo_follow_foreign_columns to apply.
 */
void holo_withhold_conversions(AlterTableStmt *statement);

/* `commands` are those of ALTER TABLE as the user gave them, or NIL for any other statement. */
void holo_follow_foreign_columns(Oid foreign, List *changes, List *commands);
