/*
 * A row's number is the place of the first row with its keys. Lanes find that row in a series of
 * growing tables, without locks: a key lies in the first table that had room for it.
 */
#include "core/exec/numbering.h"

#include "core/base/hash.h"
#include "core/exec/steps.h"
#include "core/vector/decimal.h"

#define LEVEL_COUNT 6
#define FIRST_LEVEL_BITS 8
#define BITS_PER_LEVEL 4
#define TRIES_PER_LEVEL 4

typedef struct Entry {
    uint64_t hash;
    int64_t number;
    size_t length;
    char image[];
} Entry;

typedef const Entry *_Atomic Slot;

typedef struct Numbering {
    HoloRelay relay;
    uint32_t key_count;
    HoloExprList conditions;
    size_t allowance; /* of each lane */
    _Atomic int64_t rows;
    Slot *_Atomic levels[LEVEL_COUNT];
} Numbering;

typedef struct Lane {
    HoloChunk chunk;
    HoloBatch batch;
    HoloChunk *input;
    const HoloExpr **columns;
    HoloVector own[HOLO_FIRST_NUMBERED_COLUMN];
    HoloArena arena; /* of its entries and tables */
    HoloBuffer image;
} Lane;

static size_t append(Lane *lane, size_t length, const void *data, size_t size)
{
    char *image = holo_buffer_reserve(&lane->image, lane->arena.memory, length + size, length);
    memcpy(image + length, data, size);
    return length + size;
}

/* Returns the length of the lane's image. A word, or the size of what follows, is for each key. */
static size_t write_image(Lane *lane, const HoloVector *keys, uint32_t key_count, uint32_t row)
{
    size_t length = 0;
    for (const HoloVector *key = keys; key < keys + key_count; key++) {
        HoloValue value = holo_vector_value(key, row);
        bool is_null = holo_vector_is_null(key, row);
        bool is_boxed = !is_null && key->type == HOLO_DECIMAL &&
                        holo_decimal_tag(value.decimal) == HOLO_DECIMAL_BOXED;
        if (is_boxed)
            value.bytes = holo_decimal_to_stored(value.decimal, lane->chunk.arena);
        bool has_bytes = is_boxed || (!is_null && key->type == HOLO_BYTES);
        int64_t word = is_null ? 0 : has_bytes ? (int64_t)value.bytes.length : value.integer;
        char head[1 + sizeof word] = {(char)(is_null + 2 * has_bytes)};
        memcpy(head + 1, &word, sizeof word);
        length = append(lane, length, head, sizeof head);
        if (has_bytes)
            length = append(lane, length, value.bytes.data, value.bytes.length);
    }
    return length;
}

/* NULL if there is no room for it. */
static Slot *level_of(Numbering *numbering, Lane *lane, int level, size_t size)
{
    Slot *slots = numbering->levels[level];
    if (slots != NULL || lane->arena.size + size * sizeof(Slot) > numbering->allowance)
        return slots;
    Slot *own = HOLO_ZEROS(&lane->arena, Slot, size);
    return atomic_compare_exchange_strong(&numbering->levels[level], &slots, own) ? own : slots;
}

static const Entry *create_entry(Lane *lane, const Entry *head)
{
    Entry *entry = holo_alloc(&lane->arena, sizeof *entry + head->length);
    *entry = *head;
    memcpy(entry->image, lane->image.data, head->length);
    return entry;
}

/* The number of the lane's image, which is `fresh` unless it has one. */
static int64_t number_of(Numbering *numbering, Lane *lane, size_t length, int64_t fresh)
{
    Entry head = {holo_hash_bytes(lane->image.data, length), fresh, length};
    for (int level = 0; level < LEVEL_COUNT; level++) {
        size_t size = (size_t)1 << (FIRST_LEVEL_BITS + BITS_PER_LEVEL * level);
        Slot *slots = level_of(numbering, lane, level, size);
        for (size_t i = 0; slots != NULL && i < TRIES_PER_LEVEL; i++) {
            Slot *slot = &slots[(head.hash ^ i) & (size - 1)];
            const Entry *entry = *slot;
            if (entry == NULL &&
                (lane->arena.size > numbering->allowance ||
                 atomic_compare_exchange_strong(slot, &entry, create_entry(lane, &head))))
                return fresh;
            if (entry->hash == head.hash && entry->length == length &&
                memcmp(entry->image, lane->image.data, length) == 0)
                return entry->number;
        }
    }
    return fresh;
}

