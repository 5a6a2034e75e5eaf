/* Checks of the manifest and of what it names. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "core/base/hash.h"
#include "core/lake/fetch.h"
#include "pg/bridge/host.h"
#include "pg/cold/stub.h"
#include "pg/store/reader.h"
#include "pg/verify/verifier.h"

#define READ_SIZE ((size_t)1 << 20)

/* A run's ids and its index list the same entries, in different orders. */
typedef struct Tally {
    const HoloRun *run;
    uint64 from_ids; /* sums of the entries' hashes */
    uint64 from_index;
    const HoloIndexChunk *chunk; /* being read */
    HoloRowId last_id;
} Tally;

/* Decodes a segment, column by column. */
typedef struct Decoder {
    const HoloSegment *segment;
    HoloArena lasting;
    HoloArena scratch;
    HoloColumnReader *reader;
} Decoder;

/* Reading checks the bytes. The pages' headers matter too, since they keep heapam away. */
static const char *check_bytes(HoloVerifier *verifier, HoloBlob *blob)
{
    for (const HoloExtent *extent = blob->extents; extent < blob->extents + blob->extent_count;
         extent++)
        for (uint32 i = 0; i < extent->count; i++) {
            CHECK_FOR_INTERRUPTS();
            const char *problem =
                holo_verify_page_of_kind(verifier, extent->start + i, HOLO_PAGE_BLOB);
            if (problem != NULL)
                return problem;
        }
    verifier->block = InvalidBlockNumber;
    char *piece = palloc(Min(blob->bytes.size, READ_SIZE));
    for (uint64 offset = 0; offset < blob->bytes.size; offset += READ_SIZE) {
        CHECK_FOR_INTERRUPTS();
        blob->bytes.read(&blob->bytes, offset, Min(blob->bytes.size - offset, READ_SIZE), piece);
    }
    return NULL;
}

static void open_decoder(Decoder *decoder, HoloBlob *blob)
{
    HoloMemory *memory = holo_context_memory(CurrentMemoryContext);
    *decoder = (Decoder){holo_blob_segment(blob), holo_arena(memory), holo_arena(memory), NULL};
    decoder->reader = holo_column_reader_create(&decoder->lasting);
}

static void decode_column(Decoder *decoder, uint32 column, int64 *integers)
{
    uint32 rows = holo_segment_rows(decoder->segment);
    holo_column_reader_open(decoder->reader, decoder->segment, column);
    for (uint32 first = 0; first < rows; first += HOLO_VECTOR_ROWS) {
        CHECK_FOR_INTERRUPTS();
        HoloSelection all;
        holo_select_all(&all, Min(HOLO_VECTOR_ROWS, rows - first));
        holo_arena_reset(&decoder->scratch);
        HoloVector vector = holo_column_reader_read(decoder->reader, first / HOLO_VECTOR_ROWS, &all,
                                                    &decoder->scratch);
        memcpy(integers + first, holo_vector_flatten(&vector, &decoder->scratch).ints,
               all.count * sizeof(int64));
    }
}

/* Checks a segment of `count` integer columns, and fills in an array for each. */
static const char *read_integers(HoloVerifier *verifier, HoloBlob *blob, int64 **columns,
                                 uint32 count)
{
    const char *problem = check_bytes(verifier, blob);
    if (problem != NULL)
        return problem;
    Decoder decoder;
    open_decoder(&decoder, blob);
    for (uint32 i = 0; i < count; i++) {
        if (i >= holo_segment_columns(decoder.segment) ||
            holo_segment_summary(decoder.segment, i)->type != HOLO_INT)
            return "it has the wrong columns";
        columns[i] = palloc(holo_segment_rows(decoder.segment) * sizeof(int64));
        decode_column(&decoder, i, columns[i]);
    }
    return NULL;
}

static const char *check_row_count(const HoloPart *part, HoloBlob *blob)
{
    uint32 rows = holo_segment_rows(holo_blob_segment(blob));
    return rows == part->rows
               ? NULL
               : psprintf("it has %u rows, but the manifest says %u", rows, part->rows);
}

