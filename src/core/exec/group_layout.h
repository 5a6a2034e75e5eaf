/*
 * The words of a group's row:
 *
 *   hashed     numbers, strings' hashes and NULL flags, packed to their declared widths
 *   pointers   one to a HoloKeptString for each string
 *   states     of the accumulators
 *
 * The first two make the key. Equal keys have equal hashed words, but may point to different copies
 * of a string.
 */
#pragma once

#include "core/base/hash.h"
#include "core/exec/accumulator.h"

typedef struct HoloKeySpec {
    HoloType type;
    unsigned bits; /* of a HOLO_INT */
    bool is_nullable;
} HoloKeySpec;

typedef struct HoloBitField {
    uint32_t word;
    unsigned shift;
    unsigned bits; /* 0 if there is no such field */
} HoloBitField;

typedef struct HoloKeyField {
    HoloType type;
    HoloBitField value;
    HoloBitField is_null;
    uint32_t pointer_word;
} HoloKeyField;

typedef struct HoloGroupLayout {
    HoloKeyField *keys;
    uint32_t key_count;
    HoloAccumulator *accumulators;
    uint32_t accumulator_count;
    uint32_t hashed_words;
    uint32_t key_words;
    uint32_t row_words;
} HoloGroupLayout;

/* Leaves room for `most_accumulators`. */
HoloGroupLayout *holo_group_layout(const HoloKeySpec *keys, uint32_t key_count,
                                   uint32_t most_accumulators, HoloArena *arena);
void holo_group_layout_add(HoloGroupLayout *layout, HoloAggregateKind kind, HoloType input_type,
                           HoloOrder order);

/*
 * Packs keys word by word: word w of row r goes to words[w * count + r]. The vectors are flat, and
 * a string's holds pointers to HoloKeptStrings as integers, which may be 0 for NULL rows.
 */
void holo_pack_keys(const HoloGroupLayout *layout, const HoloVector *keys, uint32_t count,
                    uint64_t *words);
void holo_hash_packed_keys(const HoloGroupLayout *layout, const uint64_t *words, uint32_t count,
                           uint64_t *hashes);

HoloVector holo_unpack_key(const HoloGroupLayout *layout, uint32_t key, const HoloGroup *groups,
                           uint32_t count, HoloArena *arena);

/* The same, but with strings as holo_intern gives them, so that they need no hashing again. */
HoloVector holo_unpack_interned_key(const HoloGroupLayout *layout, uint32_t key,
                                    const HoloGroup *groups, uint32_t count, HoloArena *arena);

static inline uint64_t holo_hash_step(uint64_t hash, uint64_t word)
{
    return holo_hash_word(hash + word);
}

/* The same as holo_hash_packed_keys gives. */
static inline uint64_t holo_hash_group(const uint64_t *group, uint32_t hashed_words)
{
    uint64_t hash = 0;
    for (uint32_t word = 0; word < hashed_words; word++)
        hash = holo_hash_step(hash, group[word]);
    return hash;
}

static inline const HoloKeptString *holo_word_string(uint64_t word)
{
    return (const HoloKeptString *)(uintptr_t)word; // NOLINT(performance-no-int-to-ptr)
}

/* An entry of a hash table is the top 16 bits of a hash and a pointer to a group, or zero. */
#define HOLO_TAG_MASK (~UINT64_C(0) << 48)

static inline uint64_t holo_table_entry(uint64_t hash, const uint64_t *group)
{
    return (hash & HOLO_TAG_MASK) | (uintptr_t)group;
}

static inline HoloGroup holo_entry_group(uint64_t entry)
{
    return (HoloGroup)(uintptr_t)(entry & ~HOLO_TAG_MASK); // NOLINT(performance-no-int-to-ptr)
}
