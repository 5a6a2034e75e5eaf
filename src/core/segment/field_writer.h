/* Choosing how a column lies in the records of a segment in rows. Safe on threads. */
#pragma once

#include "core/codec/distinct.h"
#include "core/codec/string_block.h"
#include "core/segment/record.h"

/* What a column adds to the records of a segment in rows. */
typedef struct HoloFieldContents {
    HoloStoredField field;
    const uint64_t *numbers; /* one for each row that is not NULL */
    const char *entries;     /* its inline strings, end to end */
    HoloArena arena;         /* holds both, and is the caller's to free */
} HoloFieldContents;

typedef struct HoloFieldWriter {
    HoloFieldContents contents;
    HoloEncodings used;
    uint32_t rows;
    uint32_t count;                /* of the values that are not NULL; at least one */
    const HoloCodedStrings *coded; /* the distinct strings, if their codes are known; or NULL */
    HoloArena *scratch;
} HoloFieldWriter;

typedef struct HoloStrings {
    const HoloBytes *strings;
    uint32_t count;
} HoloStrings;

/* Boxed decimals have their codes already. */
void holo_field_set_words(HoloFieldWriter *writer, HoloType type, const int64_t *words);

/* `entries` are the distinct strings. Returns those that must go in the column's dictionary. */
HoloStrings holo_field_set_strings(HoloFieldWriter *writer, const HoloDistinct *distinct,
                                   const HoloBytes *entries, size_t inline_limit,
                                   HoloOutput *symbols);
