#include "pg/load/sink.h"

#include "commands/copyfrom_internal.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "pg/bridge/host.h"
#include "pg/bridge/settings.h"

/* The budget for stages is half of the memory that the role may use, within these bounds. */
#define LEAST_BUDGET ((size_t)128 << 20)
#define MOST_BUDGET ((size_t)384 << 20)

/* A stage under both of these goes to the memtable. */
#define FEW_ROWS 2048
#define FEW_BYTES ((size_t)1 << 20)

/* A partition with this many rows is written once a segment's worth of lines has passed it by. */
#define ROWS_WORTH_SWEEPING (HOLO_SEGMENT_ROWS / 8)

/* Heap's COPY indexes the rows that it holds when they reach either of these. */
#define HEAP_BATCH_ROWS 1000
#define HEAP_BATCH_BYTES 65535

/* A little more of a line than an error's context shows. */
#define QUOTED_BYTES 112

#define MOST_PARCELS 8

/* After a guess that keys are new has mostly failed, so many stages go by before the next. */
#define STAGES_BETWEEN_GUESSES 7

/* A stage that has left its bin. */
typedef struct Parcel {
    HoloJob job;
    HoloBin *bin;
    HoloStage *stage;
    uint64 first_line;
    HoloArena arena;
    const HoloSegmentImage *image;
} Parcel;

struct HoloSink {
    CopyFromState copy;
    HoloConflictAction on_conflict;
    uint64 ignored;
    EState *estate;
    HoloCrew *crew;
    HoloMemory *stages;
    HoloMemory *scratch;
    size_t budget;
    size_t backlog_cost;
    List *bins;
    uint64 swept_line;

    Parcel parcels[MOST_PARCELS];
    uint64 shipped;
    uint64 written;
    uint32 parcel_limit;

    /* Cleared stages like those of the target that was written last, which save growing new ones.
     */
    HoloStage *spares[MOST_PARCELS];
    uint32 spare_count;
    const HoloTarget *spare_target;

    /* What heap's COPY would hold now, and the last line that it would have indexed. */
    uint32 batch_rows;
    size_t batch_bytes;
    uint64 settled_line;

    /* After a failure, only the rows up to this line matter. */
    uint64 last_line;
};

static size_t choose_budget(void)
{
    int allowed_kb = holo_settings.total_memory_kb;
    if (holo_settings.role_memory_kb > 0)
        allowed_kb = Min(allowed_kb, holo_settings.role_memory_kb);
    return Min(Max((size_t)allowed_kb * 1024 / 2, LEAST_BUDGET), MOST_BUDGET);
}

HoloSink *holo_sink_create(CopyFromState copy, HoloConflictAction on_conflict, EState *estate,
                           HoloCrew *crew, int workers)
{
    HoloSink *sink = MemoryContextAlloc(estate->es_query_cxt, sizeof *sink);
    *sink = (HoloSink){
        .copy = copy,
        .on_conflict = on_conflict,
        .estate = estate,
        .crew = crew,
        .stages = holo_context_memory(estate->es_query_cxt),
        .scratch = holo_context_memory(estate->es_query_cxt),
        .budget = choose_budget(),
        /* When the backend stops to encode one, there is still one left for the next thread. */
        .parcel_limit = workers == 1 ? 1 : Min(workers + 1, MOST_PARCELS),
        .last_line = PG_UINT64_MAX,
    };
    return sink;
}

HoloBin *holo_sink_bin(HoloSink *sink, ResultRelInfo *table)
{
    /* That field is reserved for COPY, whose own code never sees this ResultRelInfo. */
    HoloBin *bin = (HoloBin *)table->ri_CopyMultiInsertBuffer;
    if (bin != NULL)
        return bin;
    MemoryContext before = MemoryContextSwitchTo(sink->estate->es_query_cxt);
    bin = palloc0(sizeof *bin);
    holo_target_init(&bin->target, sink->copy, sink->on_conflict, sink->estate, table);
    if (bin->target.has_origins)
        bin->backlog = holo_backlog_create(&bin->target, sink->scratch);
    sink->bins = lappend(sink->bins, bin);
    MemoryContextSwitchTo(before);
    table->ri_CopyMultiInsertBuffer = (struct CopyMultiInsertBuffer *)bin;
    return bin;
}

