/*
 * A damaged segment raises HOLO_CORRUPT, or gives vectors that keep their promises. The input picks
 * one of many sound segments and the damage to do, so that every run gets past the directory.
 */
#include "fuzz/segment_reads.h"

#define SEGMENTS 256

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

/* Most places lie near a part's start. */
static size_t choose_place(const MemoryFile *sound, const uint8_t *edit)
{
    HoloStoredColumn column;
    memcpy(&column, sound->data + sizeof(HoloStoredHeader), sizeof column);
    size_t place = edit[0] & 1 ? edit[1] | (size_t)edit[2] << 8 : (size_t)edit[1] >> edit[2] % 5;
    unsigned part = edit[0] / 2 % (HOLO_PART_COUNT + 1);
    if (part < HOLO_PART_COUNT)
        place += sizeof(HoloStoredHeader) + sizeof column;
    for (unsigned before = 0; before < part % HOLO_PART_COUNT; before++)
        place += column.part_sizes[before];
    return place;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= 2)
        read_damaged(sound_segment(data[0]), choose_place, data + 1, size - 1);
    return 0;
}
