/*
 * The TOAST table, which only the memtable and anchors use: segments hold their values whole. For
 * the table's maintainer.
 */
#pragma once

#include "pg/store/page.h"

BlockNumber holo_toast_pages(Relation relation);

/* Returns whether a flushed page has TOAST values, and deletes them if asked to. */
bool holo_toast_visit(Relation relation, BlockNumber block, bool deletes);

/* Whether only flushed pages can refer to TOAST values. Needs AccessExclusiveLock. */
bool holo_toast_is_unused(Relation relation);

/* Empties the TOAST table if it is unused, and returns whether it did. Needs AccessExclusiveLock.
 */
bool holo_toast_discard(Relation relation);

/* Runs heap's VACUUM on it, unless another is under way. The transaction must be like VACUUM's. */
void holo_toast_vacuum(Relation relation);
