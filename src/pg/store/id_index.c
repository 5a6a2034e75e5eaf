/*
 * The ids of each vector of an index are kept as a sparse bitmap, in which an id's rank is its
 * entry. Where rows lie in order of id, that gives the position too.
 */
#include "pg/store/id_index.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "core/base/error.h"
#include "pg/store/blob_lookup.h"

#define CHUNK_VECTORS (HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS)

/* After this many entries of one vector in a row, decoding it whole is the cheaper way. */
#define STREAK 16

/* From a guessed word, before a binary search. */
#define MOST_STEPS 4

/* The ids from 64 times `number` on. */
typedef struct IdWord {
    uint64 number : 48;
    uint64 first_entry : 16;
    uint64 bits;
} IdWord;

typedef struct VectorSummary {
    const IdWord *words; /* NULL if the ids are consecutive */
    HoloRowId last_id;
    uint32 first_position;
    uint16 word_count;
    bool is_made;
    bool is_in_order; /* the positions are consecutive, and no id is a HOT root's */
} VectorSummary;

typedef struct ChunkSummary {
    uint32 vector_count;
    HoloRowId first_ids[CHUNK_VECTORS];
    VectorSummary vectors[CHUNK_VECTORS];
} ChunkSummary;

typedef struct DecodedVector {
    uint32 count;
    int64 columns[HOLO_INDEX_COLUMNS][HOLO_VECTOR_ROWS];
} DecodedVector;

typedef struct HoloLookupCache {
    HoloArena lasting;
    HoloArena scratch;
    HoloColumnReader *reader;
    uint64 last_key; /* of the vector that was searched last */
    uint32 streak;
    uint64 decoded_key; /* 0 while it is being filled */
    DecodedVector decoded;
} HoloLookupCache;

static HoloLookupCache *cache_of(HoloStore *store)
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

static uint32 vectors_of(HoloBlob *chunk)
{
    return (holo_segment_rows(holo_blob_segment(chunk)) + HOLO_VECTOR_ROWS - 1) / HOLO_VECTOR_ROWS;
}

static void open_column(HoloLookupCache *cache, HoloBlob *chunk, uint32 column)
{
    const HoloSegment *segment = holo_blob_segment(chunk);
    holo_check_stored(column < holo_segment_columns(segment) &&
                          holo_segment_summary(segment, column)->type == HOLO_INT,
                      "row id index");
    holo_column_reader_open(cache->reader, segment, column);
}

static void decode(HoloLookupCache *cache, HoloBlob *chunk, uint32 index, DecodedVector *vector)
{
    HoloSelection rows;
    uint32 left = holo_segment_rows(holo_blob_segment(chunk)) - index * HOLO_VECTOR_ROWS;
    holo_select_all(&rows, vector->count = Min(HOLO_VECTOR_ROWS, left));
    for (uint32 i = 0; i < HOLO_INDEX_COLUMNS; i++) {
        holo_arena_reset(&cache->scratch);
        open_column(cache, chunk, i);
        HoloVector values = holo_column_reader_read(cache->reader, index, &rows, &cache->scratch);
        memcpy(vector->columns[i], holo_vector_flatten(&values, &cache->scratch).ints,
               vector->count * sizeof(int64));
    }
}

static uint64 key_of(const HoloBlob *chunk, uint32 index)
{
    return chunk->id.words[0] + index;
}

/* It lasts until the next call. */
static const DecodedVector *decoded_vector(HoloLookupCache *cache, HoloBlob *chunk, uint32 index)
{
    if (cache->decoded_key != key_of(chunk, index)) {
        cache->decoded_key = 0;
        decode(cache, chunk, index, &cache->decoded);
        cache->decoded_key = key_of(chunk, index);
    }
    return &cache->decoded;
}

static HoloIndexEntry entry_at(const DecodedVector *vector, uint32 row)
{
    return (HoloIndexEntry){(uint32)vector->columns[HOLO_INDEX_POSITION][row],
                            (OffsetNumber)vector->columns[HOLO_INDEX_OWN][row]};
}

static ChunkSummary *summary_of(HoloStore *store, HoloBlob *chunk)
{
    if (chunk->decoded == NULL) {
        HoloLookupCache *cache = cache_of(store);
        ChunkSummary *summary = HOLO_NEW(&chunk->arena, ChunkSummary);
        summary->vector_count = vectors_of(chunk);
        open_column(cache, chunk, HOLO_INDEX_ID);
        for (uint32 i = 0; i < summary->vector_count; i++)
            summary->first_ids[i] = holo_column_reader_zone(cache->reader, i).min.integer;
        chunk->decoded = summary;
    }
    return (ChunkSummary *)unconstify(void *, chunk->decoded);
}

static void list_words(VectorSummary *summary, const int64 *ids, uint32 count, HoloArena *arena)
{
    uint32 word_count = 1;
    for (uint32 i = 1; i < count; i++)
        word_count += (uint64)ids[i] / 64 != (uint64)ids[i - 1] / 64;
    IdWord *word = HOLO_ARRAY(arena, IdWord, word_count);
    summary->words = word;
    summary->word_count = (uint16)word_count;
    *word = (IdWord){.number = (uint64)ids[0] / 64};
    for (uint32 i = 0; i < count; i++) {
        if (i > 0 && (uint64)ids[i] / 64 != (uint64)ids[i - 1] / 64)
            *++word = (IdWord){.number = (uint64)ids[i] / 64, .first_entry = i};
        word->bits |= UINT64_C(1) << (uint64)ids[i] % 64;
    }
}

