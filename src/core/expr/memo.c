#include "core/expr/memo.h"

#include "core/base/hash.h"
#include "core/expr/kernel.h"

/* Past this many bytes of results, a memo starts afresh. */
#define MAX_RESULT_BYTES ((size_t)64 << 20)

/* What is known of a key. Booleans need no more than this. */
enum {
    MISSING = 0,
    PENDING = 1,
    IS_ZERO = 2,
    IS_NOT_ZERO = 4,
    IS_NULL = 8,
};

/* The results of a function that returns bytes, mostly distinct. Entry 0 is for NULL rows. */
typedef struct Distinct {
    HoloDictionary dictionary;
    HoloBuffer entries;
    uint32_t count;
    uint32_t offered; /* how many results it has been given */
    HoloBuffer slots; /* the high half of a hash, then a code; 0 if free */
    uint32_t slot_count;
} Distinct;

struct HoloMemo {
    Distinct distinct; /* first, so that its dictionary leads to it */
    HoloType type;
    HoloArena contents;
    uint64_t batch;

    /* Keys are codes of this dictionary or, if it is 0, integers less `base`. NULL's is the last.
     */
    uint64_t identity;
    int64_t base;
    uint32_t key_count;

    HoloBuffer states;
    HoloBuffer results; /* words, or codes of `distinct` */
    bool has_nulls;
    bool has_pending; /* if seen between fills, one of them raised */
    uint8_t *row_states;
};

static void fetch_distinct(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                           HoloArena *arena, HoloBytes *out)
{
    (void)arena;
    const HoloBytes *entries = ((Distinct *)self)->entries.data;
    for (uint32_t row = 0; row < count; row++)
        out[row] = entries[codes[row]];
}

/* Keeps the table at most half full. */
static void reserve_slots(Distinct *distinct, uint32_t needed, HoloMemory *memory)
{
    if (2 * needed <= distinct->slot_count)
        return;
    uint32_t slot_count = UINT32_C(4) << holo_bit_width(needed);
    HoloBuffer grown = {0};
    uint64_t *slots = holo_buffer_reserve(&grown, memory, sizeof *slots * slot_count, 0);
    memset(slots, 0, sizeof *slots * slot_count);
    const uint64_t *old = distinct->slots.data;
    for (uint32_t i = 0; i < distinct->slot_count; i++) {
        if (old[i] == 0)
            continue;
        uint32_t at = (uint32_t)(old[i] >> 32) & (slot_count - 1);
        while (slots[at] != 0)
            at = (at + 1) & (slot_count - 1);
        slots[at] = old[i];
    }
    holo_buffer_free(&distinct->slots, memory);
    distinct->slots = grown;
    distinct->slot_count = slot_count;
}

static uint32_t add_entry(Distinct *distinct, HoloBytes value, HoloArena *arena)
{
    holo_poll_for(value.length);
    ((HoloBytes *)distinct->entries.data)[distinct->count] =
        holo_bytes_copy(arena, value.data, value.length);
    return distinct->count++;
}

static uint32_t intern(Distinct *distinct, HoloBytes value, uint32_t hash, HoloArena *arena)
{
    uint64_t *slots = distinct->slots.data;
    HoloBytes *entries = distinct->entries.data;
    uint32_t mask = distinct->slot_count - 1;
    uint32_t at = hash & mask;
    for (; slots[at] != 0; at = (at + 1) & mask)
        if (slots[at] >> 32 == hash && holo_bytes_equal(entries[(uint32_t)slots[at]], value))
            return (uint32_t)slots[at];
    slots[at] = (uint64_t)hash << 32 | distinct->count;
    return add_entry(distinct, value, arena);
}

HoloMemo *holo_memo_create(HoloType type, HoloArena *arena)
{
    HoloMemo *memo = HOLO_NEW(arena, HoloMemo);
    memo->type = type;
    memo->contents = holo_arena(arena->memory);
    return memo;
}

static bool covers(const HoloMemo *memo, const HoloVector *input)
{
    if (memo == NULL || memo->key_count == 0)
        return false;
    if (input->dictionary != NULL)
        return memo->identity == input->dictionary->identity;
    return memo->identity == 0 && input->min >= memo->base &&
           (uint64_t)input->max - (uint64_t)memo->base < memo->key_count - 1;
}

