/* What unit tests share: a check that stops the program, and seeded random numbers. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/hash.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Advances the state, which starts as the seed. */
static inline uint64_t random_word(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return holo_hash_word(*state);
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return random_word(state) % limit;
}
