/*
 * Deleting flushed rows by marks, which need neither their values nor a tuple for each. The rows
 * are ones that the command sees. Whatever is not marked is left to heapam and an anchor.
 */
#pragma once

#include "postgres.h"

#include "catalog/catalog.h"

#include "pg/store/row.h"

/* Logical decoding knows only heapam's records. */
static inline bool holo_can_mark(Relation relation)
{
    return !RelationIsLogicallyLogged(relation);
}

/* Returns whether it has deleted the row. */
bool holo_mark_row(const HoloRow *row, CommandId command);

/* Deletes rows in the order given, up to the first that it cannot. Returns how many. */
size_t holo_mark_rows(HoloManifest *manifest, const HoloRowId *ids, size_t count,
                      CommandId command);
