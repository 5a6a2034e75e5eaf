#include "core/codec/string_block.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/simd.h"
#include "core/base/threads.h"

/* These numbers are stored. */
typedef enum BlockForm {
    WHOLE_ENTRIES = 0,
    SHARED_PREFIXES = 1,
    ZSTD_FRAMES = 2,
} BlockForm;

/* The text that a block should hold. A lookup unpacks it all, and zstd needs more to work well. */
#define BLOCK_BYTES ((size_t)16 << 10)
#define ZSTD_BLOCK_BYTES ((size_t)64 << 10)
#define ZSTD_LOOKUP_BYTES ((size_t)8 << 10)

/* Less text does not repay a table of symbols. */
#define FSST_MIN_BYTES 4096
#define FSST_MAX_SHARE 0.85

/* zstd decodes several times slower than FSST, so it is only for long values that it shrinks more.
 */
#define ZSTD_MIN_LENGTH 256
#define ZSTD_MAX_SHARE 0.75
#define ZSTD_LEVEL 1
#define ZSTD_SAMPLES 4

/* Long values are cut into frames, between which a query can be cancelled. */
#define ZSTD_FRAME_BYTES ((size_t)1 << 20)

/* No frame expands more: a run of 128 kB takes four bytes. */
#define ZSTD_MAX_EXPANSION ((size_t)1 << 15)

static void compress_frames(HoloOutput *output, const char *text, size_t size)
{
    for (size_t done = 0; done < size; done += ZSTD_FRAME_BYTES) {
        holo_poll();
        size_t length = HOLO_MIN(size - done, ZSTD_FRAME_BYTES);
        size_t room = ZSTD_compressBound(length);
        size_t written =
            ZSTD_compress(holo_output_room(output, room), room, text + done, length, ZSTD_LEVEL);
        if (ZSTD_isError(written))
            holo_raise(HOLO_OUT_OF_MEMORY, "zstd failed: %s", ZSTD_getErrorName(written));
        output->size += written;
    }
}

static void decompress_frames(HoloInput input, char *to, size_t size)
{
    for (size_t done = 0; done < size; done += ZSTD_FRAME_BYTES) {
        holo_poll();
        size_t length = HOLO_MIN(size - done, ZSTD_FRAME_BYTES);
        size_t stored = ZSTD_findFrameCompressedSize(input.next, holo_input_left(&input));
        const uint8_t *frame = holo_take_bytes(&input, stored);
        size_t result = ZSTD_decompress(to + done, length, frame, stored);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            holo_raise(HOLO_OUT_OF_MEMORY, "zstd failed: %s", ZSTD_getErrorName(result));
        holo_check_segment(result == length);
    }
}

static unsigned block_bits_for(size_t block_bytes, size_t mean_length)
{
    unsigned bits = holo_bit_width(block_bytes / (mean_length + 1) / 2);
    return HOLO_MIN(bits, HOLO_MAX_BLOCK_BITS);
}

/* The share of their size that zstd leaves of a few blocks, which are picked by their bytes. */
static double try_zstd(HoloStringWriter *writer, const HoloBytes *strings, uint32_t count,
                       size_t total)
{
    HoloOutput compressed = {.memory = writer->entries.memory};
    HoloOutput *text = &writer->entries;
    size_t sampled = 0;
    size_t passed = 0;
    uint32_t next = 0;
    for (size_t sample = 0; sample < ZSTD_SAMPLES && next < count; sample++) {
        while (next + 1 < count && passed + strings[next].length < total / ZSTD_SAMPLES * sample)
            passed += strings[next++].length;
        text->size = 0;
        for (; next < count && text->size < ZSTD_BLOCK_BYTES / 2; next++) {
            holo_put_bytes(text, strings[next].data,
                           HOLO_MIN(strings[next].length, ZSTD_BLOCK_BYTES));
            passed += strings[next].length;
        }
        compress_frames(&compressed, text->buffer.data, text->size);
        sampled += text->size;
    }
    double ratio = (double)(compressed.size + 1) / (double)(sampled + 1);
    holo_output_free(&compressed);
    return ratio;
}

static size_t total_length(const HoloBytes *strings, uint32_t count)
{
    size_t total = 0;
    for (uint32_t index = 0; index < count; index++)
        total += strings[index].length;
    return total;
}

