/* Sets of Unicode characters. */
#pragma once

#include <stdbool.h>

#include "core/base/memory.h"

#define HOLO_LAST_CHARACTER 0x10FFFF

typedef struct HoloCharacterRun {
    uint32_t first;
    uint32_t last;
} HoloCharacterRun;

/* Immutable. Its runs are in order, with gaps between them. A zeroed set is empty. */
typedef struct HoloCharacterSet {
    const HoloCharacterRun *runs;
    uint32_t count;
} HoloCharacterSet;

HoloCharacterSet holo_characters_between(uint32_t first, uint32_t last, HoloArena *arena);
HoloCharacterSet holo_characters_union(HoloCharacterSet a, HoloCharacterSet b, HoloArena *arena);
HoloCharacterSet holo_characters_complement(HoloCharacterSet set, HoloArena *arena);
bool holo_characters_overlap(HoloCharacterSet a, HoloCharacterSet b);
