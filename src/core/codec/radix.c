#include "core/codec/radix.h"

#include <string.h>

#include "core/base/bits.h"

#define FEW_ITEMS 24
#define MAX_DIGIT_BITS 10

static void insertion_sort(HoloRadixItem *items, uint32_t count)
{
    for (uint32_t next = 1; next < count; next++) {
        HoloRadixItem item = items[next];
        uint32_t hole = next;
        for (; hole > 0 && items[hole - 1].key > item.key; hole--)
            items[hole] = items[hole - 1];
        items[hole] = item;
    }
}

/* Each level takes at least 5 bits of the keys' range, so the recursion is at most 13 deep. */
// NOLINTNEXTLINE(misc-no-recursion)
void holo_radix_sort(HoloRadixItem *items, HoloRadixItem *spare, uint32_t count)
{
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count);
        return;
    }
    uint64_t min = items[0].key;
    uint64_t max = min;
    bool is_sorted = true;
    for (uint32_t index = 1; index < count; index++) {
        is_sorted &= items[index].key >= max;
        min = HOLO_MIN(min, items[index].key);
        max = HOLO_MAX(max, items[index].key);
    }
    if (is_sorted)
        return;

    unsigned range_bits = holo_bit_width(max - min);
    unsigned digit_bits = HOLO_MIN(HOLO_MIN(holo_bit_width(count), MAX_DIGIT_BITS), range_bits);
    unsigned shift = range_bits - digit_bits;
    uint32_t digits = 1U << digit_bits;
    uint32_t ends[(1 << MAX_DIGIT_BITS) + 1];
    memset(ends, 0, (digits + 1) * sizeof *ends);
    for (uint32_t index = 0; index < count; index++)
        ends[((items[index].key - min) >> shift) + 1]++;
    for (uint32_t digit = 1; digit < digits; digit++)
        ends[digit] += ends[digit - 1];
    for (uint32_t index = 0; index < count; index++)
        spare[ends[(items[index].key - min) >> shift]++] = items[index];
    memcpy(items, spare, count * sizeof *items);

    for (uint32_t digit = 0, start = 0; shift > 0 && digit < digits; start = ends[digit++])
        if (ends[digit] - start > 1)
            holo_radix_sort(items + start, spare, ends[digit] - start);
}
