/*
 * As segment_fuzz, for segments in rows: several columns share each record, so damage to one field
 * moves the others. Scans and lookups raise HOLO_CORRUPT, or keep their promises.
 */
#include "fuzz/segment_reads.h"

#define SEGMENTS 64
#define COLUMNS 5

static const MemoryFile *sound_segment(uint8_t number)
{
    static MemoryFile *files[SEGMENTS];
    static HoloArena arena;
    if (arena.memory == NULL)
        arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    if (files[number] != NULL)
        return files[number];
    uint64_t random = number;
    uint32_t rows = number % 16 == 0 ? 2100 : 100;
    HoloVector columns[COLUMNS];
    for (uint32_t index = 0; index < COLUMNS; index++) {
        HoloType type = index % 3 == 1 ? HOLO_BYTES : (HoloType)random_below(&random, 4);
        unsigned kind = (unsigned)random_below(&random, rows > 100 ? 4 : kinds_of(type));
        Shape shape = new_shape(kind, random_word(&random));
        shape.rarity = HOLO_MIN(shape.rarity, 32);
        columns[index] = draw_column(type, shape, random_below(&random, 3), rows, &arena);
    }
    HoloLayout layout = number % 8 == 7 ? HOLO_LAYOUT_BOTH : HOLO_LAYOUT_ROWS;
    return files[number] = encode_in_layout(layout, columns, COLUMNS, 1, &arena);
}

/* Places lie in the directory, among the fields, among the records' ends, or anywhere. */
static size_t choose_place(const MemoryFile *sound, const uint8_t *edit)
{
    static HoloArena arena;
    if (arena.memory == NULL)
        arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    holo_arena_reset(&arena);
    const HoloSegment *segment = holo_segment_open(&sound->file, &arena);
    size_t start = segment->layout == HOLO_LAYOUT_BOTH ? segment->end : 0;
    if (start > 0)
        segment = holo_segment_open_rows(segment, &arena);
    size_t fields = sizeof(HoloStoredHeader) + COLUMNS * sizeof(HoloStoredColumn);
    size_t number = edit[1] | (size_t)edit[2] << 8;
    switch (edit[0] % 5) {
    case 0:
        return start + number % fields;
    case 1:
        return start + fields +
               number % (COLUMNS * sizeof(HoloStoredField) + sizeof(HoloStoredRecords));
    case 2:
        return segment->records.ends_start + number % 512;
    case 3:
        return segment->records.start + number % 2048;
    default:
        return start + number;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= 2)
        read_damaged(sound_segment(data[0] % SEGMENTS), choose_place, data + 1, size - 1);
    return 0;
}
