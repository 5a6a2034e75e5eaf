/* Each word of a group is a column. One that points to a string or a decimal has that type. */
#include "core/exec/group_spill.h"

#include "core/exec/spill.h"
#include "core/vector/decimal.h"

/* Few enough for their columns to stay in the cache. */
#define GROUPS_PER_STEP 256

/* A part that one worker has split, and reads alone. */
typedef struct Level {
    struct Level *parent;
    HoloSpill *parts;
    _Atomic uint32_t next_part;
} Level;

typedef struct Worker {
    HoloArena scratch;
    Level *level; /* or NULL */
} Worker;

struct HoloGroupSpill {
    const HoloGroupLayout *layout;
    HoloTempFile file;
    HoloSpillShape shape;
    Level top; /* which workers share */
    Worker *workers;
};

static HoloSpillColumn *columns_of(const HoloGroupLayout *layout, HoloArena *arena)
{
    HoloSpillColumn *columns = HOLO_ZEROS(arena, HoloSpillColumn, layout->row_words);
    for (uint32_t word = 0; word < layout->row_words; word++)
        columns[word].type =
            word >= layout->hashed_words && word < layout->key_words ? HOLO_BYTES : HOLO_INT;
    for (uint32_t i = 0; i < layout->accumulator_count; i++) {
        const HoloAccumulator *accumulator = &layout->accumulators[i];
        columns[accumulator->offset + accumulator->words - 1].type =
            holo_accumulator_last_word(accumulator);
    }
    return columns;
}

HoloGroupSpill *holo_group_spill_create(HoloQueryRun *run, int worker,
                                        const HoloGroupLayout *layout)
{
    HoloArena *arena = holo_worker_arena(run, worker);
    HoloGroupSpill *spill = HOLO_NEW(arena, HoloGroupSpill);
    uint32_t *keys = HOLO_ARRAY(arena, uint32_t, layout->hashed_words);
    for (uint32_t word = 0; word < layout->hashed_words; word++)
        keys[word] = word;
    spill->layout = layout;
    spill->file = holo_temp_file(run->memory);
    spill->shape =
        (HoloSpillShape){run,  &spill->file,        columns_of(layout, arena), layout->row_words,
                         keys, layout->hashed_words};
    spill->top.parts = holo_spill_create(&spill->shape);
    spill->workers = HOLO_ZEROS(arena, Worker, run->workers);
    for (int i = 0; i < run->workers; i++)
        spill->workers[i].scratch = holo_arena(run->memory);
    return spill;
}

static HoloVector gather_word(const HoloGroup *groups, uint32_t count, uint32_t word, HoloType type,
                              HoloArena *arena)
{
    void *values = holo_alloc(arena, holo_type_width(type) * count);
    uint64_t *nulls = NULL;
    for (uint32_t row = 0; type != HOLO_BYTES && row < count; row++)
        ((uint64_t *)values)[row] = groups[row][word];
    for (uint32_t row = 0; type == HOLO_BYTES && row < count; row++) {
        const HoloKeptString *string = holo_word_string(groups[row][word]);
        ((HoloBytes *)values)[row] = string != NULL ? holo_kept_bytes(string) : holo_empty_bytes;
        if (string == NULL && nulls == NULL)
            nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
        if (string == NULL)
            holo_set_bit(nulls, row);
    }
    return (HoloVector){.type = type, .count = count, .nulls = nulls, .values = values};
}

void holo_group_spill_write(HoloGroupSpill *spill, int worker, const HoloGroup *groups,
                            size_t count)
{
    HoloArena *scratch = &spill->workers[worker].scratch;
    for (size_t first = 0; first < count; first += GROUPS_PER_STEP) {
        uint32_t step = (uint32_t)HOLO_MIN(count - first, GROUPS_PER_STEP);
        holo_arena_reset(scratch);
        HoloVector *columns = HOLO_ARRAY(scratch, HoloVector, spill->shape.column_count);
        for (uint32_t word = 0; word < spill->shape.column_count; word++)
            columns[word] =
                gather_word(groups + first, step, word, spill->shape.columns[word].type, scratch);
        holo_spill_add(spill->top.parts, worker, columns, step);
    }
}

