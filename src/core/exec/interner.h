/*
 * Gives strings that a worker meets often one lasting copy each, so that keys compare by pointer.
 * It remembers only so many, so a rare string may get several.
 */
#pragma once

#include "core/exec/accumulator.h"
#include "core/exec/code_memo.h"

/* Starts zeroed. */
typedef struct HoloInterner {
    HoloBuffer buffer;
    uint32_t slot_count;
    uint32_t additions;
} HoloInterner;

/*
 * Turns a vector of strings into one of integers that are pointers to HoloKeptStrings in `heap`. A
 * constant stays one. `memo` is for this column alone, and may be NULL if codes seldom repeat.
 */
HoloVector holo_intern(HoloInterner *interner, const HoloVector *strings, HoloCodeMemo *memo,
                       HoloArena *heap, HoloArena *scratch);

/* The same for one string. */
uint64_t holo_intern_one(HoloInterner *interner, HoloBytes string, HoloArena *heap);

static inline void holo_interner_forget(HoloInterner *interner)
{
    interner->slot_count = 0;
}
