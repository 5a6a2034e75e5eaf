/* Turning heap tuples into vectors, of the wanted columns only. */
#pragma once

#include "postgres.h"

#include "access/htup_details.h"

#include "core/exec/table.h"

typedef struct HoloDeformer HoloDeformer;

/* It lies in the current memory context. `columns` must outlive it. */
HoloDeformer *holo_deformer_create(TupleDesc descriptor, const HoloTableColumn *columns,
                                   int column_count);

/* Starts a batch of up to `capacity` rows, which will lie in `arena`. */
void holo_deformer_start(HoloDeformer *deformer, uint32 capacity, HoloArena *arena);

/* The tuple's page is pinned, not locked. */
void holo_deformer_add(HoloDeformer *deformer, HeapTupleHeader tuple, int64 row_id);

/* Fills in a vector for each column. */
void holo_deformer_finish(HoloDeformer *deformer, HoloVector *vectors);
