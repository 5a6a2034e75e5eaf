#include "core/exec/row_store.h"

#include "core/base/simd.h"
#include "core/base/threads.h"
#include "core/exec/code_memo.h"
#include "core/vector/decimal.h"

#define MOST_BLOCKS ((UINT32_C(1) << 21) - 1)

/* The strings of a dictionary this small are likely to come again, so each is copied just once. */
#define SMALL_DICTIONARY 8192

/* One lane's part of a column. */
typedef struct ColumnWriter {
    HoloVector summary; /* of its range */
    HoloBuffer entries;
    uint32_t entry_count;
    HoloCodeMemo known; /* each code's entry plus 1 */
} ColumnWriter;

typedef struct HoloRowWriter {
    HoloArena arena;
    HoloArena scratch;
    HoloBuffer blocks;
    uint32_t block_count;
    HoloBlock *open;
    size_t held_bytes;
    size_t entry_bytes;
    ColumnWriter columns[];
} Writer;

typedef struct HoloStoredVector {
    HoloDictionary dictionary;
    const HoloBytes *entries;
    HoloVector summary;
    const void **values; /* of each block */
    bool has_nulls;
} StoredVector;

static HoloType type_of(const HoloRowStore *store, uint32_t column)
{
    return holo_expr_type(store->inputs.items[column]);
}

static Writer *writer_of(HoloRowStore *store, int lane)
{
    if (store->writers[lane] == NULL) {
        size_t size = sizeof(Writer) + store->inputs.count * sizeof(ColumnWriter);
        Writer *writer = memset(holo_block_alloc(store->run->memory, size), 0, size);
        writer->arena = holo_arena(store->run->memory);
        writer->scratch = holo_arena(store->run->memory);
        store->writers[lane] = writer;
    }
    return store->writers[lane];
}

static void open_block(HoloRowStore *store, Writer *writer)
{
    uint32_t width = store->inputs.count;
    HoloBlock *block = holo_alloc(&writer->arena, sizeof *block + width * sizeof(HoloVector));
    block->count = 0;
    for (uint32_t i = 0; i < width; i++) {
        HoloType type = type_of(store, i);
        size_t size = HOLO_VECTOR_ROWS * (type == HOLO_BYTES ? sizeof(uint32_t) : sizeof(int64_t));
        block->columns[i] = (HoloVector){.type = type, .values = holo_alloc(&writer->arena, size)};
    }
    size_t used = writer->block_count * sizeof(HoloBlock *);
    HoloBlock **blocks =
        holo_buffer_reserve(&writer->blocks, store->run->memory, used + sizeof(HoloBlock *), used);
    writer->open = blocks[writer->block_count++] = block;
    store->held_blocks++;
}

/* The range of decimals also says that they have one scale. */
static void widen_range(HoloVector *summary, const HoloVector *added)
{
    if (summary->count == 0) {
        *summary = (HoloVector){.type = added->type,
                                .count = 1,
                                .is_constant = false,
                                .has_range = added->has_range,
                                .min = added->min,
                                .max = added->max};
        return;
    }
    summary->has_range &=
        added->has_range &&
        (added->type == HOLO_INT || holo_decimal_tag(added->min) == holo_decimal_tag(summary->min));
    summary->min = HOLO_MIN(summary->min, added->min);
    summary->max = HOLO_MAX(summary->max, added->max);
}

static HoloVector keep_words(Writer *writer, ColumnWriter *column, const HoloVector *given)
{
    HoloVector words = holo_vector_flatten(given, &writer->scratch);
    if (!words.has_range)
        holo_vector_measure(&words);
    widen_range(&column->summary, &words);
    if (words.type == HOLO_DECIMAL && !words.has_range) {
        HoloDecimal *kept = HOLO_ARRAY(&writer->scratch, HoloDecimal, words.count);
        for (uint32_t row = 0; row < words.count; row++)
            kept[row] = holo_decimal_copy(words.decimals[row], &writer->arena);
        words.decimals = kept;
    }
    return words;
}

static HoloBytes *add_entries(Writer *writer, ColumnWriter *column, uint32_t count)
{
    size_t used = column->entry_count * sizeof(HoloBytes);
    HoloBytes *entries = holo_buffer_reserve(&column->entries, writer->arena.memory,
                                             used + count * sizeof(HoloBytes), used);
    column->entry_count += count;
    return entries + column->entry_count - count;
}

static void keep_entries(Writer *writer, ColumnWriter *column, const HoloVector *strings)
{
    const HoloBytes *bytes = holo_vector_flatten(strings, &writer->scratch).bytes;
    HoloBytes *entries = add_entries(writer, column, strings->count);
    for (uint32_t i = 0; i < strings->count; i++)
        entries[i] = holo_bytes_copy(&writer->arena, bytes[i].data, bytes[i].length);
}

