/*
 * The node HoloUpsert. When an ON CONFLICT or a MERGE starts, it goes between ModifyTable and its
 * subplan. It writes the rows that it can, in order, and hands the others on, so that every wait,
 * recheck and conflict error is PostgreSQL's own.
 */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

void holo_upsert_init(void);

/*
 * Has a started INSERT take its rows from a function instead of its subplan. A row may then change
 * one that an earlier row wrote.
 */
void holo_upsert_redirect(ModifyTableState *modify, TupleTableSlot *(*next)(void *context),
                          void *context);
