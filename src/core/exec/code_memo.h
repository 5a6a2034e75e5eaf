/* Something remembered for each entry of the dictionary that a vector is coded with. */
#pragma once

#include "core/vector/vector.h"

/* Starts zeroed. */
typedef struct HoloCodeMemo {
    uint64_t identity;
    HoloBuffer buffer;
} HoloCodeMemo;

/* An array by code, which is zeroed whenever the dictionary is not the last one. */
static inline void *holo_code_memo(HoloCodeMemo *memo, const HoloDictionary *dictionary,
                                   size_t element_size, HoloMemory *memory)
{
    if (memo->identity != dictionary->identity) {
        size_t size = element_size * dictionary->count;
        memset(holo_buffer_reserve(&memo->buffer, memory, size, 0), 0, size);
        memo->identity = dictionary->identity;
    }
    return memo->buffer.data;
}

static inline void holo_code_memo_forget(HoloCodeMemo *memo)
{
    memo->identity = 0;
}
