/* Redis's patterns of keys: *, ?, [a-z], [^a] and \ to escape. */
#pragma once

#include "core/vector/value.h"

#define HOLO_LONGEST_GLOB 4096

/* It takes time in proportion to the product of the lengths, at worst. */
bool holo_resp_glob_matches(HoloBytes pattern, HoloBytes text);
