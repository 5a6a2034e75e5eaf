/* A column's distinct words, read a page at a time as codes come to need them. */
#pragma once

#include "core/segment/directory.h"

#define HOLO_PAGE_WORDS 1024

/* Starts as {memory}. */
typedef struct HoloWordDictionary {
    HoloMemory *memory;
    HoloBuffer words;
    const HoloSegmentFile *file;
    uint64_t start;
    uint32_t count;
    uint64_t loaded_pages[HOLO_SEGMENT_ROWS / HOLO_PAGE_WORDS / 64];
} HoloWordDictionary;

/* Reads nothing yet. */
void holo_word_dictionary_open(HoloWordDictionary *dictionary, const HoloSegmentFile *file,
                               const HoloSegmentColumn *column);
void holo_word_dictionary_free(HoloWordDictionary *dictionary);

/* Checks at least one code, and replaces each by its word. They are padded to a HOLO_GROUP. */
void holo_word_dictionary_decode(HoloWordDictionary *dictionary, int64_t *codes, uint32_t count);
