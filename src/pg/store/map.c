#include "pg/store/map.h"

#include "miscadmin.h"

#include "core/base/bits.h"

#define TREE_LEVEL 2

static const size_t entry_sizes[HOLO_MAP_COUNT] = {
    [HOLO_MAP_PAGES] = sizeof(HoloPageEntry),
    [HOLO_MAP_OWNERS] = sizeof(uint32),
    [HOLO_MAP_ANCHORS] = sizeof(HoloAnchorEntry),
    [HOLO_MAP_VACANCIES] = sizeof(HoloVacancyEntry),
};

static const char zeros[HOLO_MAP_PAYLOAD];

/* Where the pointer to a node lies. */
typedef struct Link {
    bool is_in_meta;
    HoloMapNode parent;
    uint32 slot;
} Link;

static uint32 leaf_capacity(HoloMap map)
{
    return HOLO_MAP_PAYLOAD / entry_sizes[map];
}

static HoloMapNode leaf_of(HoloMap map, uint32 key)
{
    return (HoloMapNode){map, 0, key / leaf_capacity(map)};
}

static void *entry_in(Buffer leaf, HoloMap map, uint32 key)
{
    HoloMapPage *page = holo_page_body(leaf);
    return page->entries + key % leaf_capacity(map) * entry_sizes[map];
}

static Link link_to(HoloMapNode node)
{
    if (node.level == TREE_LEVEL)
        return (Link){.is_in_meta = true, .slot = HOLO_MAP_DIRECT + node.index};
    if (node.level == 0 && node.index < HOLO_MAP_DIRECT)
        return (Link){.is_in_meta = true, .slot = node.index};
    uint32 rank = node.level == 0 ? node.index - HOLO_MAP_DIRECT : node.index;
    return (Link){.parent = {node.map, node.level + 1, rank / HOLO_MAP_FANOUT},
                  .slot = rank % HOLO_MAP_FANOUT};
}

static HoloMapNode child_of(HoloMapNode node, uint32 slot)
{
    uint32 rank = node.index * HOLO_MAP_FANOUT + slot;
    return (HoloMapNode){node.map, node.level - 1, node.level == 1 ? rank + HOLO_MAP_DIRECT : rank};
}

static BlockNumber *pointer_in(Buffer parent, HoloMapNode node)
{
    Link link = link_to(node);
    return link.is_in_meta ? &((HoloMetaPage *)holo_page_body(parent))->maps[node.map][link.slot]
                           : &((HoloMapPage *)holo_page_body(parent))->children[link.slot];
}

static bool holds_node(Buffer buffer, HoloMapNode node)
{
    return holo_page_kind(BufferGetPage(buffer)) == HOLO_PAGE_MAP &&
           memcmp(&((HoloMapPage *)holo_page_body(buffer))->node, &node, sizeof node) == 0;
}

static Buffer read_node(Relation relation, HoloMapNode node);

/* 0 if the node does not exist. */
static BlockNumber find_node(Relation relation, HoloMapNode node)
{
    Link link = link_to(node);
    Buffer parent = link.is_in_meta ? holo_page_read(relation, HOLO_META_BLOCK)
                                    : read_node(relation, link.parent);
    if (!BufferIsValid(parent))
        return 0;
    BlockNumber block = *pointer_in(parent, node);
    UnlockReleaseBuffer(parent);
    return block;
}

/* Where a node was last found. Only a buffer is trusted, since the file may have shrunk. */
typedef struct Recent {
    BlockNumber block;
    Buffer buffer;
} Recent;

static Recent *recent_of(Relation relation, HoloMapNode node)
{
    static Recent recent[HOLO_MAP_COUNT][4096];
    uint32 hash = node.index + RelationGetRelid(relation) * 31 - node.level * 101;
    return &recent[node.map][hash % lengthof(recent[0])];
}

/* Share-locks a pinned page if it is the node, and otherwise releases it. */
static bool lock_node(Buffer buffer, HoloMapNode node)
{
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    if (holds_node(buffer, node))
        return true;
    UnlockReleaseBuffer(buffer);
    return false;
}

/* The node share-locked, or InvalidBuffer. */
static Buffer read_node(Relation relation, HoloMapNode node)
{
    Recent *recent = recent_of(relation, node);
    if (holo_page_pin_recent(relation, recent->block, recent->buffer) &&
        lock_node(recent->buffer, node))
        return recent->buffer;

    /* Each retry takes a whole round of maintenance, so that many mean damage. */
    for (int attempt = 0;; attempt++) {
        BlockNumber block = find_node(relation, node);
        if (block == 0)
            return InvalidBuffer;
        *recent = (Recent){block, ReadBuffer(relation, block)};
        if (lock_node(recent->buffer, node))
            return recent->buffer;
        if (attempt == 100)
            holo_report_damage(relation, "map", block);
    }
}