static bool matters(const HoloSink *sink, const HoloTarget *target, uint64 first_line)
{
    return sink->last_line == PG_UINT64_MAX ||
           (target->table->ri_NumIndices > 0 && first_line <= sink->last_line);
}

static void drop_spare(HoloSink *sink)
{
    holo_stage_destroy(sink->spares[--sink->spare_count]);
}

static void keep_spare(HoloSink *sink, const HoloTarget *target, HoloStage *stage)
{
    bool is_alike = sink->spare_count > 0 && holo_targets_stage_alike(sink->spare_target, target);
    while (sink->spare_count > (is_alike ? MOST_PARCELS - 1 : 0))
        drop_spare(sink);
    holo_stage_clear(stage);
    sink->spares[sink->spare_count++] = stage;
    sink->spare_target = target;
}

static Parcel *oldest_parcel(HoloSink *sink)
{
    return sink->written < sink->shipped ? &sink->parcels[sink->written % MOST_PARCELS] : NULL;
}

static void settle(HoloSink *sink, HoloBin *bin)
{
    sink->backlog_cost -= holo_backlog_cost(bin->backlog);
    HoloSettlement settlement = holo_backlog_settle(bin->backlog, sink->last_line);
    sink->ignored += settlement.ignored;
    if (settlement.was_mostly_taken_back)
        bin->stages_to_upsert = STAGES_BETWEEN_GUESSES;
}

uint64 holo_sink_ignored(const HoloSink *sink)
{
    return sink->ignored;
}

static void write_parcel(HoloSink *sink, Parcel *parcel)
{
    HoloBacklog *backlog = parcel->bin->backlog;
    const ItemPointerData *ids = NULL;
    if (parcel->image == NULL && sink->on_conflict != HOLO_CONFLICT_FAILS)
        settle(sink, parcel->bin);
    else
        ids = holo_target_write(&parcel->bin->target, parcel->stage, parcel->image, &parcel->arena);
    if (backlog == NULL)
        return;
    sink->backlog_cost -= holo_backlog_cost(backlog);
    holo_backlog_add(backlog, parcel->stage, ids);
    sink->backlog_cost += holo_backlog_cost(backlog);
    if (!holo_backlog_gains_by_waiting(backlog))
        settle(sink, parcel->bin);
}

static void write_oldest(HoloSink *sink)
{
    Parcel *parcel = oldest_parcel(sink);
    holo_crew_await(sink->crew, &parcel->job);
    sink->written++;
    if (matters(sink, &parcel->bin->target, parcel->first_line))
        write_parcel(sink, parcel);
    holo_arena_free(&parcel->arena);
    keep_spare(sink, &parcel->bin->target, parcel->stage);
}

/* Runs on any thread. */
static void encode_parcel(void *argument)
{
    Parcel *parcel = argument;
    parcel->image = holo_target_encode(&parcel->bin->target, parcel->stage, &parcel->arena);
}

static void ship(HoloSink *sink, HoloBin *bin)
{
    Parcel *parcel = &sink->parcels[sink->shipped++ % MOST_PARCELS];
    *parcel = (Parcel){
        .bin = bin,
        .stage = bin->stage,
        .first_line = bin->first_line,
        .arena = holo_arena(sink->scratch),
    };
    bool is_small =
        holo_stage_rows(bin->stage) < FEW_ROWS && holo_stage_bytes(bin->stage) < FEW_BYTES;
    bool is_upserted = bin->stages_to_upsert > 0;
    bin->stages_to_upsert -= is_upserted;
    if (bin->target.takes_segments && !is_upserted && (bin->was_filled || !is_small))
        holo_crew_post(sink->crew, &parcel->job, HOLO_JOB_LONG, encode_parcel, parcel);
    else
        parcel->job.is_done = true;
    bin->was_filled = holo_stage_is_full(bin->stage);
    bin->stage = NULL;
    while (sink->shipped - sink->written >= sink->parcel_limit)
        write_oldest(sink);
}

void holo_sink_drain(HoloSink *sink)
{
    while (oldest_parcel(sink) != NULL)
        write_oldest(sink);
}

