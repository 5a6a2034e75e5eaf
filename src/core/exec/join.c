/*
 * A chunk of the probe side becomes batches of pairs, whose columns are read only when wanted: so a
 * column is decoded just for the rows that survive every join of the pipeline.
 */
#include "core/exec/join.h"

#include "core/base/threads.h"
#include "core/exec/join_spill.h"

typedef struct Join {
    HoloOperator self;
    const HoloJoinPlan *plan;
    HoloLanes lanes;
    HoloRowStore *store;
    HoloJoinTable *table;
    HoloJoinBounds *bounds; /* or NULL */
    HoloJoinSpill *spill;   /* NULL if the build side fits in memory */

    uint8_t *matched; /* for each of the store's ids, if that side keeps any rows */
    bool is_probing;
    _Atomic uint32_t next_block;
} Join;

/* Rows of the input are numbered as in its dense vectors. */
typedef struct Lane {
    HoloChunk chunk;
    HoloBatch batch;
    Join *join;

    HoloChunk *input;
    bool is_spent; /* all that comes of the input has been given */
    HoloVector keys[HOLO_MOST_JOIN_KEYS];
    HoloSelection matched;

    /* The input's rows that have candidates left: table->ids[begins[i]] up to [ends[i]]. */
    uint32_t first_open;
    uint32_t open_count;
    uint16_t open_rows[HOLO_VECTOR_ROWS];
    uint32_t begins[HOLO_VECTOR_ROWS];
    uint32_t ends[HOLO_VECTOR_ROWS];

    /* The batch. */
    bool has_probe_rows;
    bool has_build_rows;
    HoloSelection distinct; /* of the input's batch: the rows that this one has */
    uint16_t probe_rows[HOLO_VECTOR_ROWS];
    uint32_t build_ids[HOLO_VECTOR_ROWS];
} Lane;

static HoloVector read_probe(Lane *lane, const HoloExpr *expr, const HoloSelection *rows,
                             HoloArena *arena)
{
    HoloEvaluator *evaluator = lane->input->evaluator;
    if (lane->distinct.count == lane->batch.count) {
        HoloSelection wanted = lane->distinct;
        if (!holo_selects_all(rows))
            holo_selection_refine(&wanted, rows->bits);
        return holo_evaluate(evaluator, expr, &wanted);
    }

    return holo_chunk_repeat(lane->input, expr, lane->probe_rows, rows, arena);
}

static HoloVector read_build(const Lane *lane, uint32_t column, const HoloSelection *rows,
                             HoloArena *arena)
{
    const uint32_t *ids = lane->build_ids;
    uint32_t selected[HOLO_VECTOR_ROWS];
    if (!holo_selects_all(rows)) {
        holo_compress_32(rows, ids, selected);
        ids = selected;
    }
    return holo_row_store_gather(lane->join->store, column, ids, rows->count, arena);
}

static bool has_null_keys(const Join *join)
{
    return join->spill != NULL ? holo_join_spill_has_null_keys(join->spill)
                               : join->table->has_null_keys;
}

static HoloVector read_marks(const Lane *lane, const HoloSelection *rows, HoloArena *arena)
{
    const Join *join = lane->join;
    uint32_t count = lane->batch.count;
    int64_t *marks = HOLO_ARRAY(arena, int64_t, count);
    for (uint32_t row = 0; row < count; row++)
        marks[row] = holo_bit(lane->matched.bits, row);
    HoloVector vector = {HOLO_INT, count, .has_range = true, .max = 1, .ints = marks};

    const uint64_t *null_keys = join->plan->is_null_aware ? lane->keys[0].nulls : NULL;
    bool is_never_false = join->plan->is_null_aware && has_null_keys(join);
    bool has_rows = join->store->rows > 0 || join->spill != NULL;
    if (has_rows && (is_never_false || null_keys != NULL)) {
        HoloSelection *unknown = HOLO_ARRAY(arena, HoloSelection, 1);
        holo_select_all(unknown, count);
        if (!is_never_false)
            memcpy(unknown->bits, null_keys, holo_words(count) * sizeof(uint64_t));
        holo_selection_remove(unknown, lane->matched.bits);
        vector.nulls = unknown->count > 0 ? unknown->bits : NULL;
    }
    return holo_vector_select(&vector, rows, arena);
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    Lane *lane = HOLO_CONTAINER(batch, Lane, batch);
    const HoloJoinPlan *plan = lane->join->plan;
    bool is_probe = column < plan->probe.columns.count;
    uint32_t index = is_probe ? column : column - plan->probe.columns.count;
    if (!is_probe && index == plan->build.columns.count)
        return read_marks(lane, rows, arena);

    const HoloExpr *expr = (is_probe ? plan->probe.columns : plan->build.columns).items[index];
    if (!(is_probe ? lane->has_probe_rows : lane->has_build_rows))
        return holo_vector_constant(holo_expr_type(expr), NULL, rows->count, arena);
    return is_probe ? read_probe(lane, expr, rows, arena) : read_build(lane, index, rows, arena);
}