bool holo_memo_suits(const HoloMemo *memo, const HoloVector *input)
{
    if (input->dictionary != NULL)
        return true;
    if (input->type != HOLO_INT || !input->has_range || input->is_constant)
        return false;
    const uint32_t fewest_rows = 32;
    return covers(memo, input) ||
           (input->count >= fewest_rows && input->min > INT64_MIN / 2 &&
            input->max < INT64_MAX / 2 && input->max - input->min <= 2 * (int64_t)input->count);
}

static void start_afresh(HoloMemo *memo, const HoloVector *input)
{
    uint32_t key_count;
    memo->key_count = 0;
    if (input->dictionary != NULL) {
        memo->identity = input->dictionary->identity;
        key_count = input->dictionary->count + 1;
    } else {
        /* Later vectors tend to lie nearby. */
        int64_t margin = input->max - input->min + 256;
        memo->identity = 0;
        memo->base = input->min - margin;
        key_count = (uint32_t)(input->max + margin - memo->base) + 2;
    }
    HoloMemory *memory = memo->contents.memory;
    memset(holo_buffer_reserve(&memo->states, memory, key_count, 0), MISSING, key_count);
    size_t width = memo->type == HOLO_BYTES ? sizeof(uint32_t) : sizeof(int64_t);
    holo_buffer_reserve(&memo->results, memory, width * key_count, 0);
    holo_arena_reset(&memo->contents);
    memo->has_nulls = false;
    memo->has_pending = false;

    if (memo->type == HOLO_BYTES) {
        Distinct *distinct = &memo->distinct;
        distinct->dictionary = (HoloDictionary){.identity = holo_dictionary_identity(),
                                                .count = key_count + 1,
                                                .fetch = fetch_distinct};
        HoloBytes *entries = holo_buffer_reserve(&distinct->entries, memory, sizeof *entries, 0);
        entries[0] = holo_empty_bytes;
        distinct->count = 1;
        distinct->offered = 0;
        distinct->slot_count = 0;
    }
    memo->key_count = key_count;
}

static void forget_pending(HoloMemo *memo)
{
    uint8_t *states = memo->states.data;
    for (uint32_t key = 0; key < memo->key_count; key++)
        states[key] = states[key] == PENDING ? MISSING : states[key];
    memo->has_pending = false;
}

HOLO_INLINE void rebase_body(const int64_t *ints, uint32_t count, int64_t base,
                             uint32_t *restrict keys)
{
    for (uint32_t row = 0; row < count; row++)
        keys[row] = (uint32_t)(ints[row] - base);
}
HOLO_DISPATCH(void, rebase, (const int64_t *ints, uint32_t count, int64_t base, uint32_t *keys),
              (ints, count, base, keys))

static const uint32_t *keys_of(const HoloMemo *memo, const HoloVector *input, HoloArena *arena)
{
    if (input->dictionary != NULL && input->nulls == NULL)
        return input->codes;
    uint32_t *keys = HOLO_ARRAY(arena, uint32_t, input->count);
    if (input->dictionary != NULL)
        memcpy(keys, input->codes, sizeof *keys * input->count);
    else
        rebase(input->ints, input->count, memo->base, keys);
    if (input->nulls != NULL)
        HOLO_FOR_EACH_BIT (row, input->nulls, holo_words(input->count))
            keys[row] = memo->key_count - 1;
    return keys;
}

#if HOLO_X86
/* Returns how many rows it did: none, unless the states fit in two registers. */
HOLO_AVX512 static uint32_t look_up_avx512(const uint8_t *states, uint32_t key_count,
                                           const uint32_t *keys, uint32_t count, uint8_t *to)
{
    uint32_t row = 0;
    if (key_count <= 128) {
        __m512i low = _mm512_loadu_si512(states);
        __m512i high = key_count > 64 ? _mm512_loadu_si512(states + 64) : low;
        for (; row + 16 <= count; row += 16) {
            __m512i found = _mm512_permutex2var_epi8(low, _mm512_loadu_si512(keys + row), high);
            _mm_storeu_si128((__m128i *)(to + row), _mm512_cvtepi32_epi8(found));
        }
    }
    return row;
}
#endif

static void look_up_states(const HoloMemo *memo, const uint32_t *keys, uint32_t count)
{
    const uint8_t *states = memo->states.data;
    uint8_t *restrict to = memo->row_states;
    uint32_t row = 0;
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512)
        row = look_up_avx512(states, memo->key_count, keys, count, to);
#endif
#pragma GCC unroll 8
    for (; row < count; row++)
        to[row] = states[keys[row]];
}

