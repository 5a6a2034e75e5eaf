/* The node HoloReadAhead, which reads a statement's input a batch ahead of its writes. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

/* Shown each batch before its first row goes on. The rows stay as they are until the next call. */
typedef void (*HoloBatchViewer)(void *context, TupleTableSlot **rows, int count);

/*
 * Puts the node under `parent`, if nothing could tell. Even an error in the input is raised only
 * after the rows before it have gone on.
 */
void holo_read_ahead(PlanState *parent, HoloBatchViewer viewer, void *context);
