#include "core/exec/scan.h"

#include <stdlib.h>

#include "core/base/threads.h"
#include "core/exec/filter.h"
#include "core/exec/lookahead.h"
#include "core/exec/operator.h"

struct HoloScan {
    HoloQueryRun *run;
    const HoloPlan *plan;
    HoloMorsel *morsels;
    uint32_t morsel_count;
    uint64_t segment_rows;
    HoloScanner **scanners;
    uint32_t next_memtable;

    HoloSink *sink;
    const HoloSortKey *preference; /* the sink's, if rows may be dropped for it unfiltered */
    _Atomic uint32_t next_morsel;
    HoloLookahead *lookahead; /* NULL if no segment is remote */
};

typedef struct ScannerZones {
    HoloZones zones;
    HoloScanner *scanner;
} ScannerZones;

typedef struct Column {
    HoloColumnReader *reader;
    const HoloMorsel *morsel; /* that the reader is open on */
} Column;

struct HoloScanner {
    HoloBatch batch;               /* the current vector */
    HoloMorselZones segment_zones; /* of the current morsel */
    ScannerZones vector_zones;
    HoloScan *scan;
    HoloArena *arena;
    HoloFilter *filter;
    Column *columns;
    HoloColumnReader *first_reader;
    const HoloMorsel *morsel;
    uint32_t vector_index;
    bool is_revisiting;
    HoloChunk chunk;
};

static uint32_t morsel_number(const HoloScanner *scanner)
{
    return (uint32_t)(scanner->morsel - scanner->scan->morsels);
}

static HoloColumnReader *move_reader(HoloScanner *scanner, uint32_t index)
{
    const HoloMorsel *morsel = scanner->morsel;
    Column *column = &scanner->columns[index];
    if (holo_morsel_summary(morsel, index) == NULL)
        return NULL;
    if (column->reader == NULL)
        column->reader = holo_column_reader_join(&scanner->first_reader, scanner->arena);
    const HoloSegment *segment = holo_morsel_segment(morsel)->segment;
    HoloLookahead *ahead = holo_segment_is_remote(segment) ? scanner->scan->lookahead : NULL;
    if (ahead != NULL)
        holo_lookahead_note_read(ahead, scanner->chunk.worker, morsel_number(scanner), index);
    if (ahead != NULL && scanner->is_revisiting && holo_lookahead_is_tested(ahead, index))
        holo_column_reader_reopen(column->reader, segment, morsel->table->columns[index].stored);
    else
        holo_column_reader_open(column->reader, segment, morsel->table->columns[index].stored);
    column->morsel = morsel;
    return column->reader;
}

static HoloColumnReader *open_reader(HoloScanner *scanner, uint32_t index)
{
    const Column *column = &scanner->columns[index];
    return column->morsel == scanner->morsel ? column->reader : move_reader(scanner, index);
}

static HoloZone vector_zone(HoloZones *zones, uint32_t column)
{
    HoloScanner *scanner = ((ScannerZones *)zones)->scanner;
    HoloColumnReader *reader = open_reader(scanner, column);
    return reader != NULL ? holo_column_reader_zone(reader, scanner->vector_index)
                          : holo_morsel_zone(scanner->morsel, column);
}

typedef struct RowIdRequest {
    const HoloScanner *scanner;
    const HoloSelection *rows;
    int64_t *ids;
} RowIdRequest;

static void fetch_row_ids(void *argument)
{
    const RowIdRequest *request = argument;
    const HoloMorsel *morsel = request->scanner->morsel;
    morsel->table->row_ids(morsel->table, morsel->segment, request->scanner->vector_index,
                           request->rows, request->ids);
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    HoloScanner *scanner = (HoloScanner *)batch;
    HoloColumnReader *reader = open_reader(scanner, column);
    if (reader != NULL)
        return holo_column_reader_read(reader, scanner->vector_index, rows, arena);

    const HoloTableColumn *source = &scanner->morsel->table->columns[column];
    if (!source->is_row_id)
        return holo_vector_constant(source->type, source->missing, rows->count, arena);
    RowIdRequest request = {scanner, rows, HOLO_ARRAY(arena, int64_t, rows->span)};
    holo_host_call(fetch_row_ids, &request);
    return (HoloVector){.type = HOLO_INT, .count = rows->count, .ints = request.ids};
}

/* Once the morsels have their order. */
static void prepare_lookahead(HoloScan *scan)
{
    for (uint32_t i = 0; i < scan->morsel_count && scan->lookahead == NULL; i++)
        if (holo_segment_is_remote(holo_morsel_segment(&scan->morsels[i])->segment))
            scan->lookahead =
                holo_lookahead_create(scan->plan, scan->morsels, scan->morsel_count, scan->sink,
                                      scan->preference, holo_worker_arena(scan->run, 0));
    if (scan->lookahead != NULL && scan->run->profile != NULL)
        scan->run->profile->has_remote_segments = true;
}

