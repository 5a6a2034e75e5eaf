/* The stored structures of a segment. docs/segment-format.md describes them byte by byte. */
#pragma once

#include <stddef.h>

#include "core/codec/encoding.h"
#include "core/segment/segment.h"

#define HOLO_SEGMENT_MAGIC 0x47455348 /* "HSEG" */
#define HOLO_SEGMENT_VERSION 2
#define HOLO_SEGMENT_VECTORS (HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS)

typedef struct HoloStoredHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t layout;
    uint32_t rows;
    uint32_t column_count;
} HoloStoredHeader;

/* The first bytes of a string; for an upper bound, rounded up. */
typedef struct HoloStoredText {
    uint8_t length;
    char bytes[31];
} HoloStoredText;

typedef struct HoloStoredTextBounds {
    HoloStoredText min;
    HoloStoredText max;
} HoloStoredTextBounds;

/* An upper bound of this length is none. */
#define HOLO_UNBOUNDED_TEXT 0xFF

/* Flags of columns and vectors. They speak of the rows that are not NULL. */
enum {
    HOLO_HAS_BOUNDS = 1, /* `min` and `max` are values that some row holds */
    HOLO_HAS_RANGE = 2,  /* they also bound the words, or the codes of strings, as integers */
    HOLO_IS_UNIFORM = 4, /* every word or code is `min` */
    HOLO_IS_ASCII = 8,   /* for a column of strings: no byte is NUL or above 127 */
};

/* A column's parts, in the order in which they lie. */
typedef enum HoloPart {
    HOLO_PART_VECTORS,
    HOLO_PART_CHUNKS, /* in rows: the FSST symbols of inline strings */
    HOLO_PART_TEXT_BOUNDS,
    HOLO_PART_WORDS,
    HOLO_PART_STRING_LENGTHS,
    HOLO_PART_STRING_INDEX,
    HOLO_PART_STRING_BLOCKS,
    HOLO_PART_BLOOM,
    HOLO_PART_COUNT,
} HoloPart;

typedef struct HoloStoredColumn {
    uint8_t type;
    uint8_t flags;
    uint16_t encodings;
    uint32_t null_count;
    uint32_t distinct_estimate;
    uint32_t string_count;
    uint64_t plain_bytes;
    uint32_t part_sizes[HOLO_PART_COUNT];

    union {
        struct {
            int64_t min;
            int64_t max;
        };
        HoloStoredTextBounds text;
    };
} HoloStoredColumn;

typedef struct HoloStoredVector {
    uint32_t chunk_end;
    uint16_t value_count; /* the rows that are not NULL */
    uint16_t flags;
    int64_t min;
    int64_t max;
} HoloStoredVector;

/* Flags of fields. */
enum {
    HOLO_FIELD_NULLABLE = 1, /* a bit of the record says whether it is NULL */
    HOLO_FIELD_SPARSE = 2,   /* its number lies in the tail, and only if it is not NULL */
    HOLO_FIELD_INLINE = 4,   /* a string: twice its length in the tail, or twice its code plus 1 */
    HOLO_FIELD_FLOAT4 = 8,
};

/* How a column lies in each record of a segment in rows. Its word is base + step * number. */
typedef struct HoloStoredField {
    int64_t base;
    uint64_t step;
    uint32_t record_bytes; /* its share of all the records, for display */
    uint8_t width;         /* of the number, in bits */
    uint8_t flags;
    uint16_t unused;
} HoloStoredField;

/* It follows the fields. */
typedef struct HoloStoredRecords {
    uint32_t record_size; /* of each, unless there are ends */
    uint32_t has_ends;
} HoloStoredRecords;

/* A wider number takes a whole word, so that one load reads any number at any bit. */
#define HOLO_WIDEST_PACKED_FIELD 57

_Static_assert(sizeof(HoloStoredField) == 24 && sizeof(HoloStoredRecords) == 8, "stored");
_Static_assert(HOLO_SEGMENT_ROWS == 131072 && HOLO_VECTOR_ROWS == 2048, "stored");
_Static_assert(sizeof(HoloStoredHeader) == 16, "stored");
_Static_assert(sizeof(HoloStoredTextBounds) == 64, "stored");
_Static_assert(offsetof(HoloStoredColumn, plain_bytes) == 16, "stored");
_Static_assert(offsetof(HoloStoredColumn, part_sizes) == 24, "stored");
_Static_assert(offsetof(HoloStoredColumn, text) == 56, "stored");
_Static_assert(sizeof(HoloStoredColumn) == 120, "stored");
_Static_assert(offsetof(HoloStoredVector, min) == 8 && sizeof(HoloStoredVector) == 24, "stored");

static inline size_t holo_directory_size(const HoloStoredHeader *header)
{
    size_t size = sizeof *header + header->column_count * sizeof(HoloStoredColumn);
    if (header->layout == HOLO_LAYOUT_ROWS)
        size += header->column_count * sizeof(HoloStoredField) + sizeof(HoloStoredRecords);
    return size;
}

static inline uint32_t holo_vector_count(uint32_t rows)
{
    return (rows + HOLO_VECTOR_ROWS - 1) / HOLO_VECTOR_ROWS;
}

static inline uint32_t holo_vector_span(uint32_t rows, uint32_t vector_index)
{
    return HOLO_MIN(rows - vector_index * HOLO_VECTOR_ROWS, HOLO_VECTOR_ROWS);
}

/* A column that is all NULL, or all one value, stores nothing for its vectors. */
static inline bool holo_column_is_constant(const HoloStoredColumn *column, uint32_t rows)
{
    return column->null_count == rows ||
           (column->null_count == 0 && (column->flags & HOLO_IS_UNIFORM));
}