static void keep_new_codes(Writer *writer, ColumnWriter *column, const HoloVector *given,
                           uint32_t *codes)
{
    uint32_t *known =
        holo_code_memo(&column->known, given->dictionary, sizeof *known, writer->arena.memory);
    uint32_t *fresh = HOLO_ARRAY(&writer->scratch, uint32_t, given->count);
    HoloVector news = {.type = HOLO_BYTES, .dictionary = given->dictionary, .codes = fresh};
    for (uint32_t row = 0; row < given->count; row++) {
        uint32_t code = given->codes[row];
        if (known[code] == 0) {
            fresh[news.count++] = code;
            known[code] = column->entry_count + news.count;
        }
        codes[row] = known[code] - 1;
    }
    if (news.count > 0)
        keep_entries(writer, column, &news);
}

static HoloVector keep_strings(Writer *writer, ColumnWriter *column, const HoloVector *given)
{
    uint32_t *codes = HOLO_ARRAY(&writer->scratch, uint32_t, given->count);
    HoloVector kept = {.type = HOLO_BYTES, .nulls = given->nulls, .codes = codes};
    if (given->dictionary != NULL && given->dictionary->count <= SMALL_DICTIONARY) {
        keep_new_codes(writer, column, given, codes);
        return kept;
    }
    for (uint32_t row = 0; row < given->count; row++)
        codes[row] = column->entry_count + (given->is_constant ? 0 : row);
    HoloVector distinct = *given;
    if (given->is_constant) {
        kept.nulls = holo_vector_flatten(given, &writer->scratch).nulls;
        distinct.count = 1;
    }
    keep_entries(writer, column, &distinct);
    return kept;
}

static void copy_rows(Writer *writer, HoloVector *to, const HoloVector *from, uint32_t first,
                      uint32_t count)
{
    size_t width = to->type == HOLO_BYTES ? sizeof(uint32_t) : sizeof(int64_t);
    memcpy((char *)to->values + to->count * width, (const char *)from->values + first * width,
           count * width);
    if (from->nulls != NULL) {
        if (to->nulls == NULL)
            to->nulls = HOLO_ZEROS(&writer->arena, uint64_t, HOLO_VECTOR_WORDS);
        HOLO_FOR_EACH_BIT (row, from->nulls, holo_words(first + count))
            if (row - first < count)
                holo_set_bit((uint64_t *)to->nulls, to->count + row - first);
    }
    to->count += count;
}

static void note_size(HoloRowStore *store, Writer *writer)
{
    size_t entry_bytes = 0;
    for (uint32_t i = 0; i < store->inputs.count; i++)
        entry_bytes += writer->columns[i].entries.capacity;
    size_t held_bytes = writer->arena.size + entry_bytes;
    if (held_bytes == writer->held_bytes)
        return;
    store->held_bytes += held_bytes - writer->held_bytes;
    store->entry_bytes += entry_bytes - writer->entry_bytes;
    writer->held_bytes = held_bytes;
    writer->entry_bytes = entry_bytes;
}

void holo_row_store_add(HoloRowStore *store, int lane, const HoloVector *columns, uint32_t count)
{
    Writer *writer = writer_of(store, lane);
    uint32_t width = store->inputs.count;
    holo_arena_reset(&writer->scratch);
    HoloVector *kept = HOLO_ARRAY(&writer->scratch, HoloVector, width);
    for (uint32_t i = 0; i < width; i++)
        kept[i] = (columns[i].type == HOLO_BYTES ? keep_strings : keep_words)(
            writer, &writer->columns[i], &columns[i]);

    for (uint32_t done = 0, step; done < count; done += step) {
        if (writer->open == NULL || writer->open->count == HOLO_VECTOR_ROWS)
            open_block(store, writer);
        step = HOLO_MIN(count - done, HOLO_VECTOR_ROWS - writer->open->count);
        for (uint32_t i = 0; i < width; i++)
            copy_rows(writer, &writer->open->columns[i], &kept[i], done, step);
        writer->open->count += step;
    }
    note_size(store, writer);
}

bool holo_row_store_is_full(const HoloRowStore *store, size_t extra)
{
    size_t held = store->held_bytes;
    size_t later = (size_t)store->held_blocks * HOLO_VECTOR_ROWS * extra + store->entry_bytes;
    return held + later > holo_spill_allowance(store->run->memory, held);
}

