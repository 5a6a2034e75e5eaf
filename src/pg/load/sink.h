/*
 * Holds a COPY's finished rows in a stage for each table, has full stages encoded by the crew, and
 * writes them in order. All the stages and backlogs share one budget. Whatever may write resets the
 * executor's per-tuple memory.
 */
#pragma once

#include "core/csv/crew.h"
#include "pg/load/backlog.h"

typedef struct HoloSink HoloSink;

/* A target, and the rows that are staged for it. */
typedef struct HoloBin {
    HoloTarget target;
    HoloBacklog *backlog; /* NULL if the target has no origins */
    HoloStage *stage;     /* NULL while there are none */
    uint64 first_line;
    bool is_active;       /* it has had a row since the last sweep */
    bool was_filled;      /* so what follows is the end of a long load, not a small one */
    int stages_to_upsert; /* without a guess that their keys are new */
} HoloBin;

/* It lives in the executor's memory. `workers` is how many the crew may come to have. */
HoloSink *holo_sink_create(CopyFromState copy, HoloConflictAction on_conflict, EState *estate,
                           HoloCrew *crew, int workers);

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

/*
 * A run of lines takes three steps: count them all, in order, if any target has origins; add each
 * bin's rows, but not where the target quotes lines; and then let each of those bins keep up.
 * `columns` has room for one more, and `places`, unless NULL, says which of `lines` the rows are.
 */
void holo_sink_count_lines(HoloSink *sink, const HoloLine *lines, uint32 count);
void holo_sink_add_rows(HoloSink *sink, HoloBin *bin, HoloVector *columns, const HoloLine *lines,
                        const uint16 *places);
void holo_sink_keep_up(HoloSink *sink, HoloBin *bin);

/* Writes the stages that are with the crew; writes and indexes everything. */
void holo_sink_drain(HoloSink *sink);
void holo_sink_flush(HoloSink *sink);

/* How many bins hold rows. */
int holo_sink_stage_count(const HoloSink *sink);

/* How many rows ON_CONFLICT has left out. */
uint64 holo_sink_ignored(const HoloSink *sink);

/*
 * Runs a task that feeds or flushes the sink. Rows wait here far longer than in heap's COPY, so if
 * the task fails on a row, and heap would have failed before on indexing one that still waits, that
 * error is raised in its place.
 */
void holo_sink_run(HoloSink *sink, HoloTask task, void *argument);
