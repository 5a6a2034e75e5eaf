#include "core/vector/vector.h"

#include "core/base/simd.h"
#include "core/vector/decimal.h"

static HoloVector read_vector_batch(HoloBatch *self, uint32_t column, const HoloSelection *rows,
                                    HoloArena *arena)
{
    return holo_vector_select(&((HoloVectorBatch *)self)->columns[column], rows, arena);
}

HoloVectorBatch holo_vector_batch(const HoloVector *columns, uint32_t count)
{
    return (HoloVectorBatch){{count, read_vector_batch}, columns};
}

uint64_t holo_dictionary_identity(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

HoloVector holo_vector_constant(HoloType type, const HoloValue *value, uint32_t count,
                                HoloArena *arena)
{
    static const uint64_t is_null[HOLO_VECTOR_WORDS] = {1};
    HoloValue *element = HOLO_ARRAY(arena, HoloValue, 1);
    *element = value != NULL ? *value : holo_blank_value(type);
    return (HoloVector){
        .type = type,
        .count = count,
        .is_constant = true,
        .has_range =
            type == HOLO_INT || (type == HOLO_DECIMAL && holo_decimal_is_small(element->decimal)),
        .min = element->integer,
        .max = element->integer,
        .nulls = value != NULL ? NULL : is_null,
        .values = element,
    };
}

HOLO_INLINE void fill_body(int64_t *to, uint32_t count, int64_t word)
{
    for (uint32_t row = 0; row < count; row++)
        to[row] = word;
}
HOLO_DISPATCH(void, fill, (int64_t * to, uint32_t count, int64_t word), (to, count, word))

static const uint64_t *all_nulls(uint32_t count, HoloArena *arena)
{
    size_t words = HOLO_MAX(holo_words(count), HOLO_VECTOR_WORDS);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, words);
    memset(nulls, 0xFF, count / 64 * sizeof *nulls);
    if (count % 64 != 0)
        nulls[count / 64] = (UINT64_C(1) << (count % 64)) - 1;
    return nulls;
}

HoloVector holo_vector_flatten(const HoloVector *vector, HoloArena *arena)
{
    if (!vector->is_constant && vector->dictionary == NULL)
        return *vector;
    HoloVector flat = *vector;
    void *elements = holo_alloc(arena, holo_type_width(flat.type) * flat.count);
    if (vector->dictionary != NULL)
        vector->dictionary->fetch(vector->dictionary, vector->codes, flat.count, arena, elements);
    else if (flat.type != HOLO_BYTES)
        fill(elements, flat.count, vector->ints[0]);
    else
        for (uint32_t row = 0; row < flat.count; row++)
            ((HoloBytes *)elements)[row] = vector->bytes[0];
    if (vector->is_constant)
        flat.nulls = holo_vector_is_null(vector, 0) ? all_nulls(flat.count, arena) : NULL;
    flat.is_constant = false;
    flat.dictionary = NULL;
    flat.values = elements;
    return flat;
}

static const uint64_t *select_nulls(const uint64_t *nulls, const HoloSelection *rows,
                                    HoloArena *arena)
{
    uint64_t any = 0;
    for (size_t word = 0; nulls != NULL && word < holo_words(rows->span); word++)
        any |= nulls[word] & rows->bits[word];
    if (any == 0)
        return NULL;
    uint64_t *selected = HOLO_ARRAY(arena, uint64_t, HOLO_VECTOR_WORDS);
    holo_compress_bits(rows, nulls, selected);
    return selected;
}

HoloVector holo_vector_select(const HoloVector *vector, const HoloSelection *rows, HoloArena *arena)
{
    HoloVector selected = *vector;
    selected.count = rows->count;
    if (vector->is_constant || holo_selects_all(rows))
        return selected;

    selected.nulls = select_nulls(vector->nulls, rows, arena);
    /* A wide store may spill up to one register past the last selected element. */
    size_t room = rows->count + 16;
    if (vector->dictionary != NULL) {
        uint32_t *codes = HOLO_ARRAY(arena, uint32_t, room);
        holo_compress_32(rows, vector->codes, codes);
        selected.codes = codes;
    } else if (vector->type != HOLO_BYTES) {
        int64_t *words = HOLO_ARRAY(arena, int64_t, room);
        holo_compress_64(rows, vector->ints, words);
        selected.ints = words;
    } else {
        HoloBytes *bytes = HOLO_ARRAY(arena, HoloBytes, rows->count);
        selected.bytes = bytes;
        HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span))
            *bytes++ = vector->bytes[row];
    }
    return selected;
}

