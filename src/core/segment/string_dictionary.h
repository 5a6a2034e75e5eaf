/* A column's distinct strings: their lengths, an index, and blocks. Each is read on demand. */
#pragma once

#include "core/codec/string_block.h"
#include "core/segment/directory.h"
#include "core/segment/string_lengths.h"

/* Writes at least one string to a column's parts, and notes them in its entry. `kept` may be NULL.
 */
void holo_string_dictionary_write(HoloStoredColumn *stored, HoloOutput *parts,
                                  const HoloBytes *strings, uint32_t count, bool is_for_lookups,
                                  HoloCodedStrings *kept, HoloArena *scratch);

/* A column's string index, parsed. */
typedef struct HoloStringIndex {
    bool uses_fsst;
    unsigned block_bits;
    uint32_t block_count;
    const uint8_t *block_ends;
} HoloStringIndex;

/* Reads the symbols, if there are any, to `decoder`. The result points into the input. */
HoloStringIndex holo_string_index_open(HoloInput input, uint32_t string_count,
                                       HoloFsstDecoder *decoder);

/* Where a block lies in its part, unchecked, and how many strings it has. */
typedef struct HoloBlockPlace {
    uint32_t start;
    uint32_t end;
    uint32_t count;
} HoloBlockPlace;

static inline HoloBlockPlace holo_string_block_place(const HoloStringIndex *index,
                                                     uint32_t string_count, uint32_t number)
{
    HoloBlockPlace place = {
        .count = HOLO_MIN(string_count - (number << index->block_bits), 1U << index->block_bits),
    };
    if (number > 0)
        memcpy(&place.start, index->block_ends + (number - 1) * sizeof place.start,
               sizeof place.start);
    memcpy(&place.end, index->block_ends + number * sizeof place.end, sizeof place.end);
    return place;
}

typedef struct HoloStringDictionary {
    HoloDictionary dictionary;
    HoloMemory *memory;
    const HoloSegmentColumn *column;
    HoloWindow blocks;
    HoloStringLengths lengths;

    /* From the index, which the first fetch reads. */
    bool has_index;
    HoloStringIndex index;
    HoloBuffer index_bytes;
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

/* Replaces each string by a copy in `arena`. */
void holo_strings_copy(HoloBytes *strings, uint32_t count, HoloArena *arena);
