/* A column chunk's dictionary, converted to the type that it is read as. */
#pragma once

#include "core/lake/parquet_convert.h"
#include "core/lake/parquet_pages.h"

typedef struct HoloParquetDictionary {
    HoloDictionary dictionary; /* its identity is 0 until it is loaded */
    HoloVector entries;
    HoloBuffer page;
    HoloParquetPlain plain;
    HoloArena arena;
} HoloParquetDictionary;

HoloParquetDictionary holo_parquet_dictionary(HoloMemory *memory);
void holo_parquet_dictionary_free(HoloParquetDictionary *dictionary);

void holo_parquet_dictionary_load(HoloParquetDictionary *dictionary, HoloPager *pages,
                                  const HoloParquetConversion *conversion);

/* Checks at least one code. Bytes stay codes, and words are looked up. */
HoloVector holo_parquet_dictionary_decode(HoloParquetDictionary *dictionary, const uint32_t *codes,
                                          uint32_t count, HoloArena *arena);

HoloValue holo_parquet_dictionary_entry(const HoloParquetDictionary *dictionary, uint32_t code);
