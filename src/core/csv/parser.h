/*
 * Parses blocks of COPY's text, CSV and binary formats into columns. Safe on threads.
 *
 * It never judges input to be wrong. What it takes, PostgreSQL would take with the same result, and
 * any line or field that it is not sure of is flagged for PostgreSQL to read.
 */
#pragma once

#include "core/csv/format.h"

/* One field of every line. The bitmaps and arrays are indexed by line. */
typedef struct HoloCsvColumn {
    HoloType type;
    void *values;
    uint64_t *nulls;
    uint64_t *unconverted; /* these have no value, but a text; never NULLs */
    HoloBytes *texts;      /* with quotes and escapes removed */
} HoloCsvColumn;

typedef struct HoloCsvBlock {
    /* The lines may stop short of the input's end, if it is malformed. */
    uint32_t line_count;

    /*
     * Each has an extra element, for the end. `numbers` counts the lines before each as COPY's
     * messages do, quoted line breaks included, but leaves out the unsplit ones.
     */
    uint32_t *starts;
    uint32_t *numbers;

    /* Lines of which the columns hold nothing. */
    uint64_t *unsplit;

    /* Those, and the lines with a field that is unconverted, or NULL though required. */
    uint64_t *unfinished;

    HoloCsvColumn *columns;
} HoloCsvBlock;

/* `input` is whole lines, under 4 GB. The result points into both it and the arena. */
HoloCsvBlock holo_csv_parse(const HoloCsvFormat *format, HoloBytes input, HoloArena *arena);
