/* Finding the pages of a column chunk, and reading, verifying and decompressing them. */
#pragma once

#include "core/lake/parquet_footer.h"

#define HOLO_PARQUET_MAX_PAGE_BYTES ((uint32_t)1 << 30)
#define HOLO_PARQUET_MAX_PAGE_VALUES ((uint32_t)1 << 28)

/* Where a data page lies, with its header, and the rows of the group that start in it. */
typedef struct HoloPagePlace {
    HoloByteRange bytes;
    uint64_t first_row;
    uint64_t end_row;
} HoloPagePlace;

typedef struct HoloPageLevels {
    HoloInput input;
    bool is_bit_packed; /* in the deprecated way; otherwise they are runs */
} HoloPageLevels;

/* A page that is decompressed, into a buffer that its reader may write to, but not decoded. */
typedef struct HoloRawPage {
    uint32_t entry_count;
    int encoding;
    HoloPageLevels repetitions;
    HoloPageLevels definitions;
    HoloInput values;
} HoloRawPage;

typedef struct HoloPager {
    const HoloObject *object;
    const HoloParquetChunk *chunk;
    const HoloParquetNode *leaf;
    uint64_t rows;

    /* The data pages found so far: all of them with the offset index, or else by their headers. */
    HoloOutput places;
    bool has_index;
    uint64_t next_header;

    HoloBuffer window;
    HoloByteRange held;
    HoloBuffer spare;
} HoloPager;

/* `pages` starts as {.places = {memory}}, and keeps its buffers. This reads nothing yet. */
void holo_pager_open(HoloPager *pages, const HoloParquetFooter *footer, uint32_t group,
                     uint32_t leaf);
void holo_pager_free(HoloPager *pages);

/* Finds all the pages by the offset index. Returns false if the chunk has none. */
bool holo_pager_use_index(HoloPager *pages);

static inline uint32_t holo_pager_found(const HoloPager *pages)
{
    return (uint32_t)(pages->places.size / sizeof(HoloPagePlace));
}

static inline HoloPagePlace holo_pager_place(const HoloPager *pages, uint32_t number)
{
    return ((const HoloPagePlace *)pages->places.buffer.data)[number];
}

/* The number of the page in which a row starts. Earlier numbers may no longer hold. */
uint32_t holo_pager_locate(HoloPager *pages, uint64_t row);

/* Whether there is a page of this number, which is at most one past those found. */
bool holo_pager_reach(HoloPager *pages, uint32_t number);

HoloRawPage holo_pager_read(HoloPager *pages, HoloPagePlace place, HoloBuffer *into);
HoloRawPage holo_pager_read_dictionary(HoloPager *pages, HoloBuffer *into);

/* Any bytes of the file, which last until the next call on `pages`. */
HoloInput holo_pager_view(HoloPager *pages, HoloByteRange range);

/* One byte for each of `count` levels, which are checked against `greatest`. */
void holo_page_decode_levels(HoloPageLevels levels, unsigned greatest, uint32_t count, uint8_t *out,
                             HoloMemory *memory);
