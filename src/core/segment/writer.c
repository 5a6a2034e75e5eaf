#include "core/segment/writer.h"

#include "core/base/threads.h"
#include "core/segment/column_writer.h"
#include "core/segment/record_writer.h"

typedef struct Job {
    const HoloVector *columns;
    HoloMemory *memory;
    const uint32_t *order;
    HoloStoredColumn *entries;
    HoloOutput (*parts)[HOLO_PART_COUNT];
    HoloColumnMemo *memos; /* NULL unless both layouts are written */

    /* Only for a segment in rows. */
    HoloFieldContents *fields;
    size_t inline_limit;
} Job;

/* The pieces of an image, as they are made. */
typedef struct Pieces {
    HoloBytes *pieces;
    uint32_t count;
    uint64_t size;
} Pieces;

static void encode_column(void *argument, uint32_t task, int worker)
{
    (void)worker;
    const Job *job = argument;
    uint32_t column = job->order[task];
    HoloColumnTask work = {&job->columns[column], job->memory,
                           job->memos != NULL ? &job->memos[column] : NULL, &job->entries[column],
                           job->parts[column]};
    if (job->fields == NULL) {
        holo_column_encode(work);
        return;
    }
    job->fields[column] = holo_field_encode(work, job->inline_limit);
    if (work.memo != NULL)
        holo_arena_free(&work.memo->arena);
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

static void add_piece(Pieces *pieces, HoloBytes piece)
{
    if (piece.length > 0)
        pieces->pieces[pieces->count++] = piece;
    pieces->size += piece.length;
}

static HoloBytes join_fields(const Job *job, uint32_t count, HoloArena *scratch, HoloArena *arena)
{
    HoloStoredField *stored = (HoloStoredField *)(job->entries + count);
    for (uint32_t column = 0; column < count; column++)
        stored[column] = job->fields[column].field;
    HoloRecords records =
        holo_records_describe(job->entries, stored, count, job->columns[0].count, scratch);
    HoloBytes bytes = holo_records_write(&records, job->columns, job->fields, count,
                                         (HoloStoredRecords *)(stored + count), arena);
    for (uint32_t column = 0; column < count; column++)
        holo_arena_free(&job->fields[column].arena);
    return bytes;
}

static HoloStoredHeader new_header(HoloLayout layout, uint32_t rows, uint32_t column_count)
{
    return (HoloStoredHeader){HOLO_SEGMENT_MAGIC, HOLO_SEGMENT_VERSION, (uint16_t)layout, rows,
                              column_count};
}

/* For HOLO_LAYOUT_BOTH, it adds the columns only. */
static void add_segment(Pieces *pieces, HoloStoredHeader header, const HoloVector *columns,
                        HoloColumnMemo *memos, int workers, HoloArena *arena)
{
    uint32_t count = header.column_count;
    HoloStoredHeader *directory = holo_alloc(arena, holo_directory_size(&header));
    *directory = header;
    HoloArena scratch = holo_arena(arena->memory);
    Job job = {
        .columns = columns,
        .memory = arena->memory,
        .order = order_columns(columns, count, &scratch),
        .entries = (HoloStoredColumn *)(directory + 1),
        .parts = holo_alloc(&scratch, count * sizeof *job.parts),
        .memos = memos,
    };
    if (header.layout == HOLO_LAYOUT_ROWS) {
        job.fields = HOLO_ARRAY(&scratch, HoloFieldContents, count);
        job.inline_limit = holo_inline_limit(columns, count);
    }
    if (workers > 1)
        holo_run_each(workers, count, encode_column, &job);
    else
        for (uint32_t task = 0; task < count; task++)
            encode_column(&job, task, 0);

    add_piece(pieces, (HoloBytes){(const char *)directory, holo_directory_size(&header)});
    for (uint32_t column = 0; column < count; column++)
        add_piece(pieces, join_parts(job.parts[column], arena));
    if (job.fields != NULL)
        add_piece(pieces, join_fields(&job, count, &scratch, arena));
    holo_arena_free(&scratch);
}

HoloSegmentImage holo_segment_encode_as(HoloLayout layout, const HoloVector *columns,
                                        uint32_t column_count, int workers, HoloArena *arena)
{
    uint32_t rows = column_count > 0 ? columns[0].count : 0;
    if (rows < 1 || rows > HOLO_SEGMENT_ROWS)
        holo_raise(HOLO_INTERNAL, "a segment cannot hold %u rows of %u columns", rows,
                   column_count);
    Pieces pieces = {.pieces = HOLO_ARRAY(arena, HoloBytes, 2 * column_count + 3)};
    HoloColumnMemo *memos =
        layout == HOLO_LAYOUT_BOTH ? HOLO_ARRAY(arena, HoloColumnMemo, column_count) : NULL;
    for (uint32_t column = 0; memos != NULL && column < column_count; column++)
        memos[column] = (HoloColumnMemo){.arena = holo_arena(arena->memory)};
    add_segment(&pieces, new_header(layout, rows, column_count), columns, memos, workers, arena);
    if (layout == HOLO_LAYOUT_BOTH)
        add_segment(&pieces, new_header(HOLO_LAYOUT_ROWS, rows, column_count), columns, memos,
                    workers, arena);
    return (HoloSegmentImage){rows, pieces.count, pieces.pieces, pieces.size, layout};
}

HoloSegmentImage holo_segment_encode(const HoloVector *columns, uint32_t column_count, int workers,
                                     HoloArena *arena)
{
    return holo_segment_encode_as(HOLO_LAYOUT_COLUMNS, columns, column_count, workers, arena);
}

HoloSegmentImage holo_segment_without_columns(uint32_t rows, HoloArena *arena)
{
    HoloStoredHeader *header = HOLO_NEW(arena, HoloStoredHeader);
    *header = new_header(HOLO_LAYOUT_COLUMNS, rows, 0);
    HoloBytes *piece = HOLO_NEW(arena, HoloBytes);
    *piece = (HoloBytes){(const char *)header, sizeof *header};
    return (HoloSegmentImage){rows, 1, piece, sizeof *header, HOLO_LAYOUT_COLUMNS};
}
