#include "core/exec/join_table.h"

#include "core/base/hash.h"
#include "core/base/simd.h"
#include "core/base/threads.h"

/* A bitmap takes two bits for each possible key, and a hash table 16 bytes or more for each row. */
#define SPAN_PER_ROW 128
#define SMALL_SPAN (UINT64_C(1) << 20)
#define LARGEST_SPAN (UINT64_C(1) << 36)

#define BLOCKS_PER_TASK 16
#define PREFETCH_DISTANCE 16

/* What the word of a row that can match nothing is. In a hash table it marks an empty cell. */
#define NO_HASH 0

typedef struct Builder Builder;
typedef void (*BlockTask)(Builder *builder, uint32_t block, HoloVector *keys);

struct Builder {
    HoloJoinTable *table;
    BlockTask task;
    _Atomic uint64_t keyed_rows;
    _Atomic uint64_t distinct;
};

static uint64_t width_of(HoloRange range)
{
    return (uint64_t)range.max - (uint64_t)range.min + 1;
}

/* Appends a digit to each word. A row that is out of range gets `outside`, and keeps it. */
HOLO_INLINE void pack_body(uint64_t *words, const int64_t *values, uint32_t count, HoloRange range,
                           uint64_t outside, bool is_first)
{
    uint64_t width = width_of(range);
    for (uint32_t row = 0; is_first && row < count; row++) {
        uint64_t digit = (uint64_t)values[row] - (uint64_t)range.min;
        words[row] = digit < width ? digit : outside;
    }
    for (uint32_t row = 0; !is_first && row < count; row++) {
        uint64_t digit = (uint64_t)values[row] - (uint64_t)range.min;
        words[row] = digit < width && words[row] != outside ? words[row] * width + digit : outside;
    }
}
HOLO_DISPATCH(void, pack,
              (uint64_t * words, const int64_t *values, uint32_t count, HoloRange range,
               uint64_t outside, bool is_first),
              (words, values, count, range, outside, is_first))

/* The hash of a word is reversible, and NO_HASH only for all ones. */
HOLO_INLINE void mix_body(uint64_t *words, const int64_t *values, uint32_t count)
{
    for (uint32_t row = 0; values == NULL && row < count; row++)
        words[row] = holo_hash_word(words[row] + 1);
    for (uint32_t row = 0; values != NULL && row < count; row++)
        words[row] = holo_hash_word(words[row] + (uint64_t)values[row]) | 1;
}
HOLO_DISPATCH(void, mix, (uint64_t * words, const int64_t *values, uint32_t count),
              (words, values, count))

/* Each row's place in the bitmap, which is `span` for none, or else its hash. */
static void words_of(const HoloJoinTable *table, const HoloVector *keys, uint32_t count,
                     uint64_t *words)
{
    if (table->key_count == 0 || !table->is_exact)
        memset(words, 0, count * sizeof *words);
    for (uint32_t i = 0; i < table->key_count; i++)
        if (table->is_exact)
            pack(words, keys[i].ints, count, table->ranges[i],
                 table->span > 0 ? table->span : UINT64_MAX, i == 0);
        else
            mix(words, keys[i].ints, count);
    if (table->is_exact && table->span == 0)
        mix(words, NULL, count);
    for (uint32_t i = 0; i < table->key_count; i++)
        HOLO_FOR_EACH_BIT (row, keys[i].nulls, keys[i].nulls != NULL ? holo_words(count) : 0)
            words[row] = table->span > 0 ? table->span : NO_HASH;
}

HOLO_INLINE uint32_t find_ranks_body(const uint64_t *cells, const uint64_t *words, uint32_t count,
                                     uint16_t *rows, uint32_t *slots)
{
    uint32_t found = 0;
    for (uint32_t row = 0; row < count; row++) {
        uint64_t cell = cells[words[row] / 32];
        uint32_t up_to = (uint32_t)cell << (31 - words[row] % 32);
        rows[found] = (uint16_t)row;
        slots[found] = (uint32_t)(cell >> 32) + (uint32_t)__builtin_popcount(up_to) - 1;
        found += up_to >> 31;
    }
    return found;
}
HOLO_DISPATCH(uint32_t, find_ranks,
              (const uint64_t *cells, const uint64_t *words, uint32_t count, uint16_t *rows,
               uint32_t *slots),
              (cells, words, count, rows, slots))

static uint64_t home_of(const HoloJoinTable *table, uint64_t hash)
{
    return (hash >> 1) & (table->slot_count - 1);
}

