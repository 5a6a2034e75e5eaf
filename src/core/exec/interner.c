#include "core/exec/interner.h"

#include "core/exec/group_layout.h"

#define FIRST_SLOTS 1024
#define MOST_SLOTS 65536

/* A slot is a hash table's entry, whose pointer is to a string. Slots come in pairs. */
static uint64_t *slots_for(HoloInterner *interner, HoloMemory *memory)
{
    bool is_crowded =
        interner->slot_count < MOST_SLOTS && interner->additions > interner->slot_count / 4;
    if (interner->slot_count == 0 || is_crowded) {
        interner->slot_count = HOLO_MAX(interner->slot_count * 8, FIRST_SLOTS);
        interner->additions = 0;
        size_t size = interner->slot_count * sizeof(uint64_t);
        memset(holo_buffer_reserve(&interner->buffer, memory, size, 0), 0, size);
    }
    return interner->buffer.data;
}

static bool holds(uint64_t slot, uint64_t hash, HoloBytes bytes)
{
    return ((slot ^ hash) & HOLO_TAG_MASK) == 0 && slot != 0 &&
           holo_bytes_equal(holo_kept_bytes(holo_word_string(slot & ~HOLO_TAG_MASK)), bytes);
}

static void intern_strings(HoloInterner *interner, const HoloBytes *strings, uint32_t count,
                           HoloArena *heap, uint64_t *pointers)
{
    uint64_t *slots = slots_for(interner, heap->memory);
    uint64_t mask = interner->slot_count - 2;
    uint64_t *hashes = pointers;
    for (uint32_t i = 0; i < count; i++) {
        hashes[i] = holo_hash_bytes(strings[i].data, strings[i].length);
        __builtin_prefetch(&slots[(hashes[i] >> 32) & mask]);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint64_t hash = hashes[i];
        uint64_t *pair = &slots[(hash >> 32) & mask];
        if (!holds(pair[0], hash, strings[i])) {
            uint64_t slot = pair[1];
            if (!holds(slot, hash, strings[i])) {
                HoloKeptString *kept = holo_keep_string(strings[i], heap);
                kept->hash = (uint32_t)hash;
                slot = (hash & HOLO_TAG_MASK) | (uintptr_t)kept;
                interner->additions++;
            }
            pair[1] = pair[0];
            pair[0] = slot;
        }
        pointers[i] = pair[0] & ~HOLO_TAG_MASK;
    }
}

uint64_t holo_intern_one(HoloInterner *interner, HoloBytes string, HoloArena *heap)
{
    uint64_t pointer;
    intern_strings(interner, &string, 1, heap, &pointer);
    return pointer;
}

static void intern_codes(HoloInterner *interner, const HoloVector *strings, uint64_t *by_code,
                         HoloArena *heap, HoloArena *scratch, uint64_t *pointers)
{
    uint32_t *new_codes = HOLO_ARRAY(scratch, uint32_t, strings->count);
    uint32_t new_count = 0;
    for (uint32_t row = 0; row < strings->count; row++) {
        uint32_t code = new_codes[new_count] = strings->codes[row];
        /* A NULL row's entry may not have been computed yet. */
        bool is_new = by_code[code] == 0 && !holo_vector_is_null(strings, row);
        by_code[code] += is_new;
        new_count += is_new;
    }
    HoloBytes *entries = HOLO_ARRAY(scratch, HoloBytes, new_count);
    strings->dictionary->fetch(strings->dictionary, new_codes, new_count, scratch, entries);
    intern_strings(interner, entries, new_count, heap, pointers);
    for (uint32_t i = 0; i < new_count; i++)
        by_code[new_codes[i]] = pointers[i];
    for (uint32_t row = 0; row < strings->count; row++)
        pointers[row] = by_code[strings->codes[row]];
}

HoloVector holo_intern(HoloInterner *interner, const HoloVector *strings, HoloCodeMemo *memo,
                       HoloArena *heap, HoloArena *scratch)
{
    uint32_t count = strings->is_constant ? 1 : strings->count;
    uint64_t *pointers = HOLO_ARRAY(scratch, uint64_t, count);
    if (strings->dictionary == NULL)
        intern_strings(interner, strings->bytes, count, heap, pointers);
    else if (memo == NULL)
        intern_strings(interner, holo_vector_flatten(strings, scratch).bytes, count, heap,
                       pointers);
    else
        intern_codes(interner, strings,
                     holo_code_memo(memo, strings->dictionary, sizeof(uint64_t), heap->memory),
                     heap, scratch, pointers);
    return (HoloVector){
        .type = HOLO_INT,
        .count = strings->count,
        .is_constant = strings->is_constant,
        .has_range = strings->is_constant,
        .min = (int64_t)pointers[0],
        .max = (int64_t)pointers[0],
        .nulls = strings->nulls,
        .values = pointers,
    };
}
