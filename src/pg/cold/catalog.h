/* Running SQL on the extension's own tables, as a superuser. */
#pragma once

#include "postgres.h"

#include "access/htup.h"
#include "access/tupdesc.h"
#include "nodes/pg_list.h"

typedef struct HoloArgument {
    Oid type;
    Datum value;
} HoloArgument;

/* The arguments $1, $2 and so on, none of them NULL. */
#define HOLO_ARGUMENTS(...) ((const HoloArgument[]){__VA_ARGS__, {InvalidOid, 0}})
#define HOLO_NO_ARGUMENTS ((const HoloArgument[]){{InvalidOid, 0}})

typedef struct HoloCatalogRow {
    Datum *values;
    bool *nulls;
} HoloCatalogRow;

/*
 * Runs one statement, which sees all that is committed, whatever the isolation level. Returns a
 * list of HoloCatalogRow in the current memory context. `sql` must be a literal, since its plan is
 * kept under its address.
 */
List *holo_catalog_query(const char *sql, const HoloArgument *arguments);

/* One of the extension's tables. InvalidOid if this database lacks the extension. */
Oid holo_catalog_table(const char *name);

typedef struct HoloIdentityChange {
    Oid user;
    int security;
    int settings_level;
} HoloIdentityChange;

/* Acts with a role's rights alone, and a safe search_path, until holo_revert or an error. */
HoloIdentityChange holo_become(Oid role);
void holo_set_locally(const char *setting, const char *value);
void holo_revert(HoloIdentityChange change);