HoloScan *holo_scan_create(HoloQueryRun *run, const HoloPlan *plan)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    HoloScan *scan = HOLO_NEW(arena, HoloScan);
    scan->run = run;
    scan->plan = plan;
    scan->scanners = HOLO_ZEROS(arena, HoloScanner *, run->workers);
    for (uint32_t table = 0; table < plan->table_count; table++)
        scan->morsel_count += plan->tables[table]->segment_count;
    HoloMorsel *morsel = scan->morsels = HOLO_ARRAY(arena, HoloMorsel, scan->morsel_count);
    for (uint32_t table = 0; table < plan->table_count; table++)
        for (uint32_t segment = 0; segment < plan->tables[table]->segment_count; segment++) {
            *morsel = (HoloMorsel){.table = plan->tables[table], .segment = segment};
            scan->segment_rows += holo_segment_rows(holo_morsel_segment(morsel++)->segment);
        }
    return scan;
}

void holo_scan_begin_steps(HoloScan *scan)
{
    prepare_lookahead(scan);
}

uint32_t holo_scan_segment_count(const HoloScan *scan)
{
    return scan->morsel_count;
}

HoloScanner *holo_scanner(HoloScan *scan, int worker)
{
    if (scan->scanners[worker] != NULL)
        return scan->scanners[worker];
    HoloArena *arena = holo_worker_arena(scan->run, worker);
    HoloScanner *scanner = HOLO_NEW(arena, HoloScanner);
    scanner->batch.read = read_column;
    scanner->vector_zones = (ScannerZones){{vector_zone, NULL}, scanner};
    scanner->scan = scan;
    scanner->arena = arena;
    scanner->filter = holo_filter_create(scan->plan->conditions, arena);
    scanner->columns = HOLO_ZEROS(arena, Column, scan->plan->column_count);
    scanner->chunk.worker = worker;
    scanner->chunk.evaluator = holo_evaluator_create(arena);
    return scan->scanners[worker] = scanner;
}

HoloChunk *holo_scanner_chunk(HoloScanner *scanner)
{
    return &scanner->chunk;
}

static bool sink_may_keep(const HoloScanner *scanner, HoloZones *zones)
{
    const HoloScan *scan = scanner->scan;
    return scan->preference == NULL ||
           scan->sink->may_keep(scan->sink, scanner->chunk.worker,
                                zones->zone(zones, scan->preference->column));
}

static void move_to_morsel(HoloScanner *scanner, uint32_t segment, bool is_revisiting)
{
    scanner->morsel = &scanner->scan->morsels[segment];
    scanner->segment_zones = holo_morsel_zones(scanner->morsel, true);
    scanner->is_revisiting = is_revisiting;
}

uint32_t holo_scanner_enter_segment(HoloScanner *scanner, uint32_t segment)
{
    holo_poll();
    move_to_morsel(scanner, segment, false);
    HoloZones *zones = &scanner->segment_zones.zones;
    if (!sink_may_keep(scanner, zones) || !holo_filter_enter_segment(scanner->filter, zones)) {
        HOLO_TALLY(scanner->scan->run, segments_skipped, 1);
        return 0;
    }
    HOLO_TALLY(scanner->scan->run, segments_read, 1);
    uint32_t rows = holo_segment_rows(holo_morsel_segment(scanner->morsel)->segment);
    return (rows + HOLO_VECTOR_ROWS - 1) / HOLO_VECTOR_ROWS;
}

static void select_visible_rows(HoloScanner *scanner)
{
    const HoloTableSegment *segment = holo_morsel_segment(scanner->morsel);
    uint32_t first_row = scanner->vector_index * HOLO_VECTOR_ROWS;
    uint32_t rest = holo_segment_rows(segment->segment) - first_row;
    scanner->batch.count = HOLO_MIN(rest, HOLO_VECTOR_ROWS);
    holo_chunk_begin(&scanner->chunk, &scanner->batch);
    scanner->chunk.zones = &scanner->vector_zones.zones;
    scanner->chunk.segment_zones = &scanner->segment_zones.zones;
    if (segment->hidden != NULL)
        holo_selection_remove(&scanner->chunk.rows, segment->hidden + first_row / 64);
}

bool holo_scanner_enter_vector(HoloScanner *scanner, uint32_t vector_index)
{
    HoloQueryRun *run = scanner->scan->run;
    uint64_t start = holo_profile_clock(run);
    holo_poll();
    scanner->vector_index = vector_index;
    HoloZones *zones = &scanner->vector_zones.zones;
    if (sink_may_keep(scanner, zones) && holo_filter_enter_vector(scanner->filter, zones)) {
        select_visible_rows(scanner);
    } else {
        holo_select_none(&scanner->chunk.rows, 0);
        HOLO_TALLY(run, vectors_skipped, 1);
    }
    HOLO_PROFILE(run, scan, start, scanner->chunk.rows.count);
    return scanner->chunk.rows.count > 0;
}

void holo_scanner_expect_outputs(HoloScanner *scanner)
{
    if (holo_segment_is_remote(holo_morsel_segment(scanner->morsel)->segment))
        holo_lookahead_note_survivors(scanner->scan->lookahead, scanner->chunk.worker,
                                      morsel_number(scanner));
}

