/* Immutable byte strings laid over pages: segments, row ids, delete vectors and manifests. */
#pragma once

#include "core/segment/writer.h"
#include "pg/store/file.h"
#include "pg/store/page.h"

typedef struct HoloBlob {
    HoloSegmentFile bytes; /* its size, and how to read it */
    HoloBlobId id;
    uint32 extent_count;
    HoloExtent *extents;
    const HoloFile *file;
    HoloLayout layout; /* 0 unless it is a segment */

    /* A cold part's data is a stub, which says where in the lake its segment lies. */
    bool is_stub;
    uint64 cold_bytes; /* of that segment */

    /* Its decoded form, made on first use. Only the blobs of a stored manifest have an arena. */
    HoloArena arena;
    const char *copy; /* of its bytes, if it is a small segment */
    const HoloSegment *segment;
    struct HoloLookup *lookup;
    const void *decoded;
} HoloBlob;

HoloBlobId holo_blob_new_id(void);

static inline bool holo_blob_ids_equal(HoloBlobId left, HoloBlobId right)
{
    return left.words[0] == right.words[0] && left.words[1] == right.words[1];
}

/* Does not copy the extents. */
HoloBlob holo_blob_describe(const HoloFile *file, HoloBlobId id, uint64 size, HoloExtent *extents,
                            uint32 extent_count);

static inline uint32 holo_blob_pages(uint64 size)
{
    return (uint32)((size + HOLO_BLOB_PAYLOAD - 1) / HOLO_BLOB_PAYLOAD);
}

/* The results lie in the current memory context, and serve only to be named in a manifest. */
HoloBlob *holo_blob_write(HoloAllocator *allocator, const HoloSegmentImage *image);
HoloBlob *holo_blob_write_bytes(HoloAllocator *allocator, const void *data, size_t size);

/* The same blob with its pages from `limit` on copied elsewhere; itself if it has none there. */
HoloBlob *holo_blob_move_below(HoloAllocator *allocator, HoloBlob *blob, BlockNumber limit);

/* Reads all of it through the buffer manager. False if some page is no longer the blob's. */
bool holo_blob_try_read(const HoloBlob *blob, void *to);

/* A page's payload in the file's mapping, if it is there and its checksum holds; or NULL. */
const char *holo_blob_mapped_payload(const HoloBlob *blob, uint32 page);

/* On the backend's thread. */
const HoloSegment *holo_blob_segment(HoloBlob *blob);

/* Set by the cold tier. It reads nothing remote. */
extern const HoloSegment *(*holo_open_stub)(HoloBlob *blob);
