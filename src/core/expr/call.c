#include "core/expr/call.h"

#include "core/base/threads.h"
#include "core/expr/kernel.h"
#include "core/expr/merge.h"
#include "core/expr/scan_text.h"

#define BITMAP_BYTES (HOLO_VECTOR_WORDS * sizeof(uint64_t))

void holo_clear_rest(uint64_t *bitmap, uint32_t count)
{
    if (count % 64 != 0)
        bitmap[count / 64] &= (UINT64_C(1) << (count % 64)) - 1;
    for (size_t word = holo_words(count); word < HOLO_VECTOR_WORDS; word++)
        bitmap[word] = 0;
}

static void set_all(uint64_t *bitmap, uint32_t count)
{
    memset(bitmap, 0xFF, BITMAP_BYTES);
    holo_clear_rest(bitmap, count);
}

static bool is_clear(const uint64_t *bitmap)
{
    uint64_t any = 0;
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        any |= bitmap[word];
    return any == 0;
}

void holo_add_nulls(const HoloVector *vector, uint64_t *bitmap)
{
    if (vector->nulls == NULL)
        return;
    if (!vector->is_constant)
        for (size_t word = 0; word < holo_words(vector->count); word++)
            bitmap[word] |= vector->nulls[word];
    else if (holo_vector_is_null(vector, 0))
        set_all(bitmap, vector->count);
}

const uint64_t *holo_keep_nulls(const uint64_t *bitmap, HoloArena *arena)
{
    return is_clear(bitmap) ? NULL : memcpy(holo_alloc(arena, BITMAP_BYTES), bitmap, BITMAP_BYTES);
}

static void settle_truth(HoloTruth *truth, uint32_t count)
{
    holo_clear_rest(truth->yes, count);
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        truth->yes[word] &= ~truth->unknown[word];
}

void holo_truth_of_vector(const HoloVector *booleans, HoloTruth *truth)
{
    memset(truth, 0, sizeof *truth);
    holo_add_nulls(booleans, truth->unknown);
    if (!booleans->is_constant)
        holo_mark_between(booleans->ints, booleans->count, 1, 1, truth->yes);
    else if (booleans->ints[0] != 0)
        set_all(truth->yes, booleans->count);
    settle_truth(truth, booleans->count);
}

HOLO_INLINE void spread_bits_body(const uint64_t *bitmap, uint32_t count, int64_t *restrict to)
{
    for (size_t word = 0; word < holo_words(count); word++)
        for (uint64_t lane = 0; lane < 64; lane++)
            to[word * 64 + lane] = (int64_t)((bitmap[word] >> lane) & 1);
}
HOLO_DISPATCH(void, spread_bits, (const uint64_t *bitmap, uint32_t count, int64_t *to),
              (bitmap, count, to))

HoloVector holo_vector_of_truth(const HoloTruth *truth, uint32_t count, HoloArena *arena)
{
    int64_t *ints = HOLO_ARRAY(arena, int64_t, holo_words(count) * 64);
    spread_bits(truth->yes, count, ints);
    return (HoloVector){.type = HOLO_INT,
                        .count = count,
                        .has_range = true,
                        .max = 1,
                        .nulls = holo_keep_nulls(truth->unknown, arena),
                        .ints = ints};
}

void holo_decline_outside(HoloCall *call, const int64_t *values, HoloRange range, HoloRange allowed)
{
    if (holo_range_holds(allowed, range))
        return;
    uint64_t inside[HOLO_VECTOR_WORDS];
    holo_mark_between(values, call->count, allowed.min, allowed.max, inside);
    for (size_t word = 0; word < holo_words(call->count); word++)
        call->declined[word] |= ~inside[word];
}

bool holo_always_rises(const HoloExpr *expr, int64_t min, int64_t max)
{
    (void)expr, (void)min, (void)max;
    return true;
}

/* Decodes coded arguments. Returns how many rows to compute: one, if all are constant. */
static uint32_t prepare_arguments(const HoloExpr *expr, HoloVector *arguments, uint32_t count,
                                  HoloArena *arena)
{
    bool are_constant = true;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        if (arguments[i].dictionary != NULL)
            arguments[i] = holo_vector_flatten(&arguments[i], arena);
        are_constant &= arguments[i].is_constant;
    }
    if (!are_constant)
        return count;
    for (uint32_t i = 0; i < expr->argument_count; i++)
        arguments[i].count = 1;
    return 1;
}

static void begin_call(HoloCall *call, const HoloExpr *expr, const HoloVector *arguments,
                       uint32_t count, HoloArena *arena)
{
    *call = (HoloCall){.expr = expr, .arguments = arguments, .count = count, .arena = arena};
    if (!expr->kernel->accepts_nulls)
        for (uint32_t i = 0; i < expr->argument_count; i++)
            holo_add_nulls(&arguments[i], call->nulls);
}

/* Each of PostgreSQL's functions has its own way with such text. */
static void decline_malformed(HoloCall *call, const HoloVector *texts)
{
    if (texts->is_constant) {
        if (!holo_is_well_formed(texts->bytes[0]))
            set_all(call->declined, call->count);
        return;
    }
    for (uint32_t row = 0; row < call->count; row++)
        if (!holo_is_well_formed(texts->bytes[row]))
            holo_decline(call, row);
}

static void run_kernel(HoloCall *call)
{
    const HoloExpr *expr = call->expr;
    expr->kernel->run(call);
    for (uint32_t i = 0; expr->reads_characters && i < expr->argument_count; i++)
        if (call->arguments[i].type == HOLO_BYTES)
            decline_malformed(call, &call->arguments[i]);
}

