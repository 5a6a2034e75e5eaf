/*
 * Handing out logical blocks, and taking them back.
 *
 * A block that no run, page or anchor has and no index lists is first marked as leaving. Once no
 * snapshot can be reading a manifest that had it, it is vacant, and is handed out again.
 */
#pragma once

#include "pg/store/map.h"

typedef struct HoloBlockOffer {
    BlockNumber block;
    bool is_vacant;
    HoloMapSlot vacancy;
} HoloBlockOffer;

/* Picks a block for a memtable page, in an edit that is not yet locked. It may add one page. */
HoloBlockOffer holo_block_offer(HoloEdit *edit);

/* Takes it, once the edit has the metapage locked. False if another backend was quicker. */
bool holo_block_accept(HoloEdit *edit, HoloMeta *meta, const HoloBlockOffer *offer);

/* Takes blocks for a run, consecutive ones if it can. Returns their extents, in order. */
HoloExtent *holo_blocks_take(const HoloAllocator *allocator, uint32 count, uint32 *extent_count);

/* The rest is for the table's maintainer. */

/* Visits the blocks that are vacant or leaving. */
void holo_vacancies_visit(Relation relation, void (*visitor)(void *context, BlockNumber block),
                          void *context);

/* Takes back what it can. It finds new blocks only while the indexes have no dead entries. */
void holo_vacancies_update(Relation relation);