void holo_map_get(Relation relation, HoloMap map, uint32 key, void *entry)
{
    Buffer leaf = read_node(relation, leaf_of(map, key));
    memcpy(entry, BufferIsValid(leaf) ? entry_in(leaf, map, key) : zeros, entry_sizes[map]);
    if (BufferIsValid(leaf))
        UnlockReleaseBuffer(leaf);
}

void holo_map_prefetch(Relation relation, HoloMap map, uint32 key)
{
    Page page = holo_buffer_guess(recent_of(relation, leaf_of(map, key))->buffer);
    if (page == NULL)
        return;
    const char *entry = ((HoloMapPage *)(page + HOLO_BODY_OFFSET))->entries +
                        key % leaf_capacity(map) * entry_sizes[map];
    __builtin_prefetch(page);
    for (size_t byte = 0; byte < entry_sizes[map] + HOLO_CACHE_LINE; byte += HOLO_CACHE_LINE)
        __builtin_prefetch(entry + byte);
}

static Buffer ensure_node(Relation relation, HoloMapNode node);

/*
 * Locks a node's page together with its parent, in an edit that has begun. Returns the pointer to
 * the node, or NULL if the parent went.
 */
static BlockNumber *lock_with_parent(HoloEdit *edit, HoloMapNode node, BlockNumber block,
                                     Buffer *buffer)
{
    Link link = link_to(node);
    Buffer parent = link.is_in_meta
                        ? holo_edit_add(edit, HOLO_META_BLOCK)
                        : holo_edit_take(edit, ensure_node(edit->relation, link.parent));
    *buffer = holo_edit_add(edit, block);
    holo_edit_lock(edit);
    return link.is_in_meta || holds_node(parent, link.parent) ? pointer_in(parent, node) : NULL;
}

static void create_node(Relation relation, HoloMapNode node)
{
    HoloAllocator allocator = holo_allocator_open(relation, NULL);
    BlockNumber block = holo_page_reserve(&allocator);
    HoloEdit edit;
    Buffer buffer;
    holo_edit_begin(&edit, relation);
    BlockNumber *pointer = lock_with_parent(&edit, node, block, &buffer);
    bool is_needed = pointer != NULL && *pointer == 0;
    if (is_needed) {
        holo_page_format(&edit, buffer, HOLO_PAGE_MAP, allocator.generation);
        HOLO_EDIT_SET(&edit, ((HoloMapPage *)holo_page_body(buffer))->node, node);
        HOLO_EDIT_SET(&edit, *pointer, block);
    }
    holo_edit_commit(&edit);
    if (!is_needed)
        holo_pages_free(relation, (HoloExtent){block, 1});
    holo_allocator_close(&allocator);
}

/* Returns it pinned. */
static Buffer ensure_node(Relation relation, HoloMapNode node)
{
    for (;;) {
        Buffer buffer = read_node(relation, node);
        if (BufferIsValid(buffer)) {
            LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
            return buffer;
        }
        create_node(relation, node);
    }
}

HoloMapSlot holo_map_slot(HoloEdit *edit, HoloMap map, uint32 key)
{
    HoloMapNode node = leaf_of(map, key);
    Buffer buffer = holo_edit_take(edit, ensure_node(edit->relation, node));
    return (HoloMapSlot){buffer, node, entry_in(buffer, map, key)};
}

bool holo_map_slot_is_valid(const HoloMapSlot *slot)
{
    return holds_node(slot->buffer, slot->node);
}

/* A walk over a map's pages, children before their parent. It shows a copy of each. */
typedef struct Walk {
    Relation relation;
    void (*visit)(struct Walk *self, BlockNumber block, const HoloMapPage *page);
    HoloMapVisitor visitor;
    void *context;
    BlockNumber limit;
} Walk;

static void walk_node(Walk *walk, HoloMapNode node)
{
    CHECK_FOR_INTERRUPTS();
    Buffer buffer = read_node(walk->relation, node);
    if (!BufferIsValid(buffer))
        return;
    HoloMapPage page = *(HoloMapPage *)holo_page_body(buffer);
    BlockNumber block = BufferGetBlockNumber(buffer);
    UnlockReleaseBuffer(buffer);

    for (uint32 slot = 0; node.level > 0 && slot < HOLO_MAP_FANOUT; slot++)
        if (page.children[slot] != 0)
            walk_node(walk, child_of(node, slot));
    walk->visit(walk, block, &page);
}