static const uint64_t *gather_nulls(const uint64_t *nulls, const uint16_t *places, uint32_t count,
                                    HoloArena *arena)
{
    uint64_t *gathered = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    uint64_t any = 0;
    for (uint32_t row = 0; row < count; row++) {
        uint64_t is_null = holo_bit(nulls, places[row]);
        gathered[row / 64] |= is_null << (row % 64);
        any |= is_null;
    }
    return any != 0 ? gathered : NULL;
}

HOLO_INLINE const void *gather_elements(const void *from, size_t width, const uint16_t *places,
                                        uint32_t count, HoloArena *arena)
{
    char *to = holo_alloc(arena, width * count);
    for (uint32_t row = 0; row < count; row++)
        memcpy(to + row * width, (const char *)from + places[row] * width, width);
    return to;
}

HoloVector holo_vector_gather(const HoloVector *vector, const uint16_t *places, uint32_t count,
                              HoloArena *arena)
{
    HoloVector gathered = *vector;
    gathered.count = count;
    if (vector->is_constant)
        return gathered;
    if (vector->nulls != NULL)
        gathered.nulls = gather_nulls(vector->nulls, places, count, arena);
    if (vector->dictionary != NULL)
        gathered.values = gather_elements(vector->values, sizeof(uint32_t), places, count, arena);
    else if (vector->type != HOLO_BYTES)
        gathered.values = gather_elements(vector->values, sizeof(int64_t), places, count, arena);
    else
        gathered.values = gather_elements(vector->values, sizeof(HoloBytes), places, count, arena);
    return gathered;
}

HoloVector holo_vector_copy(const HoloVector *vector, HoloArena *arena)
{
    HoloVector copy = vector->dictionary != NULL ? holo_vector_flatten(vector, arena) : *vector;
    size_t count = copy.is_constant ? 1 : copy.count;
    size_t size = holo_type_width(copy.type) * count;
    void *elements = memcpy(holo_alloc(arena, size), copy.values, size);
    copy.values = elements;
    if (copy.type == HOLO_BYTES || (copy.type == HOLO_DECIMAL && !copy.has_range))
        for (size_t row = 0; row < count; row++)
            holo_store_value(copy.type, elements, row,
                             holo_value_copy(copy.type, holo_vector_value(&copy, row), arena));
    if (copy.nulls != NULL) {
        size = holo_words(count) * sizeof(uint64_t);
        copy.nulls = memcpy(holo_alloc(arena, size), copy.nulls, size);
    }
    return copy;
}

/* Returns the bits in which some element differs from the first. */
HOLO_INLINE int64_t find_range_body(HoloVector *vector, uint32_t count)
{
    const int64_t *words = vector->ints;
    int64_t min = words[0];
    int64_t max = words[0];
    int64_t differences = 0;
    for (uint32_t row = 0; row < count; row++) {
        min = HOLO_MIN(min, words[row]);
        max = HOLO_MAX(max, words[row]);
        differences |= words[row] ^ words[0];
    }
    vector->min = min;
    vector->max = max;
    return differences;
}
HOLO_DISPATCH(int64_t, find_range, (HoloVector * vector, uint32_t count), (vector, count))

void holo_vector_measure(HoloVector *vector)
{
    if (vector->count == 0 || (vector->type != HOLO_INT && vector->type != HOLO_DECIMAL))
        return;
    int64_t differences = find_range(vector, vector->is_constant ? 1 : vector->count);
    vector->has_range = vector->type == HOLO_INT ||
                        (holo_decimal_tag(differences) == 0 && holo_decimal_is_small(vector->min));
}
