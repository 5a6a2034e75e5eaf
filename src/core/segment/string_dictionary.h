/* A column's distinct strings: their lengths, an index, and blocks. Each is read on demand. */
#pragma once

#include "core/codec/string_block.h"
#include "core/segment/directory.h"
#include "core/segment/string_lengths.h"

/* Writes at least one string to a column's parts, and notes them in its entry. */
void holo_string_dictionary_write(HoloStoredColumn *stored, HoloOutput *parts,
                                  const HoloBytes *strings, uint32_t count, HoloArena *scratch);

typedef struct HoloStringDictionary {
    HoloDictionary dictionary;
    HoloMemory *memory;
    const HoloSegmentColumn *column;
    HoloWindow blocks;
    HoloStringLengths lengths;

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

/* Looks for a string among the codes from `first` to just before `end`. */
bool holo_string_dictionary_search(HoloStringDictionary *strings, HoloBytes value, uint32_t first,
                                   uint32_t end, uint32_t *code);
