/*
 * The first segment is read a vector at a time, in case few rows are wanted. After that, workers
 * filter rounds of segments into bitmaps, and park; the host then projects the surviving rows.
 */
#include "core/exec/stream.h"

#include "core/base/threads.h"

#define FIRST_SLICE_ROWS 32
#define MOST_SEGMENTS_PER_WORKER 16

typedef struct FilteredVector {
    struct FilteredVector *next;
    uint32_t index;
    bool has_failed; /* so `rows` are the visible ones, and still unfiltered */
    HoloSelection rows;
} FilteredVector;

typedef struct Stream {
    HoloResult result;
    HoloQueryRun *run;
    HoloScan *scan;
    const HoloPlan *plan;
    HoloScanner *scanner;
    HoloChunk *chunk;

    uint32_t next_segment;
    uint32_t next_vector; /* of a segment that the host reads alone */
    uint32_t vector_count;

    HoloArena *round_arenas;
    FilteredVector **round; /* a list for each of its segments */
    uint32_t round_start;
    uint32_t round_size;
    uint32_t round_position;

    HoloSelection pending; /* rows of the chunk's batch that have not been returned */
    bool is_unfiltered;
    uint32_t slice_rows;
    HoloVector *columns;
} Stream;

/* Returns false if the task met a row with an error. */
static bool attempt(HoloTask task, void *argument)
{
    HoloStatus status;
    if (holo_catch(task, argument, &status))
        return true;
    if (!status.is_data_error)
        holo_reraise(&status);
    return false;
}

static void run_filter(void *scanner)
{
    holo_scanner_filter(scanner);
}

/* On failure, the chunk keeps all its rows. */
static bool try_filter(HoloScanner *scanner)
{
    HoloChunk *chunk = holo_scanner_chunk(scanner);
    HoloSelection visible = chunk->rows;
    if (attempt(run_filter, scanner))
        return true;
    chunk->rows = visible;
    return false;
}

static void filter_segment(void *argument, uint32_t index, int worker)
{
    Stream *stream = argument;
    HoloScanner *scanner = holo_scanner(stream->scan, worker);
    const HoloSelection *rows = &holo_scanner_chunk(scanner)->rows;
    FilteredVector **tail = &stream->round[index];
    *tail = NULL;
    uint32_t vectors = holo_scanner_enter_segment(scanner, stream->round_start + index);
    for (uint32_t vector = 0; vector < vectors; vector++) {
        if (!holo_scanner_enter_vector(scanner, vector))
            continue;
        bool has_failed = !try_filter(scanner);
        if (rows->count == 0)
            continue;
        if (stream->round[index] == NULL)
            holo_scanner_expect_outputs(scanner);
        *tail = HOLO_ARRAY(&stream->round_arenas[worker], FilteredVector, 1);
        **tail = (FilteredVector){.index = vector, .has_failed = has_failed, .rows = *rows};
        tail = &(*tail)->next;
    }
}

static void filter_round(Stream *stream)
{
    uint32_t workers = (uint32_t)stream->run->workers;
    uint32_t most = workers * MOST_SEGMENTS_PER_WORKER;
    if (stream->round == NULL) {
        HoloArena *arena = holo_worker_arena(stream->run, 0);
        stream->round = HOLO_ARRAY(arena, FilteredVector *, most);
        stream->round_arenas = HOLO_ARRAY(arena, HoloArena, workers);
        for (uint32_t worker = 0; worker < workers; worker++)
            stream->round_arenas[worker] = holo_arena(stream->run->memory);
    }
    for (uint32_t worker = 0; worker < workers; worker++)
        holo_arena_reset(&stream->round_arenas[worker]);

    uint32_t size = HOLO_MIN(HOLO_MAX(stream->round_size * 4, workers), most);
    stream->round_start = stream->next_segment;
    stream->round_size =
        HOLO_MIN(size, holo_scan_segment_count(stream->scan) - stream->next_segment);
    stream->round_position = 0;
    stream->next_segment += stream->round_size;
    holo_run_each((int)workers, stream->round_size, filter_segment, stream);
}

static void take_from_round(Stream *stream)
{
    FilteredVector **head = &stream->round[stream->round_position];
    if (*head == NULL) {
        stream->round_position++;
        return;
    }
    holo_scanner_revisit(stream->scanner, stream->round_start + stream->round_position,
                         (*head)->index);
    stream->pending = (*head)->rows;
    stream->is_unfiltered = (*head)->has_failed;
    *head = (*head)->next;
}

static void take_from_chunk(Stream *stream)
{
    stream->is_unfiltered = !try_filter(stream->scanner);
    stream->pending = stream->chunk->rows;
}

/* One step toward more pending rows. Returns false at the end of the scan. */
static bool advance(Stream *stream)
{
    if (stream->next_vector < stream->vector_count) {
        if (holo_scanner_enter_vector(stream->scanner, stream->next_vector++))
            take_from_chunk(stream);
        if (stream->pending.count > 0)
            holo_scanner_expect_outputs(stream->scanner);
    } else if (stream->round_position < stream->round_size) {
        take_from_round(stream);
    } else if (stream->next_segment == holo_scan_segment_count(stream->scan)) {
        if (!holo_scanner_enter_memtable(stream->scanner))
            return false;
        take_from_chunk(stream);
    } else if (stream->next_segment == 0 || stream->plan->conditions.count == 0) {
        stream->vector_count = holo_scanner_enter_segment(stream->scanner, stream->next_segment++);
        stream->next_vector = 0;
    } else {
        filter_round(stream);
    }
    return true;
}

static void project(void *argument)
{
    Stream *stream = argument;
    uint64_t start = holo_profile_clock(stream->run);
    stream->columns = holo_chunk_evaluate(stream->chunk, stream->plan->outputs);
    HOLO_PROFILE(stream->run, output, start, stream->chunk->rows.count);
}

/* Returns how many rows the chunk now has, which may be none. */
static uint32_t project_slice(Stream *stream)
{
    HoloSelection *rows = &stream->chunk->rows;
    *rows = holo_selection_first(&stream->pending, stream->is_unfiltered ? 1 : stream->slice_rows);
    if (rows->count > 1 && !attempt(project, stream)) {
        stream->slice_rows = rows->count / 2;
        return 0;
    }
    holo_selection_remove(&stream->pending, rows->bits);
    if (stream->is_unfiltered)
        holo_scanner_filter(stream->scanner);
    if (rows->count == 1)
        project(stream);
    stream->slice_rows = HOLO_MIN(stream->slice_rows * 8, HOLO_VECTOR_ROWS);
    return rows->count;
}

static HoloRows next_rows(HoloResult *result)
{
    Stream *stream = (Stream *)result;
    for (;;) {
        while (stream->pending.count == 0)
            if (!advance(stream))
                return (HoloRows){0};
        uint32_t count = project_slice(stream);
        if (count > 0)
            return (HoloRows){stream->columns, count};
    }
}

HoloResult *holo_stream_create(HoloQueryRun *run, HoloScan *scan, const HoloPlan *plan)
{
    Stream *stream = HOLO_NEW(holo_worker_arena(run, 0), Stream);
    stream->result.next = next_rows;
    stream->run = run;
    stream->scan = scan;
    stream->plan = plan;
    holo_scan_begin_steps(scan);
    stream->scanner = holo_scanner(scan, 0);
    stream->chunk = holo_scanner_chunk(stream->scanner);
    stream->slice_rows = FIRST_SLICE_ROWS;
    return &stream->result;
}