HOLO_INLINE void mask_states_body(const uint8_t *states, uint32_t count, uint8_t mask,
                                  uint8_t *restrict flags)
{
    for (uint32_t row = 0; row < count; row++)
        flags[row] = states[row] & mask;
}
HOLO_DISPATCH(void, mask_states,
              (const uint8_t *states, uint32_t count, uint8_t mask, uint8_t *flags),
              (states, count, mask, flags))

/* Marks the rows of the last fill whose state is in `mask`. */
static void mark_states(const HoloMemo *memo, uint32_t count, uint8_t mask, uint64_t *bitmap)
{
    uint8_t flags[HOLO_VECTOR_ROWS];
    mask_states(memo->row_states, count, mask, flags);
    holo_mark_flags(flags, count, bitmap);
}

static HoloVector inputs_of(const HoloMemo *memo, const HoloVector *input, const uint32_t *keys,
                            uint32_t count, HoloArena *arena)
{
    if (keys[0] == memo->key_count - 1)
        return holo_vector_constant(input->type, NULL, 1, arena);
    if (input->dictionary != NULL) {
        HoloVector coded = {
            .type = HOLO_BYTES, .count = count, .dictionary = input->dictionary, .codes = keys};
        return holo_vector_flatten(&coded, arena);
    }
    int64_t *ints = HOLO_ARRAY(arena, int64_t, count);
    for (uint32_t row = 0; row < count; row++)
        ints[row] = memo->base + keys[row];
    HoloVector flat = *input;
    flat.count = count;
    flat.nulls = NULL;
    flat.ints = ints;
    return flat;
}

/* Looking for repeats is given up once few have been found. */
static bool is_worth_hashing(const Distinct *distinct)
{
    return distinct->offered < 4 * HOLO_VECTOR_ROWS || distinct->count < distinct->offered / 8 * 7;
}

static void store_bytes(HoloMemo *memo, const uint32_t *keys, const HoloVector *values)
{
    Distinct *distinct = &memo->distinct;
    HoloArena *arena = &memo->contents;
    uint32_t needed = distinct->count + values->count;
    holo_buffer_reserve(&distinct->entries, arena->memory, sizeof(HoloBytes) * needed,
                        sizeof(HoloBytes) * distinct->count);
    bool hashes_them = is_worth_hashing(distinct);
    uint32_t hashes[HOLO_VECTOR_ROWS];
    if (hashes_them)
        reserve_slots(distinct, needed, arena->memory);
    for (uint32_t row = 0; hashes_them && row < values->count; row++) {
        hashes[row] = (uint32_t)holo_hash_bytes(values->bytes[row].data, values->bytes[row].length);
        __builtin_prefetch((uint64_t *)distinct->slots.data +
                           (hashes[row] & (distinct->slot_count - 1)));
    }
    uint32_t *codes = memo->results.data;
    for (uint32_t row = 0; row < values->count; row++)
        codes[keys[row]] = holo_vector_is_null(values, row) ? 0
                           : hashes_them ? intern(distinct, values->bytes[row], hashes[row], arena)
                                         : add_entry(distinct, values->bytes[row], arena);
    distinct->offered += values->count;
}

static void store_results(HoloMemo *memo, const uint32_t *keys, const HoloVector *values)
{
    uint8_t *states = memo->states.data;
    int64_t *words = memo->results.data;
    uint32_t count = values->count;
    if (memo->type == HOLO_BYTES) {
        store_bytes(memo, keys, values);
        for (uint32_t row = 0; row < count; row++)
            states[keys[row]] = IS_NOT_ZERO;
    } else {
        bool may_be_boxed = memo->type == HOLO_DECIMAL && !values->has_range;
        const int64_t *computed = values->ints;
        for (uint32_t row = 0; row < count; row++) {
            HoloValue value = {.integer = computed[row]};
            if (may_be_boxed)
                value = holo_value_copy(HOLO_DECIMAL, value, &memo->contents);
            words[keys[row]] = value.integer;
            states[keys[row]] = value.integer != 0 ? IS_NOT_ZERO : IS_ZERO;
        }
    }
    if (values->nulls != NULL) {
        memo->has_nulls = true;
        HOLO_FOR_EACH_BIT (row, values->nulls, holo_words(count))
            states[keys[row]] = IS_NULL;
    }
}

