/* Running one function on vectors: its kernel first, then its fallback for what is left. */
#pragma once

#include "core/expr/node.h"

/* A boolean for each row of a dense vector. No row has both bits, and the rest is clear. */
typedef struct HoloTruth {
    uint64_t yes[HOLO_VECTOR_WORDS];
    uint64_t unknown[HOLO_VECTOR_WORDS];
} HoloTruth;

/* The first is for any function but a predicate. Both may change the array of arguments. */
HoloVector holo_call_function(const HoloExpr *expr, HoloVector *arguments, uint32_t count,
                              HoloArena *arena);
void holo_call_predicate(const HoloExpr *expr, HoloVector *arguments, uint32_t count,
                         HoloArena *arena, HoloTruth *truth);

/* Try the kernel's run_on_codes, for a coded first argument. */
bool holo_call_function_on_codes(const HoloExpr *expr, const HoloVector *arguments,
                                 HoloArena *arena, HoloVector *result);
bool holo_call_predicate_on_codes(const HoloExpr *expr, const HoloVector *arguments,
                                  HoloFinding *finding, HoloArena *arena, HoloTruth *truth);

void holo_truth_of_vector(const HoloVector *booleans, HoloTruth *truth);
HoloVector holo_vector_of_truth(const HoloTruth *truth, uint32_t count, HoloArena *arena);

/* Adds a vector's NULLs to a bitmap of HOLO_VECTOR_WORDS. */
void holo_add_nulls(const HoloVector *vector, uint64_t *bitmap);

/* A copy of such a bitmap, or NULL if it is clear. */
const uint64_t *holo_keep_nulls(const uint64_t *bitmap, HoloArena *arena);

/* Clears such a bitmap from bit `count` on. */
void holo_clear_rest(uint64_t *bitmap, uint32_t count);
