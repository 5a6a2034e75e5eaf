/* Parquet's encodings. The vectors are flat, and have no NULLs. */
#pragma once

#include "core/lake/parquet_write.h"

/* The hybrid of runs and bit packing, without a length. `width` is from 1 to 32. */
void holo_parquet_put_hybrid(HoloOutput *output, const uint32_t *numbers, uint32_t count,
                             unsigned width);

/* In the plain, the delta or the byte stream split encoding. */
void holo_parquet_put_values(HoloOutput *output, HoloParquetEncoding encoding,
                             HoloParquetPhysical physical, const HoloVector *values);
