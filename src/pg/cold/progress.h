/* How far a move has come, for holo.activity and for whoever called it. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* These numbers are known to the view. */
typedef enum HoloMove {
    HOLO_MOVE_TO_COLD = 101,
    HOLO_MOVE_TO_HOT = 102,
} HoloMove;

/* An error ends it too. */
void holo_progress_begin(Relation relation, HoloMove move, uint64 rows);
void holo_progress_end(void);

/* Does nothing outside a move. */
void holo_progress_advance(uint64 rows, uint64 bytes);