size_t holo_row_store_size_of(const HoloRowStore *store, const HoloSpillPart *part, size_t extra)
{
    size_t row_size = extra;
    for (uint32_t i = 0; i < store->inputs.count; i++)
        row_size += type_of(store, i) == HOLO_BYTES ? sizeof(uint32_t) + 2 * sizeof(HoloBytes)
                                                    : sizeof(int64_t);
    return part->rows * row_size + part->tail_bytes;
}

static void consume(HoloSink *sink, HoloChunk *chunk)
{
    HoloRowStore *store = (HoloRowStore *)sink;
    holo_row_store_add(store, chunk->worker, holo_chunk_evaluate(chunk, store->inputs),
                       chunk->rows.count);
}

HoloRowStore *holo_row_store_create(HoloQueryRun *run, HoloExprList inputs)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    HoloRowStore *store = HOLO_NEW(arena, HoloRowStore);
    store->sink.consume = consume;
    store->run = run;
    store->inputs = inputs;
    store->writers = HOLO_ZEROS(arena, Writer *, run->workers);
    store->arena = holo_arena(run->memory);
    return store;
}

static void fetch_entries(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                          HoloArena *arena HOLO_UNUSED, HoloBytes *out)
{
    const HoloBytes *entries = ((StoredVector *)self)->entries;
    for (uint32_t i = 0; i < count; i++)
        out[i] = entries[codes[i]];
}

/* Lanes number their entries alone, so those of each follow those of the lanes before. */
static void join_entries(HoloRowStore *store, uint32_t index)
{
    StoredVector *column = &store->columns[index];
    size_t total = 0;
    for (int lane = 0; lane < store->run->workers; lane++)
        total +=
            store->writers[lane] != NULL ? store->writers[lane]->columns[index].entry_count : 0;
    HoloBytes *entries = HOLO_ARRAY(&store->arena, HoloBytes, total);
    column->entries = entries;
    column->dictionary = (HoloDictionary){
        .identity = holo_dictionary_identity(), .count = 0, .fetch = fetch_entries};

    for (int lane = 0; lane < store->run->workers; lane++) {
        Writer *writer = store->writers[lane];
        if (writer == NULL)
            continue;
        ColumnWriter *own = &writer->columns[index];
        uint32_t base = column->dictionary.count;
        memcpy(entries + base, own->entries.data, own->entry_count * sizeof *entries);
        column->dictionary.count += own->entry_count;
        holo_buffer_free(&own->entries, store->run->memory);
        for (uint32_t i = 0; i < writer->block_count; i++) {
            HoloVector *vector = &((HoloBlock **)writer->blocks.data)[i]->columns[index];
            vector->dictionary = &column->dictionary;
            for (uint32_t row = 0; base > 0 && row < vector->count; row++)
                ((uint32_t *)vector->codes)[row] += base;
        }
    }
}

static void seal_column(HoloRowStore *store, uint32_t index)
{
    StoredVector *column = &store->columns[index];
    if (type_of(store, index) == HOLO_BYTES)
        join_entries(store, index);
    for (int lane = 0; lane < store->run->workers; lane++)
        if (store->writers[lane] != NULL)
            widen_range(&column->summary, &store->writers[lane]->columns[index].summary);

    column->values = HOLO_ARRAY(&store->arena, const void *, store->block_count);
    for (uint32_t i = 0; i < store->block_count; i++) {
        HoloVector *vector = &store->blocks[i]->columns[index];
        vector->has_range = column->summary.has_range;
        vector->min = column->summary.min;
        vector->max = column->summary.max;
        column->values[i] = vector->values;
        column->has_nulls |= vector->nulls != NULL;
    }
}

void holo_row_store_seal(HoloRowStore *store)
{
    size_t count = 0;
    for (int lane = 0; lane < store->run->workers; lane++)
        count += store->writers[lane] != NULL ? store->writers[lane]->block_count : 0;
    if (count > MOST_BLOCKS)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a step of a query cannot hold over 4 billion rows");

    store->blocks = HOLO_ARRAY(&store->arena, HoloBlock *, count);
    for (int lane = 0; lane < store->run->workers; lane++) {
        const Writer *writer = store->writers[lane];
        for (uint32_t i = 0; writer != NULL && i < writer->block_count; i++) {
            HoloBlock *block = ((HoloBlock **)writer->blocks.data)[i];
            store->blocks[store->block_count++] = block;
            store->rows += block->count;
        }
    }
    store->columns = HOLO_ZEROS(&store->arena, StoredVector, store->inputs.count);
    for (uint32_t i = 0; i < store->inputs.count; i++)
        seal_column(store, i);
}

