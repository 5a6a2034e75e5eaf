/* Values that are not dictionary codes. Every encoding is first brought into this plain form. */
#pragma once

#include "core/lake/parquet_schema.h"
#include "core/vector/selection.h"

/* Starts as {memory}, and keeps its buffers from page to page. */
typedef struct HoloParquetPlain {
    HoloMemory *memory;
    const HoloParquetNode *leaf;
    uint32_t count;
    uint8_t *data;
    size_t size;
    HoloBuffer decoded;

    /*
     * Byte array n lies from starts[n] + gap to starts[n + 1]. The first `measured` are known, and
     * the length that lay in each one's gap is overwritten with spaces: so a stretch of texts can
     * be checked as one.
     */
    HoloBuffer starts;
    uint32_t gap;
    uint32_t measured;
} HoloParquetPlain;

/* It may write to the input, which must outlive its use. */
void holo_plain_open(HoloParquetPlain *plain, const HoloParquetNode *leaf, int encoding,
                     HoloInput input, uint32_t count);
void holo_plain_free(HoloParquetPlain *plain);

/* Whether a leaf's values come as words or as bytes. */
static inline bool holo_plain_has_words(const HoloParquetNode *leaf)
{
    return leaf->physical != HOLO_PARQUET_INT96 && leaf->physical < HOLO_PARQUET_BYTE_ARRAY;
}

/*
 * Value i of the result is that at first + positions[i], or at first + i if `positions` is NULL. A
 * word is a boolean, an integer extended as its annotation says, or a float's bits as a double.
 */
void holo_plain_words(const HoloParquetPlain *plain, uint32_t first, const uint16_t *positions,
                      uint32_t count, int64_t *out);
void holo_plain_bytes(HoloParquetPlain *plain, uint32_t first, const uint16_t *positions,
                      uint32_t count, HoloBytes *out);
