/*
 * Rows that lanes have gathered, in blocks of columns. A row's id is its block's number times
 * HOLO_VECTOR_ROWS, plus its place. Strings come back as codes, so that work on them is shared.
 */
#pragma once

#include "core/exec/operator.h"
#include "core/exec/spill.h"
#include "core/expr/node.h"

typedef struct HoloBlock {
    uint32_t count;
    HoloVector columns[];
} HoloBlock;

/* Blocks in a temporary file, which follow those in memory. See overflow.h. */
typedef struct HoloOverflow {
    HoloSpill *spill; /* or NULL */
    const HoloSpillBlock **blocks;
    uint32_t block_count;
} HoloOverflow;

typedef struct HoloRowStore {
    HoloSink sink; /* that adds its `inputs` */
    HoloQueryRun *run;
    HoloExprList inputs;
    struct HoloRowWriter **writers;

    /* While it fills. Sealing it takes `entry_bytes` more, for a moment. */
    _Atomic size_t held_bytes;
    _Atomic size_t entry_bytes;
    _Atomic uint32_t held_blocks;

    /* Once it is sealed. Each lane's blocks are in order. */
    HoloBlock **blocks;
    uint32_t block_count;
    uint64_t rows;
    struct HoloStoredVector *columns;
    HoloOverflow overflow;
    HoloArena arena;
} HoloRowStore;

HoloRowStore *holo_row_store_create(HoloQueryRun *run, HoloExprList inputs);

/* Copies vectors in any form, one for each input. */
void holo_row_store_add(HoloRowStore *store, int lane, const HoloVector *columns, uint32_t count);

/* Whether it should take no more rows, if each needs `extra` bytes once it is sealed. */
bool holo_row_store_is_full(const HoloRowStore *store, size_t extra);

/* About what some spilled rows would take in it, by the same measure. */
size_t holo_row_store_size_of(const HoloRowStore *store, const HoloSpillPart *part, size_t extra);

/* From now on it is immutable, and shared by threads. */
void holo_row_store_seal(HoloRowStore *store);

/* Bare columns with the types and ranges of some expressions. */
HoloExprList holo_columns_like(HoloExprList exprs, HoloArena *arena);

/* Its inputs, as columns of its own blocks. */
HoloExprList holo_row_store_columns(const HoloRowStore *store);

/* Creates, fills and seals one. */
HoloRowStore *holo_row_store_of(HoloOperator *source, HoloExprList inputs);

/* It may then be filled again. */
void holo_row_store_free(HoloRowStore *store);

/* Bounds, which need not be tight, on the words of a column that is not of strings. */
HoloRange holo_row_store_range(const HoloRowStore *store, uint32_t column);

/* The result lasts as long as both the store and `arena`. */
HoloVector holo_row_store_gather(const HoloRowStore *store, uint32_t column, const uint32_t *ids,
                                 uint32_t count, HoloArena *arena);

static inline uint32_t holo_row_store_all_blocks(const HoloRowStore *store)
{
    return store->block_count + store->overflow.block_count;
}

/* Any of those blocks. It lasts as long as both the store and `arena`. */
HoloRows holo_row_store_read(const HoloRowStore *store, uint32_t index, HoloArena *arena);

/* An operator's way through a sealed store. */
typedef struct HoloStoreReader {
    const HoloRowStore *store;
    _Atomic uint32_t next_block;
} HoloStoreReader;

/* A lane's state that starts with this can read a store. */
typedef struct HoloStoreLane {
    HoloChunk chunk;
    HoloVectorBatch batch;
} HoloStoreLane;

HoloChunk *holo_store_reader_next(HoloStoreReader *reader, HoloStoreLane *lane);