HoloExprList holo_columns_like(HoloExprList exprs, HoloArena *arena)
{
    HoloExprList columns = {HOLO_ARRAY(arena, const HoloExpr *, exprs.count), exprs.count};
    for (uint32_t i = 0; i < columns.count; i++)
        columns.items[i] = holo_expr_column(exprs.items[i]->type, i, exprs.items[i]->range, arena);
    return columns;
}

HoloExprList holo_row_store_columns(const HoloRowStore *store)
{
    return holo_columns_like(store->inputs, holo_worker_arena(store->run, 0));
}

HoloRowStore *holo_row_store_of(HoloOperator *source, HoloExprList inputs)
{
    HoloRowStore *store = holo_row_store_create(source->run, inputs);
    holo_drain(source, &store->sink);
    holo_row_store_seal(store);
    return store;
}

void holo_row_store_free(HoloRowStore *store)
{
    HoloMemory *memory = store->run->memory;
    for (int lane = 0; lane < store->run->workers; lane++) {
        Writer *writer = store->writers[lane];
        if (writer == NULL)
            continue;
        for (uint32_t i = 0; i < store->inputs.count; i++) {
            holo_buffer_free(&writer->columns[i].entries, memory);
            holo_buffer_free(&writer->columns[i].known.buffer, memory);
        }
        holo_buffer_free(&writer->blocks, memory);
        holo_arena_free(&writer->scratch);
        holo_arena_free(&writer->arena);
        holo_block_free(memory, writer);
        store->writers[lane] = NULL;
    }
    holo_arena_free(&store->arena);
    store->block_count = 0;
    store->rows = 0;
    store->overflow = (HoloOverflow){0};
    store->held_bytes = store->entry_bytes = 0;
    store->held_blocks = 0;
}

HoloRange holo_row_store_range(const HoloRowStore *store, uint32_t column)
{
    const HoloVector *summary = &store->columns[column].summary;
    return (HoloRange){summary->min, summary->max};
}

static const uint64_t *gather_nulls(const HoloRowStore *store, uint32_t column, const uint32_t *ids,
                                    uint32_t count, HoloArena *arena)
{
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    bool has_any = false;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *stored = store->blocks[ids[i] / HOLO_VECTOR_ROWS]->columns[column].nulls;
        if (stored != NULL && holo_bit(stored, ids[i] % HOLO_VECTOR_ROWS)) {
            holo_set_bit(nulls, i);
            has_any = true;
        }
    }
    return has_any ? nulls : NULL;
}

HoloVector holo_row_store_gather(const HoloRowStore *store, uint32_t column, const uint32_t *ids,
                                 uint32_t count, HoloArena *arena)
{
    const StoredVector *stored = &store->columns[column];
    const void *const *blocks = stored->values;
    HoloVector vector = store->blocks[0]->columns[column];
    vector.count = count;
    vector.nulls = stored->has_nulls ? gather_nulls(store, column, ids, count, arena) : NULL;
    if (vector.type == HOLO_BYTES) {
        uint32_t *codes = HOLO_ARRAY(arena, uint32_t, count);
        for (uint32_t i = 0; i < count; i++)
            codes[i] =
                ((const uint32_t *)blocks[ids[i] / HOLO_VECTOR_ROWS])[ids[i] % HOLO_VECTOR_ROWS];
        vector.codes = codes;
    } else {
        int64_t *words = HOLO_ARRAY(arena, int64_t, count);
        for (uint32_t i = 0; i < count; i++)
            words[i] =
                ((const int64_t *)blocks[ids[i] / HOLO_VECTOR_ROWS])[ids[i] % HOLO_VECTOR_ROWS];
        vector.ints = words;
    }
    return vector;
}

HoloRows holo_row_store_read(const HoloRowStore *store, uint32_t index, HoloArena *arena)
{
    if (index < store->block_count)
        return (HoloRows){store->blocks[index]->columns, store->blocks[index]->count};
    const HoloSpillBlock *block = store->overflow.blocks[index - store->block_count];
    return (HoloRows){holo_spill_read(store->overflow.spill, block, arena), block->count};
}

HoloChunk *holo_store_reader_next(HoloStoreReader *reader, HoloStoreLane *lane)
{
    holo_poll();
    uint32_t count = holo_row_store_all_blocks(reader->store);
    uint32_t index = reader->next_block < count ? reader->next_block++ : count;
    if (index >= count)
        return NULL;
    const HoloRowStore *store = reader->store;
    uint32_t rows = index < store->block_count
                        ? store->blocks[index]->count
                        : store->overflow.blocks[index - store->block_count]->count;
    lane->batch = holo_vector_batch(NULL, rows);
    holo_chunk_begin(&lane->chunk, &lane->batch.batch);
    lane->batch.columns = holo_row_store_read(store, index, lane->chunk.arena).columns;
    return &lane->chunk;
}
