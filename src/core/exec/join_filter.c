#include "core/exec/join_filter.h"

#include "core/base/hash.h"
#include "core/expr/kernel.h"

/* A bitmap of all possible keys may take this many bits for each row, or be this small. */
#define SPAN_PER_ROW 256
#define SMALL_SPAN (UINT64_C(1) << 23)

#define BLOOM_BITS_PER_ROW 16

/* Beside a Bloom filter with few enough keys, an outline of 2^18 bits lets zones be ruled out. */
#define OUTLINE_WIDTH 18
#define MOST_OUTLINED_ROWS 16384

/* A test gives up if, of its first rows, more than this share pass. */
#define TRIAL_ROWS 65536
#define USELESS_SHARE 0.75

/* Up to so many words of a bitmap are searched to rule a zone out. */
#define MOST_JUDGED_WORDS 4096

#define BLOCKS_PER_TASK 16

struct HoloJoinFilter {
    HoloRange range;
    uint64_t span; /* of the bitmap, which has a clear bit after it; 0 for a Bloom filter */
    uint64_t word_mask;
    uint64_t *words; /* NULL until it is filled */

    /* Bit i says whether a key's offset, shifted right, is i. With no shift, it is the bitmap. */
    uint64_t *outline;
    unsigned outline_shift;

    const HoloRowStore *store;
    uint32_t column;
};

typedef struct Test {
    const HoloJoinFilter *filter;
    _Atomic uint64_t tried;
    _Atomic uint64_t passed;
} Test;

HoloJoinFilter *holo_join_filter_create(HoloArena *arena)
{
    return HOLO_NEW(arena, HoloJoinFilter);
}

HOLO_INLINE uint64_t bloom_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) |
           UINT64_C(1) << (hash >> 46 & 63);
}

