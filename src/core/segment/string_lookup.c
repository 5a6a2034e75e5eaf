#include "core/segment/string_lookup.h"

#define CACHE_LINE 64

struct HoloStringLookup {
    uint32_t count;
    const HoloBytes *decoded; /* all of them, if they are few */
    HoloViewer *viewer;
    uint64_t blocks_start;
    uint32_t blocks_size;
    HoloStringIndex index;
    HoloFsstDecoder decoder;
};

HoloInput holo_read_part(const HoloSegmentFile *file, const HoloSegmentColumn *column,
                         HoloPart part, HoloArena *arena)
{
    size_t size = column->stored->part_sizes[part];
    holo_check_segment(size > 0);
    void *data = holo_alloc(arena, size);
    file->read(file, column->part_starts[part], size, data);
    return holo_input(data, size);
}

static const HoloBytes *decode_all(const HoloSegmentFile *file, const HoloSegmentColumn *column,
                                   HoloArena *arena)
{
    uint32_t count = column->stored->string_count;
    uint32_t codes[HOLO_FEW_STRINGS];
    for (uint32_t code = 0; code < count; code++)
        codes[code] = code;
    HoloBytes *decoded = HOLO_ARRAY(arena, HoloBytes, count);
    HoloStringDictionary strings = holo_string_dictionary(arena->memory);
    holo_string_dictionary_open(&strings, file, column);
    strings.dictionary.fetch(&strings.dictionary, codes, count, arena, decoded);
    holo_string_dictionary_free(&strings);
    return decoded;
}

HoloStringLookup *holo_string_lookup_create(const HoloSegmentFile *file,
                                            const HoloSegmentColumn *column, HoloViewer *viewer,
                                            HoloArena *arena)
{
    const HoloStoredColumn *stored = column->stored;
    holo_check_segment(stored->string_count > 0);
    HoloStringLookup *strings = holo_alloc_aligned(arena, sizeof *strings, CACHE_LINE);
    strings->count = stored->string_count;
    strings->viewer = viewer;
    strings->blocks_start = column->part_starts[HOLO_PART_STRING_BLOCKS];
    strings->blocks_size = stored->part_sizes[HOLO_PART_STRING_BLOCKS];
    strings->index =
        holo_string_index_open(holo_read_part(file, column, HOLO_PART_STRING_INDEX, arena),
                               strings->count, &strings->decoder);
    bool are_few = strings->count <= HOLO_FEW_STRINGS &&
                   strings->blocks_size <= HOLO_FEW_STRING_BYTES &&
                   !(stored->encodings & HOLO_USES(HOLO_ZSTD));
    strings->decoded = are_few ? decode_all(file, column, arena) : NULL;
    return strings;
}

static HoloBlockPlace place_of(const HoloStringLookup *strings, uint32_t code, uint32_t *index)
{
    *index = code & ((1U << strings->index.block_bits) - 1);
    return holo_string_block_place(&strings->index, strings->count,
                                   code >> strings->index.block_bits);
}

HoloBytes holo_string_lookup_read(HoloStringLookup *strings, uint64_t code, HoloArena *arena)
{
    holo_check_segment(code < strings->count);
    if (strings->decoded != NULL)
        return strings->decoded[code];
    uint32_t index;
    HoloBlockPlace place = place_of(strings, (uint32_t)code, &index);
    holo_check_segment(place.start <= place.end && place.end <= strings->blocks_size);
    HoloPeek block = {strings->viewer, arena, strings->blocks_start + place.start,
                      strings->blocks_start + place.end};
    HoloBytes string = holo_strings_peek(block, place.count, index);
    if (strings->index.uses_fsst)
        holo_fsst_decode(&strings->decoder, &string, 1, arena);
    return string;
}

/* The block's head, and where the entry lies if all are of one length. */
void holo_string_lookup_prefetch(const HoloStringLookup *strings, uint64_t code)
{
    if (code >= strings->count || strings->decoded != NULL)
        return;
    uint32_t index;
    HoloBlockPlace place = place_of(strings, (uint32_t)code, &index);
    uint64_t start = strings->blocks_start + place.start;
    holo_prefetch_stored(strings->viewer, start);
    holo_prefetch_stored(strings->viewer, start + CACHE_LINE);
    holo_prefetch_stored(strings->viewer,
                         start + (uint64_t)(place.end - place.start) * (index + 1) / place.count);
}