/* A vector at a time, so that records are read once. */
static void decode_segment(const HoloVerifier *verifier, const HoloSegment *segment)
{
    HoloMemory *memory = holo_context_memory(CurrentMemoryContext);
    HoloArena lasting = holo_arena(memory);
    HoloArena scratch = holo_arena(memory);
    TupleDesc descriptor = RelationGetDescr(verifier->relation);
    HoloColumnReader **readers = HOLO_ZEROS(&lasting, HoloColumnReader *, descriptor->natts);
    HoloColumnReader *first = NULL;
    for (int i = 0; i < descriptor->natts; i++)
        if (holo_part_stores(verifier->part, descriptor, i)) {
            readers[i] = holo_column_reader_join(&first, &lasting);
            holo_column_reader_open(readers[i], segment, i);
        }
    for (uint32 row = 0; row < holo_segment_rows(segment); row += HOLO_VECTOR_ROWS) {
        HoloSelection all;
        holo_select_all(&all, Min(HOLO_VECTOR_ROWS, holo_segment_rows(segment) - row));
        for (int i = 0; i < descriptor->natts; i++) {
            CHECK_FOR_INTERRUPTS();
            holo_arena_reset(&scratch);
            if (readers[i] != NULL)
                holo_column_reader_read(readers[i], row / HOLO_VECTOR_ROWS, &all, &scratch);
        }
    }
    for (int i = 0; i < descriptor->natts; i++)
        if (readers[i] != NULL)
            holo_column_reader_close(readers[i]);
}

static void decode_part(const HoloVerifier *verifier)
{
    const HoloSegment *segment = holo_blob_segment(verifier->part->data);

    /* An aborted load may have columns that the table never got. */
    if (holo_run_fate(verifier->part->run) == HEAPTUPLE_DEAD)
        return;
    decode_segment(verifier, segment);
    if (holo_segment_layout(segment) == HOLO_LAYOUT_BOTH) {
        HoloArena arena = holo_arena(holo_context_memory(CurrentMemoryContext));
        decode_segment(verifier, holo_segment_open_rows(segment, &arena));
    }
}

static const char *check_data(HoloVerifier *verifier, void *unused pg_attribute_unused())
{
    const HoloPart *part = verifier->part;
    const char *problem = check_bytes(verifier, part->data);
    if (problem != NULL)
        return problem;
    if (!part->data->is_stub) {
        if (holo_segment_layout(holo_blob_segment(part->data)) != part->data->layout)
            return "its layout is not the one that the manifest gives";
        decode_part(verifier);
    }
    return check_row_count(part, part->data);
}

/* A sound copy in the cache would hide the damage. */
static void decode_without_cache(const HoloVerifier *verifier)
{
    holo_fetch_settle();
    uint64 cache_size = holo_cache.size;
    holo_cache.size = 0;
    PG_TRY();
    {
        decode_part(verifier);
    }
    PG_FINALLY();
    {
        holo_fetch_settle();
        holo_cache.size = cache_size;
    }
    PG_END_TRY();
}

static const char *check_object(HoloVerifier *verifier, void *unused pg_attribute_unused())
{
    const HoloObject *object = &holo_blob_stub(verifier->part->data)->object;
    HoloArena arena = holo_arena(holo_context_memory(CurrentMemoryContext));
    HoloObject found;
    verifier->object = object->key;
    if (!holo_bucket_find(object->bucket, object->key, &arena, &found))
        return "the object is missing";
    if (found.size != object->size)
        return psprintf("the object has " UINT64_FORMAT " bytes, not " UINT64_FORMAT,
                        (uint64)found.size, (uint64)object->size);
    decode_without_cache(verifier);
    return NULL;
}

static uint64 hash_entry(HoloRowId id, int64 position, int64 own)
{
    return holo_hash_word(holo_hash_word(holo_hash_word(id) + position) + own);
}

static const char *check_ids(HoloVerifier *verifier, void *subject)
{
    Tally *tally = subject;
    const HoloPart *part = verifier->part;
    int64 *columns[HOLO_IDS_COLUMNS];
    const char *problem = read_integers(verifier, part->ids, columns, HOLO_IDS_COLUMNS);
    if (problem == NULL)
        problem = check_row_count(part, part->ids);
    if (problem != NULL)
        return problem;

    int64 first = (part - tally->run->parts) * (int64)HOLO_SEGMENT_ROWS;
    for (uint32 row = 0; row < part->rows; row++) {
        HoloRowId id = columns[HOLO_IDS_ID][row];
        OffsetNumber root = (OffsetNumber)columns[HOLO_IDS_ROOT][row];
        tally->from_ids += hash_entry(id, first + row, 0);
        if (root != 0)
            tally->from_ids +=
                hash_entry(holo_row_id(holo_id_block(id), root), first + row, holo_id_offset(id));
    }
    return NULL;
}

