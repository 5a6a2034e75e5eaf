/* Searching the index of a run that is not a load. */
#pragma once

#include "pg/store/store.h"

/* As the HOLO_INDEX columns. */
typedef struct HoloIndexEntry {
    uint32 position;
    OffsetNumber own;
} HoloIndexEntry;

bool holo_index_find(HoloStore *store, const HoloRun *run, HoloRowId id, HoloIndexEntry *entry);

/* Has the CPU fetch what that will need. It does nothing for a load. */
void holo_index_prefetch(const HoloRun *run, HoloRowId id);

/* In order of id. */
typedef void (*HoloIndexVisitor)(void *context, HoloRowId id, HoloIndexEntry entry);
void holo_index_visit(HoloStore *store, const HoloRun *run, HoloIndexVisitor visitor,
                      void *context);

/* Sets `result` to how many of `count` sorted elements satisfy a condition on element `i`. */
#define HOLO_COUNT_LEADING(result, count, condition)                                               \
    do {                                                                                           \
        uint32 left_ = (count);                                                                    \
        (result) = 0;                                                                              \
        for (; left_ > 0; left_ /= 2) {                                                            \
            uint32 i = (result) + (left_ - 1) / 2;                                                 \
            (result) = (condition) ? (result) + (left_ + 1) / 2 : (result);                        \
        }                                                                                          \
    } while (0)
