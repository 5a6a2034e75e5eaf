/*
 * A block holds whole rows, unaligned. A row is a bitmap of its NULLs and then a word for each
 * column. The word of a string or a boxed decimal gives the length of the *tail* that follows it.
 */
#include "core/exec/spill.h"

#include "core/base/hash.h"
#include "core/base/host.h"
#include "core/base/threads.h"
#include "core/expr/node.h"
#include "core/vector/decimal.h"

#define PART_BITS 5
#define MOST_LEVELS 6
#define LEAST_ALLOWANCE ((size_t)256 << 10)

/* Less than a store's first block takes. */
#define FORCED_ALLOWANCE ((size_t)16 << 10)

/* A buffer's size is a power of two, less what the allocator adds. */
#define SMALLEST_BUFFER ((size_t)2 << 10)
#define LARGEST_BUFFER ((size_t)64 << 10)
#define BUFFER_OVERHEAD 128

typedef struct Pending {
    HoloBuffer buffer;
    size_t size;
    uint32_t count;
} Pending;

typedef struct HoloSpillWriter {
    HoloArena arena; /* of itself and its blocks */
    HoloArena scratch;
    size_t buffer_size;
    Pending pending[HOLO_SPILL_PARTS];
} Writer;

/* A vector on its way into rows. */
typedef struct Field {
    const int64_t *words;
    const HoloBytes *tails; /* or NULL */
    const uint64_t *nulls;
    bool is_narrow;
} Field;

bool holo_spill_is_forced;

size_t holo_spill_allowance(const HoloMemory *memory, size_t held)
{
    if (holo_host.create_temp_file == NULL)
        return SIZE_MAX;
    if (holo_spill_is_forced)
        return FORCED_ALLOWANCE;
    return HOLO_MAX(holo_memory_room(memory) / 2 + held / 2, LEAST_ALLOWANCE);
}

HoloSpillShape holo_spill_shape(HoloQueryRun *run, HoloTempFile *file, HoloExprList exprs,
                                HoloArena *arena)
{
    HoloSpillColumn *columns = HOLO_ARRAY(arena, HoloSpillColumn, exprs.count);
    for (uint32_t i = 0; i < exprs.count; i++) {
        const HoloExpr *expr = exprs.items[i];
        columns[i] = (HoloSpillColumn){
            expr->type, expr->type == HOLO_INT &&
                            holo_range_holds(holo_range_of_width(sizeof(int32_t)), expr->range)};
    }
    return (HoloSpillShape){
        .run = run, .file = file, .columns = columns, .column_count = exprs.count};
}

HoloSpill *holo_spill_create(const HoloSpillShape *shape)
{
    size_t size = sizeof(HoloSpill) + (size_t)shape->run->workers * sizeof(Writer *);
    HoloSpill *spill = memset(holo_block_alloc(shape->run->memory, size), 0, size);
    spill->shape = shape;
    return spill;
}

void holo_spill_free(HoloSpill *spill)
{
    const HoloQueryRun *run = spill->shape->run;
    for (int lane = 0; lane < run->workers; lane++)
        if (spill->writers[lane] != NULL) {
            HoloArena arena = spill->writers[lane]->arena;
            holo_arena_free(&arena);
        }
    holo_block_free(run->memory, spill);
}

static Writer *writer_of(HoloSpill *spill, int lane)
{
    if (spill->writers[lane] != NULL)
        return spill->writers[lane];
    const HoloQueryRun *run = spill->shape->run;
    size_t share = holo_memory_room(run->memory) / 4 / HOLO_SPILL_PARTS / (size_t)run->workers;
    share = HOLO_MAX(HOLO_MIN(share, LARGEST_BUFFER), SMALLEST_BUFFER);
    HoloArena arena = holo_arena(run->memory);
    Writer *writer = HOLO_NEW(&arena, Writer);
    writer->arena = arena;
    writer->scratch = holo_arena(run->memory);
    writer->buffer_size = ((size_t)1 << (holo_bit_width(share) - 1)) - BUFFER_OVERHEAD;
    return spill->writers[lane] = writer;
}

static bool has_narrow_words(HoloSpillColumn column)
{
    return column.is_narrow || column.type == HOLO_BYTES;
}

