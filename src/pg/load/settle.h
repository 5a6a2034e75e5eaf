/* Gives a load's stored rows their index entries and AFTER triggers, and resolves their conflicts.
 */
#pragma once

#include "pg/load/target.h"

/* In the order of the input. */
typedef struct HoloWaitingRows {
    const HoloTarget *target;
    const bool *can_merge; /* by index */
    uint32 count;
    const HoloVector *columns; /* as in a stage, but NULL where the target does not examine them */
    const HoloVector *tids;    /* holo_tid_rank; NULL if, under ON_CONFLICT, they are not stored */
} HoloWaitingRows;

/* A guess whether stored rows are in the order of each index that takes batches. */
bool holo_rows_look_sorted(const HoloWaitingRows *rows);

typedef struct HoloSettlement {
    uint64 ignored;
    bool was_mostly_taken_back;
} HoloSettlement;

/*
 * An error is the one that taking the rows one by one would give, and leaves COPY at its line.
 * Under ON_CONFLICT, rows whose keys may not be new are taken back and upserted.
 */
HoloSettlement holo_settle_rows(const HoloWaitingRows *rows, HoloArena *arena);
