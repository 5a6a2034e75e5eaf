/*
 * Rows that are stored, and still wait for their index entries and AFTER triggers. The more of them
 * there are, the more entries each leaf of a B-tree gets in one visit.
 */
#pragma once

#include "pg/load/settle.h"

typedef struct HoloBacklog HoloBacklog;

/* For a target that has origins. It lies in the current memory context. */
HoloBacklog *holo_backlog_create(const HoloTarget *target, HoloMemory *memory);

/*
 * Copies what it needs of a stage's rows. `ids` follow the stage's order. Under ON_CONFLICT they
 * may be NULL, for rows that are not stored and are to be upserted, if it is empty and is settled
 * next.
 */
void holo_backlog_add(HoloBacklog *backlog, const HoloStage *stage, const ItemPointerData *ids);

/* The memory that it holds and that settling it would take; 0 if it is empty. */
size_t holo_backlog_cost(const HoloBacklog *backlog);

/* False if more rows would not make these any cheaper to index. */
bool holo_backlog_gains_by_waiting(const HoloBacklog *backlog);

/* Settles the rows up to `last_line`. It is empty afterwards, even if that fails. */
HoloSettlement holo_backlog_settle(HoloBacklog *backlog, uint64 last_line);
