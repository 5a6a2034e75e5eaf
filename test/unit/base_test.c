/* Memory budgets, the thread pool and selections. */
#include <pthread.h>

#include "check.h"
#include "core/base/error.h"
#include "core/base/host.h"
#include "core/base/simd.h"
#include "core/base/threads.h"
#include "core/vector/vector.h"

#define TASKS 2000

static void allocate_forever(void *memory)
{
    HoloArena arena = holo_arena(memory);
    for (;;)
        holo_alloc_zero(&arena, 1000);
}

static HoloMemory *exhausted(HoloMemoryLimits limits, HoloCode expected)
{
    HoloMemory *memory = holo_memory_create(limits);
    size_t room = holo_memory_room(memory);
    HoloStatus status;
    CHECK(!holo_catch(allocate_forever, memory, &status) && status.code == expected);
    CHECK(holo_memory_peak(memory) <= HOLO_MAX(room, limits.total.assured));
    CHECK(holo_memory_peak(memory) + (128 << 10) >= HOLO_MAX(room, limits.total.assured));
    return memory;
}

static void test_budgets(void)
{
    _Atomic size_t used = 0;
    _Atomic size_t role_used = 0;
    HoloBudget total = {.used = &used, .limit = 8 << 20};
    HoloMemory *queries[5];
    queries[0] =
        exhausted((HoloMemoryLimits){.own = 1 << 20, .total = total}, HOLO_QUERY_MEMORY_LIMIT);
    queries[1] = exhausted(
        (HoloMemoryLimits){.role = {.used = &role_used, .limit = 1 << 20}, .total = total},
        HOLO_ROLE_MEMORY_LIMIT);
    queries[2] = exhausted((HoloMemoryLimits){.total = total}, HOLO_TOTAL_MEMORY_LIMIT);
    CHECK(total.limit - used >= holo_memory_used(queries[2]) / 7);
    queries[3] = exhausted((HoloMemoryLimits){.total = total}, HOLO_TOTAL_MEMORY_LIMIT);
    CHECK(holo_memory_used(queries[3]) > 512 << 10 && used < total.limit);
    total.assured = 2 << 20;
    queries[4] = exhausted((HoloMemoryLimits){.total = total}, HOLO_TOTAL_MEMORY_LIMIT);
    for (int i = 0; i < 5; i++)
        holo_memory_destroy(queries[i]);
    CHECK(used == 0 && role_used == 0);
}

typedef struct Job {
    pthread_t host;
    uint32_t failing_task;
    uint32_t host_calls;
    _Atomic uint32_t runs[TASKS];
} Job;

static void count_host_call(void *argument)
{
    Job *job = argument;
    CHECK(pthread_equal(pthread_self(), job->host));
    job->host_calls++;
}

static void run_task(void *argument, uint32_t index, int worker)
{
    Job *job = argument;
    CHECK((worker == 0) == (pthread_equal(pthread_self(), job->host) != 0));
    job->runs[index]++;
    holo_host_call(count_host_call, job);
    if (index == job->failing_task)
        holo_raise(HOLO_IO_ERROR, "task %u", index);
}

static void run_job(void *job)
{
    holo_run_each(4, TASKS, run_task, job);
}

static void test_threads(void)
{
    for (uint32_t round = 0; round < 20; round++) {
        Job job = {.host = pthread_self(), .failing_task = round % 2 == 0 ? round * 90 : TASKS};
        HoloStatus status;
        bool succeeded = holo_catch(run_job, &job, &status);
        CHECK(succeeded == (job.failing_task == TASKS));
        CHECK(succeeded ? job.host_calls == TASKS : status.code == HOLO_IO_ERROR);
        for (uint32_t task = 0; task < TASKS; task++)
            CHECK(job.runs[task] == 1 || (!succeeded && job.runs[task] == 0));
    }
}

static int threads_held;
static uint64_t share_seed = 1;

static int share_at_random(int held, int wanted)
{
    CHECK(held == threads_held);
    return threads_held = wanted == 0 ? 0 : 1 + (int)random_below(&share_seed, (uint64_t)wanted);
}

static void test_changing_shares(void)
{
    holo_host.share_threads = share_at_random;
    test_threads();
    CHECK(threads_held == 0);
}

