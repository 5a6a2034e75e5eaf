/* Stores that go on in a temporary file once memory runs short. */
#pragma once

#include "core/exec/row_store.h"

/*
 * Like holo_row_store_of, leaving room for `extra` bytes for each row. The rows that do not fit are
 * the store's `overflow`, which only holo_row_store_read and a HoloStoreReader reach.
 */
HoloRowStore *holo_row_store_keep(HoloOperator *source, HoloExprList inputs, size_t extra);

/* The blocks of a part of a sealed spill, oldest first. */
HoloOverflow holo_overflow_of(HoloSpill *spill, const HoloSpillPart *part, HoloArena *arena);