void holo_sink_flush(HoloSink *sink)
{
    ListCell *cell;
    foreach (cell, sink->bins) {
        HoloBin *bin = lfirst(cell);
        if (bin->stage != NULL && matters(sink, &bin->target, bin->first_line))
            ship(sink, bin);
    }
    holo_sink_drain(sink);
    foreach (cell, sink->bins)
        if (((HoloBin *)lfirst(cell))->backlog != NULL)
            settle(sink, lfirst(cell));
    sink->batch_rows = 0;
    sink->batch_bytes = 0;
}

int holo_sink_stage_count(const HoloSink *sink)
{
    int count = 0;
    ListCell *cell;
    foreach (cell, sink->bins)
        count += ((const HoloBin *)lfirst(cell))->stage != NULL;
    return count;
}

static size_t memory_used(const HoloSink *sink)
{
    return holo_memory_used(sink->stages) + sink->backlog_cost;
}

static void settle_largest(HoloSink *sink)
{
    HoloBin *largest = NULL;
    ListCell *cell;
    foreach (cell, sink->bins) {
        HoloBin *bin = lfirst(cell);
        if (bin->backlog != NULL && (largest == NULL || holo_backlog_cost(bin->backlog) >
                                                            holo_backlog_cost(largest->backlog)))
            largest = bin;
    }
    if (largest != NULL)
        settle(sink, largest);
}

static size_t bytes_in(const ListCell *cell)
{
    const HoloBin *bin = lfirst(cell);
    return bin->stage == NULL ? 0 : holo_stage_bytes(bin->stage);
}

static int compare_fullest_first(const ListCell *left, const ListCell *right)
{
    return (bytes_in(left) < bytes_in(right)) - (bytes_in(left) > bytes_in(right));
}

/* Empties the fullest bins, enough of them at once to keep the crew busy. */
static void make_room(HoloSink *sink)
{
    List *bins = list_copy(sink->bins);
    list_sort(bins, compare_fullest_first);
    ListCell *cell;
    foreach (cell, bins) {
        HoloBin *bin = lfirst(cell);
        if (bin->stage != NULL && memory_used(sink) > sink->budget / 8 * 7)
            ship(sink, bin);
    }
    list_free(bins);
}

/* Input is often in the order of its partitions, and those it has left need not wait for its end.
 */
static void sweep(HoloSink *sink)
{
    ListCell *cell;
    foreach (cell, sink->bins) {
        HoloBin *bin = lfirst(cell);
        if (!bin->is_active && bin->stage != NULL &&
            holo_stage_rows(bin->stage) >= ROWS_WORTH_SWEEPING)
            ship(sink, bin);
        bin->is_active = false;
    }
    sink->swept_line = sink->copy->cur_lineno;
}

void holo_sink_keep_up(HoloSink *sink, HoloBin *bin)
{
    if (bin->stage != NULL && holo_stage_is_full(bin->stage))
        ship(sink, bin);
    if (sink->copy->cur_lineno - sink->swept_line >= HOLO_SEGMENT_ROWS)
        sweep(sink);
    while (oldest_parcel(sink) != NULL && oldest_parcel(sink)->job.is_done)
        write_oldest(sink);
    while (memory_used(sink) > sink->budget) {
        if (sink->backlog_cost > sink->budget / 2)
            settle_largest(sink);
        else if (sink->spare_count > 0)
            drop_spare(sink);
        else if (oldest_parcel(sink) != NULL)
            write_oldest(sink);
        else
            make_room(sink);
    }
}

/* A spare is large, so it goes only to a bin that has needed one. */
static void prepare_bin(HoloSink *sink, HoloBin *bin, uint64 line)
{
    bin->is_active = true;
    if (bin->stage != NULL)
        return;
    bool takes_spare =
        sink->spare_count > 0 &&
        (sink->spare_target == &bin->target ||
         (bin->was_filled && holo_targets_stage_alike(sink->spare_target, &bin->target)));
    bin->first_line = line;
    bin->stage = takes_spare ? sink->spares[--sink->spare_count]
                             : holo_target_create_stage(&bin->target, sink->stages);
}