static void number_rows(Numbering *numbering, Lane *lane)
{
    HoloArena *arena = lane->chunk.arena;
    HoloChunk passed = *lane->input;
    uint32_t count = passed.rows.count;
    holo_chunk_filter(&passed, numbering->conditions);
    HoloSelection numbered = holo_selection_within(&passed.rows, &lane->input->rows);
    HoloSelection *others = HOLO_ARRAY(arena, HoloSelection, 1);
    holo_select_all(others, count);
    holo_selection_remove(others, numbered.bits);

    int64_t *numbers = HOLO_ZEROS(arena, int64_t, count);
    int64_t *firsts = HOLO_ZEROS(arena, int64_t, count);
    lane->own[HOLO_NUMBER] = (HoloVector){.type = HOLO_INT,
                                          .count = count,
                                          .nulls = others->count > 0 ? others->bits : NULL,
                                          .ints = numbers};
    lane->own[HOLO_IS_FIRST] = (HoloVector){.type = HOLO_INT, .count = count, .ints = firsts};
    if (numbered.count == 0)
        return;

    HoloVector *keys =
        holo_chunk_evaluate(&passed, (HoloExprList){lane->columns, numbering->key_count});
    for (uint32_t i = 0; i < numbering->key_count; i++)
        keys[i] = holo_vector_flatten(&keys[i], arena);
    int64_t base = atomic_fetch_add(&numbering->rows, numbered.count);
    uint32_t row = 0;
    HOLO_FOR_EACH_BIT (place, numbered.bits, holo_words(count)) {
        size_t length = write_image(lane, keys, numbering->key_count, row);
        numbers[place] = length > 0 ? number_of(numbering, lane, length, base + row) : 0;
        firsts[place] = numbers[place] == base + row;
        row++;
    }
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    const Lane *lane = HOLO_CONTAINER(batch, Lane, batch);
    if (column < HOLO_FIRST_NUMBERED_COLUMN)
        return holo_vector_select(&lane->own[column], rows, arena);
    HoloSelection wanted = lane->input->rows;
    holo_selection_refine(&wanted, rows->bits);
    return holo_evaluate(lane->input->evaluator, lane->columns[column - HOLO_FIRST_NUMBERED_COLUMN],
                         &wanted);
}

static HoloChunk *next(HoloOperator *self, int index)
{
    Numbering *numbering = (Numbering *)self;
    Lane *lane = holo_lane(self->run, &numbering->relay.lanes, index);
    lane->input = holo_next(numbering->relay.source, index);
    if (lane->input == NULL)
        return NULL;
    lane->arena.memory = self->run->memory;
    lane->columns = numbering->relay.exprs.items;
    lane->batch = (HoloBatch){lane->input->rows.count, read_column};
    holo_chunk_begin(&lane->chunk, &lane->batch);
    number_rows(numbering, lane);
    return &lane->chunk;
}

static void open_numbering(HoloOperator *self)
{
    holo_relay_open(self);
    ((Numbering *)self)->allowance =
        holo_memory_room(self->run->memory) / 4 / (size_t)self->run->workers;
}

static bool advance(HoloOperator *self)
{
    if (holo_relay_advance(self))
        return true;
    for (int i = 0; i < self->run->workers; i++) {
        Lane *lane = (Lane *)((Numbering *)self)->relay.lanes.states[i];
        if (lane == NULL || lane->arena.memory == NULL)
            continue;
        holo_buffer_free(&lane->image, self->run->memory);
        holo_arena_free(&lane->arena);
    }
    return false;
}

HoloOperator *holo_numbering_operator(HoloOperator *source, HoloExprList columns,
                                      uint32_t key_count, HoloExprList conditions)
{
    Numbering *numbering = holo_relay_create(sizeof *numbering, source, next);
    numbering->relay.self.open = open_numbering;
    numbering->relay.self.advance = advance;
    numbering->relay.self.is_plain = false;
    numbering->relay.exprs = columns;
    numbering->relay.lanes = holo_lanes(source->run, sizeof(Lane));
    numbering->key_count = key_count;
    numbering->conditions = conditions;
    return &numbering->relay.self;
}
