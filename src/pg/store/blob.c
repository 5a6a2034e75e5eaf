#include "pg/store/blob.h"

#include <pthread.h>

#include "access/xlog.h"
#include "miscadmin.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/threads.h"
#include "pg/compat/store.h"
#include "pg/store/mapping.h"

/* Few enough that they are still in the CPU's cache when their checksums are tested. */
#define PAGES_PER_READ 32

/* Up to this size, the backend's own reads go through shared buffers. */
#define SMALL_READ BLCKSZ

/* A segment this small is kept in memory, since reading it would be most of a query's work. */
#define KEPT_SEGMENT_BYTES ((uint64)64 << 10)

#define PAGES_PER_PACE 32

const HoloSegment *(*holo_open_stub)(HoloBlob *blob);

static pthread_t backend_thread;

/* What precedes the payload in a page. */
typedef struct PageHead {
    char header[HOLO_BODY_OFFSET];
    HoloPageTag tag;
    uint64 checksum;
} PageHead;

/* A range of a blob, and where it is to go. */
typedef struct Request {
    const HoloBlob *blob;
    uint64 offset;
    size_t length;
    char *to;
} Request;

HoloBlobId holo_blob_new_id(void)
{
    HoloBlobId id;
    if (!pg_strong_random(&id, sizeof id))
        ereport(ERROR, (errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a random id")));
    return id;
}

static uint64 page_seed(HoloBlobId id, uint32 page)
{
    return holo_hash_word(id.words[0] + page) ^ id.words[1];
}

static uint64 page_checksum(HoloBlobId id, uint32 page, const char *payload)
{
    return holo_checksum(payload, HOLO_BLOB_PAYLOAD, page_seed(id, page));
}

/* The blocks that hold a page and those after it, as far as they are consecutive. */
static HoloExtent extent_from(const HoloBlob *blob, uint32 page)
{
    const HoloExtent *extent = blob->extents;
    for (; page >= extent->count; extent++)
        page -= extent->count;
    return (HoloExtent){extent->start + page, extent->count - page};
}

/* The start of the request that lies within `page_count` pages. */
static Request first_pages(const Request *request, uint32 page_count)
{
    Request first = *request;
    size_t room = page_count * HOLO_BLOB_PAYLOAD - request->offset % HOLO_BLOB_PAYLOAD;
    first.length = Min(request->length, room);
    return first;
}

static void advance(Request *request, size_t length)
{
    request->offset += length;
    request->length -= length;
    request->to += length;
}

/* Lookups by row id come back to the same pages, so a buffer's checksum is tested only once. */
static bool buffer_holds(Buffer buffer, const HoloBlob *blob, uint32 page)
{
    static uint64 verified[16384];
    const HoloBlobPage *body = holo_page_body(buffer);
    if (holo_page_kind(BufferGetPage(buffer)) != HOLO_PAGE_BLOB)
        return false;
    uint64 *memo = &verified[(uint32)buffer % lengthof(verified)];
    uint64 proof = (page_seed(blob->id, page) ^ body->checksum) + (blob->file->identity << 32) +
                   (uint32)buffer;
    if (*memo != proof && body->checksum != page_checksum(blob->id, page, body->payload))
        return false;
    *memo = proof;
    return true;
}

/* Returns the first block that does not hold what it should, or InvalidBlockNumber. */
static BlockNumber read_buffers(Request request)
{
    const HoloBlob *blob = request.blob;
    while (request.length > 0) {
        uint32 page = request.offset / HOLO_BLOB_PAYLOAD;
        BlockNumber block = extent_from(blob, page).start;
        size_t length = first_pages(&request, 1).length;

        Buffer buffer = holo_page_read(blob->file->relation, block);
        const HoloBlobPage *body = holo_page_body(buffer);
        bool is_sound = buffer_holds(buffer, blob, page);
        if (is_sound)
            memcpy(request.to, body->payload + request.offset % HOLO_BLOB_PAYLOAD, length);
        UnlockReleaseBuffer(buffer);
        if (!is_sound)
            return block;
        advance(&request, length);
    }
    return InvalidBlockNumber;
}

static void read_buffers_or_fail(void *argument)
{
    const Request *request = argument;
    BlockNumber damaged = read_buffers(*request);
    if (damaged != InvalidBlockNumber)
        holo_report_damage(request->blob->file->relation, "segment page", damaged);
}

/* Whole payloads go straight to their place. Only a partly wanted first or last one is copied. */
static bool read_file(const Request *request, BlockNumber block)
{
    uint32 first_page = request->offset / HOLO_BLOB_PAYLOAD;
    size_t skipped = request->offset % HOLO_BLOB_PAYLOAD;
    uint32 count = holo_blob_pages(skipped + request->length);
    PageHead heads[PAGES_PER_READ];
    char edges[2][HOLO_BLOB_PAYLOAD];
    struct iovec pieces[PAGES_PER_READ][2] = {0};

    Request rest = *request;
    for (uint32 i = 0; i < count; i++) {
        size_t length = first_pages(&rest, 1).length;
        pieces[i][0] = (struct iovec){&heads[i], sizeof(PageHead)};
        pieces[i][1] =
            (struct iovec){length == HOLO_BLOB_PAYLOAD ? rest.to : edges[i > 0], HOLO_BLOB_PAYLOAD};
        advance(&rest, length);
    }
    if (!holo_file_read(request->blob->file, block, count, pieces[0], 2 * (int)count))
        return false;

    rest = *request;
    for (uint32 i = 0; i < count; i++) {
        const char *payload = pieces[i][1].iov_base;
        size_t length = first_pages(&rest, 1).length;
        if (heads[i].checksum != page_checksum(request->blob->id, first_page + i, payload))
            return false;
        if (payload != rest.to)
            memcpy(rest.to, payload + rest.offset % HOLO_BLOB_PAYLOAD, length);
        advance(&rest, length);
    }
    return true;
}

static void read_range(const HoloSegmentFile *self, uint64_t offset, size_t length, void *to)
{
    const HoloBlob *blob = (const HoloBlob *)self;
    holo_check_stored(offset <= self->size && length <= self->size - offset, "segment offset");
    if (blob->copy != NULL) {
        memcpy(to, blob->copy + offset, length);
        return;
    }
    Request request = {blob, offset, length, to};
    if (length <= SMALL_READ && !holo_is_catching() &&
        pthread_equal(pthread_self(), backend_thread)) {
        read_buffers_or_fail(&request);
        return;
    }
    while (request.length > 0) {
        HoloExtent extent = extent_from(blob, request.offset / HOLO_BLOB_PAYLOAD);
        uint32 in_file = RELSEG_SIZE - extent.start % RELSEG_SIZE;
        Request piece = first_pages(&request, Min(Min(extent.count, in_file), PAGES_PER_READ));
        if (!read_file(&piece, extent.start))
            holo_host_call(read_buffers_or_fail, &piece);
        advance(&request, piece.length);
    }
}

HoloBlob holo_blob_describe(const HoloFile *file, HoloBlobId id, uint64 size, HoloExtent *extents,
                            uint32 extent_count)
{
    backend_thread = pthread_self();
    return (HoloBlob){
        .bytes = {size, read_range},
        .id = id,
        .extent_count = extent_count,
        .extents = extents,
        .file = file,
    };
}

bool holo_blob_try_read(const HoloBlob *blob, void *to)
{
    return read_buffers((Request){blob, 0, blob->bytes.size, to}) == InvalidBlockNumber;
}

const char *holo_blob_mapped_payload(const HoloBlob *blob, uint32 page)
{
    const char *mapped = holo_mapped_page(blob->file, extent_from(blob, page).start);
    if (mapped == NULL)
        return NULL;
    const HoloBlobPage *body = (const HoloBlobPage *)(mapped + HOLO_BODY_OFFSET);
    return body->checksum == page_checksum(blob->id, page, body->payload) ? body->payload : NULL;
}

const HoloSegment *holo_blob_segment(HoloBlob *blob)
{
    if (blob->segment != NULL)
        return blob->segment;
    if (blob->is_stub)
        return blob->segment = holo_open_stub(blob);
    if (blob->copy == NULL && blob->bytes.size <= KEPT_SEGMENT_BYTES) {
        char *copy = holo_alloc(&blob->arena, blob->bytes.size);
        read_range(&blob->bytes, 0, blob->bytes.size, copy);
        blob->copy = copy;
    }
    return blob->segment = holo_segment_open(&blob->bytes, &blob->arena);
}

typedef struct Written {
    Buffer buffer;
    BlockNumber block;
} Written;

typedef struct Writer {
    HoloAllocator *allocator;
    HoloBlob *blob;
    Written *written;
    uint32 written_count;
    bool is_large;
} Writer;

static Writer start_writer(HoloAllocator *allocator, HoloBlobId id, uint64 size)
{
    uint32 pages = holo_blob_pages(size);
    HoloBlob *blob = palloc(sizeof *blob);
    *blob = holo_blob_describe(NULL, id, size, palloc(pages * sizeof(HoloExtent)), 0);
    return (Writer){allocator, blob, palloc(pages * sizeof(Written)), 0, pages > PAGES_PER_READ};
}

static void append_block(HoloBlob *blob, BlockNumber block)
{
    HoloExtent *end = blob->extents + blob->extent_count;
    if (blob->extent_count > 0 && end[-1].start + end[-1].count == block)
        end[-1].count++;
    else
        blob->extents[blob->extent_count++] = (HoloExtent){block, 1};
}

static void write_page(Writer *writer, uint32 page, const char *payload, size_t length)
{
    HoloAllocator *allocator = writer->allocator;
    uint64 checksum = page_checksum(writer->blob->id, page, payload);
    Buffer buffer = holo_page_claim(allocator, writer->is_large ? holo_bulk_strategy() : NULL);
    HoloBlobPage *body = holo_page_body(buffer);
    HoloEdit edit;
    holo_edit_borrow(&edit, allocator->relation, buffer);
    holo_page_format(&edit, buffer, HOLO_PAGE_BLOB, allocator->generation);
    HOLO_EDIT_SET(&edit, body->checksum, checksum);
    holo_edit_write(&edit, body->payload, payload, length);
    holo_edit_commit(&edit);

    writer->written[writer->written_count++] = (Written){buffer, BufferGetBlockNumber(buffer)};
    append_block(writer->blob, BufferGetBlockNumber(buffer));
    UnlockReleaseBuffer(buffer);

    CHECK_FOR_INTERRUPTS();
    if (allocator->pace != NULL && writer->written_count % PAGES_PER_PACE == 0)
        allocator->pace((uint64)PAGES_PER_PACE * BLCKSZ);
}

/* Threads read the file, so a large blob is written out now. A small one is not worth a sync. */
static HoloBlob *finish_writer(Writer *writer)
{
    Relation relation = writer->allocator->relation;
    bool writes_out = writer->is_large && !RelationUsesLocalBuffers(relation);
    if (writes_out && RelationNeedsWAL(relation))
        XLogFlush(XactLastRecEnd);
    for (uint32 i = 0; writes_out && i < writer->written_count; i++) {
        Written page = writer->written[i];
        if (!ReadRecentBuffer(HOLO_LOCATOR(relation), MAIN_FORKNUM, page.block, page.buffer))
            continue;
        LockBuffer(page.buffer, BUFFER_LOCK_SHARE);
        FlushOneBuffer(page.buffer);
        UnlockReleaseBuffer(page.buffer);
    }
    pfree(writer->written);
    HoloBlob *blob = writer->blob;
    blob->extents = repalloc(blob->extents, blob->extent_count * sizeof(HoloExtent));
    return blob;
}

HoloBlob *holo_blob_write(HoloAllocator *allocator, const HoloSegmentImage *image)
{
    Writer writer = start_writer(allocator, holo_blob_new_id(), image->size);
    writer.blob->layout = image->layout;
    char payload[HOLO_BLOB_PAYLOAD];
    size_t filled = 0;
    for (uint32 i = 0; i < image->piece_count; i++) {
        for (HoloBytes rest = image->pieces[i]; rest.length > 0;) {
            size_t length = Min(rest.length, sizeof payload - filled);
            memcpy(payload + filled, rest.data, length);
            rest = (HoloBytes){rest.data + length, rest.length - length};
            filled = (filled + length) % sizeof payload;
            if (filled == 0)
                write_page(&writer, writer.written_count, payload, sizeof payload);
        }
    }
    if (filled > 0) {
        memset(payload + filled, 0, sizeof payload - filled);
        write_page(&writer, writer.written_count, payload, filled);
    }
    return finish_writer(&writer);
}

HoloBlob *holo_blob_write_bytes(HoloAllocator *allocator, const void *data, size_t size)
{
    HoloBytes piece = {data, size};
    return holo_blob_write(allocator,
                           &(HoloSegmentImage){.piece_count = 1, .pieces = &piece, .size = size});
}

static bool reaches(const HoloBlob *blob, BlockNumber limit)
{
    for (uint32 i = 0; i < blob->extent_count; i++)
        if (blob->extents[i].start + blob->extents[i].count > limit)
            return true;
    return false;
}

HoloBlob *holo_blob_move_below(HoloAllocator *allocator, HoloBlob *blob, BlockNumber limit)
{
    if (!reaches(blob, limit))
        return blob;
    Writer writer = start_writer(allocator, blob->id, blob->bytes.size);
    writer.blob->layout = blob->layout;
    writer.blob->is_stub = blob->is_stub;
    writer.blob->cold_bytes = blob->cold_bytes;
    for (uint32 page = 0; page < holo_blob_pages(blob->bytes.size); page++) {
        BlockNumber block = extent_from(blob, page).start;
        if (block < limit) {
            append_block(writer.blob, block);
            continue;
        }
        char payload[HOLO_BLOB_PAYLOAD];
        Request request = {blob, (uint64)page * HOLO_BLOB_PAYLOAD, sizeof payload, payload};
        if (!read_file(&request, block))
            read_buffers_or_fail(&request);
        write_page(&writer, page, payload, sizeof payload);
    }
    return finish_writer(&writer);
}
