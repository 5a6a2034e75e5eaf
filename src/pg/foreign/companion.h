/*
 * A foreign table has no file, so a writable one keeps its rows in a *companion*: a holo table with
 * the same columns by name, whose home is the foreign table's folder.
 *
 * pg_depend ties the two. pg_dump sees the companion as a table like any other, so a restore ties
 * them again by the foreign table's option `id`, with which the companion's name ends. Lock the
 * foreign table first.
 */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* Both give InvalidOid for any other relation, and the first if the companion is missing. */
Oid holo_companion_of(Oid relation);
Oid holo_foreign_table_of(Oid companion);

/* Raises an error if the companion is missing, or does not yet have the foreign table's columns. */
Relation holo_open_companion(Relation foreign, LOCKMODE lock);

/* The column of a companion that holds one of the foreign table's, or its row id. */
AttrNumber holo_companion_column(Relation foreign, AttrNumber attnum, Relation companion);

/*
 * For COPY: a table's companion, locked for writing, if their columns lie in the same places, so
 * that it can store the table's rows as they are. Otherwise InvalidOid.
 */
Oid holo_loadable_companion(Relation table);

/* Gives a foreign table that has none an empty companion. */
void holo_create_companion(Oid foreign);

/* Ties a foreign table or a holo table that a restore has just made to its other half, if any. */
void holo_reunite_foreign_table(Oid foreign);
void holo_reunite_companion(Oid table);

/* Whether a table of this name would be taken for a companion. */
bool holo_is_awaited_companion(const RangeVar *name);

/* Gives the companion the foreign table's name, schema, owner and readers, and its home. */
void holo_align_companion(Oid foreign);
void holo_align_companion_readers(Oid foreign);
