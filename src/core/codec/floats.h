/*
 * Up to a vector of floats, given and returned as their bits, which all survive.
 *
 * Floats that were decimals become their digits, by ALP (Afroozeh, Kuffo and Boncz, SIGMOD 2024).
 * The others keep their bits, in 32 if each is a widened float4.
 */
#pragma once

#include "core/codec/integers.h"

/* A float is its digits times ten to the `factor`, times ten to the minus `exponent`. */
typedef struct HoloAlpScale {
    uint8_t exponent;
    uint8_t factor;
} HoloAlpScale;

/* What one vector of a column tells the next. Starts zeroed. */
typedef struct HoloFloatWriter {
    HoloAlpScale scale;
    unsigned expected_cost;
    unsigned vectors;
} HoloFloatWriter;

/* As holo_integers_write and holo_integers_read. */
HoloEncodings holo_floats_write(HoloFloatWriter *writer, HoloOutput *output, const int64_t *bits,
                                uint32_t count, HoloArena *scratch);
void holo_floats_read(HoloInput *input, const HoloSelection *rows, int64_t *out);

/* As holo_integers_peek. */
int64_t holo_floats_peek(HoloPeek *peek, uint32_t count, uint32_t index);

/* Turns any number of floats into integers that pack well. Returns whether each is a float4. */
bool holo_floats_rotate(const int64_t *bits, uint32_t count, int64_t *words);
void holo_floats_unrotate(int64_t *values, uint32_t count, bool is_float4);
