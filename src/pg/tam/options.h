/*
 * Checking and storing holo's options. PostgreSQL reads past reloptions that it does not know, but
 * rejects them in DDL. So they are taken out of each statement, and written to pg_class from here.
 *
 * A partitioned table is holo's if it has the option orientation, which pg_dump keeps on every
 * version. Options are lists of DefElems.
 */
#pragma once

#include "postgres.h"

#include "nodes/pg_list.h"

/* InvalidOid in a database without the extension. */
Oid holo_access_method(void);

/* Whether a table is holo's. It may be a partitioned one. */
bool holo_manages(Oid relation);

/* Removes holo's options from a list, and returns them. */
List *holo_take_options(List **options);

/* New lists. An option in `changes` replaces its namesake. */
List *holo_options_with(List *options, List *changes);
List *holo_options_without(List *options, List *removed);
List *holo_parent_options(List *options);
List *holo_one_option(const char *name, const char *value);

/* Raises an error for a value that no table accepts. */
void holo_check_options(List *options);

/* Raises an error if there are any options, since the table is not holo's. */
void holo_refuse_options(List *options, const char *table);

/* Raises an error if the table's stored options do not suit its columns. */
void holo_check_columns(Oid relation);

/* holo's options only. To store them, hold ShareUpdateExclusiveLock. */
List *holo_stored_options(Oid relation);
void holo_store_options(Oid relation, List *options);
