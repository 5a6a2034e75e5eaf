/* A column's distinct strings: an index, and blocks that are read only when asked for. */
#pragma once

#include "core/codec/string_block.h"
#include "core/segment/directory.h"
#include "core/segment/window.h"

/* Writes at least one string, and returns the encodings it used. */
HoloEncodings holo_string_dictionary_write(HoloOutput *index, HoloOutput *blocks,
                                           const HoloBytes *strings, uint32_t count,
                                           HoloArena *scratch);

typedef struct HoloStringDictionary {
    HoloDictionary dictionary;
    HoloMemory *memory;
    const HoloSegmentColumn *column;
    HoloWindow blocks;

    /* From the index, which the first fetch reads. */
    bool has_index;
    bool uses_fsst;
    unsigned block_bits;
    uint32_t block_count;
    HoloBuffer index;
    const uint8_t *block_ends;
    HoloBuffer decoder;

    /* Unpacked blocks, each as its offsets and then its entries; and where each one lies. */
    HoloOutput cache;
    HoloBuffer places;
} HoloStringDictionary;

HoloStringDictionary holo_string_dictionary(HoloMemory *memory);
void holo_string_dictionary_free(HoloStringDictionary *strings);

/* Reads nothing yet. */
void holo_string_dictionary_open(HoloStringDictionary *strings, const HoloSegmentFile *file,
                                 const HoloSegmentColumn *column);