static size_t null_bytes(const HoloSpillShape *shape)
{
    return (shape->column_count + 8) / 8;
}

/* Of a row, without its tails. */
static size_t fixed_size(const HoloSpillShape *shape)
{
    size_t size = null_bytes(shape);
    for (uint32_t i = 0; i < shape->column_count; i++)
        size += has_narrow_words(shape->columns[i]) ? sizeof(int32_t) : sizeof(int64_t);
    return size;
}

static void write_block(HoloSpill *spill, Writer *writer, uint32_t index)
{
    Pending *pending = &writer->pending[index];
    HoloSpillPart *part = &spill->parts[index];
    if (pending->count == 0)
        return;
    HoloSpillBlock *block = HOLO_NEW(&writer->arena, HoloSpillBlock);
    block->offset = holo_temp_file_append(spill->shape->file, pending->buffer.data, pending->size);
    block->size = pending->size;
    block->count = pending->count;
    block->number = part->block_count++;
    block->next = atomic_exchange(&part->blocks, block);
    part->rows += block->count;
    part->tail_bytes += block->size - block->count * fixed_size(spill->shape);
    HOLO_TALLY(spill->shape->run, spilled_bytes, block->size);
    pending->size = pending->count = 0;
}

static char *place_row(HoloSpill *spill, Writer *writer, uint32_t index, size_t size)
{
    Pending *pending = &writer->pending[index];
    if (pending->size + size > pending->buffer.capacity || pending->count == HOLO_VECTOR_ROWS) {
        write_block(spill, writer, index);
        /* Only one buffer at a time stays enlarged for a huge row. */
        for (uint32_t i = 0; size > writer->buffer_size && i < HOLO_SPILL_PARTS; i++)
            if (writer->pending[i].buffer.capacity > 2 * writer->buffer_size) {
                write_block(spill, writer, i);
                holo_buffer_free(&writer->pending[i].buffer, writer->arena.memory);
            }
        holo_buffer_reserve(&pending->buffer, writer->arena.memory,
                            HOLO_MAX(size, writer->buffer_size), 0);
    }
    pending->count++;
    pending->size += size;
    return (char *)pending->buffer.data + pending->size - size;
}

static bool is_boxed(int64_t word)
{
    return holo_decimal_tag(word) == HOLO_DECIMAL_BOXED;
}

static bool has_tails(const HoloVector *flat)
{
    bool has_any = flat->type == HOLO_BYTES;
    if (flat->type == HOLO_DECIMAL && !flat->has_range)
        for (uint32_t row = 0; row < flat->count; row++)
            has_any |= is_boxed(flat->decimals[row]);
    return has_any;
}

/* Adds the length of each row's tail to `sizes`. */
static Field field_of(const HoloVector *given, HoloSpillColumn column, size_t *sizes,
                      HoloArena *scratch)
{
    HoloVector flat = holo_vector_flatten(given, scratch);
    if (!has_tails(&flat))
        return (Field){flat.ints, NULL, flat.nulls, has_narrow_words(column)};
    int64_t *words = HOLO_ARRAY(scratch, int64_t, flat.count);
    HoloBytes *tails = HOLO_ARRAY(scratch, HoloBytes, flat.count);
    for (uint32_t row = 0; row < flat.count; row++) {
        if (flat.type == HOLO_BYTES) {
            tails[row] = holo_vector_is_null(&flat, row) ? holo_empty_bytes : flat.bytes[row];
            words[row] = (int64_t)tails[row].length;
        } else if (is_boxed(flat.decimals[row])) {
            tails[row] = holo_decimal_to_stored(flat.decimals[row], scratch);
            words[row] = holo_decimal((int64_t)tails[row].length, HOLO_DECIMAL_BOXED);
        } else {
            tails[row] = holo_empty_bytes;
            words[row] = flat.decimals[row];
        }
        sizes[row] += tails[row].length;
    }
    return (Field){words, tails, flat.nulls, has_narrow_words(column)};
}