static void walk_map(Walk *walk, HoloMap map)
{
    BlockNumber roots[HOLO_MAP_DIRECT + HOLO_MAP_TREES];
    Buffer buffer = holo_page_read(walk->relation, HOLO_META_BLOCK);
    memcpy(roots, ((HoloMetaPage *)holo_page_body(buffer))->maps[map], sizeof roots);
    UnlockReleaseBuffer(buffer);

    for (uint32 slot = 0; slot < lengthof(roots); slot++)
        if (roots[slot] != 0)
            walk_node(walk, slot < HOLO_MAP_DIRECT
                                ? (HoloMapNode){map, 0, slot}
                                : (HoloMapNode){map, TREE_LEVEL, slot - HOLO_MAP_DIRECT});
}

static void walk_all_maps(Walk *walk)
{
    for (HoloMap map = 0; map < HOLO_MAP_COUNT; map++)
        walk_map(walk, map);
}

/* The first word from `word` on that is not zero, or HOLO_MAP_FANOUT. Most leaves are sparse. */
static uint32 skip_zeros(const HoloMapPage *page, uint32 word)
{
    enum {
        STRIDE = 32
    };
    for (; word + STRIDE <= HOLO_MAP_FANOUT && page->children[word] == 0; word += STRIDE)
        if (memcmp(&page->children[word], zeros, STRIDE * sizeof(uint32)) != 0)
            break;
    while (word < HOLO_MAP_FANOUT && page->children[word] == 0)
        word++;
    return word;
}

static void visit_entries(Walk *walk, BlockNumber block pg_attribute_unused(),
                          const HoloMapPage *page)
{
    if (page->node.level > 0)
        return;
    uint32 words = entry_sizes[page->node.map] / sizeof(uint32);
    uint32 capacity = leaf_capacity(page->node.map);
    for (uint32 entry = skip_zeros(page, 0) / words; entry < capacity;
         entry = skip_zeros(page, (entry + 1) * words) / words)
        walk->visitor(walk->context, page->node.index * capacity + entry,
                      &page->children[(size_t)entry * words]);
}

void holo_map_visit(Relation relation, HoloMap map, HoloMapVisitor visitor, void *context)
{
    Walk walk = {relation, visit_entries, visitor, context, 0};
    walk_map(&walk, map);
}

static void mark_page(Walk *walk, BlockNumber block, const HoloMapPage *page pg_attribute_unused())
{
    if (block < walk->limit)
        holo_set_bit(walk->context, block);
}

void holo_maps_mark_pages(Relation relation, uint64 *bitmap, BlockNumber size)
{
    walk_all_maps(&(Walk){relation, mark_page, NULL, bitmap, size});
}

static bool is_empty(const HoloMapPage *page)
{
    return memcmp(page->entries, zeros, sizeof zeros) == 0;
}

static void drop_if_empty(Walk *walk, BlockNumber block, const HoloMapPage *copy)
{
    /* An inner page's copy is older than the dropping of its children. */
    if (copy->node.level == 0 && !is_empty(copy))
        return;
    HoloEdit edit;
    Buffer buffer;
    holo_edit_begin(&edit, walk->relation);
    BlockNumber *pointer = lock_with_parent(&edit, copy->node, block, &buffer);
    if (pointer != NULL && *pointer == block && is_empty(holo_page_body(buffer))) {
        holo_page_format(&edit, buffer, HOLO_PAGE_RESERVED, 0);
        HOLO_EDIT_SET(&edit, *pointer, 0);
    }
    holo_edit_commit(&edit);
}

void holo_maps_drop_empty(Relation relation)
{
    walk_all_maps(&(Walk){.relation = relation, .visit = drop_if_empty});
}

static void move_if_late(Walk *walk, BlockNumber block, const HoloMapPage *copy)
{
    if (block < walk->limit)
        return;
    BlockNumber target = holo_page_reserve(walk->context);
    HoloEdit edit;
    Buffer buffer;
    holo_edit_begin(&edit, walk->relation);
    Buffer old = holo_edit_add(&edit, block);
    BlockNumber *pointer = lock_with_parent(&edit, copy->node, target, &buffer);
    holo_edit_write(&edit, holo_page_body(buffer), holo_page_body(old), sizeof(HoloMapPage));
    holo_page_format(&edit, old, HOLO_PAGE_RESERVED, 0);
    HOLO_EDIT_SET(&edit, *pointer, target);
    holo_edit_commit(&edit);
}

void holo_maps_move_below(HoloAllocator *allocator, BlockNumber limit)
{
    walk_all_maps(&(Walk){allocator->relation, move_if_late, NULL, allocator, limit});
}
