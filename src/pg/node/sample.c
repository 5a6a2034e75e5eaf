/* A sample is a scan from which all other rows are hidden, so it decodes little else. */
#include "pg/node/sample.h"

#include <math.h>

#include "access/htup_details.h"
#include "common/pg_prng.h"
#include "optimizer/plancat.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/exec/query.h"
#include "core/expr/node.h"
#include "pg/bridge/datum.h"
#include "pg/bridge/host.h"
#include "pg/foreign/estimate.h"
#include "pg/node/leaf.h"

/* Each segment that is read may have to be downloaded whole. */
#define MOST_SEGMENTS 200

/* So that chance seldom leaves the sample short. */
#define SURPLUS 1.1

typedef struct Sampler {
    TupleDesc descriptor;
    HoloTableRequest request;
    HoloDatumType *types;
    HoloArena arena;

    MemoryContext result_context;
    HeapTuple *rows;
    int wanted;
    int64 offered;
} Sampler;

static double random_fraction(void)
{
    return pg_prng_double(&pg_global_prng_state);
}

static void describe_columns(Sampler *sampler)
{
    AttrNumber *attnums = palloc(sampler->descriptor->natts * sizeof *attnums);
    sampler->types = palloc(sampler->descriptor->natts * sizeof *sampler->types);
    for (int i = 0; i < sampler->descriptor->natts; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(sampler->descriptor, i);
        if (column->attisdropped)
            continue;
        sampler->types[sampler->request.column_count] = holo_datum_type(column->atttypid);
        attnums[sampler->request.column_count++] = column->attnum;
    }
    sampler->request.attnums = attnums;
}

/* Every row that is offered has the same chance to stay. */
static void offer(Sampler *sampler, Datum *values, bool *nulls)
{
    int64 place = sampler->offered++;
    if (place >= sampler->wanted) {
        place = (int64)(random_fraction() * (double)sampler->offered);
        if (place >= sampler->wanted)
            return;
        heap_freetuple(sampler->rows[place]);
    }
    MemoryContext outer = MemoryContextSwitchTo(sampler->result_context);
    sampler->rows[place] = heap_form_tuple(sampler->descriptor, values, nulls);
    MemoryContextSwitchTo(outer);
}

static void offer_rows(Sampler *sampler, HoloRows rows, double share, HoloArena *arena)
{
    int count = sampler->request.column_count;
    HoloVector *columns = HOLO_ARRAY(arena, HoloVector, count);
    for (int i = 0; i < count; i++)
        columns[i] = holo_vector_flatten(&rows.columns[i], arena);
    Datum *values = HOLO_ZEROS(arena, Datum, sampler->descriptor->natts);
    bool *nulls = HOLO_ARRAY(arena, bool, sampler->descriptor->natts);
    memset(nulls, true, sampler->descriptor->natts);
    for (uint32 row = 0; row < rows.count; row++) {
        if (random_fraction() >= share)
            continue;
        for (int i = 0; i < count; i++) {
            int place = sampler->request.attnums[i] - 1;
            nulls[place] = holo_vector_is_null(&columns[i], row);
            if (!nulls[place])
                values[place] = holo_value_to_datum(sampler->types[i],
                                                    holo_vector_value(&columns[i], row), arena);
        }
        offer(sampler, values, nulls);
    }
}

/* Offers a share of the table's rows, and returns how many it has. */
static double offer_table(Sampler *sampler, HoloTable *table, double share)
{
    uint32 count = (uint32)sampler->request.column_count;
    HoloPlan plan = {.tables = &table, .table_count = 1, .column_count = count};
    plan.outputs = (HoloExprList){HOLO_ARRAY(&sampler->arena, const HoloExpr *, count), count};
    for (uint32 i = 0; i < count; i++)
        plan.outputs.items[i] = holo_expr_column(
            sampler->types[i].type, i, holo_range_of_width(sizeof(int64)), &sampler->arena);
    HoloQuery *query = holo_query_create(&plan, sampler->request.memory, NULL);
    HoloArena scratch = holo_arena(sampler->request.memory);
    double total = 0;
    for (HoloRows rows; (rows = holo_query_next(query)).count > 0; total += rows.count) {
        offer_rows(sampler, rows, share, &scratch);
        holo_arena_reset(&scratch);
    }
    return total;
}