/* Lists each missing key of the marked rows once, and makes it pending. */
static uint32_t claim_missing(HoloMemo *memo, const uint32_t *keys, const uint64_t *rows,
                              uint32_t *missing)
{
    uint8_t *states = memo->states.data;
    uint32_t count = 0;
    memo->has_pending = true;
    HOLO_FOR_EACH_BIT (row, rows, HOLO_VECTOR_WORDS) {
        uint32_t key = keys[row];
        missing[count] = key;
        count += states[key] == MISSING;
        states[key] = PENDING;
    }
    return count;
}

typedef struct Computation {
    const HoloVector *input;
    HoloCompute compute;
    void *context;
    HoloArena *arena;
} Computation;

static void compute_keys(HoloMemo *memo, const Computation *how, const uint32_t *keys,
                         uint32_t count)
{
    HoloVector inputs = inputs_of(memo, how->input, keys, count, how->arena);
    HoloVector values = how->compute(how->context, &inputs);
    values = holo_vector_flatten(&values, how->arena);
    store_results(memo, keys, &values);
}

static void compute_missing(HoloMemo *memo, const Computation *how, const uint32_t *keys)
{
    uint32_t count = how->input->count;
    uint64_t rows[HOLO_VECTOR_WORDS] = {0};
    mark_states(memo, count, UINT8_MAX, rows);
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        rows[word] = ~rows[word];
    holo_clear_rest(rows, count);

    uint32_t missing[HOLO_VECTOR_ROWS];
    uint32_t missing_count = claim_missing(memo, keys, rows, missing);
    compute_keys(memo, how, missing, missing_count);
    memo->has_pending = false;

    const uint8_t *states = memo->states.data;
    uint8_t *row_states = memo->row_states;
    if (missing_count > count / 8)
        look_up_states(memo, keys, count);
    else
        HOLO_FOR_EACH_BIT (row, rows, HOLO_VECTOR_WORDS)
            row_states[row] = states[keys[row]];
}

const uint32_t *holo_memo_fill(HoloMemo *memo, const HoloVector *input, uint64_t batch,
                               HoloCompute compute, void *context, HoloArena *arena)
{
    bool is_in_use = memo->batch == batch && memo->key_count != 0;
    if (is_in_use && !covers(memo, input))
        return NULL;
    if (!is_in_use && (!covers(memo, input) || memo->contents.size > MAX_RESULT_BYTES))
        start_afresh(memo, input);
    if (memo->has_pending)
        forget_pending(memo);
    memo->batch = batch;

    Computation how = {input, compute, context, arena};
    uint32_t null_key = memo->key_count - 1;
    const uint32_t *keys = keys_of(memo, input, arena);
    if (input->nulls != NULL && ((uint8_t *)memo->states.data)[null_key] == MISSING)
        for (uint32_t row = 0; row < input->count; row++)
            if (keys[row] == null_key) {
                compute_keys(memo, &how, &null_key, 1);
                break;
            }

    memo->row_states = HOLO_ARRAY(arena, uint8_t, input->count);
    look_up_states(memo, keys, input->count);
    if (memchr(memo->row_states, MISSING, input->count) != NULL)
        compute_missing(memo, &how, keys);
    return keys;
}

HoloVector holo_memo_values(HoloMemo *memo, const uint32_t *keys, uint32_t count, HoloArena *arena)
{
    HoloVector values = {.type = memo->type, .count = count};
    if (memo->has_nulls) {
        uint64_t nulls[HOLO_VECTOR_WORDS] = {0};
        mark_states(memo, count, IS_NULL, nulls);
        values.nulls = holo_keep_nulls(nulls, arena);
    }
    if (memo->type == HOLO_BYTES) {
        const uint32_t *results = memo->results.data;
        uint32_t *restrict codes = HOLO_ARRAY(arena, uint32_t, count);
        for (uint32_t row = 0; row < count; row++)
            codes[row] = results[keys[row]];
        values.dictionary = &memo->distinct.dictionary;
        values.codes = codes;
        return values;
    }
    const int64_t *results = memo->results.data;
    int64_t *restrict words = HOLO_ARRAY(arena, int64_t, count);
    for (uint32_t row = 0; row < count; row++)
        words[row] = results[keys[row]];
    values.ints = words;
    holo_vector_measure(&values);
    return values;
}

void holo_memo_truth(const HoloMemo *memo, uint32_t count, HoloTruth *truth)
{
    memset(truth, 0, sizeof *truth);
    mark_states(memo, count, IS_NOT_ZERO, truth->yes);
    if (memo->has_nulls)
        mark_states(memo, count, IS_NULL, truth->unknown);
}
