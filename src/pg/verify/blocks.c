/*
 * Checks of what is noted about logical blocks: that they are vacant, or that all see their rows.
 * Either may be noted under a later manifest than the verifier's, so these take the newest.
 */
#include "postgres.h"

#include "access/visibilitymap.h"

#include "pg/store/map.h"
#include "pg/store/memtable.h"
#include "pg/store/run.h"
#include "pg/verify/verifier.h"

typedef bool (*BlockTest)(HoloManifest *manifest, BlockNumber block);

static bool holds_now(const HoloVerifier *verifier, BlockTest test, BlockNumber block)
{
    HoloManifest *newest = holo_manifest_acquire(verifier->relation);
    bool holds = test(newest, block);
    holo_manifest_release(newest);
    return holds;
}

static bool has_entry(Relation relation, HoloMap map, BlockNumber block)
{
    union {
        HoloPageEntry page;
        HoloAnchorEntry anchors;
    } entry;
    static const char zeros[sizeof entry];
    memset(&entry, 0, sizeof entry);
    holo_map_get(relation, map, block, &entry);
    return memcmp((const char *)&entry, zeros, sizeof zeros) != 0;
}

static bool is_unused(HoloManifest *manifest, BlockNumber block)
{
    Relation relation = holo_manifest_relation(manifest);
    return block < holo_meta_read(relation).next_block &&
           holo_run_of_block(manifest, block) == NULL &&
           !has_entry(relation, HOLO_MAP_PAGES, block) &&
           !has_entry(relation, HOLO_MAP_ANCHORS, block);
}

static bool is_marked_visible(Relation relation, BlockNumber block)
{
    Buffer map = InvalidBuffer;
    bool is_marked = VM_ALL_VISIBLE(relation, block, &map);
    if (BufferIsValid(map))
        ReleaseBuffer(map);
    return is_marked;
}

static const char *check_vacancies(HoloVerifier *verifier, void *subject)
{
    uint32 key = *(uint32 *)subject;
    HoloVacancyEntry entry;
    holo_map_get(verifier->relation, HOLO_MAP_VACANCIES, key, &entry);
    for (uint32 bit = 0; bit < HOLO_VACANCY_BLOCKS; bit++) {
        BlockNumber block = key * HOLO_VACANCY_BLOCKS + bit;
        int notes = holo_bit(entry.vacant, bit) + holo_bit(entry.leaving, bit);
        if (notes > 1 || (notes == 1 && (!holds_now(verifier, is_unused, block) ||
                                         is_marked_visible(verifier->relation, block))))
            return psprintf("logical block %u is not fit to be handed out again", block);
    }
    return NULL;
}

static bool is_visible_to_all(HoloManifest *manifest, BlockNumber block)
{
    const HoloRun *run = holo_run_of_block(manifest, block);
    if (run == NULL)
        return holo_memtable_physical(manifest, block) == 0;
    HoloAnchorEntry entry;
    holo_map_get(holo_manifest_relation(manifest), HOLO_MAP_ANCHORS, block, &entry);
    for (HoloChainKind kind = 0; kind < HOLO_CHAIN_KINDS; kind++) {
        OffsetNumber offsets[HOLO_BLOCK_ROWS];
        HoloPosition position;
        for (int i = holo_offsets_list(&entry.chains[kind].rows, offsets) - 1; i >= 0; i--)
            if (holo_run_find(manifest, run, holo_row_id(block, offsets[i]), &position, NULL))
                return false;
    }
    return run->is_frozen;
}

static const char *check_bit(HoloVerifier *verifier, void *subject)
{
    BlockNumber block = *(BlockNumber *)subject;
    if (!is_marked_visible(verifier->relation, block) ||
        holds_now(verifier, is_visible_to_all, block))
        return NULL;
    return psprintf("logical block %u is marked visible to all, but is not", block);
}

static const char *check_load_bits(HoloVerifier *verifier, void *subject)
{
    const HoloRun *load = subject;
    const char *problem = NULL;
    for (const HoloExtent *range = load->ranges; range < load->ranges + load->range_count; range++)
        for (uint32 i = 0; i < range->count && problem == NULL; i++)
            problem = check_bit(verifier, &(BlockNumber){range->start + i});
    return problem;
}

void holo_verify_blocks(HoloVerifier *verifier)
{
    holo_verify_each(verifier, "vacancy map", check_vacancies, HOLO_MAP_VACANCIES);
    holo_verify_each(verifier, "visibility map", check_bit, HOLO_MAP_PAGES);
    holo_verify_each(verifier, "visibility map", check_bit, HOLO_MAP_ANCHORS);
    ListCell *cell;
    foreach (cell, verifier->manifest->runs)
        if (!((HoloRun *)lfirst(cell))->is_frozen)
            holo_verify(verifier, "visibility map", check_load_bits, lfirst(cell));
}
