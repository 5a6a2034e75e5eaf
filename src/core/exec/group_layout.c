#include "core/exec/group_layout.h"

#include "core/base/simd.h"

#define STRING_HASH_BITS 32

static unsigned value_bits(const HoloKeySpec *key)
{
    return key->type == HOLO_INT ? key->bits : key->type == HOLO_BYTES ? STRING_HASH_BITS : 64;
}

/* Takes the first place that has room. */
static HoloBitField place(HoloGroupLayout *layout, unsigned *used_bits, unsigned bits)
{
    uint32_t word = 0;
    while (used_bits[word] + bits > 64)
        word++;
    layout->hashed_words = HOLO_MAX(layout->hashed_words, word + 1);
    used_bits[word] += bits;
    return (HoloBitField){word, used_bits[word] - bits, bits};
}

HoloGroupLayout *holo_group_layout(const HoloKeySpec *keys, uint32_t key_count,
                                   uint32_t most_accumulators, HoloArena *arena)
{
    HoloGroupLayout *layout = HOLO_NEW(arena, HoloGroupLayout);
    layout->keys = HOLO_ZEROS(arena, HoloKeyField, key_count);
    layout->key_count = key_count;
    layout->accumulators = HOLO_ARRAY(arena, HoloAccumulator, most_accumulators);

    unsigned *used_bits = HOLO_ZEROS(arena, unsigned, 2 * key_count);
    for (uint32_t i = 0; i < key_count; i++) {
        layout->keys[i].type = keys[i].type;
        layout->keys[i].value = place(layout, used_bits, value_bits(&keys[i]));
    }
    for (uint32_t i = 0; i < key_count; i++)
        if (keys[i].is_nullable)
            layout->keys[i].is_null = place(layout, used_bits, 1);

    /* Even a row with no key and no state has an address of its own. */
    layout->key_words = layout->hashed_words = HOLO_MAX(layout->hashed_words, 1);
    for (uint32_t i = 0; i < key_count; i++)
        if (keys[i].type == HOLO_BYTES)
            layout->keys[i].pointer_word = layout->key_words++;
    layout->row_words = layout->key_words;
    return layout;
}

void holo_group_layout_add(HoloGroupLayout *layout, HoloAggregateKind kind, HoloType input_type,
                           HoloOrder order)
{
    HoloAccumulator accumulator = holo_accumulator(kind, input_type, order, layout->row_words);
    layout->accumulators[layout->accumulator_count++] = accumulator;
    layout->row_words += accumulator.words;
}

static uint64_t field_mask(HoloBitField field)
{
    return UINT64_MAX >> (64 - field.bits) << field.shift;
}

HOLO_INLINE void pack_numbers_body(uint64_t *restrict words, const int64_t *restrict values,
                                   uint32_t count, HoloBitField field)
{
    uint64_t mask = field_mask(field);
    if (field.shift == 0)
        for (uint32_t row = 0; row < count; row++)
            words[row] = (uint64_t)values[row] & mask;
    else
        for (uint32_t row = 0; row < count; row++)
            words[row] |= (uint64_t)values[row] << field.shift & mask;
}
HOLO_DISPATCH(void, pack_numbers,
              (uint64_t * words, const int64_t *values, uint32_t count, HoloBitField field),
              (words, values, count, field))

static void pack_strings(const HoloKeyField *field, const int64_t *pointers, uint32_t count,
                         uint64_t *words)
{
    uint64_t *hashes = words + (size_t)field->value.word * count;
    unsigned shift = field->value.shift;
    memcpy(words + (size_t)field->pointer_word * count, pointers, count * sizeof *pointers);
    for (uint32_t row = 0; row < count; row++) {
        uint64_t hash = pointers[row] != 0 ? holo_word_string((uint64_t)pointers[row])->hash : 0;
        hashes[row] = (shift == 0 ? 0 : hashes[row]) | hash << shift;
    }
}

static void pack_nulls(const HoloKeyField *field, const uint64_t *nulls, uint32_t count,
                       uint64_t *words)
{
    uint64_t *flags = words + (size_t)field->is_null.word * count;
    if (field->is_null.shift == 0)
        memset(flags, 0, count * sizeof *flags);
    if (nulls == NULL)
        return;
    HOLO_FOR_EACH_BIT (row, nulls, holo_words(count)) {
        flags[row] |= field_mask(field->is_null);
        words[(size_t)field->value.word * count + row] &= ~field_mask(field->value);
        if (field->type == HOLO_BYTES)
            words[(size_t)field->pointer_word * count + row] = 0;
    }
}