static void begin_batch(Lane *lane, uint32_t count, bool has_probe_rows, bool has_build_rows)
{
    lane->batch = (HoloBatch){count, read_column};
    lane->has_probe_rows = has_probe_rows;
    lane->has_build_rows = has_build_rows;
    holo_chunk_begin(&lane->chunk, &lane->batch);
}

/* The rows come in order, so each word is written once. */
static void select_listed(HoloSelection *selection, uint32_t span, const uint16_t *rows,
                          uint32_t count)
{
    holo_select_none(selection, span);
    uint64_t bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        bits = (i > 0 && (rows[i] ^ rows[i - 1]) < 64 ? bits : 0) | UINT64_C(1) << (rows[i] % 64);
        selection->bits[rows[i] / 64] = bits;
    }
    holo_selection_recount(selection);
}

/* Whether it matters which stored rows a row matches, and not just that it does. */
static bool needs_pairs(const HoloJoinPlan *plan)
{
    return plan->gives_pairs || plan->build.kept != HOLO_KEEP_NONE || plan->conditions.count > 0;
}

static void look_up(Lane *lane, HoloChunk *input)
{
    const HoloJoinPlan *plan = lane->join->plan;
    const HoloJoinTable *table = lane->join->table;
    for (uint32_t i = 0; i < plan->key_count; i++) {
        HoloVector key = holo_evaluate(
            input->evaluator, plan->probe.columns.items[plan->probe.keys[i]], &input->rows);
        lane->keys[i] = holo_vector_flatten(&key, input->arena);
    }
    lane->input = input;
    lane->first_open = 0;
    lane->open_count =
        holo_join_table_find(table, lane->keys, input->rows.count, lane->open_rows, lane->begins);

    bool is_settled = table->ids == NULL;
    select_listed(&lane->matched, input->rows.count, lane->open_rows,
                  is_settled ? lane->open_count : 0);
    if (is_settled)
        lane->open_count = 0;
    for (uint32_t i = 0; table->starts != NULL && i < lane->open_count; i++) {
        lane->ends[i] = table->starts[lane->begins[i] + 1];
        lane->begins[i] = table->starts[lane->begins[i]];
    }
    if (lane->join->bounds != NULL) {
        lane->distinct = input->rows;
        begin_batch(lane, input->rows.count, true, false);
        holo_join_bounds_narrow(lane->join->bounds, &lane->chunk, lane->open_rows, lane->open_count,
                                lane->begins, lane->ends);
    }
}

static uint32_t list_unique_pairs(Lane *lane)
{
    uint32_t count = lane->open_count;
    const uint32_t *ids = lane->join->table->ids;
    memcpy(lane->probe_rows, lane->open_rows, count * sizeof *lane->probe_rows);
    for (uint32_t i = 0; i < count; i++)
        lane->build_ids[i] = ids[lane->begins[i]];
    lane->open_count = 0;
    return count;
}

/* Takes up to `most` of an open row's candidates. Returns the batch's new size. */
static uint32_t take_candidates(Lane *lane, uint32_t open, uint32_t most, uint32_t count)
{
    const uint32_t *ids = lane->join->table->ids + lane->begins[open];
    uint32_t taken = HOLO_MIN(lane->ends[open] - lane->begins[open], most);
    for (uint32_t i = 0; i < taken; i++) {
        lane->probe_rows[count + i] = lane->open_rows[open];
        lane->build_ids[count + i] = ids[i];
    }
    lane->begins[open] += taken;
    return count + taken;
}

static bool is_marked(const Join *join, uint32_t id)
{
    return __atomic_load_n(&join->matched[id], __ATOMIC_RELAXED) != 0;
}