static void write_row(const Field *fields, uint32_t width, uint32_t row, char *restrict nulls,
                      size_t null_size)
{
    char *next = nulls + null_size;
    nulls[0] = 0;
    if (null_size > 1)
        memset(nulls, 0, null_size);
    for (uint32_t i = 0; i < width; i++) {
        const Field *field = &fields[i];
        if (field->nulls != NULL && holo_bit(field->nulls, row))
            ((uint8_t *)nulls)[i / 8] |= 1U << (i % 8);
        if (field->is_narrow) {
            memcpy(next, &(int32_t){(int32_t)field->words[row]}, sizeof(int32_t));
            next += sizeof(int32_t);
        } else {
            memcpy(next, &field->words[row], sizeof(int64_t));
            next += sizeof(int64_t);
        }
        if (field->tails != NULL) {
            memcpy(next, field->tails[row].data, field->tails[row].length);
            next += field->tails[row].length;
        }
    }
}

/* The seed keeps the parts independent of the slots in any hash table. */
static uint32_t part_of(const HoloSpill *spill, const Field *fields, uint32_t row)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < spill->shape->key_count; i++)
        hash = holo_hash_word((hash ^ UINT64_C(0x5bd1e9955bd1e995)) +
                              (uint64_t)fields[spill->shape->keys[i]].words[row]);
    return (uint32_t)(hash >> (spill->level * PART_BITS)) % HOLO_SPILL_PARTS;
}

void holo_spill_add_to(HoloSpill *spill, int lane, const HoloVector *columns, uint32_t count,
                       const uint8_t *parts)
{
    const HoloSpillShape *shape = spill->shape;
    Writer *writer = writer_of(spill, lane);
    holo_arena_reset(&writer->scratch);
    size_t *tail_sizes = HOLO_ZEROS(&writer->scratch, size_t, count);
    Field *fields = HOLO_ARRAY(&writer->scratch, Field, shape->column_count);
    for (uint32_t i = 0; i < shape->column_count; i++)
        fields[i] = field_of(&columns[i], shape->columns[i], tail_sizes, &writer->scratch);

    size_t fixed = fixed_size(shape);
    size_t null_size = null_bytes(shape);
    for (uint32_t row = 0; row < count; row++) {
        uint32_t part = parts != NULL ? parts[row] : part_of(spill, fields, row);
        write_row(fields, shape->column_count, row,
                  place_row(spill, writer, part, fixed + tail_sizes[row]), null_size);
    }
}

void holo_spill_add(HoloSpill *spill, int lane, const HoloVector *columns, uint32_t count)
{
    holo_spill_add_to(spill, lane, columns, count, NULL);
}

void holo_spill_flush(HoloSpill *spill, int lane)
{
    Writer *writer = spill->writers[lane];
    if (writer == NULL)
        return;
    for (uint32_t i = 0; i < HOLO_SPILL_PARTS; i++) {
        write_block(spill, writer, i);
        holo_buffer_free(&writer->pending[i].buffer, writer->arena.memory);
    }
    holo_arena_free(&writer->scratch);
}

void holo_spill_seal(HoloSpill *spill)
{
    for (int lane = 0; lane < spill->shape->run->workers; lane++)
        holo_spill_flush(spill, lane);
    for (uint32_t i = 0; i < HOLO_SPILL_PARTS; i++)
        holo_spill_rewind(&spill->parts[i]);
}

const HoloSpillBlock *holo_spill_take(HoloSpillPart *part)
{
    holo_poll();
    HoloSpillBlock *block = part->unread;
    while (block != NULL && !atomic_compare_exchange_weak(&part->unread, &block, block->next))
        continue;
    return block;
}

/* Reads one column of every row, and moves each row's cursor past it. */
static void *read_values(HoloSpillColumn column, const char **cursors, uint32_t count,
                         HoloArena *arena)
{
    void *values = holo_alloc(arena, holo_type_width(column.type) * count);
    int64_t *words = values;
    for (uint32_t row = 0; has_narrow_words(column) && row < count; row++) {
        int32_t word;
        memcpy(&word, cursors[row], sizeof word);
        cursors[row] += sizeof word;
        if (column.type != HOLO_BYTES) {
            words[row] = word;
            continue;
        }
        ((HoloBytes *)values)[row] =
            word > 0 ? (HoloBytes){cursors[row], (size_t)word} : holo_empty_bytes;
        cursors[row] += word;
    }
    for (uint32_t row = 0; !has_narrow_words(column) && row < count; row++) {
        memcpy(&words[row], cursors[row], sizeof *words);
        cursors[row] += sizeof *words;
        if (column.type == HOLO_DECIMAL && is_boxed(words[row])) {
            HoloBytes stored = {cursors[row], (size_t)holo_decimal_units(words[row])};
            cursors[row] += stored.length;
            words[row] = holo_decimal_from_stored(stored, arena);
        }
    }
    return values;
}