void holo_scanner_revisit(HoloScanner *scanner, uint32_t segment, uint32_t vector_index)
{
    move_to_morsel(scanner, segment, true);
    scanner->vector_index = vector_index;
    holo_filter_enter_rows(scanner->filter);
    select_visible_rows(scanner);
}

typedef struct MemtableRequest {
    HoloScan *scan;
    HoloBatch *batch;
} MemtableRequest;

static void fetch_memtable_rows(void *argument)
{
    MemtableRequest *request = argument;
    HoloScan *scan = request->scan;
    while (request->batch == NULL && scan->next_memtable < scan->plan->table_count) {
        HoloTable *table = scan->plan->tables[scan->next_memtable];
        request->batch = table->next_rows(table);
        scan->next_memtable += request->batch == NULL;
    }
}

bool holo_scanner_enter_memtable(HoloScanner *scanner)
{
    HoloQueryRun *run = scanner->scan->run;
    uint64_t start = holo_profile_clock(run);
    holo_poll();
    MemtableRequest request = {.scan = scanner->scan};
    holo_host_call(fetch_memtable_rows, &request);
    uint32_t count = request.batch != NULL ? request.batch->count : 0;
    if (request.batch != NULL) {
        holo_filter_enter_rows(scanner->filter);
        holo_chunk_begin(&scanner->chunk, request.batch);
    }
    HOLO_TALLY(run, memtable_rows, count);
    HOLO_PROFILE(run, scan, start, count);
    return request.batch != NULL;
}

void holo_scanner_filter(HoloScanner *scanner)
{
    HoloQueryRun *run = scanner->scan->run;
    uint64_t start = holo_profile_clock(run);
    holo_filter_apply(scanner->filter, &scanner->chunk);
    HOLO_PROFILE(run, filter, start, scanner->chunk.rows.count);
}

static void push_chunk(HoloScanner *scanner)
{
    const HoloScan *scan = scanner->scan;
    HoloChunk *chunk = &scanner->chunk;
    /* Comparing strings may cost more than the conditions that it would spare. */
    if (scan->preference != NULL && scan->plan->conditions.count > 0 && chunk->rows.count > 0 &&
        scan->plan->tables[0]->columns[scan->preference->column].type != HOLO_BYTES)
        scan->sink->narrow(scan->sink, chunk);
    holo_scanner_filter(scanner);
    if (chunk->rows.count > 0)
        scan->sink->consume(scan->sink, chunk);
}

static bool try_summary(HoloScanner *scanner)
{
    HoloSink *sink = scanner->scan->sink;
    if (sink->can_summarize == NULL || !holo_filter_passes_segment(scanner->filter) ||
        !sink->can_summarize(sink, scanner->morsel))
        return false;
    sink->summarize(sink, scanner->chunk.worker, scanner->morsel);
    uint32_t rows = holo_segment_rows(holo_morsel_segment(scanner->morsel)->segment);
    HOLO_TALLY(scanner->scan->run, scan.rows, rows);
    HOLO_TALLY(scanner->scan->run, filter.rows, rows);
    return true;
}

static void push_rows(void *argument, int worker)
{
    HoloScan *scan = argument;
    HoloScanner *scanner = holo_scanner(scan, worker);
    while (worker == 0 && holo_scanner_enter_memtable(scanner))
        push_chunk(scanner);

    /* Rows tend to arrive in rising order, so the greatest are at a segment's end. */
    bool is_backward = scan->preference != NULL && scan->preference->descending;
    for (uint32_t next = scan->next_morsel++; next < scan->morsel_count;
         next = scan->next_morsel++) {
        uint32_t vectors = holo_scanner_enter_segment(scanner, next);
        if (vectors > 0 && try_summary(scanner))
            continue;
        for (uint32_t i = 0; i < vectors; i++)
            if (holo_scanner_enter_vector(scanner, is_backward ? vectors - 1 - i : i))
                push_chunk(scanner);
    }
}

static int compare_promise(const void *left_morsel, const void *right_morsel, void *argument)
{
    const HoloScan *scan = argument;
    const HoloZone *left = &((const HoloMorsel *)left_morsel)->preferred;
    const HoloZone *right = &((const HoloMorsel *)right_morsel)->preferred;
    if (!left->has_bounds || !right->has_bounds)
        return right->has_bounds - left->has_bounds;
    HoloType type = scan->plan->tables[0]->columns[scan->preference->column].type;
    return scan->preference->descending ? holo_value_compare(type, NULL, right->max, left->max)
                                        : holo_value_compare(type, NULL, left->min, right->min);
}

void holo_scan_into(HoloScan *scan, HoloSink *sink)
{
    scan->sink = sink;
    if (sink->preference != NULL && !holo_any_can_fail(scan->plan->conditions)) {
        scan->preference = sink->preference;
        for (uint32_t i = 0; i < scan->morsel_count; i++)
            scan->morsels[i].preferred =
                holo_morsel_zone(&scan->morsels[i], sink->preference->column);
        qsort_r(scan->morsels, scan->morsel_count, sizeof(HoloMorsel), compare_promise, scan);
    }
    prepare_lookahead(scan);
    holo_run_workers(holo_lanes_for(scan->run, scan->segment_rows, scan->morsel_count), push_rows,
                     scan);
}
