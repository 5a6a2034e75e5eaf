/*
 * A damaged segment raises HOLO_CORRUPT, or gives vectors that keep their promises. The input picks
 * one of many sound segments and the damage to do, so that every run gets past the directory.
 */
#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/segment/format.h"
#include "unit/shapes.h"

#define SEGMENTS 256

typedef struct Run {
    MemoryFile file;
    HoloArena arena;
    uint64_t random;
} Run;

static const MemoryFile *sound_segment(uint8_t number)
{
    static MemoryFile *files[SEGMENTS];
    static HoloArena arena;
    if (arena.memory == NULL)
        arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    if (files[number] == NULL) {
        HoloType type = (HoloType)(number % 4);
        uint64_t random = number;
        Shape shape = new_shape(number / 4 % kinds_of(type), random_word(&random));
        shape.rarity = HOLO_MIN(shape.rarity, 32);
        uint32_t rows = number % 3 == 0 && shape.kind < 7 ? 2200 : 300;
        HoloVector column = draw_column(type, shape, random_below(&random, 2), rows, &arena);
        files[number] = encode_in_memory(&column, 1, 1, &arena);
    }
    return files[number];
}

static void use_value(HoloType type, HoloValue value, HoloArena *arena)
{
    CHECK(is_same(type, value, holo_value_copy(type, value, arena), arena));
}

static void use_zone(HoloType type, HoloZone zone, HoloArena *arena)
{
    if (zone.has_bounds) {
        use_value(type, zone.min, arena);
        use_value(type, zone.max, arena);
    }
}

static void use_vector(HoloVector vector, HoloArena *arena)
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

static void read_column(Run *run, const HoloSegment *segment, uint32_t column)
{
    HoloArena *arena = &run->arena;
    const HoloColumnSummary *summary = holo_segment_summary(segment, column);
    uint32_t rows = holo_segment_rows(segment);
    use_zone(summary->type, summary->zone, arena);
    holo_segment_may_contain(segment, column, holo_blank_value(summary->type));

    HoloColumnReader *reader = holo_column_reader_create(arena);
    holo_column_reader_open(reader, segment, column);
    for (uint32_t index = 0; index < HOLO_MIN(holo_vector_count(rows), 3); index++) {
        HoloSelection selection;
        uint64_t sparsity = UINT64_C(1) << random_below(&run->random, 4) * 2;
        draw_selection(&selection, holo_vector_span(rows, index), sparsity, &run->random);
        use_zone(summary->type, holo_column_reader_zone(reader, index), arena);
        use_vector(holo_column_reader_read(reader, index, &selection, arena), arena);
    }
    HoloValue value;
    if (holo_segment_value(segment, column, random_below(&run->random, rows), arena, &value))
        use_value(summary->type, value, arena);
}

static void read_segment(void *argument)
{
    Run *run = argument;
    const HoloSegment *segment = holo_segment_open(&run->file.file, &run->arena);
    for (uint32_t column = 0; column < holo_segment_columns(segment); column++)
        read_column(run, segment, column);
}

/* An edit is three bytes of place, and a byte to put there. Most places lie near a part's start. */
static void damage(MemoryFile *file, const MemoryFile *sound, const uint8_t *edit)
{
    HoloStoredColumn column;
    memcpy(&column, sound->data + sizeof(HoloStoredHeader), sizeof column);
    size_t place = edit[0] & 1 ? edit[1] | (size_t)edit[2] << 8 : (size_t)edit[1] >> edit[2] % 5;
    unsigned part = edit[0] / 2 % (HOLO_PART_COUNT + 1);
    if (part < HOLO_PART_COUNT)
        place += sizeof(HoloStoredHeader) + sizeof column;
    for (unsigned before = 0; before < part % HOLO_PART_COUNT; before++)
        place += column.part_sizes[before];
    file->data[place % file->file.size] = (char)edit[3];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    holo_simd_choose((HoloSimd)(data[1] % 3));
    const MemoryFile *sound = sound_segment(data[0]);
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){.own = 64 << 20});
    Run run = {*sound, holo_arena(memory), data[1]};
    run.file.data = memcpy(holo_alloc(&run.arena, sound->file.size), sound->data, sound->file.size);
    for (size_t at = 2; at + 4 <= size; at += 4)
        damage(&run.file, sound, data + at);

    HoloStatus status;
    if (!holo_catch(read_segment, &run, &status))
        CHECK(size >= 6 && (status.code == HOLO_CORRUPT || status.code == HOLO_QUERY_MEMORY_LIMIT));
    holo_memory_destroy(memory);
    return 0;
}
