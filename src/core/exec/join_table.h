/*
 * Finds the stored rows that have some keys, which are words. Each distinct key gets a *slot*: its
 * rank in a bitmap where keys are dense, and otherwise its place in a hash table.
 */
#pragma once

#include "core/exec/row_store.h"

#define HOLO_MOST_JOIN_KEYS 16

typedef struct HoloJoinTable {
    const HoloRowStore *store;
    const uint32_t *keys; /* columns of the store */
    uint32_t key_count;
    HoloRange *ranges; /* of each key */
    bool has_null_keys;

    /* If false, the keys are too wide for one word, and a slot may hold rows of other keys. */
    bool is_exact;

    /* A slot's rows are ids[starts[slot]] up to ids[starts[slot + 1]], or with no starts ids[slot].
     */
    uint32_t *starts;
    uint32_t *ids;

    uint64_t span;   /* of packed keys, if they are dense; otherwise 0 */
    uint64_t *cells; /* 32 bits and their first rank; or hashes */
    uint64_t slot_count;
    HoloArena arena;
} HoloJoinTable;

/* Without `lists_rows`, an exact table knows only which keys there are. */
HoloJoinTable *holo_join_table_build(const HoloRowStore *store, const uint32_t *keys,
                                     uint32_t key_count, bool lists_rows);

/*
 * Writes, in order, the rows whose keys have a slot, and those slots. Returns their number. The
 * keys are flat.
 */
uint32_t holo_join_table_find(const HoloJoinTable *table, const HoloVector *keys, uint32_t count,
                              uint16_t *rows, uint32_t *slots);
