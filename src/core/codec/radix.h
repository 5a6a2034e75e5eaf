/* A stable radix sort of numbered keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct HoloRadixItem {
    uint64_t key;
    uint32_t index;
} HoloRadixItem;

/* `spare` has room for `count` items. */
void holo_radix_sort(HoloRadixItem *items, HoloRadixItem *spare, uint32_t count);

/* A key that sorts as the signed integer does. */
static inline uint64_t holo_radix_key(int64_t value)
{
    return (uint64_t)value ^ (UINT64_C(1) << 63);
}
