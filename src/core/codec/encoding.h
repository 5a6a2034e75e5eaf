/* The encodings that a column may use. These numbers are stored. */
#pragma once

typedef enum HoloEncoding {
    HOLO_DICTIONARY = 0,
    HOLO_ALP = 1,
    HOLO_RUNS = 2,
    HOLO_DELTA = 3,
    HOLO_PATCHED = 4,
    HOLO_COUNTED = 5,
    HOLO_PACKED = 6,
    HOLO_PREFIXES = 7,
    HOLO_FSST = 8,
    HOLO_ZSTD = 9,
    HOLO_RECORDS = 10, /* the column lies in the records of a segment in rows */
    HOLO_ENCODING_COUNT,
} HoloEncoding;

/* A set of encodings: bit n stands for encoding n. */
typedef unsigned HoloEncodings;

#define HOLO_USES(encoding) (1U << (encoding))
