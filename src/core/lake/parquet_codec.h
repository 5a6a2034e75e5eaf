/* Decompressing Parquet pages. Safe on threads. */
#pragma once

#include "core/codec/stream.h"

/* Raises an error if the codec is not supported, or could not make `size` bytes from `from`. */
void holo_parquet_check_codec(int codec, HoloInput from, size_t size);

/* Fills exactly `size` bytes, or raises. */
void holo_parquet_decompress(int codec, HoloInput from, uint8_t *to, size_t size);
