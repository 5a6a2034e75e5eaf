/*
 * Reads a COPY's input in chunks of whole lines, and has the crew parse them. When that cannot be
 * done, or no longer, PostgreSQL's parser reads the rest row by row.
 */
#pragma once

#include "pg/load/rows.h"

typedef struct HoloInput HoloInput;

/* It lives as long as the load. */
HoloInput *holo_input_create(HoloLoad *load);

/* Gives the load some more rows. Returns false at the end of the input. */
bool holo_input_advance(HoloInput *input);

/* Whether the next step would wait for the sender, even after this long. It may miss some. */
bool holo_input_is_starved(const HoloInput *input, int milliseconds);

/* How many lines PostgreSQL's parser never saw. */
uint64 holo_input_lines_split(const HoloInput *input);
