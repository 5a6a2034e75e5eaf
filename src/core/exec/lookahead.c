/*
 * A morsel's *leading* columns are sure to be read: those of the conditions that its zones leave
 * open, and the one that the sink sorts by. The *rest* are read only where rows survive, so they
 * are fetched ahead only while that is the rule.
 */
#include "core/exec/lookahead.h"

#include "core/expr/node.h"

/* How far it looks: enough to keep every connection busy, and less than fetches may hold. */
#define MOST_BYTES ((uint64_t)48 << 20)
#define MOST_MORSELS 256

/* A scan that may stop early looks this many morsels ahead for each that it has read. */
#define EARLY_STOP_GROWTH 3

#define COLUMNS_AT_ONCE 512

/* The progress of a morsel. */
enum {
    HAS_LEADING = 1, /* they have been asked for */
    HAS_REST = 2,
    WAS_READ = 4,
    WANTED_REST = 8,
};

struct HoloLookahead {
    const HoloPlan *plan;
    const HoloMorsel *morsels;
    uint32_t morsel_count;
    HoloSink *sink;
    const HoloSortKey *preference;
    bool may_stop_early;

    /* Sets of columns. */
    uint64_t **tested_by; /* for each condition */
    uint64_t *tested;
    uint64_t *computed;
    uint64_t *counted; /* only their NULLs matter */

    _Atomic uint8_t *progress;
    _Atomic bool is_fetching;
    _Atomic bool has_survivors;
    _Atomic uint32_t read_count;
    _Atomic uint32_t rest_count;

    /* For the one worker at a time that looks ahead. */
    _Atomic bool is_busy;
    uint32_t next;
    uint64_t *bytes_before; /* that were asked for ahead, for each morsel up to `next` */
};

static void add_columns(const HoloExpr *expr, uint64_t *columns)
{
    if (expr == NULL)
        return;
    if (expr->kind == HOLO_EXPR_COLUMN)
        holo_set_bit(columns, expr->column);
    for (uint32_t i = 0; i < expr->argument_count; i++)
        add_columns(expr->arguments[i], columns);
}

static void add_aggregates(HoloLookahead *ahead, const HoloAggregatePlan *plan)
{
    for (uint32_t i = 0; i < plan->key_count; i++)
        add_columns(plan->keys[i].expr, ahead->computed);
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        const HoloAggregate *aggregate = &plan->aggregates[i];
        const HoloExpr *argument = aggregate->argument;
        bool is_counted =
            aggregate->kind == HOLO_COUNT && argument != NULL && argument->kind == HOLO_EXPR_COLUMN;
        add_columns(argument, is_counted ? ahead->counted : ahead->computed);
        add_columns(aggregate->distinct.expr, ahead->computed);
        add_columns(aggregate->filter, ahead->computed);
    }
}

HoloLookahead *holo_lookahead_create(const HoloPlan *plan, const HoloMorsel *morsels,
                                     uint32_t morsel_count, HoloSink *sink,
                                     const HoloSortKey *preference, HoloArena *arena)
{
    size_t words = holo_words(plan->column_count);
    HoloLookahead *ahead = HOLO_NEW(arena, HoloLookahead);
    *ahead = (HoloLookahead){
        .plan = plan,
        .morsels = morsels,
        .morsel_count = morsel_count,
        .sink = sink,
        .preference = preference,
        .may_stop_early = sink == NULL || preference != NULL,
        .tested_by = HOLO_ARRAY(arena, uint64_t *, plan->conditions.count),
        .tested = HOLO_ZEROS(arena, uint64_t, words),
        .computed = HOLO_ZEROS(arena, uint64_t, words),
        .counted = HOLO_ZEROS(arena, uint64_t, words),
        .progress = HOLO_ZEROS(arena, _Atomic uint8_t, morsel_count),
        .bytes_before = HOLO_ZEROS(arena, uint64_t, morsel_count + 1),
    };
    for (uint32_t i = 0; i < plan->conditions.count; i++) {
        ahead->tested_by[i] = HOLO_ZEROS(arena, uint64_t, words);
        add_columns(plan->conditions.items[i], ahead->tested_by[i]);
        add_columns(plan->conditions.items[i], ahead->tested);
    }
    if (plan->aggregate != NULL)
        add_aggregates(ahead, plan->aggregate);
    for (uint32_t i = 0; plan->aggregate == NULL && i < plan->outputs.count; i++)
        add_columns(plan->outputs.items[i], ahead->computed);
    return ahead;
}

bool holo_lookahead_is_tested(const HoloLookahead *ahead, uint32_t column)
{
    return holo_bit(ahead->tested, column);
}

/* Columns of one morsel that are asked for together, so that neighbours share requests. */
typedef struct Order {
    const HoloMorsel *morsel;
    uint32_t stored[COLUMNS_AT_ONCE];
    uint32_t count;
    uint64_t bytes;
} Order;

static void place_order(Order *order)
{
    holo_segment_prefetch(holo_morsel_segment(order->morsel)->segment, order->stored, order->count);
    order->count = 0;
}

static void add_column(Order *order, uint32_t column, bool only_with_nulls)
{
    const HoloColumnSummary *summary = holo_morsel_summary(order->morsel, column);
    if (summary == NULL || (only_with_nulls && !summary->zone.has_nulls))
        return;
    if (order->count == COLUMNS_AT_ONCE)
        place_order(order);
    order->stored[order->count++] = order->morsel->table->columns[column].stored;
    order->bytes += summary->stored_bytes;
}

