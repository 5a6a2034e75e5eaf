#include "pg/store/run.h"

#include "access/subtrans.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "storage/procarray.h"

#include "core/base/error.h"

#define CACHED_INDEX_VECTORS 512

typedef struct HoloRoute {
    HoloExtent blocks;
    const HoloRun *run;
} HoloRoute;

/* One vector of a run's index, decoded. */
typedef struct IndexVector {
    uint64 key; /* 0 while it is being filled */
    uint32 count;
    HoloRowId ids[HOLO_VECTOR_ROWS];
    uint32 positions[HOLO_VECTOR_ROWS];
    OffsetNumber own[HOLO_VECTOR_ROWS];
} IndexVector;

typedef struct HoloLookupCache {
    HoloArena lasting;
    HoloArena scratch;
    HoloColumnReader *reader;
    IndexVector *vectors[CACHED_INDEX_VECTORS];

    /* Where the last id was found. The next often lies just after it. */
    const IndexVector *last;
    uint64 last_key;
    uint64 last_manifest; /* its load_number */
    const HoloRun *last_run;
    uint32 last_entry;
} HoloLookupCache;

int holo_compare_row_ids(const void *left, const void *right)
{
    HoloRowId first = *(const HoloRowId *)left;
    HoloRowId second = *(const HoloRowId *)right;
    return (first > second) - (first < second);
}

void holo_part_select(const HoloPart *part, uint32 vector_index, const uint64 *hidden,
                      HoloSelection *rows)
{
    holo_select_all(rows, Min(HOLO_VECTOR_ROWS, part->rows - vector_index * HOLO_VECTOR_ROWS));
    if (hidden != NULL)
        holo_selection_remove(rows, hidden + (size_t)vector_index * HOLO_VECTOR_WORDS);
}

const uint64 *holo_part_dead(const HoloPart *part)
{
    HoloBlob *blob = part->dead;
    if (blob == NULL)
        return NULL;
    if (blob->decoded == NULL) {
        void *bitmap = holo_alloc(&blob->arena, holo_part_bitmap_size(part));
        blob->bytes.read(&blob->bytes, 0, holo_part_bitmap_size(part), bitmap);
        blob->decoded = bitmap;
    }
    return blob->decoded;
}

static int compare_routes(const void *left, const void *right)
{
    BlockNumber first = ((const HoloRoute *)left)->blocks.start;
    BlockNumber second = ((const HoloRoute *)right)->blocks.start;
    return (first > second) - (first < second);
}

static void build_routes(HoloManifest *manifest)
{
    size_t count = 0;
    ListCell *cell;
    foreach (cell, manifest->runs)
        count += ((HoloRun *)lfirst(cell))->range_count;
    HoloRoute *routes = MemoryContextAllocHuge(manifest->context, count * sizeof *routes);
    count = 0;
    foreach (cell, manifest->runs) {
        const HoloRun *run = lfirst(cell);
        for (uint32 i = 0; i < run->range_count; i++)
            routes[count++] = (HoloRoute){run->ranges[i], run};
    }
    qsort(routes, count, sizeof *routes, compare_routes);
    manifest->routes = routes;
    manifest->route_count = count;
}

/* Sets `result` to how many of `count` sorted elements satisfy a condition on element `i`. */
#define COUNT_LEADING(result, count, condition)                                                    \
    do {                                                                                           \
        (result) = 0;                                                                              \
        for (uint32 end = (count); (result) < end;) {                                              \
            uint32 i = (result) + (end - (result)) / 2;                                            \
            if (condition)                                                                         \
                (result) = i + 1;                                                                  \
            else                                                                                   \
                end = i;                                                                           \
        }                                                                                          \
    } while (0)

const HoloRun *holo_run_of_block(HoloManifest *manifest, BlockNumber block)
{
    if (manifest->routes == NULL)
        build_routes(manifest);
    uint32 before;
    COUNT_LEADING(before, manifest->route_count, manifest->routes[i].blocks.start <= block);
    if (before == 0)
        return NULL;
    const HoloRoute *route = &manifest->routes[before - 1];
    return block - route->blocks.start < route->blocks.count ? route->run : NULL;
}

static uint32 vectors_of(HoloBlob *chunk)
{
    return (holo_segment_rows(holo_blob_segment(chunk)) + HOLO_VECTOR_ROWS - 1) / HOLO_VECTOR_ROWS;
}

