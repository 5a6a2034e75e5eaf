/*
 * Holds a COPY's finished rows in a stage for each table, has full stages encoded by the crew, and
 * writes them in order. All the stages share one budget. Whatever may write resets the executor's
 * per-tuple memory.
 */
#pragma once

#include "core/csv/crew.h"
#include "pg/load/target.h"

typedef struct HoloSink HoloSink;

/* A target, and the rows that are staged for it. */
typedef struct HoloBin {
    HoloTarget target;
    HoloStage *stage; /* NULL while there are none */
    uint64 first_line;
    bool is_active;  /* it has had a row since the last sweep */
    bool was_filled; /* so what follows is the end of a long load, not a small one */
} HoloBin;

/* It lives in the executor's memory. `workers` is how many the crew may come to have. */
HoloSink *holo_sink_create(CopyFromState copy, EState *estate, HoloCrew *crew, int workers);

HoloBin *holo_sink_bin(HoloSink *sink, ResultRelInfo *table);

/* Adds the row of the current line. Both arrays have room for HOLO_EXTRA_COLUMNS more. */
void holo_sink_add_row(HoloSink *sink, HoloBin *bin, HoloValue *values, bool *nulls);

/* How many rows holo_sink_add_rows can take now: at least one. */
uint32 holo_sink_room(const HoloBin *bin);

/* Where a row lies in the input. */
typedef struct HoloLine {
    uint64 number;
    uint32 length; /* without its ending */
} HoloLine;

/* Not if the target quotes lines. If it has origins, reads `lines` and adds to `columns`. */
void holo_sink_add_rows(HoloSink *sink, HoloBin *bin, HoloVector *columns, const HoloLine *lines,
                        uint32 count);

/* Writes the stages that are with the crew; writes everything. */
void holo_sink_drain(HoloSink *sink);
void holo_sink_flush(HoloSink *sink);

/*
 * Runs a task that feeds or flushes the sink. Rows wait here far longer than in heap's COPY, so if
 * the task fails on a row, and heap would have failed before on indexing one that still waits, that
 * error is raised in its place.
 */
void holo_sink_run(HoloSink *sink, HoloTask task, void *argument);
