/*
 * Bit packing against a frame of reference. A value is base + step * number, modulo 2^64, and the
 * numbers lie end to end, lowest bit first.
 */
#pragma once

#include "core/codec/peek.h"

/* Decoders write whole groups of this many values, so their arrays are rounded up to it. */
#define HOLO_GROUP 8

typedef struct HoloFrame {
    int64_t base;
    uint64_t step;
    unsigned width; /* of a number, in bits */
} HoloFrame;

typedef struct HoloRange {
    int64_t min;
    int64_t max;
} HoloRange;

/* These two need at least one value. */
HoloRange holo_find_range(const int64_t *values, uint32_t count);
HoloFrame holo_find_frame(const int64_t *values, uint32_t count, HoloRange range);

/* The numbers that stand for some values in their frame. */
void holo_frame_numbers(HoloFrame frame, const int64_t *values, uint32_t count, uint64_t *numbers);

static inline uint64_t holo_width_mask(unsigned width)
{
    return width == 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
}

/* What holo_pack would write, to within a few bytes. */
size_t holo_packed_size(HoloFrame frame, uint32_t count);
void holo_pack(HoloOutput *output, HoloFrame frame, const int64_t *values, uint32_t count);

void holo_unpack(HoloInput *input, uint32_t count, int64_t *out);

/* out[i] is the value at positions[i], for each i below `wanted`. */
void holo_unpack_at(HoloInput *input, uint32_t count, const uint16_t *positions, uint32_t wanted,
                    int64_t *out);

/* Packed values that were passed over, and are read only where they are asked for. */
typedef struct HoloPacked {
    HoloFrame frame;
    HoloPeek numbers;
} HoloPacked;

HoloPacked holo_packed_pass(HoloPeek *peek, uint32_t count);
int64_t holo_packed_value(const HoloPacked *packed, uint32_t index);

/* Of the first `count` values, modulo 2^64. */
uint64_t holo_packed_sum(const HoloPacked *packed, uint32_t count);