static double ratio_with_symbols(const HoloFsstEncoder *fsst, size_t total)
{
    return holo_fsst_ratio(fsst) + FSST_MIN_BYTES / 4.0 / (double)total;
}

static HoloFsstEncoder *train(const HoloBytes *strings, uint32_t count, size_t total,
                              HoloArena *arena)
{
    HoloFsstEncoder *fsst = total >= FSST_MIN_BYTES ? holo_fsst_train(strings, count, arena) : NULL;
    return fsst != NULL && ratio_with_symbols(fsst, total) < FSST_MAX_SHARE ? fsst : NULL;
}

HoloFsstEncoder *holo_strings_train(const HoloBytes *strings, uint32_t count, HoloArena *arena)
{
    return train(strings, count, total_length(strings, count), arena);
}

HoloStringWriter holo_string_writer(const HoloBytes *strings, uint32_t count, bool is_for_lookups,
                                    HoloArena *arena)
{
    size_t total = total_length(strings, count);
    size_t mean_length = total / HOLO_MAX(count, 1);
    HoloStringWriter writer = {
        .block_bits = block_bits_for(BLOCK_BYTES, mean_length),
        .fsst = train(strings, count, total, arena),
        .entries = {.memory = arena->memory},
        .scratch = holo_arena(arena->memory),
    };
    writer.used = writer.fsst != NULL ? HOLO_USES(HOLO_FSST) : 0;
    double ratio = writer.fsst != NULL ? ratio_with_symbols(writer.fsst, total) : 1;
    if (mean_length >= ZSTD_MIN_LENGTH &&
        try_zstd(&writer, strings, count, total) < ratio * ZSTD_MAX_SHARE) {
        writer.fsst = NULL;
        writer.uses_zstd = true;
        writer.used = HOLO_USES(HOLO_ZSTD);
        writer.block_bits =
            block_bits_for(is_for_lookups ? ZSTD_LOOKUP_BYTES : ZSTD_BLOCK_BYTES, mean_length);
    }
    return writer;
}

void holo_string_writer_free(HoloStringWriter *writer)
{
    holo_output_free(&writer->entries);
    holo_arena_free(&writer->scratch);
}

/* Returns the entries, end to end. */
static HoloBytes make_entries(HoloStringWriter *writer, const HoloBytes *strings, uint32_t count,
                              int64_t *lengths)
{
    HoloOutput *entries = &writer->entries;
    entries->size = 0;
    if (writer->fsst != NULL) {
        holo_fsst_encode(writer->fsst, strings, count, entries, lengths);
        return (HoloBytes){entries->buffer.data, entries->size};
    }
    for (uint32_t index = 0; index < count; index++)
        lengths[index] = (int64_t)strings[index].length;
    if (count == 1)
        return strings[0];
    for (uint32_t index = 0; index < count; index++)
        holo_put_bytes(entries, strings[index].data, strings[index].length);
    return (HoloBytes){entries->buffer.data, entries->size};
}

static void keep_entries(HoloCodedStrings *kept, HoloBytes entries, const int64_t *lengths,
                         uint32_t count)
{
    const char *entry = holo_bytes_copy(kept->arena, entries.data, entries.length).data;
    for (uint32_t index = 0; index < count; entry += lengths[index++])
        kept->entries[kept->count++] = (HoloBytes){entry, (size_t)lengths[index]};
}

static size_t common_prefix(const char *left, const char *right, size_t limit)
{
    for (size_t at = 0; at < limit; at += sizeof(uint64_t)) {
        uint64_t difference = holo_load_word(left + at) ^ holo_load_word(right + at);
        if (difference != 0)
            return HOLO_MIN(at + (size_t)__builtin_ctzll(difference) / 8, limit);
    }
    return limit;
}

/* Returns the bytes that sharing saves. */
static size_t find_prefixes(const char *entry, const int64_t *lengths, uint32_t count,
                            int64_t *shared)
{
    size_t saved = 0;
    shared[0] = 0;
    for (uint32_t index = 1; index < count; index++) {
        const char *previous = entry;
        entry += lengths[index - 1];
        shared[index] = (int64_t)common_prefix(
            previous, entry, (size_t)HOLO_MIN(lengths[index - 1], lengths[index]));
        saved += (size_t)shared[index];
    }
    return saved;
}

