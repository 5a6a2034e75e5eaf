#include "core/exec/scan.h"
#include "core/exec/steps.h"

typedef struct Lane {
    HoloChunk unused;
    bool has_read_memtable;
    uint32_t next_vector;
    uint32_t vector_count;
} Lane;

typedef struct ScanOperator {
    HoloOperator self;
    const HoloPlan *plan;
    HoloQueryRun own_run; /* which differs in its profile */
    HoloScan *scan;
    HoloLanes lanes;
    _Atomic uint32_t next_segment;
} ScanOperator;

static void open_scan(HoloOperator *self)
{
    ScanOperator *source = (ScanOperator *)self;
    source->scan = holo_scan_create(&source->own_run, source->plan);
    holo_scan_begin_steps(source->scan);
    self->lanes = holo_lanes_for(self->run, holo_plan_segment_rows(source->plan),
                                 holo_scan_segment_count(source->scan));
}

/* Moves to the next rows that may pass. Returns false at the lane's end. */
static bool enter_rows(ScanOperator *source, Lane *lane, HoloScanner *scanner)
{
    uint32_t segments = holo_scan_segment_count(source->scan);
    for (;;) {
        while (lane->next_vector < lane->vector_count)
            if (holo_scanner_enter_vector(scanner, lane->next_vector++))
                return true;
        uint32_t segment = source->next_segment < segments ? source->next_segment++ : segments;
        if (segment >= segments)
            break;
        lane->vector_count = holo_scanner_enter_segment(scanner, segment);
        lane->next_vector = 0;
    }
    lane->has_read_memtable = lane->has_read_memtable || lane->unused.worker != 0 ||
                              !holo_scanner_enter_memtable(scanner);
    return !lane->has_read_memtable;
}

static HoloChunk *next(HoloOperator *self, int index)
{
    ScanOperator *source = (ScanOperator *)self;
    Lane *lane = holo_lane(self->run, &source->lanes, index);
    HoloScanner *scanner = holo_scanner(source->scan, index);
    HoloChunk *chunk = holo_scanner_chunk(scanner);
    while (enter_rows(source, lane, scanner)) {
        holo_scanner_filter(scanner);
        if (chunk->rows.count > 0)
            return chunk;
    }
    return NULL;
}

HoloOperator *holo_scan_operator(HoloQueryRun *run, const HoloPlan *plan, HoloProfile *profile)
{
    ScanOperator *source = HOLO_NEW(holo_worker_arena(run, 0), ScanOperator);
    source->self = (HoloOperator){open_scan, next, holo_no_more_phases, run, .is_plain = true};
    source->plan = plan;
    source->own_run = *run;
    source->own_run.profile = profile;
    source->lanes = holo_lanes(run, sizeof(Lane));
    return &source->self;
}