static void add_bits(uint64_t *word, uint64_t bits)
{
    if ((__atomic_load_n(word, __ATOMIC_RELAXED) & bits) != bits)
        __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

/* Neighbouring keys share one atomic operation. A NULL row's element does no harm. */
static void add_keys(HoloJoinFilter *filter, const HoloVector *keys)
{
    uint64_t word = 0;
    uint64_t bits = 0;
    for (uint32_t row = 0; row < keys->count; row++) {
        uint64_t offset = (uint64_t)keys->ints[row] - (uint64_t)filter->range.min;
        uint64_t hash = filter->span > 0 ? 0 : holo_hash_word((uint64_t)keys->ints[row]);
        uint64_t next = filter->span > 0 ? offset / 64 : hash & filter->word_mask;
        if (next != word) {
            add_bits(&filter->words[word], bits);
            word = next;
            bits = 0;
        }
        bits |= filter->span > 0 ? UINT64_C(1) << (offset % 64) : bloom_bits(hash);
        if (filter->outline_shift > 0) {
            uint64_t place = offset >> filter->outline_shift;
            add_bits(&filter->outline[place / 64], UINT64_C(1) << (place % 64));
        }
    }
    add_bits(&filter->words[word], bits);
}

static void add_blocks(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    HoloJoinFilter *filter = argument;
    uint32_t end = HOLO_MIN((index + 1) * BLOCKS_PER_TASK, filter->store->block_count);
    holo_poll();
    for (uint32_t block = index * BLOCKS_PER_TASK; block < end; block++)
        add_keys(filter, &filter->store->blocks[block]->columns[filter->column]);
}

void holo_join_filter_fill(HoloJoinFilter *filter, const HoloRowStore *store, uint32_t column,
                           HoloArena *arena)
{
    *filter =
        (HoloJoinFilter){holo_row_store_range(store, column), .store = store, .column = column};
    uint64_t width = (uint64_t)filter->range.max - (uint64_t)filter->range.min;
    if (width < HOLO_MAX(store->rows * SPAN_PER_ROW, SMALL_SPAN))
        filter->span = width + 1;
    else
        filter->word_mask =
            (UINT64_C(1) << holo_bit_width(store->rows * BLOOM_BITS_PER_ROW / 64)) - 1;
    filter->words = HOLO_ZEROS(arena, uint64_t, filter->span / 64 + filter->word_mask + 1);
    if (filter->span > 0) {
        filter->outline = filter->words;
    } else if (store->rows <= MOST_OUTLINED_ROWS) {
        filter->outline_shift = holo_bit_width(width) - OUTLINE_WIDTH;
        filter->outline = HOLO_ZEROS(arena, uint64_t, (width >> filter->outline_shift) / 64 + 1);
    }
    holo_run_each(store->run->workers, (store->block_count + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK,
                  add_blocks, filter);
}

HOLO_INLINE void mark_members_body(const HoloJoinFilter *filter, const int64_t *keys,
                                   uint32_t count, uint64_t *marks)
{
    const HoloJoinFilter own = *filter;
    for (uint32_t first = 0; first < count; first += 64) {
        uint32_t rows = HOLO_MIN(count - first, 64);
        uint64_t found = 0;
        for (uint32_t i = 0; own.span > 0 && i < rows; i++) {
            uint64_t offset = (uint64_t)keys[first + i] - (uint64_t)own.range.min;
            found |= (uint64_t)holo_bit(own.words, HOLO_MIN(offset, own.span)) << i;
        }
        for (uint32_t i = 0; own.span == 0 && i < rows; i++) {
            uint64_t hash = holo_hash_word((uint64_t)keys[first + i]);
            found |= (uint64_t)((bloom_bits(hash) & ~own.words[hash & own.word_mask]) == 0) << i;
        }
        marks[first / 64] = found;
    }
}
HOLO_DISPATCH(void, mark_members,
              (const HoloJoinFilter *filter, const int64_t *keys, uint32_t count, uint64_t *marks),
              (filter, keys, count, marks))

#if HOLO_X86
/* It reads up to seven keys too many, which HOLO_READ_SLACK allows. */
HOLO_AVX512 static void gather_members(const HoloJoinFilter *filter, const int64_t *keys,
                                       uint32_t count, uint8_t *marks)
{
    const __m512i min = _mm512_set1_epi64(filter->range.min);
    const __m512i span = _mm512_set1_epi64((int64_t)filter->span);
    const __m512i one = _mm512_set1_epi64(1);
    const uint64_t *words = filter->words;
    for (uint32_t row = 0; row < count; row += 8) {
        __m512i offsets =
            _mm512_min_epu64(_mm512_sub_epi64(_mm512_loadu_si512(keys + row), min), span);
        __m512i held = _mm512_i64gather_epi64(_mm512_srli_epi64(offsets, 6), words, 8);
        marks[row / 8] = _mm512_test_epi64_mask(_mm512_rorv_epi64(held, offsets), one);
    }
}

/* As gather_members, for a Bloom filter. */
HOLO_AVX512 static void gather_likely_members(const HoloJoinFilter *filter, const int64_t *keys,
                                              uint32_t count, uint8_t *marks)
{
    uint64_t hashes[HOLO_VECTOR_ROWS];
    for (uint32_t row = 0; row < (count + 7) / 8 * 8; row++)
        hashes[row] = holo_hash_word((uint64_t)keys[row]);
    const __m512i word_mask = _mm512_set1_epi64((int64_t)filter->word_mask);
    const __m512i one = _mm512_set1_epi64(1);
    for (uint32_t row = 0; row < count; row += 8) {
        __m512i hash = _mm512_loadu_si512(hashes + row);
        __m512i held = _mm512_i64gather_epi64(hash & word_mask, filter->words, 8);
        __m512i found = _mm512_rorv_epi64(held, _mm512_srli_epi64(hash, 58)) &
                        _mm512_rorv_epi64(held, _mm512_srli_epi64(hash, 52)) &
                        _mm512_rorv_epi64(held, _mm512_srli_epi64(hash, 46));
        marks[row / 8] = _mm512_test_epi64_mask(found, one);
    }
}
#endif

static bool is_useless(const Test *test)
{
    return test->filter->words == NULL ||
           (test->tried >= TRIAL_ROWS &&
            (double)test->passed > USELESS_SHARE * (double)test->tried);
}

static void run_test(HoloCall *call)
{
    Test *test = (Test *)call->expr->prepared;
    const int64_t *keys = call->arguments[0].ints;
    if (is_useless(test)) {
        holo_invert_marks(call);
        return;
    }
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512)
        (test->filter->span > 0 ? gather_members : gather_likely_members)(
            test->filter, keys, call->count, (uint8_t *)call->marks);
    else
#endif
        mark_members(test->filter, keys, call->count, call->marks);

    if (test->tried < TRIAL_ROWS) {
        uint64_t passed = 0;
        for (size_t word = 0; word < holo_words(call->count); word++)
            passed += (uint64_t)__builtin_popcountll(call->marks[word]);
        test->passed += passed;
        test->tried += call->count;
    }
}

static bool has_keys_between(const HoloJoinFilter *filter, int64_t low, int64_t high)
{
    low = HOLO_MAX(low, filter->range.min);
    high = HOLO_MIN(high, filter->range.max);
    if (low > high || filter->outline == NULL)
        return low <= high;
    uint64_t first = ((uint64_t)low - (uint64_t)filter->range.min) >> filter->outline_shift;
    uint64_t last = ((uint64_t)high - (uint64_t)filter->range.min) >> filter->outline_shift;
    uint64_t mask = UINT64_MAX << (first % 64);
    for (uint64_t word = first / 64; word < last / 64; word++, mask = UINT64_MAX)
        if ((filter->outline[word] & mask) != 0 || word - first / 64 == MOST_JUDGED_WORDS)
            return true;
    return (filter->outline[last / 64] & mask) << (63 - last % 64) != 0;
}

/* A decimal's bounds are in the order of values, which that of words need not be. */
static unsigned judge_test(const HoloExpr *expr, const HoloZone *zone,
                           HoloZones *filters HOLO_UNUSED)
{
    const Test *test = expr->prepared;
    if (test->filter->words != NULL && zone->has_bounds && expr->arguments[0]->type == HOLO_INT &&
        !has_keys_between(test->filter, zone->min.integer, zone->max.integer))
        return HOLO_FALSE;
    return is_useless(test) ? HOLO_TRUE : HOLO_TRUE | HOLO_FALSE;
}

const HoloExpr *holo_join_filter_test(HoloJoinFilter *filter, const HoloExpr *key, HoloArena *arena)
{
    static const HoloKernel kernel = {run_test, .judge = judge_test, .cost = 1,
                                      .is_predicate = true};
    Test *test = HOLO_NEW(arena, Test);
    test->filter = filter;
    HoloExpr *expr = holo_expr_create(HOLO_EXPR_CALL, HOLO_INT, &key, 1, arena);
    expr->kernel = &kernel;
    expr->prepared = test;
    return holo_expr_finish(expr);
}

HOLO_INLINE bool make_digests_row(HoloCall *call, uint32_t row)
{
    HoloBytes bytes = holo_bytes_at(call, 0, row);
    holo_poll_for(bytes.length);
    call->ints[row] = (int64_t)(holo_hash_bytes(bytes.data, bytes.length) >> 1);
    return true;
}
HOLO_BY_ROW(make_digests)

const HoloExpr *holo_expr_digest(const HoloExpr *bytes, HoloArena *arena)
{
    static const HoloKernel kernel = {make_digests, .cost = 5};
    HoloExpr *expr = holo_expr_create(HOLO_EXPR_CALL, HOLO_INT, &bytes, 1, arena);
    expr->kernel = &kernel;
    return holo_expr_finish(expr);
}