HOLO_INLINE void write_suffixes_body(HoloOutput *output, HoloBytes entries, const int64_t *lengths,
                                     const int64_t *shared, uint32_t count)
{
    uint8_t *to = holo_output_room(output, entries.length + HOLO_COPY_SPILL);
    size_t written = 0;
    for (uint32_t index = 0; index < count; entries.data += lengths[index++]) {
        size_t length = (size_t)(lengths[index] - shared[index]);
        holo_copy_lines(to + written, entries.data + shared[index], length);
        written += length;
    }
    output->size += written;
}
HOLO_DISPATCH(void, write_suffixes,
              (HoloOutput * output, HoloBytes entries, const int64_t *lengths,
               const int64_t *shared, uint32_t count),
              (output, entries, lengths, shared, count))

void holo_strings_write(HoloStringWriter *writer, HoloOutput *output, const HoloBytes *strings,
                        uint32_t count)
{
    int64_t lengths[HOLO_MAX_BLOCK_STRINGS];
    int64_t shared[HOLO_MAX_BLOCK_STRINGS];
    HoloBytes entries = make_entries(writer, strings, count, lengths);
    if (entries.length > UINT32_MAX)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a column segment cannot hold a value of 4 GB");
    if (writer->kept != NULL)
        keep_entries(writer->kept, entries.length > 0 ? entries : holo_empty_bytes, lengths, count);
    BlockForm form = writer->uses_zstd ? ZSTD_FRAMES : WHOLE_ENTRIES;
    if (form == WHOLE_ENTRIES &&
        find_prefixes(entries.data, lengths, count, shared) > count + entries.length / 32 + 4)
        form = SHARED_PREFIXES;

    holo_put_byte(output, form);
    holo_integers_write(output, lengths, count, 0, &writer->scratch);
    if (form == ZSTD_FRAMES) {
        compress_frames(output, entries.data, entries.length);
    } else if (form == WHOLE_ENTRIES) {
        holo_put_bytes(output, entries.data, entries.length);
    } else {
        holo_integers_write(output, shared, count, 0, &writer->scratch);
        write_suffixes(output, entries, lengths, shared, count);
        writer->used |= HOLO_USES(HOLO_PREFIXES);
    }
}

/* Returns the bytes that the entries take in the body, and sets their size when unpacked. */
HOLO_INLINE uint64_t measure_entries_body(HoloStringBlock *block)
{
    const uint64_t *lengths = (const uint64_t *)block->lengths;
    const uint64_t *shared = (const uint64_t *)block->shared;
    uint64_t size = lengths[0];
    uint64_t saved = 0;
    /* With all of them in 32 bits, a difference below zero shows in the high ones too. */
    uint64_t high_bits = lengths[0] | shared[0] | -shared[0];
    for (size_t index = 1; index < block->count; index++) {
        size += lengths[index];
        saved += shared[index];
        high_bits |= lengths[index] | shared[index] | (lengths[index] - shared[index]) |
                     (lengths[index - 1] - shared[index]);
    }
    holo_check_segment((high_bits | size) <= UINT32_MAX);
    block->size = size;
    return size - saved;
}
HOLO_DISPATCH(uint64_t, measure_entries, (HoloStringBlock * block), (block))

/* `unseen` more bytes of the block follow the input. */
static void open_block(HoloStringBlock *block, HoloInput input, size_t unseen, uint32_t count)
{
    unsigned form = holo_take_byte(&input);
    holo_check_segment(form <= ZSTD_FRAMES);
    holo_integers_read_all(&input, count, block->lengths);
    if (form == SHARED_PREFIXES)
        holo_integers_read_all(&input, count, block->shared);
    else
        memset(block->shared, 0, count * sizeof *block->shared);
    block->count = count;
    block->uses_zstd = form == ZSTD_FRAMES;
    block->body = input;
    uint64_t stored = measure_entries(block);
    size_t left = holo_input_left(&input) + unseen;
    holo_check_segment(block->uses_zstd ? stored <= left * ZSTD_MAX_EXPANSION : stored == left);
}

void holo_strings_open(HoloStringBlock *block, HoloInput input, uint32_t count)
{
    open_block(block, input, 0, count);
}

