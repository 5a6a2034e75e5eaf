/* Binary search that can start from a guess. */
#pragma once

#include "postgres.h"

#define HOLO_NO_GUESS (-1)

typedef bool (*HoloIsBefore)(void *context, int position);

/*
 * The first position from `low` that is not before the goal, or `high` if all below that are. From
 * a guess it takes steps that double, so a right one costs two tests.
 */
static pg_attribute_always_inline int holo_search(int low, int high, int guess,
                                                  HoloIsBefore is_before, void *context)
{
    for (int step = 1; guess >= low && guess < high; step *= 2) {
        if (is_before(context, guess)) {
            low = guess + 1;
            guess += step;
        } else {
            high = guess;
            guess -= step;
        }
    }
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (is_before(context, middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