/* Where keys alone decide and only marks are wanted, a key needs just its first visitor. */
static uint32_t list_all_pairs(Lane *lane)
{
    const Join *join = lane->join;
    bool skips_marked =
        !join->plan->gives_pairs && join->plan->conditions.count == 0 && join->table->is_exact;
    uint32_t count = 0;
    while (lane->first_open < lane->open_count && count < HOLO_VECTOR_ROWS) {
        uint32_t open = lane->first_open;
        if (skips_marked && is_marked(join, join->table->ids[lane->ends[open] - 1]))
            lane->begins[open] = lane->ends[open];
        count = take_candidates(lane, open, HOLO_VECTOR_ROWS - count, count);
        lane->first_open += lane->begins[open] == lane->ends[open];
    }
    return count;
}

/* Where one match is enough, each row tries a few candidates at a time, until it has one. */
static uint32_t list_next_tries(Lane *lane, bool is_first)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < lane->open_count; i++) {
        lane->open_rows[kept] = lane->open_rows[i];
        lane->begins[kept] = lane->begins[i];
        lane->ends[kept] = lane->ends[i];
        kept +=
            lane->begins[i] < lane->ends[i] && !holo_bit(lane->matched.bits, lane->open_rows[i]);
    }
    lane->open_count = kept;
    uint32_t count = 0;
    for (uint32_t i = 0; i < kept; i++)
        count = take_candidates(lane, i, is_first ? 1 : HOLO_VECTOR_ROWS / kept, count);
    return count;
}

static void drop_collisions(Lane *lane)
{
    const HoloJoinPlan *plan = lane->join->plan;
    HoloSelection *pairs = &lane->chunk.rows;
    for (uint32_t i = 0; i < plan->key_count; i++) {
        HoloVector stored = holo_row_store_gather(lane->join->store, plan->build.keys[i],
                                                  lane->build_ids, pairs->span, lane->chunk.arena);
        for (uint32_t pair = 0; pair < pairs->span; pair++)
            if (stored.ints[pair] != lane->keys[i].ints[lane->probe_rows[pair]])
                holo_clear_bit(pairs->bits, pair);
    }
    holo_selection_recount(pairs);
}

static void note_matches(Lane *lane)
{
    const Join *join = lane->join;
    const HoloSelection *pairs = &lane->chunk.rows;
    if (join->plan->probe.kept != HOLO_KEEP_NONE)
        HOLO_FOR_EACH_BIT (pair, pairs->bits, holo_words(pairs->span))
            holo_set_bit(lane->matched.bits, lane->probe_rows[pair]);
    if (join->matched != NULL)
        HOLO_FOR_EACH_BIT (pair, pairs->bits, holo_words(pairs->span))
            if (!is_marked(join, lane->build_ids[pair]))
                __atomic_store_n(&join->matched[lane->build_ids[pair]], 1, __ATOMIC_RELAXED);
}

/* Leaves the next pairs that match in the chunk, if any. */
static void match_pairs(Lane *lane, bool is_first)
{
    const Join *join = lane->join;
    const HoloJoinPlan *plan = join->plan;
    uint32_t count = join->table->starts == NULL                  ? list_unique_pairs(lane)
                     : plan->gives_pairs || join->matched != NULL ? list_all_pairs(lane)
                                                                  : list_next_tries(lane, is_first);
    HoloSelection dense;
    select_listed(&dense, lane->input->rows.count, lane->probe_rows, count);
    lane->distinct = lane->input->rows;
    holo_selection_refine(&lane->distinct, dense.bits);
    begin_batch(lane, count, true, true);
    if (count == 0)
        return;
    if (!join->table->is_exact)
        drop_collisions(lane);
    holo_chunk_filter(&lane->chunk, plan->conditions);
    note_matches(lane);
}

static void keep_probe_rows(Lane *lane)
{
    HoloKept kept = lane->join->plan->probe.kept;
    lane->distinct = lane->input->rows;
    begin_batch(lane, lane->distinct.count, true, false);
    if (kept == HOLO_KEEP_UNMATCHED)
        holo_selection_remove(&lane->chunk.rows, lane->matched.bits);
    else if (kept == HOLO_KEEP_MATCHED)
        holo_selection_refine(&lane->chunk.rows, lane->matched.bits);
}

