/*
 * Hands a B-tree build its keys in sorted stretches. The engine sorts several times faster than
 * the build does, which then has little left to do. The index is the same either way.
 */
#pragma once

#include "postgres.h"

#include "access/tableam.h"
#include "nodes/execnodes.h"

/* PostgreSQL leaves each participant of a parallel build at least this many kB. */
#define HOLO_BUILDER_MEMORY 32768

typedef struct HoloPresort HoloPresort;

/* NULL if the index is of another kind. It takes as much memory as the build's own sort may. */
HoloPresort *holo_presort_create(Relation index, bool is_parallel, IndexBuildCallback callback,
                                 void *callback_state);

/* An IndexBuildCallback, with the presort as its state. */
void holo_presort_add(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive,
                      void *state);

/* Hands on the rest, and frees it. */
void holo_presort_finish(HoloPresort *presort);
