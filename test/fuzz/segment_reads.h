/* Damaging a segment, and then reading it in every way. */
#pragma once

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/segment/directory.h"
#include "unit/shapes.h"

#define LOOKUPS 8

typedef struct Run {
    MemoryFile file;
    HoloArena arena;
    uint64_t random;
} Run;

static inline void use_value(HoloType type, HoloValue value, HoloArena *arena)
{
    CHECK(is_same(type, value, holo_value_copy(type, value, arena), arena));
}

static inline void use_zone(HoloType type, HoloZone zone, HoloArena *arena)
{
    if (zone.has_bounds) {
        use_value(type, zone.min, arena);
        use_value(type, zone.max, arena);
    }
}

static inline void use_vector(HoloVector vector, HoloArena *arena)
{
    check_vector_range(&vector);
    for (uint32_t row = 0; vector.dictionary != NULL && row < vector.count; row++)
        CHECK(vector.codes[row] < vector.dictionary->count);
    HoloVector flat = holo_vector_flatten(&vector, arena);
    for (uint32_t row = 0; flat.type >= HOLO_DECIMAL && row < flat.count; row++)
        use_value(flat.type, holo_vector_value(&flat, row), arena);
    if (vector.dictionary != NULL) {
        int64_t lengths[HOLO_VECTOR_ROWS];
        uint32_t code = 0;
        vector.dictionary->measure(vector.dictionary, vector.codes, vector.count, lengths);
        vector.dictionary->find(vector.dictionary, flat.bytes[0], &code);
        CHECK(lengths[0] >= 0 && code < vector.dictionary->count);
    }
}

static inline void read_column(Run *run, HoloColumnReader *reader, const HoloSegment *segment,
                               uint32_t column)
{
    HoloArena *arena = &run->arena;
    const HoloColumnSummary *summary = holo_segment_summary(segment, column);
    uint32_t rows = holo_segment_rows(segment);
    use_zone(summary->type, summary->zone, arena);
    holo_segment_may_contain(segment, column, holo_blank_value(summary->type));

    holo_column_reader_open(reader, segment, column);
    for (uint32_t index = 0; index < HOLO_MIN(holo_vector_count(rows), 3); index++) {
        HoloSelection selection;
        uint64_t sparsity = UINT64_C(1) << random_below(&run->random, 4) * 2;
        draw_selection(&selection, holo_vector_span(rows, index), sparsity, &run->random);
        use_zone(summary->type, holo_column_reader_zone(reader, index), arena);
        use_vector(holo_column_reader_read(reader, index, &selection, arena), arena);
    }
}

static inline void scan_segment(void *argument)
{
    Run *run = argument;
    const HoloSegment *segment = holo_segment_open(&run->file.file, &run->arena);
    if (holo_segment_layout(segment) == HOLO_LAYOUT_BOTH)
        segment = holo_segment_open_rows(segment, &run->arena);
    HoloColumnReader *first = NULL;
    for (uint32_t column = 0; column < holo_segment_columns(segment); column++)
        read_column(run, holo_column_reader_join(&first, &run->arena), segment, column);
}

static inline void look_up_rows(void *argument)
{
    Run *run = argument;
    HoloArena *arena = &run->arena;
    const HoloSegment *segment = holo_segment_open(&run->file.file, arena);
    MemoryViewer viewer = memory_viewer(&run->file);
    HoloLookup *lookup = holo_lookup_create(segment, &viewer.viewer, arena);
    HoloColumnSet all = {.to = holo_segment_columns(segment)};
    HoloValue *values = HOLO_ARRAY(arena, HoloValue, all.to);
    bool *nulls = HOLO_ARRAY(arena, bool, all.to);
    for (int probe = 0; probe < LOOKUPS; probe++) {
        uint32_t row = (uint32_t)random_below(&run->random, holo_segment_rows(segment));
        holo_lookup_prefetch(lookup, row, all, probe % HOLO_PREFETCH_STEPS);
        holo_lookup_read(lookup, row, all, arena, values, nulls);
        for (uint32_t column = 0; column < all.to; column++)
            if (!nulls[column])
                use_value(holo_segment_summary(segment, column)->type, values[column], arena);
    }
}

/* The input is a seed, and then edits: three bytes that choose a place, and a byte to put there. */
static inline void read_damaged(const MemoryFile *sound,
                                size_t (*choose_place)(const MemoryFile *, const uint8_t *),
                                const uint8_t *input, size_t size)
{
    holo_simd_choose((HoloSimd)(input[0] % 3));
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){.own = 64 << 20});
    Run run = {*sound, holo_arena(memory), input[0]};
    run.file.data = memcpy(holo_alloc(&run.arena, sound->file.size), sound->data, sound->file.size);
    for (size_t at = 1; at + 4 <= size; at += 4)
        run.file.data[choose_place(sound, input + at) % sound->file.size] = (char)input[at + 3];

    const HoloTask readings[] = {look_up_rows, scan_segment};
    for (size_t index = 0; index < sizeof readings / sizeof *readings; index++) {
        HoloStatus status;
        if (!holo_catch(readings[index], &run, &status))
            CHECK(size >= 5 &&
                  (status.code == HOLO_CORRUPT || status.code == HOLO_QUERY_MEMORY_LIMIT));
    }
    holo_memory_destroy(memory);
}
