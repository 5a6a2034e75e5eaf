/*
 * One worker's groups, which never move. It may hold a key many times: merging sorts that out. The
 * first groups go in one list, and later ones into partitions by hash, so that each partition can
 * be merged alone, within the cache.
 */
#pragma once

#include "core/exec/group_layout.h"

#define HOLO_PARTITIONS 256
#define HOLO_GROUPS_WORTH_PARTITIONS UINT64_C(8192)

typedef struct HoloGroupPage {
    struct HoloGroupPage *next;
    uint64_t *end; /* of its room; only a list's first page is not full */
    uint64_t rows[];
} HoloGroupPage;

typedef struct HoloGroupList {
    uint64_t *next_row;
    uint64_t *end;
    HoloGroupPage *pages; /* newest first */
    size_t page_rows;     /* the room in them all */
} HoloGroupList;

typedef struct HoloGroupStore {
    const HoloGroupLayout *layout;
    HoloArena rows;
    HoloArena key_heap;
    HoloArena state_heap;
    HoloGroupList first;
    HoloGroupList *lists; /* `first`, or the partitions */
    uint64_t list_mask;
} HoloGroupStore;

/* The store must not move afterwards. */
void holo_group_store_init(HoloGroupStore *store, const HoloGroupLayout *layout,
                           HoloMemory *memory);
void holo_group_store_free(HoloGroupStore *store);

static inline bool holo_group_store_is_partitioned(const HoloGroupStore *store)
{
    return store->list_mask != 0;
}

/* Sends later groups to partitions. */
void holo_group_store_partition(HoloGroupStore *store);

/* Partitions the store, and moves the first groups too. Pointers to those become stale. */
void holo_group_store_scatter(HoloGroupStore *store);

void holo_group_list_grow(HoloGroupStore *store, HoloGroupList *list);
size_t holo_group_list_count(const HoloGroupList *list, uint32_t row_words);

static inline uint64_t *holo_group_page_end(const HoloGroupList *list, const HoloGroupPage *page)
{
    return page == list->pages ? list->next_row : page->end;
}

/* A zeroed row. The hash bits that choose its partition serve for nothing else. */
static inline HoloGroup holo_group_store_add(HoloGroupStore *store, uint64_t hash,
                                             uint32_t row_words)
{
    HoloGroupList *list = &store->lists[(hash >> 40) & store->list_mask];
    if (__builtin_expect(list->next_row == list->end, 0))
        holo_group_list_grow(store, list);
    HoloGroup group = list->next_row;
    list->next_row += row_words;
    return group;
}

/* Adds a copy of a group, which points to what the original does. */
HoloGroup holo_group_store_copy(HoloGroupStore *store, const uint64_t *group);
