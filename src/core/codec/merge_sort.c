#include "core/codec/merge_sort.h"

#include <string.h>

#include "core/base/threads.h"

void holo_merge_items(const HoloCriterion *criterion, HoloRuns runs, HoloRadixItem *out,
                      uint32_t count)
{
    HoloRadixItem *end = out + count;
    for (uint32_t done = 1; out < end && runs.left < runs.left_end && runs.right < runs.right_end;
         done++) {
        bool takes_right = holo_precedes(criterion, *runs.right, *runs.left);
        *out++ = *(takes_right ? runs.right : runs.left);
        runs.right += takes_right;
        runs.left += !takes_right;
        if (done % 1024 == 0)
            holo_poll();
    }
    memmove(out, runs.left < runs.left_end ? runs.left : runs.right, (end - out) * sizeof *out);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void merge_sort(const HoloCriterion *criterion, HoloRadixItem *items, HoloRadixItem *spare,
                       uint32_t count)
{
    if (count < 2)
        return;
    if (count >= 256)
        holo_poll();
    uint32_t half = count / 2;
    merge_sort(criterion, items, spare, half);
    merge_sort(criterion, items + half, spare, count - half);
    if (!holo_precedes(criterion, items[half], items[half - 1]))
        return;
    memcpy(spare, items, half * sizeof *items);
    holo_merge_items(criterion, (HoloRuns){spare, spare + half, items + half, items + count}, items,
                     count);
}

void holo_sort_items(const HoloCriterion *criterion, HoloRadixItem *items, HoloRadixItem *spare,
                     uint32_t count)
{
    holo_radix_sort(items, spare, count);
    if (criterion->compare != NULL)
        merge_sort(criterion, items, spare, count);
}