static HoloLookupCache *lookup_cache(HoloStore *store)
{
    if (store->lookup_cache == NULL) {
        HoloLookupCache *cache = MemoryContextAllocZero(store->context, sizeof *cache);
        cache->lasting = holo_arena(store->memory);
        cache->scratch = holo_arena(store->memory);
        cache->reader = holo_column_reader_create(&cache->lasting);
        store->lookup_cache = cache;
    }
    return store->lookup_cache;
}

/* The first id of each of a chunk's vectors. */
static const HoloRowId *fences_of(HoloLookupCache *cache, HoloBlob *chunk)
{
    if (chunk->decoded == NULL) {
        HoloRowId *fences = HOLO_ARRAY(&chunk->arena, HoloRowId, vectors_of(chunk));
        for (uint32 i = 0; i < vectors_of(chunk); i++) {
            HoloValue first = {0};
            holo_segment_value(chunk->segment, HOLO_INDEX_ID, i * HOLO_VECTOR_ROWS, &cache->scratch,
                               &first);
            fences[i] = first.integer;
        }
        chunk->decoded = fences;
    }
    return chunk->decoded;
}

static const int64 *read_index_column(HoloLookupCache *cache, const HoloSegment *segment,
                                      uint32 column, uint32 vector_index, uint32 count)
{
    HoloSelection rows;
    holo_select_all(&rows, count);
    holo_arena_reset(&cache->scratch);
    holo_column_reader_open(cache->reader, segment, column);
    HoloVector vector =
        holo_column_reader_read(cache->reader, vector_index, &rows, &cache->scratch);
    return holo_vector_flatten(&vector, &cache->scratch).ints;
}

/* It lasts until the next call. */
static const IndexVector *index_vector(HoloLookupCache *cache, HoloBlob *chunk, uint32 index)
{
    uint64 key = chunk->id.words[0] + index;
    IndexVector **slot = &cache->vectors[key % CACHED_INDEX_VECTORS];
    if (*slot == NULL)
        *slot = HOLO_NEW(&cache->lasting, IndexVector);
    IndexVector *vector = *slot;
    if (vector->key == key)
        return vector;

    const HoloSegment *segment = holo_blob_segment(chunk);
    uint32 count = Min(HOLO_VECTOR_ROWS, holo_segment_rows(segment) - index * HOLO_VECTOR_ROWS);
    vector->key = 0;
    vector->count = count;
    memcpy(vector->ids, read_index_column(cache, segment, HOLO_INDEX_ID, index, count),
           count * sizeof(HoloRowId));
    const int64 *values = read_index_column(cache, segment, HOLO_INDEX_POSITION, index, count);
    for (uint32 i = 0; i < count; i++)
        vector->positions[i] = (uint32)values[i];
    values = read_index_column(cache, segment, HOLO_INDEX_OWN, index, count);
    for (uint32 i = 0; i < count; i++)
        vector->own[i] = (OffsetNumber)values[i];
    vector->key = key;
    return vector;
}

static HoloPosition position_in(const HoloRun *run, uint32 stored)
{
    uint32 part = stored / HOLO_SEGMENT_ROWS;
    uint32 row = stored % HOLO_SEGMENT_ROWS;
    holo_check_stored(part < run->part_count && row < run->parts[part].rows, "row id index");
    return (HoloPosition){&run->parts[part], row};
}

static bool is_dead(HoloPosition position)
{
    return position.part->dead != NULL && holo_bit(holo_part_dead(position.part), position.row);
}

/* The vector of a run's index whose range has an id, or NULL. */
static const IndexVector *vector_for(HoloManifest *manifest, const HoloRun *run, HoloRowId id)
{
    HoloLookupCache *cache = lookup_cache(manifest->store);
    const IndexVector *last = cache->last;
    if (cache->last_manifest == manifest->load_number && cache->last_run == run &&
        last->key == cache->last_key && last->ids[0] <= id && id <= last->ids[last->count - 1])
        return last;

    uint32 before;
    COUNT_LEADING(before, run->chunk_count, run->chunks[i].first_id <= id);
    if (before == 0)
        return NULL;
    HoloBlob *chunk = run->chunks[before - 1].blob;
    const HoloRowId *fences = fences_of(cache, chunk);
    COUNT_LEADING(before, vectors_of(chunk), fences[i] <= id);
    holo_check_stored(before > 0, "row id index");

    cache->last = index_vector(cache, chunk, before - 1);
    cache->last_key = cache->last->key;
    cache->last_manifest = manifest->load_number;
    cache->last_run = run;
    cache->last_entry = 0;
    return cache->last;
}

