#include "core/segment/string_dictionary.h"

#include "core/base/simd.h"

/* Past this size the cache starts afresh. */
#define CACHE_BYTES ((size_t)16 << 20)

/* Entries are handled this many at a time, so that they stay in the nearest cache. */
#define BATCH 256

#define NOT_CACHED SIZE_MAX

/* Sets the top bit of what is not ASCII, and of a NUL, where PostgreSQL stops counting. */
static uint64_t unusual_bytes(const char *bytes)
{
    uint64_t word = holo_load_word(bytes);
    return word | (word - UINT64_C(0x0101010101010101));
}

static bool are_ascii(const HoloBytes *strings, uint32_t count)
{
    uint64_t bits = 0;
    for (const HoloBytes *string = strings; string < strings + count; string++) {
        size_t whole = string->length / 8 * 8;
        for (size_t at = 0; at < whole; at += 8)
            bits |= unusual_bytes(string->data + at);
        bits |= unusual_bytes(string->data + whole) & ~(UINT64_MAX << string->length % 8 * 8);
    }
    return (bits & UINT64_C(0x8080808080808080)) == 0;
}

void holo_string_dictionary_write(HoloStoredColumn *stored, HoloOutput *parts,
                                  const HoloBytes *strings, uint32_t count, bool is_for_lookups,
                                  HoloCodedStrings *kept, HoloArena *scratch)
{
    HoloOutput *index = &parts[HOLO_PART_STRING_INDEX];
    HoloOutput *blocks = &parts[HOLO_PART_STRING_BLOCKS];
    HoloStringWriter writer = holo_string_writer(strings, count, is_for_lookups, scratch);
    holo_put_byte(index, writer.block_bits);
    holo_put_byte(index, writer.fsst != NULL);
    size_t symbols_start = index->size;
    if (writer.fsst != NULL)
        holo_fsst_write_symbols(writer.fsst, index);
    if (writer.fsst != NULL && kept != NULL) {
        kept->symbols = holo_bytes_copy(kept->arena, (char *)index->buffer.data + symbols_start,
                                        index->size - symbols_start);
        kept->entries = HOLO_ARRAY(kept->arena, HoloBytes, count);
        writer.kept = kept;
    }
    uint32_t per_block = 1U << writer.block_bits;
    bool is_ascii = true;
    for (uint32_t first = 0; first < count; first += per_block) {
        uint32_t taken = HOLO_MIN(count - first, per_block);
        holo_strings_write(&writer, blocks, strings + first, taken);
        is_ascii = is_ascii && are_ascii(strings + first, taken);
        uint32_t end = (uint32_t)blocks->size;
        holo_put_bytes(index, &end, sizeof end);
    }
    holo_string_lengths_write(&parts[HOLO_PART_STRING_LENGTHS], strings, count, &writer.scratch);
    holo_string_writer_free(&writer);
    stored->string_count = count;
    stored->encodings |= HOLO_USES(HOLO_DICTIONARY) | writer.used;
    stored->flags |= is_ascii && stored->type == HOLO_BYTES ? HOLO_IS_ASCII : 0;
}

static void clear_cache(HoloStringDictionary *strings)
{
    size_t size = strings->index.block_count * sizeof(size_t);
    memset(holo_buffer_reserve(&strings->places, strings->memory, size, 0), 0xFF, size);
    strings->cache.size = 0;
}

HoloStringIndex holo_string_index_open(HoloInput input, uint32_t string_count,
                                       HoloFsstDecoder *decoder)
{
    HoloStringIndex index = {.block_bits = holo_take_byte(&input)};
    holo_check_segment(index.block_bits <= HOLO_MAX_BLOCK_BITS);
    index.block_count = ((string_count - 1) >> index.block_bits) + 1;
    index.uses_fsst = holo_take_byte(&input) != 0;
    if (index.uses_fsst)
        holo_fsst_read_symbols(decoder, &input);
    index.block_ends = holo_take_bytes(&input, index.block_count * sizeof(uint32_t));
    return index;
}