typedef struct Request {
    HoloFallback *fallback;
    const HoloVector *arguments;
    uint32_t count;
    HoloArena *arena;
    HoloVector result;
} Request;

static void serve(void *argument)
{
    Request *request = argument;
    request->result = request->fallback->call(request->fallback, request->arguments, request->count,
                                              request->arena);
}

static void submit(void *request)
{
    holo_host_call(serve, request);
}

static HoloVector ask_host(const HoloExpr *expr, const HoloVector *arguments, uint32_t count,
                           HoloArena *arena)
{
    const HoloVector *settled = expr->fallback->settled;
    if (settled != NULL)
        return *settled;
    Request request = {expr->fallback, arguments, count, arena, {0}};
    HoloStatus status;
    if (!expr->fallback->runs_queries) {
        submit(&request);
    } else if (!holo_catch(submit, &request, &status)) {
        status.is_data_error = false;
        holo_reraise(&status);
    }
    return request.result;
}

/* Selects the declined rows that are not NULL, and has the host compute them, if there are any. */
static HoloVector compute_declined(const HoloCall *call, HoloSelection *rows)
{
    rows->span = call->count;
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        rows->bits[word] = call->declined[word] & ~call->nulls[word];
    holo_selection_recount(rows);
    if (rows->count == 0)
        return (HoloVector){0};
    HoloVector *arguments = HOLO_ARRAY(call->arena, HoloVector, call->expr->argument_count);
    for (uint32_t i = 0; i < call->expr->argument_count; i++)
        arguments[i] = holo_vector_select(&call->arguments[i], rows, call->arena);
    return ask_host(call->expr, arguments, rows->count, call->arena);
}

static HoloVector finish_function(HoloCall *call)
{
    HoloType type = call->expr->type;
    holo_clear_rest(call->declined, call->count);
    if (!is_clear(call->declined)) {
        HOLO_FOR_EACH_BIT (row, call->declined, HOLO_VECTOR_WORDS)
            holo_store_value(type, call->elements, row, holo_blank_value(type));
        HoloSelection rows;
        HoloVector answers = compute_declined(call, &rows);
        if (rows.count != 0)
            holo_scatter(&answers, &rows, call->elements, call->nulls);
        call->has_range = false;
    }
    HoloVector result = {.type = type,
                         .count = call->count,
                         .has_range = call->has_range,
                         .min = call->range.min,
                         .max = call->range.max,
                         .nulls = holo_keep_nulls(call->nulls, call->arena),
                         .values = call->elements};
    if (!result.has_range)
        holo_vector_measure(&result);
    return result;
}

static void finish_predicate(HoloCall *call, HoloTruth *truth)
{
    holo_clear_rest(call->declined, call->count);
    if (!is_clear(call->declined)) {
        HoloSelection rows;
        HoloVector answers = compute_declined(call, &rows);
        uint32_t next = 0;
        HOLO_FOR_EACH_BIT (row, rows.bits, HOLO_VECTOR_WORDS) {
            holo_clear_bit(truth->yes, row);
            if (holo_vector_is_null(&answers, next))
                holo_set_bit(call->nulls, row);
            holo_mark(call, (uint32_t)row, answers.ints[next++] != 0);
        }
    }
    memcpy(truth->unknown, call->nulls, BITMAP_BYTES);
    settle_truth(truth, call->count);
}

HoloVector holo_call_function(const HoloExpr *expr, HoloVector *arguments, uint32_t count,
                              HoloArena *arena)
{
    uint32_t computed = prepare_arguments(expr, arguments, count, arena);
    HoloVector result;
    if (expr->kernel == NULL) {
        result = ask_host(expr, arguments, computed, arena);
    } else {
        HoloCall call;
        begin_call(&call, expr, arguments, computed, arena);
        call.elements = holo_alloc(arena, holo_type_width(expr->type) * computed);
        run_kernel(&call);
        result = finish_function(&call);
    }
    result.is_constant = computed == 1;
    result.count = count;
    return result;
}

void holo_call_predicate(const HoloExpr *expr, HoloVector *arguments, uint32_t count,
                         HoloArena *arena, HoloTruth *truth)
{
    HoloCall call;
    begin_call(&call, expr, arguments, prepare_arguments(expr, arguments, count, arena), arena);
    call.marks = memset(truth->yes, 0, BITMAP_BYTES);
    run_kernel(&call);
    finish_predicate(&call, truth);
    if (call.count == 1 && truth->yes[0] != 0)
        set_all(truth->yes, count);
    else if (call.count == 1 && truth->unknown[0] != 0)
        set_all(truth->unknown, count);
}

bool holo_call_function_on_codes(const HoloExpr *expr, const HoloVector *arguments,
                                 HoloArena *arena, HoloVector *result)
{
    HoloCall call;
    begin_call(&call, expr, arguments, arguments[0].count, arena);
    call.elements = holo_alloc(arena, holo_type_width(expr->type) * call.count);
    if (!expr->kernel->run_on_codes(&call))
        return false;
    *result = finish_function(&call);
    return true;
}

bool holo_call_predicate_on_codes(const HoloExpr *expr, const HoloVector *arguments,
                                  HoloFinding *finding, HoloArena *arena, HoloTruth *truth)
{
    HoloCall call;
    begin_call(&call, expr, arguments, arguments[0].count, arena);
    call.marks = memset(truth->yes, 0, BITMAP_BYTES);
    call.finding = finding;
    if (!expr->kernel->run_on_codes(&call))
        return false;
    finish_predicate(&call, truth);
    return true;
}