static void add_to_order(Order *order, const uint64_t *columns, size_t words, bool only_with_nulls)
{
    HOLO_FOR_EACH_BIT (column, columns, words)
        add_column(order, (uint32_t)column, only_with_nulls);
}

/* Returns false if the morsel will be skipped. `is_open` says whether some row may be dropped. */
static bool add_leading(const HoloLookahead *ahead, int worker, Order *order, bool *is_open)
{
    const HoloExprList *conditions = &ahead->plan->conditions;
    HoloMorselZones zones = holo_morsel_zones(order->morsel, false);
    HoloSink *sink = ahead->sink;
    if (ahead->preference != NULL && !sink->may_keep(sink, worker, order->morsel->preferred))
        return false;
    for (uint32_t i = 0; i < conditions->count; i++) {
        HoloVerdict verdict = holo_expr_judge(conditions->items[i], &zones.zones);
        if (verdict == HOLO_NO_ROWS)
            return false;
        if (verdict == HOLO_SOME_ROWS)
            add_to_order(order, ahead->tested_by[i], holo_words(ahead->plan->column_count), false);
        *is_open |= verdict == HOLO_SOME_ROWS;
    }
    if (ahead->preference != NULL) {
        add_column(order, ahead->preference->column, false);
        *is_open = true;
    }
    return *is_open || sink == NULL || sink->can_summarize == NULL ||
           !sink->can_summarize(sink, order->morsel);
}

/* Returns the bytes that it asked for. */
static uint64_t fetch_morsel(HoloLookahead *ahead, int worker, uint32_t index, bool wants_rest)
{
    unsigned progress = ahead->progress[index];
    Order order;
    order.morsel = &ahead->morsels[index];
    order.count = order.bytes = 0;
    bool is_open = false;
    if ((progress & (wants_rest ? HAS_REST : HAS_LEADING)) != 0 ||
        !holo_segment_is_remote(holo_morsel_segment(order.morsel)->segment) ||
        !add_leading(ahead, worker, &order, &is_open))
        return 0;
    wants_rest |= !is_open;
    unsigned asked = HAS_LEADING | (wants_rest ? HAS_REST : 0);
    if ((atomic_fetch_or(&ahead->progress[index], asked) & asked) == asked)
        return 0;
    if (wants_rest) {
        size_t words = holo_words(ahead->plan->column_count);
        add_to_order(&order, ahead->computed, words, false);
        add_to_order(&order, ahead->counted, words, true);
    }
    place_order(&order);
    return order.bytes;
}

/* An aggregate is taken to need them until it shows otherwise. Others must show that they do. */
static bool is_rest_likely(const HoloLookahead *ahead)
{
    int64_t bias = ahead->may_stop_early ? -2 : 2;
    return 2 * (ahead->rest_count + bias) > ahead->read_count;
}

/* In morsels. A scan that has read a morsel and found no row is unlikely to stop soon. */
static uint32_t reach(const HoloLookahead *ahead)
{
    uint32_t behind = ahead->read_count - 1;
    bool is_barren = ahead->sink == NULL && behind > 0 && !ahead->has_survivors;
    return ahead->may_stop_early && !is_barren ? HOLO_MIN(behind * EARLY_STOP_GROWTH, MOST_MORSELS)
                                               : MOST_MORSELS;
}

static void look_ahead(HoloLookahead *ahead, int worker, uint32_t current)
{
    if (atomic_exchange(&ahead->is_busy, true))
        return;
    uint64_t *bytes_before = ahead->bytes_before;
    for (; ahead->next <= current; ahead->next++)
        bytes_before[ahead->next + 1] = bytes_before[ahead->next];
    uint32_t most = reach(ahead);
    uint32_t count = 0;
    for (uint32_t index = current + 1; index < ahead->next; index++)
        count += bytes_before[index + 1] > bytes_before[index];
    for (; ahead->next < ahead->morsel_count && count < most &&
           bytes_before[ahead->next] - bytes_before[current + 1] < MOST_BYTES;
         ahead->next++) {
        uint64_t bytes = fetch_morsel(ahead, worker, ahead->next, is_rest_likely(ahead));
        bytes_before[ahead->next + 1] = bytes_before[ahead->next] + bytes;
        count += bytes > 0;
    }
    ahead->is_busy = false;
}

static void note(HoloLookahead *ahead, uint32_t index, bool wants_rest)
{
    unsigned before =
        atomic_fetch_or(&ahead->progress[index], WAS_READ | (wants_rest ? WANTED_REST : 0));
    ahead->read_count += (before & WAS_READ) == 0;
    ahead->rest_count += wants_rest && (before & WANTED_REST) == 0;
}

void holo_lookahead_note_read(HoloLookahead *ahead, int worker, uint32_t index, uint32_t column)
{
    const HoloMorsel *morsel = &ahead->morsels[index];
    if (!ahead->is_fetching && holo_segment_is_near(holo_morsel_segment(morsel)->segment,
                                                    morsel->table->columns[column].stored))
        return;
    ahead->is_fetching = true;
    bool is_leading = holo_bit(ahead->tested, column) ||
                      (ahead->preference != NULL && ahead->preference->column == column);
    note(ahead, index, !is_leading);
    fetch_morsel(ahead, worker, index, !is_leading || is_rest_likely(ahead));
    look_ahead(ahead, worker, index);
}

void holo_lookahead_note_survivors(HoloLookahead *ahead, int worker, uint32_t index)
{
    ahead->has_survivors = true;
    if (!ahead->is_fetching)
        return;
    note(ahead, index, true);
    fetch_morsel(ahead, worker, index, true);
}
