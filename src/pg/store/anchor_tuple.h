/* What goes into an anchor. */
#pragma once

#include "pg/store/row.h"

/* The heap tuple for a row's anchor, and the fields of `header` but `older`. */
HeapTuple holo_anchor_build(const HoloRow *row, HoloAnchorHeader *header);

/*
 * The same, but NULL if it would need TOAST. `twin`, unless NULL, is a tuple with the row's values
 * in the anchor's columns, which spares reading them.
 */
HeapTuple holo_anchor_build_plain(const HoloRow *row, HeapTuple twin, HoloAnchorHeader *header);

/* Whether a tuple has the same bytes as an anchor in the columns that anchors hold. */
bool holo_anchor_matches(const HoloRow *row, HeapTuple anchor, HeapTuple tuple);

/* Whether an anchor has the columns that a new one would. DDL may have changed them since. */
bool holo_anchor_is_current(const HoloRow *row, uint32 columns_hash);

/* Raises an error if logical decoding needs a column that an older anchor lacks. */
void holo_anchor_check_identity(const HoloRow *row, uint32 columns_hash);