#if HOLO_X86
/* The entry before stays in a register: reading back what was just written would stall. */
HOLO_AVX512 static void restore_prefixes_avx512(const HoloStringBlock *block, char *to)
{
    const uint8_t *from = block->body.next;
    const char *previous = to;
    __m512i line = _mm512_setzero_si512();
    for (uint32_t index = 0, count = block->count; index < count; index++) {
        size_t length = (size_t)block->lengths[index];
        size_t shared = (size_t)block->shared[index];
        unsigned kept = (unsigned)HOLO_MIN(shared, sizeof line);
        line =
            _mm512_mask_expand_epi8(line, ~_bzhi_u64(UINT64_MAX, kept), _mm512_loadu_si512(from));
        if (length > sizeof line) {
            holo_copy_lines(to, previous, shared);
            holo_copy_lines(to + shared, from, length - shared);
        }
        _mm512_storeu_si512(to, line);
        from += length - shared;
        previous = to;
        to += length;
    }
}
#endif

static void restore_prefixes(const HoloStringBlock *block, char *to)
{
    const uint8_t *from = block->body.next;
    const char *previous = to;
    for (uint32_t index = 0; index < block->count; index++) {
        size_t length = (size_t)block->lengths[index];
        size_t shared = (size_t)block->shared[index];
        holo_copy_lines(to, previous, shared);
        holo_copy_lines(to + shared, from, length - shared);
        from += length - shared;
        previous = to;
        to += length;
    }
}

void holo_strings_unpack(const HoloStringBlock *block, uint32_t *offsets, char *to)
{
    uint32_t end = offsets[0] = 0;
    for (uint32_t index = 0, count = block->count; index < count; index++)
        offsets[index + 1] = end += (uint32_t)block->lengths[index];
    if (block->uses_zstd)
        decompress_frames(block->body, to, block->size);
    else if (block->size == holo_input_left(&block->body))
        memcpy(to, block->body.next, block->size);
#if HOLO_X86
    else if (holo_simd == HOLO_SIMD_AVX512)
        restore_prefixes_avx512(block, to);
#endif
    else
        restore_prefixes(block, to);
}

/* Where an entry starts in the body. */
HOLO_INLINE size_t entry_start_body(const HoloStringBlock *block, uint32_t index)
{
    size_t start = 0;
    for (size_t before = 0; before < index; before++)
        start += (size_t)(block->lengths[before] - block->shared[before]);
    return start;
}
HOLO_DISPATCH(size_t, entry_start, (const HoloStringBlock *block, uint32_t index), (block, index))

/* Each entry before it gives the bytes that no later one has. */
static HoloBytes gather_entry(const HoloStringBlock *block, const HoloPeek *body, uint32_t index)
{
    size_t length = (size_t)block->lengths[index];
    size_t start = entry_start(block, index);
    if (length == 0)
        return holo_empty_bytes;
    if (block->shared[index] == 0)
        return (HoloBytes){(const char *)holo_peek_at(body, start, length), length};
    char *entry = holo_alloc_aligned(body->arena, length, 1);
    for (size_t missing = length;; index--) {
        size_t shared = (size_t)block->shared[index];
        if (shared < missing) {
            memcpy(entry + shared, holo_peek_at(body, start, missing - shared), missing - shared);
            missing = shared;
        }
        if (missing == 0)
            return (HoloBytes){entry, length};
        start -= (size_t)(block->lengths[index - 1] - block->shared[index - 1]);
    }
}

HoloBytes holo_strings_peek(HoloPeek peek, uint32_t count, uint32_t index)
{
    /* Two lists of packed numbers, which are of 32 bits at most, and of less in a small block. */
    size_t size = peek.end - peek.next;
    HoloInput head = holo_peek(&peek, 1);
    unsigned width = *head.next == ZSTD_FRAMES ? 32 : HOLO_MIN(holo_bit_width(size), 32);
    head = holo_peek(&peek, 1 + 2 * (3 + 2 * HOLO_VARINT_BYTES + (size_t)count * width / 8));
    HoloStringBlock block;
    open_block(&block, head, size - holo_input_left(&head), count);
    peek.next += (size_t)(block.body.next - head.next);
    if (!block.uses_zstd)
        return gather_entry(&block, &peek, index);
    char *entries = holo_alloc_aligned(peek.arena, block.size, 1);
    if (block.size > 0)
        decompress_frames(holo_peek(&peek, SIZE_MAX), entries, block.size);
    return (HoloBytes){entries + entry_start(&block, index), (size_t)block.lengths[index]};
}
