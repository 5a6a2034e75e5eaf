/*
 * Finds groups with no hashing where every key has few possible values: a narrow range of numbers,
 * or the codes of a dictionary. It is only a cache in front of the hash table.
 */
#pragma once

#include "core/exec/accumulator.h"

typedef struct HoloDirectMap HoloDirectMap;

HoloDirectMap *holo_direct_map_create(uint32_t key_count, HoloArena *arena);
void holo_direct_map_forget(HoloDirectMap *map);
void holo_direct_map_release(HoloDirectMap *map);

/* The words that a worker's cache may have under the memory's limit: a power of two up to `most`.
 */
uint64_t holo_cache_slots(const HoloMemory *memory, uint64_t most);

/*
 * If the keys suit, gives each row a slot and returns the groups by slot, NULL where none is known
 * yet, for the caller to fill. Otherwise returns NULL. No key may be a constant string.
 */
HoloGroup *holo_direct_map_slots(HoloDirectMap *map, const HoloVector *keys, uint32_t count,
                                 uint32_t *slots);
