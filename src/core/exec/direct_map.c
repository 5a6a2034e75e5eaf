#include "core/exec/direct_map.h"

#include "core/base/simd.h"

#define MOST_SLOTS ((uint64_t)1 << 19)
#define CACHES_PER_LIMIT 64

/* A new shape must clear its slots. Each row earns this many, which bounds the cost of trying. */
#define SLOTS_EARNED_PER_ROW 16

/* A key's values are numbered from `min`. The number after the last is for NULL. */
typedef struct Axis {
    uint64_t dictionary; /* its identity, or 0 for numbers */
    unsigned shift;      /* past a decimal's scale */
    int64_t min;
    int64_t max;
    bool has_nulls;
} Axis;

struct HoloDirectMap {
    HoloMemory *memory;
    uint32_t key_count;
    Axis *axes;
    Axis *wanted;
    bool is_shaped;
    uint64_t credit;
    HoloBuffer groups;
};

HoloDirectMap *holo_direct_map_create(uint32_t key_count, HoloArena *arena)
{
    HoloDirectMap *map = HOLO_NEW(arena, HoloDirectMap);
    map->memory = arena->memory;
    map->key_count = key_count;
    map->axes = HOLO_ZEROS(arena, Axis, key_count);
    map->wanted = HOLO_ZEROS(arena, Axis, key_count);
    return map;
}

void holo_direct_map_forget(HoloDirectMap *map)
{
    map->is_shaped = false;
}

void holo_direct_map_release(HoloDirectMap *map)
{
    holo_direct_map_forget(map);
    holo_buffer_free(&map->groups, map->memory);
}

uint64_t holo_cache_slots(const HoloMemory *memory, uint64_t most)
{
    uint64_t share = holo_memory_limit(memory) / CACHES_PER_LIMIT / sizeof(uint64_t);
    share = HOLO_MAX(share, UINT64_C(4) * HOLO_VECTOR_ROWS);
    return HOLO_MIN(UINT64_C(1) << (holo_bit_width(share) - 1), most);
}

static bool axis_of(const HoloVector *key, Axis *axis)
{
    *axis = (Axis){.min = key->min, .max = key->max, .has_nulls = key->nulls != NULL};
    if (key->dictionary != NULL) {
        axis->dictionary = key->dictionary->identity;
        axis->min = 0;
        axis->max = key->dictionary->count - 1;
    } else if (key->type == HOLO_DECIMAL) {
        axis->shift = 8;
    }
    return key->dictionary != NULL || key->has_range;
}

static uint64_t axis_size(const Axis *axis)
{
    uint64_t width = ((uint64_t)axis->max - (uint64_t)axis->min) >> axis->shift;
    return HOLO_MIN(width, MOST_SLOTS) + 1 + axis->has_nulls;
}

/* More than MOST_SLOTS if it is too large. */
static uint64_t shape_size(const Axis *axes, uint32_t count)
{
    uint64_t size = 1;
    for (uint32_t i = 0; i < count && size <= MOST_SLOTS; i++)
        size *= axis_size(&axes[i]);
    return size;
}

static bool numbers_alike(const Axis *left, const Axis *right)
{
    uint64_t scale_mask = (UINT64_C(1) << left->shift) - 1;
    return left->dictionary == right->dictionary && left->shift == right->shift &&
           ((uint64_t)(left->min ^ right->min) & scale_mask) == 0;
}

static bool covers(const Axis *axis, const Axis *wanted)
{
    return numbers_alike(axis, wanted) && axis->min <= wanted->min && wanted->max <= axis->max &&
           (axis->has_nulls || !wanted->has_nulls);
}