static uint32_t find_hashes(const HoloJoinTable *table, const uint64_t *hashes, uint32_t count,
                            uint16_t *rows, uint32_t *slots)
{
    const uint64_t *cells = table->cells;
    uint32_t found = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (row + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&cells[home_of(table, hashes[row + PREFETCH_DISTANCE])]);
        uint64_t slot = home_of(table, hashes[row]);
        while ((cells[slot] != hashes[row]) & (cells[slot] != NO_HASH))
            slot = (slot + 1) & (table->slot_count - 1);
        rows[found] = (uint16_t)row;
        slots[found] = (uint32_t)slot;
        found += cells[slot] != NO_HASH;
    }
    return found;
}

uint32_t holo_join_table_find(const HoloJoinTable *table, const HoloVector *keys, uint32_t count,
                              uint16_t *rows, uint32_t *slots)
{
    uint64_t words[HOLO_VECTOR_ROWS];
    words_of(table, keys, count, words);
    return table->span > 0 ? find_ranks(table->cells, words, count, rows, slots)
                           : find_hashes(table, words, count, rows, slots);
}

static void run_blocks(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    Builder *builder = argument;
    const HoloJoinTable *table = builder->table;
    HoloVector keys[HOLO_MOST_JOIN_KEYS];
    uint32_t end = HOLO_MIN((index + 1) * BLOCKS_PER_TASK, table->store->block_count);
    holo_poll();
    for (uint32_t block = index * BLOCKS_PER_TASK; block < end; block++) {
        for (uint32_t i = 0; i < table->key_count; i++)
            keys[i] = table->store->blocks[block]->columns[table->keys[i]];
        builder->task(builder, block, keys);
    }
}

static void for_each_block(Builder *builder, BlockTask task)
{
    const HoloRowStore *store = builder->table->store;
    builder->task = task;
    holo_run_each(store->run->workers, (store->block_count + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK,
                  run_blocks, builder);
}

static void add_bits(uint64_t *cell, uint64_t bits)
{
    if ((__atomic_load_n(cell, __ATOMIC_RELAXED) & bits) != bits)
        __atomic_fetch_or(cell, bits, __ATOMIC_RELAXED);
}

/* Neighbouring keys share one atomic operation. */
static void insert_bits(Builder *builder, uint32_t block, HoloVector *keys)
{
    HoloJoinTable *table = builder->table;
    uint32_t count = table->store->blocks[block]->count;
    uint64_t words[HOLO_VECTOR_ROWS];
    words_of(table, keys, count, words);
    uint64_t cell = 0;
    uint64_t bits = 0;
    uint32_t keyed = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (words[row] == table->span)
            continue;
        if (words[row] / 32 != cell) {
            add_bits(&table->cells[cell], bits);
            cell = words[row] / 32;
            bits = 0;
        }
        bits |= UINT64_C(1) << (words[row] % 32);
        keyed++;
    }
    add_bits(&table->cells[cell], bits);
    builder->keyed_rows += keyed;
}

HOLO_INLINE uint64_t rank_cells_body(uint64_t *cells, uint64_t count)
{
    uint64_t rank = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = cells[i];
        cells[i] = bits | rank << 32;
        rank += (uint64_t)__builtin_popcountll(bits);
    }
    return rank;
}
HOLO_DISPATCH(uint64_t, rank_cells, (uint64_t * cells, uint64_t count), (cells, count))

/* Returns whether it is new. */
static bool insert_hash(HoloJoinTable *table, uint64_t hash)
{
    for (uint64_t slot = home_of(table, hash);; slot = (slot + 1) & (table->slot_count - 1)) {
        uint64_t held = __atomic_load_n(&table->cells[slot], __ATOMIC_RELAXED);
        if (held == NO_HASH && __atomic_compare_exchange_n(&table->cells[slot], &held, hash, false,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
        if (held == hash)
            return false;
    }
}

static void insert_hashes(Builder *builder, uint32_t block, HoloVector *keys)
{
    HoloJoinTable *table = builder->table;
    uint32_t count = table->store->blocks[block]->count;
    uint64_t hashes[HOLO_VECTOR_ROWS];
    words_of(table, keys, count, hashes);
    uint32_t keyed = 0;
    uint32_t distinct = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (row + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&table->cells[home_of(table, hashes[row + PREFETCH_DISTANCE])], 1);
        if (hashes[row] != NO_HASH) {
            keyed++;
            distinct += insert_hash(table, hashes[row]);
        }
    }
    builder->keyed_rows += keyed;
    builder->distinct += distinct;
}

typedef enum Listing {
    LIST_UNIQUE,
    COUNT_REPEATS,
    LIST_REPEATS,
} Listing;

/* A run of rows with one key shares one atomic operation. */
HOLO_INLINE void list_block(HoloJoinTable *table, uint32_t block, HoloVector *keys, Listing listing)
{
    uint16_t rows[HOLO_VECTOR_ROWS];
    uint32_t slots[HOLO_VECTOR_ROWS];
    uint32_t count =
        holo_join_table_find(table, keys, table->store->blocks[block]->count, rows, slots);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        uint32_t place = slots[first];
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): find sets these slots
        for (end++; listing != LIST_UNIQUE && end < count && slots[end] == place;)
            end++;
        if (listing == COUNT_REPEATS) {
            __atomic_fetch_add(&table->starts[place], end - first, __ATOMIC_RELAXED);
            continue;
        }
        if (listing == LIST_REPEATS)
            place = __atomic_sub_fetch(&table->starts[place], end - first, __ATOMIC_RELAXED);
        for (uint32_t i = first; i < end; i++)
            table->ids[place++] = block * HOLO_VECTOR_ROWS + rows[i];
    }
}

