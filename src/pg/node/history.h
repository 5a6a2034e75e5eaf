/* The rows that an execution has given, kept so that a scrollable cursor can go back over them. */
#pragma once

#include "pg/node/execution.h"

typedef struct HoloHistory HoloHistory;

/* It lives in the execution's memory context. */
HoloHistory *holo_history_begin(HoloExecution *execution, const HoloSpec *spec);
void holo_history_end(HoloHistory *history);
void holo_history_rewind(HoloHistory *history);

/* Moves by a row, and returns a slot of its outputs, or NULL past either end. */
TupleTableSlot *holo_history_step(HoloHistory *history, bool is_forward);