void holo_group_spill_flush(HoloGroupSpill *spill, int worker)
{
    holo_spill_flush(spill->top.parts, worker);
    holo_arena_free(&spill->workers[worker].scratch);
}

void holo_group_spill_seal(HoloGroupSpill *spill)
{
    holo_spill_seal(spill->top.parts);
}

/* The strings of keys get no hash, so they must not go on as interned ones. */
static void scatter_word(const HoloVector *column, uint32_t word, const HoloGroup *groups,
                         uint32_t count, HoloArena *heap)
{
    for (uint32_t row = 0; row < count; row++)
        if (column->type == HOLO_INT)
            groups[row][word] = (uint64_t)column->ints[row];
        else if (column->type == HOLO_DECIMAL)
            groups[row][word] = (uint64_t)holo_decimal_copy(column->decimals[row], heap);
        else if (!holo_vector_is_null(column, row))
            groups[row][word] = (uintptr_t)holo_keep_string(column->bytes[row], heap);
}

static void load_block(const HoloVector *columns, uint32_t count, HoloGroupStore *store)
{
    const HoloGroupLayout *layout = store->layout;
    HoloGroup groups[HOLO_VECTOR_ROWS];
    for (uint32_t row = 0; row < count; row++) {
        uint64_t hash = 0;
        for (uint32_t word = 0; word < layout->hashed_words; word++)
            hash = holo_hash_step(hash, (uint64_t)columns[word].ints[row]);
        groups[row] = holo_group_store_add(store, hash, layout->row_words);
    }
    for (uint32_t word = 0; word < layout->row_words; word++)
        scatter_word(&columns[word], word, groups, count,
                     word < layout->key_words ? &store->key_heap : &store->state_heap);
}

static bool fits(const HoloGroupSpill *spill, const HoloSpillPart *part)
{
    /* A merge takes up to six words more for each group, and a string a header. */
    const HoloGroupLayout *layout = spill->layout;
    size_t words = layout->row_words + 6 + layout->key_words - layout->hashed_words;
    size_t size = part->rows * words * sizeof(uint64_t) + part->tail_bytes;
    const HoloQueryRun *run = spill->shape.run;
    return part->rows <= HOLO_SPILL_PARTS ||
           size <= holo_spill_allowance(run->memory, 0) / (size_t)run->workers;
}

/* Leaves the part's level in `*level`. */
static HoloSpillPart *take_part(HoloGroupSpill *spill, int worker, Level **level)
{
    Worker *own = &spill->workers[worker];
    for (;;) {
        *level = own->level != NULL ? own->level : &spill->top;
        uint32_t index = (*level)->next_part++;
        if (index >= HOLO_SPILL_PARTS && own->level == NULL)
            return NULL;
        if (index >= HOLO_SPILL_PARTS) {
            holo_spill_free(own->level->parts);
            own->level = own->level->parent;
            continue;
        }
        HoloSpillPart *part = &(*level)->parts->parts[index];
        if (part->rows == 0)
            continue;
        if (fits(spill, part) || !holo_spill_can_split((*level)->parts, part))
            return part;
        Level *deeper = HOLO_NEW(holo_worker_arena(spill->shape.run, worker), Level);
        deeper->parent = own->level;
        deeper->parts = holo_spill_split((*level)->parts, part);
        own->level = deeper;
    }
}

bool holo_group_spill_load(HoloGroupSpill *spill, int worker, HoloGroupStore *store)
{
    Level *level;
    HoloSpillPart *part = take_part(spill, worker, &level);
    if (part == NULL)
        return false;
    if (part->rows > 4 * HOLO_GROUPS_WORTH_PARTITIONS)
        holo_group_store_partition(store);
    HoloArena *scratch = &spill->workers[worker].scratch;
    for (const HoloSpillBlock *block; (block = holo_spill_take(part)) != NULL;) {
        holo_arena_reset(scratch);
        load_block(holo_spill_read(level->parts, block, scratch), block->count, store);
    }
    holo_arena_free(scratch);
    return true;
}

void holo_group_spill_release(HoloGroupSpill *spill)
{
    if (spill->top.parts != NULL)
        holo_spill_free(spill->top.parts);
    spill->top.parts = NULL;
    holo_temp_file_remove(&spill->file);
}