static double visible_rows(const HoloTableSegment *segments, uint32 count)
{
    double total = 0;
    for (uint32 i = 0; i < count; i++) {
        uint32 rows = holo_segment_rows(segments[i].segment);
        total += rows;
        for (size_t word = 0; segments[i].hidden != NULL && word < holo_words(rows); word++)
            total -= __builtin_popcountll(segments[i].hidden[word]);
    }
    return total;
}

static void hide_all_but(HoloTableSegment *segment, double share, HoloArena *arena)
{
    uint32 rows = holo_segment_rows(segment->segment);
    size_t words = holo_words(rows) + HOLO_VECTOR_WORDS;
    uint64_t *hidden = memset(HOLO_ARRAY(arena, uint64_t, words), 0xff, words * sizeof *hidden);
    for (uint32 row = 0; row < rows; row++)
        if (random_fraction() < share &&
            (segment->hidden == NULL || !holo_bit(segment->hidden, row)))
            hidden[row / 64] &= ~(UINT64_C(1) << row % 64);
    segment->hidden = hidden;
}

static HoloBatch *no_rows(HoloTable *table pg_attribute_unused())
{
    return NULL;
}

/* Offers about `rows` of the rows in segments, from some that are spread evenly among them. */
static void offer_segments(Sampler *sampler, const HoloTable *table, double rows)
{
    uint32 count = Min(table->segment_count, MOST_SEGMENTS);
    HoloTableSegment *segments = HOLO_ARRAY(&sampler->arena, HoloTableSegment, count);
    for (uint32 i = 0; i < count; i++)
        segments[i] = table->segments[(uint64)i * table->segment_count / count];
    double share = rows / Max(visible_rows(segments, count), 1);
    for (uint32 i = 0; share < 1 && i < count; i++)
        hide_all_but(&segments[i], share, &sampler->arena);
    HoloTable thinned = {.columns = table->columns,
                         .segments = segments,
                         .segment_count = count,
                         .next_rows = no_rows};
    offer_table(sampler, &thinned, 1);
}

static int acquire_sample(Relation relation, int level, HeapTuple *rows, int wanted, double *total,
                          double *dead)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo sample", ALLOCSET_DEFAULT_SIZES);
    Sampler sampler = {
        .descriptor = RelationGetDescr(relation),
        .result_context = MemoryContextSwitchTo(context),
        .request.memory = holo_context_memory(context),
        .rows = rows,
        .wanted = wanted,
    };
    sampler.arena = holo_arena(sampler.request.memory);
    describe_columns(&sampler);
    HoloLeaf *leaf = holo_leaf_open(RelationGetRelid(relation));
    HoloTable *table = holo_leaf_read(leaf, GetActiveSnapshot(), &sampler.request);

    double in_segments = visible_rows(table->segments, table->segment_count);
    double share =
        SURPLUS * wanted / Max(fmax(in_segments, holo_estimate_foreign_rows(relation)), 1);
    offer_segments(&sampler, table, share * in_segments);
    table->segment_count = 0;
    *total = in_segments + offer_table(&sampler, table, share);
    *dead = 0;
    holo_leaf_rewind(leaf);
    holo_leaf_close(leaf);
    MemoryContextSwitchTo(sampler.result_context);
    MemoryContextDelete(context);

    int count = (int)Min(sampler.offered, wanted);
    ereport(level, errmsg("\"%s\": table contains %.0f rows, %d rows in sample",
                          RelationGetRelationName(relation), *total, count));
    return count;
}

/* Pages decide each partition's share of its parent's sample, so these are as many as heap's. */
bool holo_prepare_sample(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages)
{
    double width = get_rel_data_width(relation, NULL) + MAXALIGN(SizeofHeapTupleHeader);
    *pages = (BlockNumber)fmin(holo_estimate_foreign_rows(relation) * width / BLCKSZ + 1,
                               MaxBlockNumber);
    *acquire = acquire_sample;
    return true;
}
