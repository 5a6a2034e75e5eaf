#include "pg/load/input.h"

#include "miscadmin.h"

#include "core/csv/lines.h"
#include "pg/load/blocks.h"
#include "pg/load/format.h"

/* A chunk and its columns fit in a core's own cache. */
#define CHUNK_BYTES ((size_t)256 << 10)
#define CHUNKS_PER_WORKER 3

#define LONG_LINE ((size_t)64 << 10)

/* From a longer line on, the input is left to PostgreSQL's parser. */
#define LONGEST_LINE ((size_t)8 << 20)

typedef struct Chunk {
    HoloJob job;
    const HoloCsvFormat *format;
    HoloBuffer buffer;
    HoloBytes lines;
    HoloArena arena;
    HoloCsvBlock block;
} Chunk;

typedef enum Phase {
    FIRST_LINE,
    CHUNKS,
    ROWS,
} Phase;

struct HoloInput {
    HoloLoad *load;
    Phase phase;
    HoloSource source;
    HoloCsvFormat format;
    HoloBlockTaker taker;

    /* What has been read and is in no chunk yet. It starts at the start of a line. */
    HoloBuffer pending;
    size_t pending_length;

    Chunk *chunks;
    uint32 chunk_count;
    uint64 posted;
    uint64 taken;
};

static void start_after_header(HoloInput *input)
{
    HoloBytes unread = holo_source_reclaim(&input->source);
    holo_buffer_reserve(&input->pending, input->load->memory, unread.length + CHUNK_BYTES, 0);
    memcpy(input->pending.data, unread.data, unread.length);
    input->pending_length = unread.length;
    input->phase = CHUNKS;
}

HoloInput *holo_input_create(HoloLoad *load)
{
    HoloInput *input = HOLO_NEW(&load->arena, HoloInput);
    *input = (HoloInput){.load = load, .phase = ROWS, .source = holo_source(load->copy)};
    if (!holo_describe_format(load->copy, &load->arena, &input->format))
        return input;
    input->phase = FIRST_LINE;
    input->chunk_count = load->workers == 1 ? 1 : load->workers * CHUNKS_PER_WORKER;
    input->chunks = HOLO_ZEROS(&load->arena, Chunk, input->chunk_count);
    holo_block_taker_init(&input->taker, load, &input->source, &input->format);
    if (input->format.is_binary)
        start_after_header(input);
    return input;
}

static HoloBytes pending_bytes(const HoloInput *input)
{
    return (HoloBytes){input->pending.data, input->pending_length};
}

static bool can_read_more(const HoloInput *input)
{
    return !input->source.is_exhausted && input->pending_length < LONGEST_LINE;
}

/* Adds to a long line in proportion, so that it is not searched for its end too often. */
static bool read_more(HoloInput *input, bool must_wait)
{
    size_t length = input->pending_length;
    size_t room = Max(CHUNK_BYTES, length);
    char *data = holo_buffer_reserve(&input->pending, input->load->memory, length + room, length);
    do
        input->pending_length += holo_source_read(&input->source, data + input->pending_length,
                                                  length + room - input->pending_length, must_wait);
    while (must_wait && length > LONG_LINE && input->pending_length < length + length / 2 &&
           !input->source.is_exhausted);
    return input->pending_length > length;
}

static Chunk *chunk_at(const HoloInput *input, uint64 number)
{
    return &input->chunks[number % input->chunk_count];
}

/* `rest` is what is left of the last chunk that was taken. */
static void leave_to_postgres(HoloInput *input, HoloBytes rest)
{
    MemoryContext before = MemoryContextSwitchTo(input->load->copy->copycontext);
    StringInfo unread = makeStringInfo();
    MemoryContextSwitchTo(before);
    appendBinaryStringInfo(unread, rest.data, (int)rest.length);
    for (; input->taken < input->posted; input->taken++) {
        HoloBytes lines = chunk_at(input, input->taken)->lines;
        appendBinaryStringInfo(unread, lines.data, (int)lines.length);
    }
    appendBinaryStringInfo(unread, input->pending.data, (int)input->pending_length);
    holo_source_return(&input->source, unread);
    input->phase = ROWS;
}