/* Where the row after this one starts, given where its words do. */
static const char *skip_words(const HoloSpillShape *shape, const char *next)
{
    for (uint32_t i = 0; i < shape->column_count; i++) {
        HoloSpillColumn column = shape->columns[i];
        if (has_narrow_words(column)) {
            int32_t word;
            memcpy(&word, next, sizeof word);
            next += sizeof word + (column.type == HOLO_BYTES ? (size_t)word : 0);
        } else {
            int64_t word;
            memcpy(&word, next, sizeof word);
            bool has_tail = column.type == HOLO_DECIMAL && is_boxed(word);
            next += sizeof word + (has_tail ? (size_t)holo_decimal_units(word) : 0);
        }
    }
    return next;
}

static void read_nulls(HoloVector *columns, uint32_t row, const char *nulls, size_t size,
                       HoloArena *arena)
{
    for (size_t i = 0; i < size; i++)
        for (unsigned bits = (uint8_t)nulls[i]; bits != 0; bits &= bits - 1) {
            HoloVector *vector = &columns[8 * i + (size_t)__builtin_ctz(bits)];
            if (vector->nulls == NULL)
                vector->nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
            holo_set_bit((uint64_t *)vector->nulls, row);
        }
}

HoloVector *holo_spill_read(const HoloSpill *spill, const HoloSpillBlock *block, HoloArena *arena)
{
    const HoloSpillShape *shape = spill->shape;
    char *data = holo_alloc(arena, block->size);
    holo_temp_file_read(shape->file, block->offset, data, block->size);
    HoloVector *columns = HOLO_ZEROS(arena, HoloVector, shape->column_count);
    const char **cursors = HOLO_ARRAY(arena, const char *, block->count);
    size_t fixed = fixed_size(shape);
    size_t null_size = null_bytes(shape);
    bool are_fixed = block->size == block->count * fixed;
    const char *next = data;
    for (uint32_t row = 0; row < block->count; row++) {
        read_nulls(columns, row, next, null_size, arena);
        cursors[row] = next + null_size;
        next = are_fixed ? next + fixed : skip_words(shape, cursors[row]);
    }
    for (uint32_t i = 0; i < shape->column_count; i++) {
        columns[i].type = shape->columns[i].type;
        columns[i].count = block->count;
        columns[i].values = read_values(shape->columns[i], cursors, block->count, arena);
    }
    return columns;
}

bool holo_spill_can_split(const HoloSpill *spill, const HoloSpillPart *part)
{
    uint64_t rows = 0;
    for (uint32_t i = 0; i < HOLO_SPILL_PARTS; i++)
        rows += spill->parts[i].rows;
    return spill->level + 1 < MOST_LEVELS && part->rows < rows - rows / 8;
}

typedef struct Split {
    const HoloSpill *from;
    HoloSpillPart *part;
    HoloSpill *to;
} Split;

static void split_blocks(void *argument, int worker)
{
    const Split *split = argument;
    HoloArena arena = holo_arena(split->from->shape->run->memory);
    for (const HoloSpillBlock *block; (block = holo_spill_take(split->part)) != NULL;) {
        holo_arena_reset(&arena);
        holo_spill_add(split->to, worker, holo_spill_read(split->from, block, &arena),
                       block->count);
    }
    holo_arena_free(&arena);
}

HoloSpill *holo_spill_split(const HoloSpill *spill, HoloSpillPart *part)
{
    Split split = {spill, part, holo_spill_create(spill->shape)};
    split.to->level = spill->level + 1;
    holo_run_workers(spill->shape->run->workers, split_blocks, &split);
    holo_spill_seal(split.to);
    return split.to;
}
