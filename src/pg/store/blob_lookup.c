#include "pg/store/blob_lookup.h"

#include "core/base/error.h"

/* A page that has not reached the file yet is read from its buffer this often before a new test. */
#define READS_BETWEEN_TESTS 255

#define MOST_INTEGERS 4

typedef struct Viewer {
    HoloViewer viewer;
    const HoloBlob *blob;
    uint64 size;
    const char **payloads; /* by page: in the mapping, once its checksum has been seen to hold */
    uint8 *waits;
} Viewer;

static const char *map_payload(Viewer *viewer, uint32 page)
{
    if (viewer->waits[page] > 0) {
        viewer->waits[page]--;
        return NULL;
    }
    const char *payload = holo_blob_mapped_payload(viewer->blob, page);
    if (payload == NULL)
        viewer->waits[page] = READS_BETWEEN_TESTS;
    return viewer->payloads[page] = payload;
}

static pg_noinline const uint8_t *view_slowly(Viewer *viewer, uint64 offset, size_t length,
                                              HoloArena *arena)
{
    holo_check_stored(offset <= viewer->size && length <= viewer->size - offset, "segment offset");
    uint8_t *copy = holo_alloc_aligned(arena, length, 1);
    for (size_t done = 0, taken; done < length; done += taken) {
        uint32 page = (offset + done) / HOLO_BLOB_PAYLOAD;
        size_t start = (offset + done) % HOLO_BLOB_PAYLOAD;
        const char *payload =
            viewer->payloads[page] != NULL ? viewer->payloads[page] : map_payload(viewer, page);
        taken = Min(length - done, HOLO_BLOB_PAYLOAD - start);
        if (payload != NULL && holo_mapping_faults == 0)
            memcpy(copy + done, payload + start, taken);
        else
            viewer->blob->bytes.read(&viewer->blob->bytes, offset + done, taken, copy + done);
    }
    return copy;
}

/* What lies after a page may be past the file's end, so the slack must fit in it too. */
static inline const char *in_place(const Viewer *viewer, uint64 offset, size_t length)
{
    size_t start = offset % HOLO_BLOB_PAYLOAD;
    if (offset + length > viewer->size || start + length > HOLO_BLOB_PAYLOAD - HOLO_READ_SLACK)
        return NULL;
    const char *payload = viewer->payloads[offset / HOLO_BLOB_PAYLOAD];
    return payload != NULL && holo_mapping_faults == 0 ? payload + start : NULL;
}

static const uint8_t *view_pages(HoloViewer *self, uint64_t offset, size_t length, HoloArena *arena)
{
    const char *bytes = in_place((Viewer *)self, offset, length);
    return bytes != NULL ? (const uint8_t *)bytes
                         : view_slowly((Viewer *)self, offset, length, arena);
}

static const void *address_in_pages(HoloViewer *self, uint64_t offset)
{
    return in_place((Viewer *)self, offset, 1);
}

static const uint8_t *view_copy(HoloViewer *self, uint64_t offset, size_t length,
                                HoloArena *arena pg_attribute_unused())
{
    const Viewer *viewer = (Viewer *)self;
    holo_check_stored(offset <= viewer->size && length <= viewer->size - offset, "segment offset");
    return (const uint8_t *)viewer->blob->copy + offset;
}

static const void *address_in_copy(HoloViewer *self, uint64_t offset)
{
    const Viewer *viewer = (Viewer *)self;
    return offset < viewer->size ? viewer->blob->copy + offset : NULL;
}

HoloLookup *holo_blob_create_lookup(HoloBlob *blob)
{
    const HoloSegment *segment = holo_blob_segment(blob);
    uint32 pages = holo_blob_pages(blob->bytes.size);
    Viewer *viewer = HOLO_NEW(&blob->arena, Viewer);
    *viewer =
        (Viewer){.viewer = {view_copy, address_in_copy}, .blob = blob, .size = blob->bytes.size};
    if (blob->copy == NULL) {
        viewer->viewer = (HoloViewer){view_pages, address_in_pages};
        viewer->payloads = HOLO_ZEROS(&blob->arena, const char *, pages);
        viewer->waits = HOLO_ZEROS(&blob->arena, uint8, pages);
    }
    return blob->lookup = holo_lookup_create(segment, &viewer->viewer, &blob->arena);
}

void holo_blob_integers(HoloBlob *blob, uint32 row, uint32 from, uint32 to, HoloArena *scratch,
                        int64 *integers)
{
    Assert(to <= MOST_INTEGERS);
    HoloValue values[MOST_INTEGERS];
    bool nulls[MOST_INTEGERS];
    HoloLookup *lookup = holo_blob_lookup(blob);
    holo_check_stored(to <= holo_lookup_shape(lookup)->column_count, "segment of row ids");
    sig_atomic_t faults;
    do {
        faults = holo_mapping_faults;
        holo_lookup_read(lookup, row, (HoloColumnSet){.from = from, .to = to}, scratch, values,
                         nulls);
    } while (faults != holo_mapping_faults);
    for (uint32 i = from; i < to; i++)
        integers[i] = nulls[i] ? 0 : values[i].integer;
}
