/* Reading the pages of S3's listings of objects and of uploads. */
#pragma once

#include "core/lake/site.h"
#include "core/lake/xml.h"

/* Where the next page starts. Both are NULL at the start and at the end. */
typedef struct HoloListingCursor {
    const char *marker;
    const char *upload_marker;
} HoloListingCursor;

/*
 * Add a page's HoloObjects or HoloLeftovers under `prefix` to `found`, and move the cursor. They
 * return false if the page makes no sense.
 */
typedef bool HoloPageReader(const HoloXml *page, const char *prefix, HoloArena *arena,
                            HoloOutput *found, HoloListingCursor *cursor);
HoloPageReader holo_read_object_page;
HoloPageReader holo_read_upload_page;

/* Reads a size, and says where it ends. NULL if there is none. */
const char *holo_parse_size(const char *text, uint64_t *size);
