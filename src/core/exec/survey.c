#include "core/exec/survey.h"

#include "core/exec/morsel.h"
#include "core/exec/scan.h"

#define SAMPLED_SEGMENTS 4
#define SAMPLED_VECTORS 4

/* Of each vector, so many rows are enough, and spare a costly condition. */
#define SAMPLED_ROWS 512

/* A segment with fewer values than this share of its rows probably has most of its table's. */
#define SATURATED_SHARE 0.1

static bool has_remote_segments(const HoloPlan *plan)
{
    for (uint32_t table = 0; table < plan->table_count; table++)
        for (uint32_t i = 0; i < plan->tables[table]->segment_count; i++)
            if (holo_segment_is_remote(plan->tables[table]->segments[i].segment))
                return true;
    return false;
}

/* Zones say which vectors count, and each of the few that are read stands for its neighbours. */
static double sample_segment(HoloScanner *scanner, uint32_t segment)
{
    uint32_t vectors = holo_scanner_enter_segment(scanner, segment);
    uint16_t open[HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS];
    uint32_t open_count = 0;
    double open_rows = 0;
    HoloSelection *rows = &holo_scanner_chunk(scanner)->rows;
    for (uint32_t vector = 0; vector < vectors; vector++)
        if (holo_scanner_enter_vector(scanner, vector)) {
            open[open_count++] = (uint16_t)vector;
            open_rows += rows->count;
        }

    double seen = 0;
    double passed = 0;
    uint32_t wanted = HOLO_MIN(open_count, SAMPLED_VECTORS);
    for (uint32_t i = 0; i < wanted; i++) {
        holo_scanner_enter_vector(scanner, open[(2 * i + 1) * open_count / (2 * wanted)]);
        if (open_count > SAMPLED_VECTORS)
            *rows = holo_selection_first(rows, SAMPLED_ROWS);
        seen += rows->count;
        holo_scanner_filter(scanner);
        passed += rows->count;
    }
    return wanted > 0 ? HOLO_MAX(passed, 0.5 / SAMPLED_SEGMENTS) * open_rows / seen : 0;
}

double holo_sample_rows(HoloQueryRun *run, const HoloPlan *plan)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    HoloPlan harmless = *plan;
    harmless.conditions =
        (HoloExprList){HOLO_ARRAY(arena, const HoloExpr *, plan->conditions.count), 0};
    for (uint32_t i = 0; i < plan->conditions.count; i++)
        if (!holo_expr_can_fail(plan->conditions.items[i]))
            harmless.conditions.items[harmless.conditions.count++] = plan->conditions.items[i];
    if (harmless.conditions.count == 0)
        return (double)holo_plan_segment_rows(plan);
    if (has_remote_segments(plan))
        return -1;

    HoloQueryRun unprofiled = *run;
    unprofiled.profile = NULL;
    HoloScan *scan = holo_scan_create(&unprofiled, &harmless);
    HoloScanner *scanner = holo_scanner(scan, 0);
    uint32_t *open = HOLO_ARRAY(arena, uint32_t, holo_scan_segment_count(scan));
    uint32_t open_count = 0;
    for (uint32_t segment = 0; segment < holo_scan_segment_count(scan); segment++)
        if (holo_scanner_enter_segment(scanner, segment) > 0)
            open[open_count++] = segment;

    uint32_t wanted = HOLO_MIN(open_count, SAMPLED_SEGMENTS);
    double passed = 0;
    for (uint32_t i = 0; i < wanted; i++)
        passed += sample_segment(scanner, open[(uint64_t)(2 * i + 1) * open_count / (2 * wanted)]);
    return wanted > 0 ? passed * open_count / wanted : 0;
}

static void add_summary(HoloDistinct *survey, const HoloColumnSummary *summary, uint32_t rows)
{
    double distinct = summary->distinct_estimate > 0 ? summary->distinct_estimate : rows;
    survey->rows += rows;
    survey->sum += distinct;
    survey->most = HOLO_MAX(survey->most, distinct);
    if (summary->type != HOLO_INT || !summary->zone.has_bounds)
        return;
    double min = (double)summary->zone.min.integer;
    double max = (double)summary->zone.max.integer;
    survey->min = survey->has_bounds ? HOLO_MIN(survey->min, min) : min;
    survey->max = survey->has_bounds ? HOLO_MAX(survey->max, max) : max;
    survey->has_bounds = true;
}

void holo_survey_column(HoloDistinct *survey, const HoloPlan *plan, uint32_t column)
{
    for (uint32_t table = 0; table < plan->table_count; table++)
        for (uint32_t i = 0; i < plan->tables[table]->segment_count; i++) {
            HoloMorsel morsel = {.table = plan->tables[table], .segment = i};
            const HoloColumnSummary *summary = holo_morsel_summary(&morsel, column);
            if (summary != NULL)
                add_summary(survey, summary,
                            holo_segment_rows(holo_morsel_segment(&morsel)->segment));
        }
}

double holo_distinct_count(const HoloDistinct *survey)
{
    double count = survey->sum < SATURATED_SHARE * survey->rows ? survey->most : survey->sum;
    return survey->has_bounds ? HOLO_MIN(survey->max - survey->min + 1, count) : count;
}
