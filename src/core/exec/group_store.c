#include "core/exec/group_store.h"

#define FIRST_PAGE_ROWS 16
#define LAST_PAGE_BYTES 4096

void holo_group_store_init(HoloGroupStore *store, const HoloGroupLayout *layout, HoloMemory *memory)
{
    *store = (HoloGroupStore){
        .layout = layout,
        .rows = holo_arena(memory),
        .key_heap = holo_arena(memory),
        .state_heap = holo_arena(memory),
        .lists = &store->first,
    };
}

void holo_group_store_free(HoloGroupStore *store)
{
    holo_arena_free(&store->rows);
    holo_arena_free(&store->key_heap);
    holo_arena_free(&store->state_heap);
}

void holo_group_store_partition(HoloGroupStore *store)
{
    if (holo_group_store_is_partitioned(store))
        return;
    store->lists = HOLO_ZEROS(&store->rows, HoloGroupList, HOLO_PARTITIONS);
    store->list_mask = HOLO_PARTITIONS - 1;
}

HoloGroup holo_group_store_copy(HoloGroupStore *store, const uint64_t *group)
{
    const HoloGroupLayout *layout = store->layout;
    uint64_t hash = holo_hash_group(group, layout->hashed_words);
    return memcpy(holo_group_store_add(store, hash, layout->row_words), group,
                  layout->row_words * sizeof *group);
}

void holo_group_store_scatter(HoloGroupStore *store)
{
    holo_group_store_partition(store);
    for (const HoloGroupPage *page = store->first.pages; page != NULL; page = page->next)
        for (const uint64_t *group = page->rows; group < holo_group_page_end(&store->first, page);
             group += store->layout->row_words)
            holo_group_store_copy(store, group);
    store->first = (HoloGroupList){0};
}

void holo_group_list_grow(HoloGroupStore *store, HoloGroupList *list)
{
    size_t row_words = store->layout->row_words;
    size_t rows = HOLO_MIN(list->page_rows, LAST_PAGE_BYTES / (row_words * sizeof(uint64_t)));
    rows = HOLO_MAX(rows, FIRST_PAGE_ROWS);
    HoloGroupPage *page =
        holo_alloc_zero(&store->rows, sizeof *page + rows * row_words * sizeof(uint64_t));
    page->next = list->pages;
    page->end = page->rows + rows * row_words;
    *list = (HoloGroupList){page->rows, page->end, page, list->page_rows + rows};
}

size_t holo_group_list_count(const HoloGroupList *list, uint32_t row_words)
{
    return list->pages == NULL ? 0
                               : list->page_rows - (size_t)(list->end - list->next_row) / row_words;
}