static void read_index(HoloStringDictionary *strings)
{
    const HoloSegmentFile *file = strings->blocks.file;
    size_t size = strings->column->stored->part_sizes[HOLO_PART_STRING_INDEX];
    holo_check_segment(size > 0);
    void *data = holo_buffer_reserve(&strings->index_bytes, strings->memory, size, 0);
    file->read(file, strings->column->part_starts[HOLO_PART_STRING_INDEX], size, data);
    strings->index = holo_string_index_open(
        holo_input(data, size), strings->dictionary.count,
        holo_buffer_reserve(&strings->decoder, strings->memory, sizeof(HoloFsstDecoder), 0));
    clear_cache(strings);
    strings->has_index = true;
}

static void open_block(HoloStringDictionary *strings, uint32_t number, HoloStringBlock *block)
{
    HoloBlockPlace place =
        holo_string_block_place(&strings->index, strings->dictionary.count, number);
    holo_strings_open(block, holo_window_view(&strings->blocks, place.start, place.end),
                      place.count);
}

static size_t offsets_size(const HoloStringDictionary *strings)
{
    return (((size_t)1 << strings->index.block_bits) + 1) * sizeof(uint32_t);
}

static void cache_block(HoloStringDictionary *strings, uint32_t number)
{
    HoloStringBlock block;
    open_block(strings, number, &block);
    size_t size = (offsets_size(strings) + block.size + 3) / 4 * 4;
    uint8_t *to = holo_output_room(&strings->cache, size + HOLO_COPY_SPILL);
    holo_strings_unpack(&block, (uint32_t *)to, (char *)to + offsets_size(strings));
    ((size_t *)strings->places.data)[number] = strings->cache.size;
    strings->cache.size += size;
}

/* Caches the blocks of as many of the codes as fit, at least one, and returns how many that was. */
static uint32_t cache_blocks(HoloStringDictionary *strings, const uint32_t *codes, uint32_t count)
{
    const size_t *places = strings->places.data;
    unsigned block_bits = strings->index.block_bits;
    for (uint32_t index = 0; index < count; index++) {
        uint32_t number = codes[index] >> block_bits;
        if (places[number] != NOT_CACHED)
            continue;
        if (strings->cache.size > CACHE_BYTES) {
            if (index > 0)
                return index;
            clear_cache(strings);
        }
        cache_block(strings, number);
    }
    return count;
}

static void find_entries(const HoloStringDictionary *strings, const uint32_t *codes, uint32_t count,
                         HoloBytes *out)
{
    const size_t *places = strings->places.data;
    const char *cache = strings->cache.buffer.data;
    unsigned block_bits = strings->index.block_bits;
    size_t entries_at = offsets_size(strings);
    for (uint32_t index = 0; index < count; index++) {
        const char *block = cache + places[codes[index] >> block_bits];
        const uint32_t *offset =
            (const uint32_t *)block + (codes[index] & ((1U << block_bits) - 1));
        out[index] = (HoloBytes){block + entries_at + offset[0], offset[1] - offset[0]};
        __builtin_prefetch(out[index].data);
    }
}

HOLO_INLINE void copy_entries_body(HoloBytes *entries, uint32_t count, HoloArena *arena)
{
    size_t total = 0;
    for (uint32_t index = 0; index < count; index++)
        total += entries[index].length;
    char *to = holo_alloc_aligned(arena, total + HOLO_COPY_SPILL, 1);
    for (uint32_t index = 0; index < count; index++) {
        HoloBytes entry = entries[index];
        holo_copy_lines(to, entry.data, entry.length);
        entries[index].data = to;
        to += entry.length;
    }
}
HOLO_DISPATCH(void, copy_entries, (HoloBytes * entries, uint32_t count, HoloArena *arena),
              (entries, count, arena))

void holo_strings_copy(HoloBytes *strings, uint32_t count, HoloArena *arena)
{
    copy_entries(strings, count, arena);
}