/* Widens the shape to cover the wanted one if that stays small, and otherwise takes that one. */
static bool reshape(HoloDirectMap *map)
{
    uint64_t size = shape_size(map->wanted, map->key_count);
    uint64_t allowed = holo_cache_slots(map->memory, MOST_SLOTS);
    allowed = HOLO_MIN(allowed, map->credit);
    if (size > allowed)
        return false;
    for (uint32_t i = 0; i < map->key_count; i++) {
        Axis *axis = &map->axes[i];
        const Axis *wanted = &map->wanted[i];
        if (!map->is_shaped || !numbers_alike(axis, wanted))
            *axis = *wanted;
        axis->min = HOLO_MIN(axis->min, wanted->min);
        axis->max = HOLO_MAX(axis->max, wanted->max);
        axis->has_nulls |= wanted->has_nulls;
    }
    uint64_t widened = shape_size(map->axes, map->key_count);
    if (widened <= allowed)
        size = widened;
    else
        memcpy(map->axes, map->wanted, map->key_count * sizeof(Axis));

    size_t bytes = size * sizeof(HoloGroup);
    memset(holo_buffer_reserve(&map->groups, map->memory, bytes, 0), 0, bytes);
    map->credit -= size;
    map->is_shaped = true;
    return true;
}

HOLO_INLINE void add_axis_body(uint32_t *restrict slots, const HoloVector *key, const Axis *axis,
                               uint32_t stride)
{
    const uint32_t count = key->count;
    const uint64_t min = (uint64_t)axis->min;
    const unsigned shift = axis->shift;
    const int64_t *restrict numbers = key->ints;
    const uint32_t *restrict codes = key->codes;
    if (key->dictionary != NULL)
        for (uint32_t row = 0; row < count; row++)
            slots[row] += codes[row] * stride;
    else if (key->is_constant)
        for (uint32_t row = 0; row < count; row++)
            slots[row] += (uint32_t)(((uint64_t)numbers[0] - min) >> shift) * stride;
    else
        for (uint32_t row = 0; row < count; row++)
            slots[row] += (uint32_t)(((uint64_t)numbers[row] - min) >> shift) * stride;
}
HOLO_DISPATCH(void, add_axis,
              (uint32_t * slots, const HoloVector *key, const Axis *axis, uint32_t stride),
              (slots, key, axis, stride))

/* Moves NULL rows from the number of their arbitrary element to the number for NULL. */
static void renumber_nulls(uint32_t *slots, const HoloVector *key, const Axis *axis,
                           uint32_t stride)
{
    HoloSelection every_row;
    const uint64_t *nulls = key->nulls;
    if (key->is_constant) {
        holo_select_all(&every_row, holo_vector_is_null(key, 0) ? key->count : 0);
        nulls = every_row.bits;
    }
    uint32_t null_number = (uint32_t)axis_size(axis) - 1;
    HOLO_FOR_EACH_BIT (row, nulls, holo_words(key->count)) {
        uint64_t element = key->dictionary != NULL
                               ? key->codes[row]
                               : (uint64_t)key->ints[key->is_constant ? 0 : row];
        slots[row] +=
            (null_number - (uint32_t)((element - (uint64_t)axis->min) >> axis->shift)) * stride;
    }
}

HoloGroup *holo_direct_map_slots(HoloDirectMap *map, const HoloVector *keys, uint32_t count,
                                 uint32_t *slots)
{
    map->credit += (uint64_t)count * SLOTS_EARNED_PER_ROW;
    bool fits = map->is_shaped;
    for (uint32_t i = 0; i < map->key_count; i++) {
        if (!axis_of(&keys[i], &map->wanted[i]))
            return NULL;
        fits = fits && covers(&map->axes[i], &map->wanted[i]);
    }
    if (!fits && !reshape(map))
        return NULL;

    memset(slots, 0, count * sizeof *slots);
    uint32_t stride = 1;
    for (uint32_t i = 0; i < map->key_count; i++) {
        add_axis(slots, &keys[i], &map->axes[i], stride);
        if (keys[i].nulls != NULL)
            renumber_nulls(slots, &keys[i], &map->axes[i], stride);
        stride *= (uint32_t)axis_size(&map->axes[i]);
    }
    return map->groups.data;
}