static void summarize(HoloStore *store, HoloBlob *chunk, uint32 index, ChunkSummary *of_chunk)
{
    const DecodedVector *vector = decoded_vector(cache_of(store), chunk, index);
    const int64 *ids = vector->columns[HOLO_INDEX_ID];
    const int64 *positions = vector->columns[HOLO_INDEX_POSITION];
    bool is_sorted = ids[0] == of_chunk->first_ids[index] && ids[0] >= 0 &&
                     ids[vector->count - 1] < holo_row_id(HOLO_BLOCK_LIMIT, FirstOffsetNumber);
    uint64 disorder = vector->columns[HOLO_INDEX_OWN][0];
    for (uint32 i = 1; i < vector->count; i++) {
        is_sorted &= ids[i] > ids[i - 1];
        disorder |= ((uint64)positions[i] - positions[0] - i) | vector->columns[HOLO_INDEX_OWN][i];
    }
    holo_check_stored(is_sorted, "row id index");

    VectorSummary summary = {
        .last_id = ids[vector->count - 1],
        .first_position = (uint32)positions[0],
        .is_made = true,
        .is_in_order = disorder == 0,
    };
    if (summary.last_id - ids[0] >= vector->count)
        list_words(&summary, ids, vector->count, &chunk->arena);
    of_chunk->vectors[index] = summary;
}

/* For an id from the vector's first to its last. Blocks are about equally full, so it is close. */
static const IdWord *guess_word(const VectorSummary *vector, HoloRowId first_id, HoloRowId id)
{
    return vector->words +
           (uint64)(id - first_id) * vector->word_count / (uint64)(vector->last_id - first_id + 1);
}

/* The entry of such an id, or -1. */
static int rank_of(const VectorSummary *vector, HoloRowId first_id, HoloRowId id)
{
    if (vector->words == NULL)
        return (int)(id - first_id);
    uint64 number = (uint64)id / 64;
    const IdWord *word = guess_word(vector, first_id, id);
    for (int steps = 0; steps < MOST_STEPS && word->number != number; steps++)
        word += word->number < number ? 1 : -1;
    if (word->number != number) {
        uint32 before;
        HOLO_COUNT_LEADING(before, vector->word_count, vector->words[i].number < number);
        word = vector->words + before;
    }
    uint64 bit = UINT64_C(1) << (uint64)id % 64;
    if (word->number != number || !(word->bits & bit))
        return -1;
    return (int)word->first_entry + pg_popcount64(word->bits & (bit - 1));
}

static HoloIndexEntry read_entry(HoloLookupCache *cache, HoloBlob *chunk, uint32 index, uint32 row)
{
    uint64 key = key_of(chunk, index);
    cache->streak = key == cache->last_key ? cache->streak + 1 : 0;
    cache->last_key = key;
    if (key == cache->decoded_key || cache->streak >= STREAK)
        return entry_at(decoded_vector(cache, chunk, index), row);
    int64 values[HOLO_INDEX_COLUMNS];
    holo_arena_reset(&cache->scratch);
    holo_blob_integers(chunk, index * HOLO_VECTOR_ROWS + row, HOLO_INDEX_POSITION,
                       HOLO_INDEX_COLUMNS, &cache->scratch, values);
    return (HoloIndexEntry){(uint32)values[HOLO_INDEX_POSITION],
                            (OffsetNumber)values[HOLO_INDEX_OWN]};
}

/* The chunk whose range has an id, or NULL. */
static HoloBlob *chunk_of(const HoloRun *run, HoloRowId id)
{
    uint32 before;
    HOLO_COUNT_LEADING(before, run->chunk_count, run->chunks[i].first_id <= id);
    return before > 0 ? run->chunks[before - 1].blob : NULL;
}

static uint32 vector_of(const ChunkSummary *summary, HoloRowId id)
{
    uint32 before;
    HOLO_COUNT_LEADING(before, summary->vector_count, summary->first_ids[i] <= id);
    holo_check_stored(before > 0, "row id index");
    return before - 1;
}

void holo_index_prefetch(const HoloRun *run, HoloRowId id)
{
    const HoloBlob *chunk = chunk_of(run, id);
    if (chunk == NULL || chunk->decoded == NULL)
        return;
    const ChunkSummary *summary = chunk->decoded;
    uint32 index = vector_of(summary, id);
    const VectorSummary *vector = &summary->vectors[index];
    if (vector->words != NULL && id <= vector->last_id)
        __builtin_prefetch(guess_word(vector, summary->first_ids[index], id));
}

bool holo_index_find(HoloStore *store, const HoloRun *run, HoloRowId id, HoloIndexEntry *entry)
{
    HoloBlob *chunk = chunk_of(run, id);
    if (chunk == NULL)
        return false;
    ChunkSummary *summary = summary_of(store, chunk);
    uint32 index = vector_of(summary, id);
    const VectorSummary *vector = &summary->vectors[index];
    if (!vector->is_made)
        summarize(store, chunk, index, summary);
    int row = id <= vector->last_id ? rank_of(vector, summary->first_ids[index], id) : -1;
    if (row < 0)
        return false;
    *entry = vector->is_in_order ? (HoloIndexEntry){vector->first_position + row, 0}
                                 : read_entry(cache_of(store), chunk, index, row);
    return true;
}

void holo_index_visit(HoloStore *store, const HoloRun *run, HoloIndexVisitor visitor, void *context)
{
    DecodedVector *vector = palloc(sizeof *vector);
    for (const HoloIndexChunk *chunk = run->chunks; chunk < run->chunks + run->chunk_count; chunk++)
        for (uint32 index = 0; index < vectors_of(chunk->blob); index++) {
            CHECK_FOR_INTERRUPTS();
            decode(cache_of(store), chunk->blob, index, vector);
            for (uint32 i = 0; i < vector->count; i++)
                visitor(context, vector->columns[HOLO_INDEX_ID][i], entry_at(vector, i));
        }
    pfree(vector);
}
