#include "core/segment/string_lengths.h"

#include "core/codec/integers.h"

_Static_assert(HOLO_SEGMENT_VECTORS <= 64, "one word has a bit for each chunk");

void holo_string_lengths_write(HoloOutput *output, const HoloBytes *strings, uint32_t count,
                               HoloArena *scratch)
{
    uint32_t chunks = holo_vector_count(count);
    holo_output_extend(output, chunks * sizeof(uint32_t));
    for (uint32_t chunk = 0; chunk < chunks; chunk++) {
        int64_t lengths[HOLO_VECTOR_ROWS];
        uint32_t span = holo_vector_span(count, chunk);
        for (uint32_t index = 0; index < span; index++)
            lengths[index] = (int64_t)(strings++)->length;
        holo_integers_write(output, lengths, span, HOLO_USES(HOLO_PATCHED), scratch);
        ((uint32_t *)output->buffer.data)[chunk] = (uint32_t)output->size;
    }
}

void holo_string_lengths_open(HoloStringLengths *lengths, const HoloSegmentFile *file,
                              const HoloSegmentColumn *column)
{
    holo_window_open(&lengths->window, file, column->part_starts[HOLO_PART_STRING_LENGTHS],
                     column->stored->part_sizes[HOLO_PART_STRING_LENGTHS]);
    lengths->count = column->stored->string_count;
    lengths->decoded_chunks = 0;
}

void holo_string_lengths_free(HoloStringLengths *lengths)
{
    holo_window_free(&lengths->window);
    holo_buffer_free(&lengths->table, lengths->window.memory);
}

static void decode_chunk(HoloStringLengths *lengths, uint32_t chunk)
{
    uint32_t chunks = holo_vector_count(lengths->count);
    size_t head = chunks * sizeof(uint32_t);
    uint32_t *table = holo_buffer_reserve(&lengths->table, lengths->window.memory,
                                          head + lengths->count * sizeof(uint32_t), 0);
    if (lengths->decoded_chunks == 0)
        memcpy(table, holo_window_view(&lengths->window, 0, head).next, head);

    _Alignas(64) int64_t values[HOLO_VECTOR_ROWS];
    uint32_t span = holo_vector_span(lengths->count, chunk);
    HoloInput input =
        holo_window_view(&lengths->window, chunk > 0 ? table[chunk - 1] : head, table[chunk]);
    holo_integers_read_all(&input, span, values);
    uint32_t *to = table + chunks + (size_t)chunk * HOLO_VECTOR_ROWS;
    for (size_t index = 0; index < span; index++)
        to[index] = (uint32_t)values[index];
    lengths->decoded_chunks |= UINT64_C(1) << chunk;
}

void holo_string_lengths_read(HoloStringLengths *lengths, const uint32_t *codes, uint32_t count,
                              int64_t *out)
{
    uint64_t missing = 0;
    for (size_t index = 0; index < count; index++)
        missing |= UINT64_C(1) << codes[index] / HOLO_VECTOR_ROWS;
    missing &= ~lengths->decoded_chunks;
    HOLO_FOR_EACH_BIT (chunk, &missing, 1)
        decode_chunk(lengths, (uint32_t)chunk);

    const uint32_t *table = lengths->table.data;
    size_t first = holo_vector_count(lengths->count);
    for (size_t index = 0; index < count; index++)
        out[index] = table[first + codes[index]];
}