static HoloChunk *next_of_probe(Lane *lane)
{
    const HoloJoinPlan *plan = lane->join->plan;
    for (bool is_first = false;; is_first = false) {
        holo_poll();
        if (lane->input == NULL || lane->is_spent) {
            HoloChunk *input = holo_next(plan->probe.source, lane->chunk.worker);
            lane->input = NULL;
            if (input == NULL)
                return NULL;
            look_up(lane, input);
            lane->is_spent = false;
            is_first = true;
        }
        if (lane->first_open < lane->open_count) {
            match_pairs(lane, is_first);
            if (plan->gives_pairs && lane->chunk.rows.count > 0)
                return &lane->chunk;
            continue;
        }
        lane->is_spent = true;
        HoloJoinSpill *spill = lane->join->spill;
        if (plan->probe.kept == HOLO_KEEP_NONE ||
            (spill != NULL && !holo_join_spill_settle(spill, lane->input, &lane->matched)))
            continue;
        keep_probe_rows(lane);
        if (lane->chunk.rows.count > 0)
            return &lane->chunk;
    }
}

static HoloChunk *next_of_store(Lane *lane)
{
    Join *join = lane->join;
    uint8_t wanted = join->plan->build.kept == HOLO_KEEP_MATCHED;
    while (join->next_block < join->store->block_count) {
        holo_poll();
        uint32_t block = join->next_block++;
        if (block >= join->store->block_count)
            break;
        uint32_t count = 0;
        for (uint32_t row = 0; row < join->store->blocks[block]->count; row++) {
            lane->build_ids[count] = block * HOLO_VECTOR_ROWS + row;
            count += join->matched[lane->build_ids[count]] == wanted;
        }
        if (count > 0) {
            begin_batch(lane, count, false, true);
            return &lane->chunk;
        }
    }
    return NULL;
}

static HoloChunk *next(HoloOperator *self, int index)
{
    Join *join = (Join *)self;
    Lane *lane = holo_lane(self->run, &join->lanes, index);
    lane->join = join;
    return join->is_probing ? next_of_probe(lane) : next_of_store(lane);
}

/* Once the store is sealed. */
static void begin_probing(Join *join)
{
    const HoloJoinPlan *plan = join->plan;
    join->table =
        holo_join_table_build(join->store, plan->build.keys, plan->key_count, needs_pairs(plan));
    if (join->store->rows == 0 && plan->probe.kept <= HOLO_KEEP_MATCHED)
        return;

    join->bounds = holo_join_bounds_create(join->table, plan->bounds, plan->bound_count);
    HoloArena *arena = &join->table->arena;
    if (plan->build.kept != HOLO_KEEP_NONE)
        join->matched =
            HOLO_ZEROS(arena, uint8_t, (size_t)join->store->block_count * HOLO_VECTOR_ROWS);
    for (uint32_t i = 0; join->spill == NULL && i < plan->key_count; i++)
        if (plan->filters[i] != NULL)
            holo_join_filter_fill(plan->filters[i], join->store, plan->build.keys[i], arena);
    holo_open(plan->probe.source);
    join->is_probing = true;
    join->self.lanes = plan->probe.source->lanes;
}

static bool begin_round(Join *join)
{
    join->table = NULL;
    if (join->spill == NULL || !holo_join_spill_next_round(join->spill))
        return false;
    join->next_block = 0;
    begin_probing(join);
    return true;
}

static void open_join(HoloOperator *self)
{
    Join *join = (Join *)self;
    join->store = holo_row_store_create(self->run, join->plan->build.columns);
    join->spill = holo_join_gather(join->plan, join->store);
    if (join->spill == NULL) {
        begin_probing(join);
        return;
    }
    join->plan = holo_join_spill_plan(join->spill);
    begin_round(join);
}

static bool advance(HoloOperator *self)
{
    Join *join = (Join *)self;
    HoloOperator *probe = join->plan->probe.source;
    if (join->is_probing && holo_advance(probe)) {
        self->lanes = probe->lanes;
        return true;
    }
    if (join->is_probing && join->matched != NULL) {
        join->is_probing = false;
        self->lanes = holo_lanes_for(self->run, join->store->rows, join->store->block_count);
        return true;
    }
    if (join->table == NULL)
        return false;
    holo_arena_free(&join->table->arena);
    holo_row_store_free(join->store);
    return begin_round(join);
}

HoloOperator *holo_join_create(HoloQueryRun *run, const HoloJoinPlan *plan)
{
    Join *join = HOLO_NEW(holo_worker_arena(run, 0), Join);
    join->self = (HoloOperator){.open = open_join, .next = next, .advance = advance, .run = run};
    join->plan = plan;
    join->lanes = holo_lanes(run, sizeof(Lane));
    return &join->self;
}
