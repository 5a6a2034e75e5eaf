/*
 * Operators, which make a tree. Rows flow through it in *lanes*: each lane pulls chunks from the
 * top of a pipeline, on one thread at a time, and lanes share only their source's counter of
 * morsels. Since a lane can stop after any chunk, a result is computed only as far as it is read.
 *
 * Work that needs all lanes to have ended, such as a right join's unmatched rows, is another
 * *phase*.
 */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloOperator {
    /* On the host's thread, outside any job. Runs the pipelines that this one needs first. */
    void (*open)(struct HoloOperator *self);

    /*
     * At least one row, or NULL from the end of the lane's part in this phase on. The chunk lasts
     * until the lane's next call, and the caller may narrow its selection.
     */
    HoloChunk *(*next)(struct HoloOperator *self, int lane);

    /* Like `open`, once every lane has ended. False if no phase is left, and its memory is free. */
    bool (*advance)(struct HoloOperator *self);

    HoloQueryRun *run;
    HoloOperatorProfile *profile; /* or NULL */
    int lanes;                    /* of this phase. With one, rows keep their order. */
    bool is_plain;                /* it has one phase, and opening it costs nothing */
} HoloOperator;

void holo_open(HoloOperator *source);
HoloChunk *holo_next(HoloOperator *source, int lane);
bool holo_advance(HoloOperator *source);

/* For operators with one phase. */
bool holo_no_more_phases(HoloOperator *self);

/* Opens an operator, and pushes all its rows into a sink. A chunk's worker is its lane. */
void holo_drain(HoloOperator *source, HoloSink *sink);

/* How many lanes are worth their threads for so many rows, in so many morsels. */
int holo_lanes_for(const HoloQueryRun *run, uint64_t rows, uint64_t morsels);

/* An operator's state for each lane. It starts with the chunk that the operator gives. */
typedef struct HoloLanes {
    HoloChunk **states;
    size_t size;
} HoloLanes;

HoloLanes holo_lanes(HoloQueryRun *run, size_t state_size);

/* Zeroed on first use, but for a chunk that is ready for holo_chunk_begin. */
void *holo_lane(HoloQueryRun *run, const HoloLanes *lanes, int lane);
