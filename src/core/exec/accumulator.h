/* The running state of one aggregate within each group's row. */
#pragma once

#include "core/exec/plan.h"

/* A group: its key, then its accumulators' states. A new state is all zeros. */
typedef uint64_t *HoloGroup;

/* A string that a group points to. */
typedef struct HoloKeptString {
    uint32_t length;
    uint32_t hash; /* of a key only */
    char data[];
} HoloKeptString;

static inline HoloKeptString *holo_keep_string(HoloBytes bytes, HoloArena *arena)
{
    HoloKeptString *kept = holo_alloc_aligned(arena, sizeof *kept + bytes.length, 4);
    kept->length = (uint32_t)bytes.length;
    memcpy(kept->data, bytes.data, bytes.length);
    return kept;
}

static inline HoloBytes holo_kept_bytes(const HoloKeptString *kept)
{
    return (HoloBytes){kept->data, kept->length};
}

typedef struct HoloAccumulator {
    const struct HoloAccumulatorMethods *methods;
    HoloAggregateKind kind;
    HoloType input_type;
    HoloType result_type;
    HoloOrder order;
    bool takes_ties; /* so an extreme gives way to a later value that is equal */
    uint32_t offset; /* of its state in a group, in words */
    uint32_t words;
} HoloAccumulator;

HoloAccumulator holo_accumulator(HoloAggregateKind kind, HoloType input_type, HoloOrder order,
                                 uint32_t offset);

/* Whether a value that a group has taken before changes nothing. */
static inline bool holo_accumulator_ignores_repeats(const HoloAccumulator *accumulator)
{
    return accumulator->kind >= HOLO_LEAST;
}

/* For one that ignores repeats: false if no value of the zone could change the group's state. */
bool holo_accumulator_may_change(const HoloAccumulator *accumulator, const uint64_t *group,
                                 HoloZone zone);

/*
 * Both take flat values with no NULLs; HOLO_COUNT reads only their number. Whatever a state comes
 * to point to is put in `heap`.
 */
void holo_accumulate(const HoloAccumulator *accumulator, const HoloGroup *groups,
                     const HoloVector *values, HoloArena *heap);
void holo_accumulate_one(const HoloAccumulator *accumulator, HoloGroup group,
                         const HoloVector *values, HoloArena *heap);

/* Adds the states of `from` to those of `into`, pair by pair. */
void holo_accumulator_combine(const HoloAccumulator *accumulator, const HoloGroup *into,
                              const HoloGroup *from, uint32_t count, HoloArena *heap);

/* Copies whatever the group's state points to into `heap`. */
void holo_accumulator_relocate(const HoloAccumulator *accumulator, HoloGroup group,
                               HoloArena *heap);

/* What the last word of its state is: HOLO_BYTES for a HoloKeptString or NULL, or a number. */
HoloType holo_accumulator_last_word(const HoloAccumulator *accumulator);

HoloVector holo_accumulator_results(const HoloAccumulator *accumulator, const HoloGroup *groups,
                                    uint32_t count, HoloArena *arena);

/* How many values each group took. */
HoloVector holo_accumulator_counts(const HoloAccumulator *accumulator, const HoloGroup *groups,
                                   uint32_t count, HoloArena *arena);