static const char *check_delete_vector(HoloVerifier *verifier, void *unused pg_attribute_unused())
{
    const HoloPart *part = verifier->part;
    const char *problem = part->dead != NULL ? check_bytes(verifier, part->dead) : NULL;
    if (problem != NULL)
        return problem;
    uint64 count = part->dead != NULL ? pg_popcount((const char *)holo_part_dead(part),
                                                    (int)holo_part_bitmap_size(part))
                                      : 0;
    return count == part->dead_rows ? NULL
                                    : psprintf("it marks %u rows, but the manifest says %u",
                                               (uint32)count, part->dead_rows);
}

static const char *check_chunk(HoloVerifier *verifier, void *subject)
{
    Tally *tally = subject;
    HoloBlob *blob = tally->chunk->blob;
    int64 *columns[HOLO_INDEX_COLUMNS];
    const char *problem = read_integers(verifier, blob, columns, HOLO_INDEX_COLUMNS);
    if (problem != NULL)
        return problem;

    const int64 *ids = columns[HOLO_INDEX_ID];
    uint32 count = holo_segment_rows(holo_blob_segment(blob));
    for (uint32 i = 0; i < count; i++) {
        if (ids[i] <= (i > 0 ? ids[i - 1] : tally->last_id) || ids[0] != tally->chunk->first_id)
            return "its ids are out of order";
        if (holo_run_of_block(verifier->manifest, holo_id_block(ids[i])) != tally->run)
            return "it has an id that the manifest does not give to its run";
        tally->from_index +=
            hash_entry(ids[i], columns[HOLO_INDEX_POSITION][i], columns[HOLO_INDEX_OWN][i]);
    }
    tally->last_id = ids[count - 1];
    return NULL;
}

static const char *check_tally(HoloVerifier *verifier pg_attribute_unused(), void *subject)
{
    const Tally *tally = subject;
    return tally->from_ids == tally->from_index ? NULL : "it disagrees with its segments' ids";
}

static void verify_run(HoloVerifier *verifier, const HoloRun *run)
{
    Tally tally = {.run = run, .last_id = -1};
    bool has_whole_tally = true;
    for (uint32 i = 0; i < run->part_count; i++) {
        verifier->part = &run->parts[i];
        if (holo_verify(verifier, "segment data", check_data, NULL) &&
            verifier->part->data->is_stub)
            holo_verify(verifier, "cold object", check_object, NULL);
        if (verifier->part->ids != NULL)
            has_whole_tally &= holo_verify(verifier, "segment ids", check_ids, &tally);
        verifier->has_sound_ids &=
            holo_verify(verifier, "delete vector", check_delete_vector, NULL);
    }
    verifier->part = run->parts;
    for (uint32 i = 0; i < run->chunk_count; i++) {
        tally.chunk = &run->chunks[i];
        has_whole_tally &= holo_verify(verifier, "segment index", check_chunk, &tally);
    }
    verifier->has_sound_ids &=
        has_whole_tally && holo_verify(verifier, "segment index", check_tally, &tally);
    verifier->part = NULL;
}

static const char *check_ranges(HoloVerifier *verifier, void *subject)
{
    const HoloRun *run = subject;
    BlockNumber next_block = holo_meta_read(verifier->relation).next_block;
    for (const HoloExtent *range = run->ranges; range < run->ranges + run->range_count; range++) {
        BlockNumber last = range->start + range->count - 1;
        if (last >= next_block)
            return psprintf("a run has logical block %u, which the metapage says is unused", last);
        if (holo_run_of_block(verifier->manifest, range->start) != run ||
            holo_run_of_block(verifier->manifest, last) != run)
            return psprintf("two runs share some of logical blocks %u to %u", range->start, last);
    }
    return NULL;
}

void holo_verify_runs(HoloVerifier *verifier)
{
    verifier->has_sound_ids = true;
    ListCell *cell;
    foreach (cell, verifier->manifest->runs) {
        holo_verify(verifier, "manifest", check_ranges, lfirst(cell));
        verify_run(verifier, lfirst(cell));
    }
}
