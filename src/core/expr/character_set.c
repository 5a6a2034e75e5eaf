#include "core/expr/character_set.h"

#include "core/base/bits.h"

HoloCharacterSet holo_characters_between(uint32_t first, uint32_t last, HoloArena *arena)
{
    HoloCharacterRun *run = HOLO_NEW(arena, HoloCharacterRun);
    *run = (HoloCharacterRun){first, last};
    return (HoloCharacterSet){run, 1};
}

HoloCharacterSet holo_characters_union(HoloCharacterSet a, HoloCharacterSet b, HoloArena *arena)
{
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    HoloCharacterRun *runs = HOLO_ARRAY(arena, HoloCharacterRun, a.count + b.count);
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < a.count || j < b.count;) {
        bool takes_a = j == b.count || (i < a.count && a.runs[i].first < b.runs[j].first);
        HoloCharacterRun run = takes_a ? a.runs[i++] : b.runs[j++];
        if (count > 0 && run.first <= runs[count - 1].last + 1)
            runs[count - 1].last = HOLO_MAX(runs[count - 1].last, run.last);
        else
            runs[count++] = run;
    }
    return (HoloCharacterSet){runs, count};
}

HoloCharacterSet holo_characters_complement(HoloCharacterSet set, HoloArena *arena)
{
    HoloCharacterRun *runs = HOLO_ARRAY(arena, HoloCharacterRun, set.count + 1);
    uint32_t count = 0;
    uint32_t next = 0;
    for (uint32_t i = 0; i < set.count; i++) {
        if (set.runs[i].first > next)
            runs[count++] = (HoloCharacterRun){next, set.runs[i].first - 1};
        next = set.runs[i].last + 1;
    }
    if (next <= HOLO_LAST_CHARACTER)
        runs[count++] = (HoloCharacterRun){next, HOLO_LAST_CHARACTER};
    return (HoloCharacterSet){runs, count};
}

bool holo_characters_overlap(HoloCharacterSet a, HoloCharacterSet b)
{
    for (uint32_t i = 0, j = 0; i < a.count && j < b.count;) {
        if (a.runs[i].last < b.runs[j].first)
            i++;
        else if (b.runs[j].last < a.runs[i].first)
            j++;
        else
            return true;
    }
    return false;
}
