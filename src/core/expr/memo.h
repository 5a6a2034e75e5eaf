/*
 * The results of a function of one column, kept across batches by dictionary entry, or by value
 * for integers of a small range. Only values that some selected row holds are ever computed.
 */
#pragma once

#include "core/expr/call.h"

/* Computes the function for each row of a flat vector. The result need not outlive the next call.
 */
typedef HoloVector (*HoloCompute)(void *context, const HoloVector *input);

typedef struct HoloMemo HoloMemo;

HoloMemo *holo_memo_create(HoloType type, HoloArena *arena);

/* Whether an input is of a kind and size that repays remembering. `memo` may be NULL. */
bool holo_memo_suits(const HoloMemo *memo, const HoloVector *input);

/*
 * For an input that suits it: computes what is missing, and returns each row's key, or NULL if it
 * has no room. Vectors that it gave for another `batch` number end their life.
 */
const uint32_t *holo_memo_fill(HoloMemo *memo, const HoloVector *input, uint64_t batch,
                               HoloCompute compute, void *context, HoloArena *arena);

/* The results for the keys just filled. Bytes come as codes into a dictionary of the memo's. */
HoloVector holo_memo_values(HoloMemo *memo, const uint32_t *keys, uint32_t count, HoloArena *arena);
void holo_memo_truth(const HoloMemo *memo, uint32_t count, HoloTruth *truth);
