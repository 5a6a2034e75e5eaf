#include "pg/store/id_set.h"

#include "core/base/bits.h"

typedef struct HoloIdBlock {
    BlockNumber block;
    uint64 offsets[(HOLO_BLOCK_ROWS + 64) / 64];
} HoloIdBlock;

HoloIdSet holo_id_set_create(void)
{
    HASHCTL control = {
        .keysize = sizeof(BlockNumber),
        .entrysize = sizeof(HoloIdBlock),
        .hcxt = CurrentMemoryContext,
    };
    return (HoloIdSet){.blocks = hash_create("holo row ids", 256, &control,
                                             HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
}

void holo_id_set_destroy(HoloIdSet *set)
{
    hash_destroy(set->blocks);
}

void holo_id_set_add(HoloIdSet *set, HoloRowId id)
{
    BlockNumber block = holo_id_block(id);
    if (set->last == NULL || set->last->block != block) {
        bool found;
        set->last = hash_search(set->blocks, &block, HASH_ENTER, &found);
        if (!found)
            memset(set->last->offsets, 0, sizeof set->last->offsets);
    }
    holo_set_bit(set->last->offsets, holo_id_offset(id));
}

bool holo_id_set_has(HoloIdSet *set, HoloRowId id)
{
    BlockNumber block = holo_id_block(id);
    if (set->last == NULL || set->last->block != block)
        set->last = hash_search(set->blocks, &block, HASH_FIND, NULL);
    return set->last != NULL && holo_bit(set->last->offsets, holo_id_offset(id));
}
