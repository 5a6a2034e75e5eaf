/* Parquet's decimals, of any size. */
#pragma once

#include "core/vector/value.h"

/* The wanted scale is at least the stored one. */
typedef struct HoloParquetScales {
    int stored;
    int wanted;
} HoloParquetScales;

HoloDecimal holo_parquet_decimal_of_units(__int128 units, HoloParquetScales scales,
                                          HoloArena *arena);

/* Each is a big-endian integer in two's complement. */
void holo_parquet_decimals_of_bytes(const HoloBytes *values, uint32_t count,
                                    HoloParquetScales scales, HoloDecimal *out, HoloArena *arena);

/* From and to the text that PostgreSQL prints for a numeric. */
HoloDecimal holo_parquet_decimal_of_text(HoloBytes text, HoloArena *arena);
HoloBytes holo_parquet_decimal_text(HoloDecimal value, HoloArena *arena);
