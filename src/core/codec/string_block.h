/*
 * Blocks of strings: the units in which a dictionary is stored and read. Each string is first
 * made an entry, which is its FSST codes or just itself. Then either each entry drops the prefix
 * that it shares with the one before, or zstd compresses them all.
 */
#pragma once

#include "core/codec/fsst.h"
#include "core/codec/integers.h"

#define HOLO_MAX_BLOCK_BITS 7
#define HOLO_MAX_BLOCK_STRINGS (1 << HOLO_MAX_BLOCK_BITS)

/* Strings as FSST codes, kept so that another layout need not find them again. */
typedef struct HoloCodedStrings {
    HoloArena *arena; /* holds the rest */
    HoloBytes symbols;
    HoloBytes *entries; /* NULL if FSST was not used */
    uint32_t count;
} HoloCodedStrings;

/* How the strings of one dictionary are stored. */
typedef struct HoloStringWriter {
    unsigned block_bits; /* a block holds two to this power of strings */
    HoloFsstEncoder *fsst;
    bool uses_zstd;
    HoloEncodings used;
    HoloCodedStrings *kept; /* if set, the entries are added to it */
    HoloOutput entries;
    HoloArena scratch;
} HoloStringWriter;

/* Symbols for the strings, or NULL if they would save too little. */
HoloFsstEncoder *holo_strings_train(const HoloBytes *strings, uint32_t count, HoloArena *arena);

/*
 * Chooses from the strings, of which there is at least one. The writer needs `arena` until freed.
 * For lookups, it keeps the blocks that zstd compresses small.
 */
HoloStringWriter holo_string_writer(const HoloBytes *strings, uint32_t count, bool is_for_lookups,
                                    HoloArena *arena);
void holo_string_writer_free(HoloStringWriter *writer);
void holo_strings_write(HoloStringWriter *writer, HoloOutput *output, const HoloBytes *strings,
                        uint32_t count);

/* A block whose head is parsed and checked. */
typedef struct HoloStringBlock {
    uint32_t count;
    size_t size; /* of its entries, laid end to end */
    bool uses_zstd;
    HoloInput body;
    _Alignas(64) int64_t lengths[HOLO_MAX_BLOCK_STRINGS];
    int64_t shared[HOLO_MAX_BLOCK_STRINGS];
} HoloStringBlock;

void holo_strings_open(HoloStringBlock *block, HoloInput input, uint32_t count);

/*
 * Lays the entries end to end in `to`, which has room for their size and HOLO_COPY_SPILL. Entry n
 * lies between offsets[n] and offsets[n + 1].
 */
void holo_strings_unpack(const HoloStringBlock *block, uint32_t *offsets, char *to);

/* One entry of a block of `count`, which is all that is left to peek at. */
HoloBytes holo_strings_peek(HoloPeek peek, uint32_t count, uint32_t index);
