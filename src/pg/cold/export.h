/* The Iceberg table that shows one root's cold rows on one server. It is derived from manifests. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

#include "core/lake/archive.h"
#include "pg/cold/home.h"

/* How a home's columns are written: a field's id is the column's number in the root. */
HoloArchiveColumn *holo_export_columns(Relation relation, const HoloHome *home);

/*
 * Brings the Iceberg table of a root and a server up to date with the cold parts of its homes, less
 * the rows that are deleted, or retires it if it has no homes. Sends no request if nothing changed.
 * Other exports of the table wait until the transaction ends.
 */
void holo_export(Oid root, const HoloServerId *server);

/* The same, unless it would have to wait for a lock. */
void holo_export_unless_busy(Oid root, const HoloServerId *server);

typedef struct HoloExportTarget {
    Oid root;
    HoloServerId server;
} HoloExportTarget;

/* A HoloExportTarget for every Iceberg table that has homes, or had. */
List *holo_export_targets(void);

/* Keeps exports to a server out until the transaction ends. False if one is under way. */
bool holo_try_hold_exports(const HoloServerId *server);

/* The keys, as strings, of every object on a server that a current Iceberg table refers to. */
List *holo_exported_keys(const HoloServerId *server);