static void count_as_heap_would(HoloSink *sink, HoloLine line)
{
    sink->batch_bytes += line.length;
    if (++sink->batch_rows >= HEAP_BATCH_ROWS || sink->batch_bytes >= HEAP_BATCH_BYTES) {
        sink->settled_line = line.number;
        sink->batch_rows = 0;
        sink->batch_bytes = 0;
    }
}

void holo_sink_add_row(HoloSink *sink, HoloBin *bin, HoloValue *values, bool *nulls)
{
    HoloLine line = {sink->copy->cur_lineno, (uint32)sink->copy->line_buf.len};
    prepare_bin(sink, bin, line.number);
    if (bin->target.has_origins) {
        int last = bin->target.column_count;
        values[last].integer = holo_origin(line.number, holo_stage_rows(bin->stage));
        nulls[last] = false;
        count_as_heap_would(sink, line);
    }
    if (bin->target.quotes_lines) {
        int last = bin->target.column_count + 1;
        values[last].bytes = (HoloBytes){sink->copy->line_buf.data, Min(line.length, QUOTED_BYTES)};
        nulls[last] = line.length == 0;
        sink->settled_line = line.number;
    }
    holo_stage_add_row(bin->stage, values, nulls);
    holo_sink_keep_up(sink, bin);
}

uint32 holo_sink_room(const HoloBin *bin)
{
    uint32 staged = bin->stage == NULL ? 0 : holo_stage_rows(bin->stage);
    return Min(HOLO_SEGMENT_ROWS - staged, HOLO_VECTOR_ROWS);
}

void holo_sink_count_lines(HoloSink *sink, const HoloLine *lines, uint32 count)
{
    for (uint32 line = 0; line < count; line++)
        count_as_heap_would(sink, lines[line]);
}

void holo_sink_add_rows(HoloSink *sink, HoloBin *bin, HoloVector *columns, const HoloLine *lines,
                        const uint16 *places)
{
    int64 origins[HOLO_VECTOR_ROWS];
    uint32 count = columns->count;
    prepare_bin(sink, bin,
                bin->target.has_origins ? lines[places != NULL ? *places : 0].number : 0);
    if (bin->target.has_origins) {
        uint32 staged = holo_stage_rows(bin->stage);
        for (uint32 row = 0; row < count; row++)
            origins[row] =
                holo_origin(lines[places != NULL ? places[row] : row].number, staged + row);
        columns[bin->target.column_count] =
            (HoloVector){.type = HOLO_INT, .count = count, .ints = origins};
    }
    holo_stage_add_vectors(bin->stage, columns, count);
    columns[bin->target.column_count].values = NULL;
}

/*
 * Whether the statement can go on a little after an error, with no subtransaction to clean up. That
 * rules out one from a function that took on another user.
 */
static bool is_about_a_row(int sqlstate, Oid user)
{
    int category = ERRCODE_TO_CATEGORY(sqlstate);
    return GetUserId() == user &&
           (category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_PLPGSQL_ERROR ||
            category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION);
}

/* Returns the task's error, if an earlier row may have one too. Raises any other. */
static ErrorData *attempt(HoloSink *sink, HoloTask task, void *argument)
{
    MemoryContext context = CurrentMemoryContext;
    Oid user = GetUserId();
    ErrorData *volatile error = NULL;
    PG_TRY();
    {
        task(argument);
    }
    PG_CATCH();
    {
        if (sink->settled_line == 0 || sink->on_conflict != HOLO_CONFLICT_FAILS ||
            !is_about_a_row(geterrcode(), user))
            PG_RE_THROW();
        MemoryContextSwitchTo(context);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    return error;
}

static void flush_task(void *sink)
{
    holo_sink_flush(sink);
}

void holo_sink_run(HoloSink *sink, HoloTask task, void *argument)
{
    ErrorData *error = attempt(sink, task, argument);
    if (error == NULL)
        return;
    for (ErrorData *earlier = error; earlier != NULL; earlier = attempt(sink, flush_task, sink)) {
        error = earlier;
        sink->last_line = Min(sink->settled_line, sink->copy->cur_lineno - 1);
        sink->copy->cur_attname = NULL;
    }
    ReThrowError(error);
}