static _Atomic int share;
static _Atomic int arrived;
static _Atomic int steps_alone;
static _Atomic bool is_over;

static int share_as_told(int held HOLO_UNUSED, int wanted)
{
    return HOLO_MIN(wanted, share);
}

/* The host starts alone, is joined by three, and then has a share of 1 again. */
static void grow_and_shrink(void *argument HOLO_UNUSED, int worker)
{
    arrived++;
    if (worker > 0) {
        for (; !is_over; holo_poll())
            steps_alone++;
        return;
    }
    CHECK(arrived == 1);
    for (share = 4; arrived < 4;)
        holo_poll();
    share = 1;
    holo_poll();

    /* Each may finish the step that it is in. */
    steps_alone = 0;
    for (int i = 0; i < 1000000; i++)
        holo_poll();
    CHECK(steps_alone <= 3);
    is_over = true;
}

static void test_pausing(void)
{
    share = 1;
    holo_host.share_threads = share_as_told;
    holo_run_workers(4, grow_and_shrink, NULL);
}

static HoloSelection random_selection(uint32_t span, uint64_t *seed)
{
    uint64_t percent = random_below(seed, 4) == 0 ? random_below(seed, 3) : random_below(seed, 104);
    HoloSelection rows;
    holo_select_none(&rows, span);
    for (uint32_t row = 0; row < span; row++)
        if (random_below(seed, 100) < percent)
            holo_set_bit(rows.bits, row);
    holo_selection_recount(&rows);
    return rows;
}

static void check_selection(uint64_t *seed, HoloArena *arena)
{
    uint32_t span = 1 + (uint32_t)random_below(seed, HOLO_VECTOR_ROWS);
    HoloSelection rows = random_selection(span, seed);
    HoloSelection nulls = random_selection(span, seed);
    HoloSelection dense = random_selection(rows.count, seed);
    int64_t *values = HOLO_ARRAY(arena, int64_t, span);
    uint32_t codes[HOLO_VECTOR_ROWS];
    for (uint32_t row = 0; row < span; row++) {
        values[row] = (int64_t)random_word(seed);
        codes[row] = row;
    }
    int64_t low = (int64_t)random_word(seed);
    int64_t high = (int64_t)random_word(seed);

    uint16_t positions[HOLO_VECTOR_ROWS];
    uint64_t between[HOLO_VECTOR_WORDS];
    HoloVector vector = {.type = HOLO_INT, .count = span, .nulls = nulls.bits, .ints = values};
    HoloVector selected = holo_vector_select(&vector, &rows, arena);
    HoloSelection refined = rows;
    holo_selection_refine(&refined, dense.bits);
    holo_selection_positions(&rows, positions);
    holo_compress_32(&rows, codes, codes);
    holo_mark_between(values, span, low, high, between);

    uint32_t rank = 0;
    for (uint32_t row = 0; row < span; row++) {
        CHECK(holo_bit(between, row) == (low <= values[row] && values[row] <= high));
        if (!holo_bit(rows.bits, row))
            continue;
        CHECK(positions[rank] == row && codes[rank] == row && selected.ints[rank] == values[row]);
        CHECK(holo_vector_is_null(&selected, rank) == holo_bit(nulls.bits, row));
        CHECK(holo_bit(refined.bits, row) == holo_bit(dense.bits, rank));
        rank++;
    }
    CHECK(rank == rows.count && refined.count == dense.count);
}

static void test_selections(void)
{
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){0});
    HoloArena arena = holo_arena(memory);
    static char page[8192] = "stored";
    holo_simd_choose(HOLO_SIMD_PORTABLE);
    uint64_t checksum = holo_checksum(page, sizeof page, 7);
    for (int level = HOLO_SIMD_PORTABLE; level <= HOLO_SIMD_AVX512; level++) {
        holo_simd_choose((HoloSimd)level);
        CHECK(holo_checksum(page, sizeof page, 7) == checksum);
        uint64_t seed = 1;
        for (int round = 0; round < 500; round++) {
            check_selection(&seed, &arena);
            holo_arena_reset(&arena);
        }
    }
    holo_memory_destroy(memory);
}

int main(void)
{
    test_budgets();
    test_threads();
    test_changing_shares();
    test_pausing();
    test_selections();
    return 0;
}
