/*
 * A join's inequalities, as bounds on which stored rows a row can match. They only spare it pairs:
 * the join still tests them as conditions.
 */
#pragma once

#include "core/exec/join_table.h"

/* A stored column that must be at least, or at most, a value of the same kind of number. */
typedef struct HoloJoinBound {
    uint32_t column;
    const HoloExpr *value; /* over the join's columns, but only those of the probe side */
    bool is_upper;
    bool is_strict;
} HoloJoinBound;

typedef struct HoloJoinBounds HoloJoinBounds;

/* Reorders the rows of the table's slots, and lives in its arena. NULL if it would not help. */
HoloJoinBounds *holo_join_bounds_create(HoloJoinTable *table, const HoloJoinBound *bounds,
                                        uint32_t count);

/*
 * Narrows the candidates, a whole slot each, of some rows of a chunk, which are listed in order. A
 * bound's value is computed only for the rows that the earlier ones left a candidate.
 */
void holo_join_bounds_narrow(const HoloJoinBounds *bounds, HoloChunk *chunk, const uint16_t *rows,
                             uint32_t count, uint32_t *begins, uint32_t *ends);
