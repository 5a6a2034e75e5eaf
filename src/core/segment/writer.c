#include "core/segment/writer.h"

#include "core/base/threads.h"
#include "core/segment/column_writer.h"

typedef struct Job {
    const HoloVector *columns;
    HoloMemory *memory;
    const uint32_t *order;
    HoloStoredColumn *entries;
    HoloOutput (*parts)[HOLO_PART_COUNT];
} Job;

static void encode_column(void *argument, uint32_t task, int worker)
{
    (void)worker;
    const Job *job = argument;
    uint32_t column = job->order[task];
    holo_column_encode(&job->columns[column], job->memory, &job->entries[column],
                       job->parts[column]);
}

/* Strings take the longest, so they start first. */
static const uint32_t *order_columns(const HoloVector *columns, uint32_t count, HoloArena *arena)
{
    uint32_t *order = HOLO_ARRAY(arena, uint32_t, count);
    uint32_t front = 0;
    uint32_t back = count;
    for (uint32_t column = 0; column < count; column++)
        order[columns[column].type == HOLO_BYTES ? front++ : --back] = column;
    return order;
}

static HoloBytes join_parts(HoloOutput *parts, HoloArena *arena)
{
    size_t size = 0;
    for (int part = 0; part < HOLO_PART_COUNT; part++)
        size += parts[part].size;
    char *joined = holo_alloc_aligned(arena, size, 1);
    char *to = joined;
    for (int part = 0; part < HOLO_PART_COUNT; part++) {
        if (parts[part].size > 0)
            memcpy(to, parts[part].buffer.data, parts[part].size);
        to += parts[part].size;
        holo_output_free(&parts[part]);
    }
    return (HoloBytes){joined, size};
}

HoloSegmentImage holo_segment_encode(const HoloVector *columns, uint32_t column_count, int workers,
                                     HoloArena *arena)
{
    uint32_t rows = column_count > 0 ? columns[0].count : 0;
    if (rows < 1 || rows > HOLO_SEGMENT_ROWS)
        holo_raise(HOLO_INTERNAL, "a segment cannot hold %u rows of %u columns", rows,
                   column_count);
    size_t directory_size = sizeof(HoloStoredHeader) + column_count * sizeof(HoloStoredColumn);
    HoloStoredHeader *header = holo_alloc(arena, directory_size);
    *header = (HoloStoredHeader){HOLO_SEGMENT_MAGIC, HOLO_SEGMENT_VERSION, rows, column_count};

    HoloArena scratch = holo_arena(arena->memory);
    Job job = {
        .columns = columns,
        .memory = arena->memory,
        .order = order_columns(columns, column_count, &scratch),
        .entries = (HoloStoredColumn *)(header + 1),
        .parts = holo_alloc(&scratch, column_count * sizeof *job.parts),
    };
    if (workers > 1)
        holo_run_each(workers, column_count, encode_column, &job);
    else
        for (uint32_t task = 0; task < column_count; task++)
            encode_column(&job, task, 0);

    HoloBytes *pieces = HOLO_ARRAY(arena, HoloBytes, column_count + 1);
    pieces[0] = (HoloBytes){(const char *)header, directory_size};
    HoloSegmentImage image = {rows, 1, pieces, directory_size};
    for (uint32_t column = 0; column < column_count; column++) {
        HoloBytes piece = join_parts(job.parts[column], arena);
        if (piece.length > 0)
            pieces[image.piece_count++] = piece;
        image.size += piece.length;
    }
    holo_arena_free(&scratch);
    return image;
}

HoloSegmentImage holo_segment_without_columns(uint32_t rows, HoloArena *arena)
{
    HoloStoredHeader *header = HOLO_NEW(arena, HoloStoredHeader);
    *header = (HoloStoredHeader){HOLO_SEGMENT_MAGIC, HOLO_SEGMENT_VERSION, rows, 0};
    HoloBytes *piece = HOLO_NEW(arena, HoloBytes);
    *piece = (HoloBytes){(const char *)header, sizeof *header};
    return (HoloSegmentImage){rows, 1, piece, sizeof *header};
}
