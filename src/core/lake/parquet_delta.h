/* Parquet's DELTA_BINARY_PACKED. */
#pragma once

#include "core/codec/stream.h"

/* At least one integer, of `width` bytes each: 4 or 8. */
void holo_parquet_read_deltas(HoloInput input, uint32_t count, size_t width, void *out);

/* The same for the lengths of byte arrays, which it moves past. */
void holo_parquet_read_lengths(HoloInput *input, uint32_t count, uint32_t *out);