static bool search_index(HoloManifest *manifest, const HoloRun *run, HoloRowId id,
                         HoloPosition *position, OffsetNumber *own)
{
    const IndexVector *vector = vector_for(manifest, run, id);
    if (vector == NULL)
        return false;
    HoloLookupCache *cache = manifest->store->lookup_cache;
    uint64 before = (uint64)(cache->last_entry + id - vector->ids[cache->last_entry]);
    if (before >= vector->count || vector->ids[before] != id)
        COUNT_LEADING(before, vector->count, vector->ids[i] < id);
    if (before == vector->count || vector->ids[before] != id)
        return false;
    cache->last_entry = (uint32)before;
    *position = position_in(run, vector->positions[before]);
    if (vector->own[before] != 0)
        *own = vector->own[before];
    return true;
}

bool holo_run_find(HoloManifest *manifest, const HoloRun *run, HoloRowId id, HoloPosition *position,
                   OffsetNumber *own)
{
    OffsetNumber offset = holo_id_offset(id);
    if (holo_run_is_load(run)) {
        *position = (HoloPosition){run->parts, (uint32)(id - holo_load_first_id(run))};
        if (position->row >= run->parts[0].rows)
            return false;
    } else if (!search_index(manifest, run, id, position, &offset)) {
        return false;
    }
    if (own != NULL)
        *own = offset;
    return !is_dead(*position);
}

void holo_run_visit_ids(HoloManifest *manifest, const HoloRun *run,
                        void (*visitor)(void *context, HoloRowId id), void *context)
{
    for (uint32 row = 0; holo_run_is_load(run) && row < run->parts[0].rows; row++)
        if (!is_dead((HoloPosition){run->parts, row}))
            visitor(context, holo_load_first_id(run) + row);

    for (const HoloIndexChunk *chunk = run->chunks; chunk < run->chunks + run->chunk_count; chunk++)
        for (uint32 index = 0; index < vectors_of(chunk->blob); index++) {
            CHECK_FOR_INTERRUPTS();
            const IndexVector *vector =
                index_vector(lookup_cache(manifest->store), chunk->blob, index);
            for (uint32 i = 0; i < vector->count; i++)
                if (!is_dead(position_in(run, vector->positions[i])))
                    visitor(context, vector->ids[i]);
        }
}

HTSV_Result holo_run_fate(const HoloRun *run)
{
    if (run->is_frozen)
        return HEAPTUPLE_LIVE;
    if (TransactionIdIsCurrentTransactionId(run->xmin) || TransactionIdIsInProgress(run->xmin))
        return HEAPTUPLE_INSERT_IN_PROGRESS;
    return TransactionIdDidCommit(run->xmin) ? HEAPTUPLE_LIVE : HEAPTUPLE_DEAD;
}

static bool mvcc_sees(Relation relation, const HoloRun *load, Snapshot snapshot)
{
    if (TransactionIdIsCurrentTransactionId(load->xmin))
        return load->cmin < snapshot->curcid;
    if (!XidInMVCCSnapshot(load->xmin, snapshot))
        return TransactionIdDidCommit(load->xmin);
    if (CheckForSerializableConflictOutNeeded(relation, snapshot) &&
        holo_run_fate(load) != HEAPTUPLE_DEAD)
        CheckForSerializableConflictOut(relation, SubTransGetTopmostTransaction(load->xmin),
                                        snapshot);
    return false;
}

bool holo_run_is_visible(Relation relation, const HoloRun *run, Snapshot snapshot)
{
    if (run->is_frozen || snapshot->snapshot_type == SNAPSHOT_ANY)
        return true;
    if (IsMVCCSnapshot(snapshot))
        return mvcc_sees(relation, run, snapshot);

    HTSV_Result fate = holo_run_fate(run);
    if (fate != HEAPTUPLE_INSERT_IN_PROGRESS || TransactionIdIsCurrentTransactionId(run->xmin))
        return fate != HEAPTUPLE_DEAD;
    if (snapshot->snapshot_type == SNAPSHOT_DIRTY)
        snapshot->xmin = run->xmin;
    return snapshot->snapshot_type != SNAPSHOT_SELF;
}