static void list_unique(Builder *builder, uint32_t block, HoloVector *keys)
{
    list_block(builder->table, block, keys, LIST_UNIQUE);
}

static void count_repeats(Builder *builder, uint32_t block, HoloVector *keys)
{
    list_block(builder->table, block, keys, COUNT_REPEATS);
}

static void list_repeats(Builder *builder, uint32_t block, HoloVector *keys)
{
    list_block(builder->table, block, keys, LIST_REPEATS);
}

/* Each slot's end is counted down to its start as its rows are listed. */
static void list_rows(Builder *builder)
{
    HoloJoinTable *table = builder->table;
    if (builder->distinct == builder->keyed_rows) {
        table->ids = HOLO_ARRAY(&table->arena, uint32_t, table->slot_count);
        for_each_block(builder, list_unique);
        return;
    }
    table->starts = HOLO_ZEROS(&table->arena, uint32_t, table->slot_count + 1);
    table->ids = HOLO_ARRAY(&table->arena, uint32_t, builder->keyed_rows);
    for_each_block(builder, count_repeats);
    for (uint64_t slot = 1; slot <= table->slot_count; slot++)
        table->starts[slot] += table->starts[slot - 1];
    for_each_block(builder, list_repeats);
}

/* The number of possible keys, or 0 if there are too many for a word. */
static uint64_t measure_keys(HoloJoinTable *table)
{
    uint64_t span = 1;
    for (uint32_t i = 0; i < table->key_count; i++) {
        table->ranges[i] = holo_row_store_range(table->store, table->keys[i]);
        if (__builtin_mul_overflow(span, width_of(table->ranges[i]), &span))
            span = 0;
    }
    return span;
}

HoloJoinTable *holo_join_table_build(const HoloRowStore *store, const uint32_t *keys,
                                     uint32_t key_count, bool lists_rows)
{
    HoloArena *lasting = holo_worker_arena(store->run, 0);
    HoloJoinTable *table = HOLO_NEW(lasting, HoloJoinTable);
    *table = (HoloJoinTable){store, keys, key_count, HOLO_ARRAY(lasting, HoloRange, key_count),
                             .arena = holo_arena(store->run->memory)};
    uint64_t span = measure_keys(table);
    table->is_exact = span > 0;

    Builder builder = {.table = table};
    if (span > 0 &&
        span <= HOLO_MIN(HOLO_MAX(store->rows * SPAN_PER_ROW, SMALL_SPAN), LARGEST_SPAN)) {
        table->span = span;
        table->cells = HOLO_ZEROS(&table->arena, uint64_t, span / 32 + 1);
        for_each_block(&builder, insert_bits);
        builder.distinct = table->slot_count = rank_cells(table->cells, span / 32 + 1);
    } else {
        if (store->rows > INT32_MAX)
            holo_raise(HOLO_LIMIT_EXCEEDED, "a hash join cannot hold over 2 billion rows");
        /* A small table is kept sparser, so that a miss seldom takes a second step. */
        uint64_t wanted = HOLO_MAX(store->rows * 3 / 2, HOLO_MIN(store->rows * 8, 32768));
        table->slot_count = UINT64_C(1) << holo_bit_width(wanted + 1);
        table->cells = HOLO_ZEROS(&table->arena, uint64_t, table->slot_count);
        for_each_block(&builder, insert_hashes);
    }
    table->has_null_keys = builder.keyed_rows < store->rows;
    if (lists_rows || !table->is_exact)
        list_rows(&builder);
    return table;
}
