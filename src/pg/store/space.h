/*
 * Free space. A page that no structure refers to is garbage, whether it was let go or a failure
 * left it behind. All of this is for the table's maintainer.
 */
#pragma once

#include "pg/store/page.h"

/*
 * Turns garbage into free pages, and maps any heap page that a failure left unmapped. Unless it is
 * thorough, it takes the free space map's word that a page is free.
 */
void holo_sweep(Relation relation, bool is_thorough, HoloPace pace);

/*
 * Moves up to `most_moves` pages toward the front and truncates the file. Returns whether it
 * shrank. Needs AccessExclusiveLock, and every epoch reclaimed.
 */
bool holo_shrink(Relation relation, BlockNumber most_moves);

/* The last page of the memtable or of anchors. holo_shrink cannot move those. */
BlockNumber holo_last_fixed_page(Relation relation);

/* Steers writers off the memtable's pages from `limit` on, so that those come to be flushed. */
void holo_drain_tail(Relation relation, BlockNumber limit);

/* About how many pages are in use, without reading any. */
BlockNumber holo_used_pages(Relation relation);