/* Fields are packed in the order they were placed, so the first in a word can overwrite it. */
void holo_pack_keys(const HoloGroupLayout *layout, const HoloVector *keys, uint32_t count,
                    uint64_t *words)
{
    if (layout->key_count == 0)
        memset(words, 0, count * sizeof *words);
    for (uint32_t i = 0; i < layout->key_count; i++) {
        const HoloKeyField *field = &layout->keys[i];
        if (field->type == HOLO_BYTES)
            pack_strings(field, keys[i].ints, count, words);
        else
            pack_numbers(words + (size_t)field->value.word * count, keys[i].ints, count,
                         field->value);
    }
    for (uint32_t i = 0; i < layout->key_count; i++)
        if (layout->keys[i].is_null.bits != 0)
            pack_nulls(&layout->keys[i], keys[i].nulls, count, words);
}

HOLO_INLINE void hash_words_body(uint64_t *restrict hashes, const uint64_t *restrict words,
                                 uint32_t count, uint32_t word_count)
{
    for (uint32_t row = 0; row < count; row++)
        hashes[row] = holo_hash_step(0, words[row]);
    for (size_t word = 1; word < word_count; word++)
        for (uint32_t row = 0; row < count; row++)
            hashes[row] = holo_hash_step(hashes[row], words[word * count + row]);
}
HOLO_DISPATCH(void, hash_words,
              (uint64_t * hashes, const uint64_t *words, uint32_t count, uint32_t word_count),
              (hashes, words, count, word_count))

void holo_hash_packed_keys(const HoloGroupLayout *layout, const uint64_t *words, uint32_t count,
                           uint64_t *hashes)
{
    hash_words(hashes, words, count, layout->hashed_words);
}

static const uint64_t *unpack_nulls(HoloBitField field, const HoloGroup *groups, uint32_t count,
                                    HoloArena *arena)
{
    if (field.bits == 0)
        return NULL;
    uint64_t *nulls = NULL;
    for (uint32_t row = 0; row < count; row++)
        if (groups[row][field.word] >> field.shift & 1) {
            if (nulls == NULL)
                nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
            holo_set_bit(nulls, row);
        }
    return nulls;
}

HoloVector holo_unpack_key(const HoloGroupLayout *layout, uint32_t key, const HoloGroup *groups,
                           uint32_t count, HoloArena *arena)
{
    const HoloKeyField field = layout->keys[key];
    HoloVector vector = {.type = field.type, .count = count};
    vector.nulls = unpack_nulls(field.is_null, groups, count, arena);
    if (field.type == HOLO_BYTES) {
        HoloBytes *bytes = HOLO_ARRAY(arena, HoloBytes, count);
        for (uint32_t row = 0; row < count; row++) {
            const HoloKeptString *string = holo_word_string(groups[row][field.pointer_word]);
            bytes[row] = string != NULL ? holo_kept_bytes(string) : holo_empty_bytes;
        }
        vector.bytes = bytes;
        return vector;
    }
    int64_t *numbers = HOLO_ARRAY(arena, int64_t, count);
    unsigned spare = 64 - field.value.bits;
    for (uint32_t row = 0; row < count; row++)
        numbers[row] =
            (int64_t)(groups[row][field.value.word] << (spare - field.value.shift)) >> spare;
    vector.ints = numbers;
    holo_vector_measure(&vector);
    return vector;
}

HoloVector holo_unpack_interned_key(const HoloGroupLayout *layout, uint32_t key,
                                    const HoloGroup *groups, uint32_t count, HoloArena *arena)
{
    const HoloKeyField field = layout->keys[key];
    if (field.type != HOLO_BYTES)
        return holo_unpack_key(layout, key, groups, count, arena);
    uint64_t *words = HOLO_ARRAY(arena, uint64_t, count);
    for (uint32_t row = 0; row < count; row++)
        words[row] = groups[row][field.pointer_word];
    return (HoloVector){.type = HOLO_INT,
                        .count = count,
                        .nulls = unpack_nulls(field.is_null, groups, count, arena),
                        .values = words};
}