/* The length of the header, if there is one, and the first row; 0 if they are not all there. */
static size_t opening_length(const HoloInput *input)
{
    HoloBytes bytes = pending_bytes(input);
    size_t first = holo_csv_first_line(&input->format, bytes);
    if (first == 0 || !input->load->copy->opts.header_line)
        return first;
    size_t second = holo_csv_first_line(&input->format, holo_csv_after(bytes, first));
    return second == 0 ? 0 : first + second;
}

static bool has_lone_carriage_return(HoloBytes lines)
{
    for (size_t at = 0; at + 1 < lines.length; at++)
        if (lines.data[at] == '\r' && lines.data[at + 1] != '\n')
            return true;
    return false;
}

/* PostgreSQL reads the header and the first row, and so decides how lines end. */
static void take_first_line(HoloInput *input)
{
    size_t length = 0;
    while (length == 0 && can_read_more(input) && read_more(input, true))
        length = opening_length(input);
    HoloBytes opening = {input->pending.data, length};
    if (length == 0 || has_lone_carriage_return(opening) ||
        !holo_take_unparsed(&input->taker, opening)) {
        leave_to_postgres(input, holo_empty_bytes);
        return;
    }
    input->pending_length -= length;
    memmove(input->pending.data, opening.data + length, input->pending_length);
    input->format.ends_in_crlf = input->load->copy->eol_type == EOL_CRNL;
    input->phase = CHUNKS;
}

/* Runs on any thread. */
static void parse_chunk(void *argument)
{
    Chunk *chunk = argument;
    chunk->block = holo_csv_parse(chunk->format, chunk->lines, &chunk->arena);
}

/* Makes a chunk of the whole lines that are pending. Returns false if there are none. */
static bool post_chunk(HoloInput *input)
{
    HoloBytes bytes = pending_bytes(input);
    size_t length = holo_csv_whole_lines(&input->format, bytes);
    if (length == 0)
        return false;

    HoloMemory *memory = input->load->memory;
    Chunk *chunk = chunk_at(input, input->posted++);
    HoloBuffer spare = chunk->buffer;
    chunk->format = &input->format;
    chunk->buffer = input->pending;
    chunk->lines = (HoloBytes){bytes.data, length};
    chunk->arena.memory = memory;

    input->pending = spare;
    input->pending_length -= length;
    holo_buffer_reserve(&input->pending, memory, input->pending_length + CHUNK_BYTES, 0);
    memcpy(input->pending.data, bytes.data + length, input->pending_length);
    holo_crew_post(input->load->crew, &chunk->job, HOLO_JOB_SHORT, parse_chunk, chunk);
    return true;
}

/* Waits for the sender only when there is nothing else to do. */
static void read_ahead(HoloInput *input)
{
    while (input->posted - input->taken < input->chunk_count) {
        if (post_chunk(input))
            continue;
        bool is_idle = input->posted == input->taken;
        if (!can_read_more(input) || !read_more(input, is_idle))
            return;
    }
}

static void take_chunk(HoloInput *input)
{
    holo_poll();
    read_ahead(input);
    if (input->taken == input->posted) {
        leave_to_postgres(input, holo_empty_bytes);
        return;
    }
    Chunk *chunk = chunk_at(input, input->taken++);
    holo_crew_await(input->load->crew, &chunk->job);
    size_t length = holo_take_block(&input->taker, chunk->lines, &chunk->block);
    if (length < chunk->lines.length)
        leave_to_postgres(input, holo_csv_after(chunk->lines, length));
    holo_arena_reset(&chunk->arena);
}

bool holo_input_advance(HoloInput *input)
{
    CHECK_FOR_INTERRUPTS();
    if (input->phase == ROWS) {
        holo_source_select(&input->source);
        return holo_load_parse_row(input->load);
    }
    if (input->phase == FIRST_LINE)
        take_first_line(input);
    else
        take_chunk(input);
    return true;
}

bool holo_input_is_starved(const HoloInput *input, int milliseconds)
{
    return input->phase == CHUNKS && input->posted == input->taken && can_read_more(input) &&
           holo_source_is_silent(&input->source, milliseconds);
}

uint64 holo_input_lines_split(const HoloInput *input)
{
    return input->taker.lines_split;
}
