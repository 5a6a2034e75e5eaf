/*
 * Fetching the columns of remote segments before a scan comes to them. It does nothing until the
 * scan meets a column that is not at hand. Safe on the scan's threads.
 */
#pragma once

#include "core/exec/morsel.h"

typedef struct HoloLookahead HoloLookahead;

/* The morsels are read in order. `sink` is NULL for a scan that goes step by step. */
HoloLookahead *holo_lookahead_create(const HoloPlan *plan, const HoloMorsel *morsels,
                                     uint32_t morsel_count, HoloSink *sink,
                                     const HoloSortKey *preference, HoloArena *arena);

/* A worker is about to read a column of a remote morsel. */
void holo_lookahead_note_read(HoloLookahead *ahead, int worker, uint32_t morsel, uint32_t column);

/* Some rows of a remote morsel have passed the conditions of a scan that goes step by step. */
void holo_lookahead_note_survivors(HoloLookahead *ahead, int worker, uint32_t morsel);

/* Whether the conditions read a column. */
bool holo_lookahead_is_tested(const HoloLookahead *ahead, uint32_t column);