/* A string that has a block to itself may be huge, so it bypasses the cache. */
static HoloBytes fetch_alone(HoloStringDictionary *strings, uint32_t code, HoloArena *arena)
{
    HoloStringBlock block;
    uint32_t offsets[2];
    open_block(strings, code, &block);
    char *text = holo_alloc_aligned(arena, block.size + HOLO_COPY_SPILL, 1);
    holo_strings_unpack(&block, offsets, text);
    return (HoloBytes){text, block.size};
}

static void fetch_strings(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                          HoloArena *arena, HoloBytes *out)
{
    HoloStringDictionary *strings = (HoloStringDictionary *)self;
    if (count > 0 && !strings->has_index)
        read_index(strings);
    if (strings->index.block_bits == 0 && !strings->index.uses_fsst) {
        for (uint32_t index = 0; index < count; index++)
            out[index] = index > 0 && codes[index] == codes[index - 1]
                             ? out[index - 1]
                             : fetch_alone(strings, codes[index], arena);
        return;
    }
    for (uint32_t first = 0; first < count;) {
        uint32_t taken = cache_blocks(strings, codes + first, HOLO_MIN(count - first, BATCH));
        find_entries(strings, codes + first, taken, out + first);
        if (strings->index.uses_fsst)
            holo_fsst_decode(strings->decoder.data, out + first, taken, arena);
        else
            copy_entries(out + first, taken, arena);
        first += taken;
    }
}

static void measure_strings(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                            int64_t *out)
{
    holo_string_lengths_read(&((HoloStringDictionary *)self)->lengths, codes, count, out);
}

bool holo_string_dictionary_search(HoloStringDictionary *strings, HoloBytes value, uint32_t first,
                                   uint32_t end, uint32_t *code)
{
    HoloArena arena = holo_arena(strings->memory);
    bool is_found = false;
    for (; first < end && !is_found; first += BATCH) {
        uint32_t codes[BATCH];
        int64_t lengths[BATCH];
        HoloBytes candidates[BATCH];
        uint32_t count = HOLO_MIN(end - first, BATCH);
        for (uint32_t index = 0; index < count; index++)
            codes[index] = first + index;
        holo_string_lengths_read(&strings->lengths, codes, count, lengths);
        uint32_t kept = 0;
        for (uint32_t index = 0; index < count; index++) {
            codes[kept] = codes[index];
            kept += (size_t)lengths[index] == value.length;
        }
        if (value.length > 0)
            fetch_strings(&strings->dictionary, codes, kept, &arena, candidates);
        for (uint32_t index = 0; index < kept && !is_found; index++) {
            is_found = value.length == 0 || holo_bytes_equal(candidates[index], value);
            *code = codes[index];
        }
        holo_arena_reset(&arena);
    }
    holo_arena_free(&arena);
    return is_found;
}

HoloStringDictionary holo_string_dictionary(HoloMemory *memory)
{
    return (HoloStringDictionary){
        .dictionary = {.fetch = fetch_strings, .measure = measure_strings},
        .memory = memory,
        .blocks = {.memory = memory},
        .lengths = {.window = {.memory = memory}},
        .cache = {.memory = memory},
    };
}

void holo_string_dictionary_free(HoloStringDictionary *strings)
{
    holo_window_free(&strings->blocks);
    holo_string_lengths_free(&strings->lengths);
    holo_output_free(&strings->cache);
    holo_buffer_free(&strings->index_bytes, strings->memory);
    holo_buffer_free(&strings->decoder, strings->memory);
    holo_buffer_free(&strings->places, strings->memory);
}

void holo_string_dictionary_open(HoloStringDictionary *strings, const HoloSegmentFile *file,
                                 const HoloSegmentColumn *column)
{
    strings->dictionary.count = column->stored->string_count;
    strings->dictionary.identity = strings->dictionary.count > 0 ? holo_dictionary_identity() : 0;
    strings->dictionary.is_ascii = column->stored->flags & HOLO_IS_ASCII;
    strings->column = column;
    strings->has_index = false;
    holo_string_lengths_open(&strings->lengths, file, column);
    holo_window_open(&strings->blocks, file, column->part_starts[HOLO_PART_STRING_BLOCKS],
                     column->stored->part_sizes[HOLO_PART_STRING_BLOCKS]);
}
