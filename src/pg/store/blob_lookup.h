/* Reading single rows of a segment, in place where its pages can be mapped. */
#pragma once

#include "core/segment/lookup.h"
#include "pg/store/blob.h"
#include "pg/store/mapping.h"

HoloLookup *holo_blob_create_lookup(HoloBlob *blob);

/* On the backend's thread. Whoever reads through it must watch holo_mapping_faults. */
static inline HoloLookup *holo_blob_lookup(HoloBlob *blob)
{
    return blob->lookup != NULL ? blob->lookup : holo_blob_create_lookup(blob);
}

/* Fills the elements `from` up to `to`, of a segment whose columns are integers with no NULLs. */
void holo_blob_integers(HoloBlob *blob, uint32 row, uint32 from, uint32 to, HoloArena *scratch,
                        int64 *integers);
