#include "core/base/simd.h"
#include "core/codec/integers.h"

/* Up to this share of the rows, finding each one beats decoding them all. */
#define SPARSE_SHARE 16
#define MAX_SPARSE (HOLO_VECTOR_ROWS / SPARSE_SHARE)

_Static_assert(MAX_SPARSE <= 256, "a byte numbers the wanted rows");

#if HOLO_X86
HOLO_AVX512 static void add_up_avx512(uint64_t start, uint32_t count, int64_t *values)
{
    __m512i zero = _mm512_setzero_si512();
    __m512i last_lane = _mm512_set1_epi64(HOLO_GROUP - 1);
    __m512i total = _mm512_set1_epi64((int64_t)start);
    for (size_t first = 0; first < count; first += HOLO_GROUP) {
        __m512i sums = _mm512_loadu_si512(values + first);
        sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 7));
        sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 6));
        sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 4));
        _mm512_storeu_si512(values + first, _mm512_add_epi64(sums, total));
        total = _mm512_add_epi64(total, _mm512_permutexvar_epi64(last_lane, sums));
    }
}
#endif

static void add_up(uint64_t start, uint32_t count, int64_t *values)
{
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512) {
        add_up_avx512(start, count, values);
        return;
    }
#endif
    for (size_t index = 0; index < count; index++)
        values[index] = (int64_t)(start += (uint64_t)values[index]);
}

static HoloEncoding check_encoding(unsigned byte, unsigned depth)
{
    holo_check_segment(byte == HOLO_PACKED ||
                       (byte >= HOLO_RUNS && byte < HOLO_PACKED && depth < HOLO_CASCADE_DEPTH));
    return (HoloEncoding)byte;
}

static HoloEncoding take_encoding(HoloInput *input, unsigned depth)
{
    return check_encoding(holo_take_byte(input), depth);
}

static void take_marks(HoloInput *input, HoloEncoding encoding, uint32_t count,
                       HoloSelection *marks)
{
    holo_marks_read(input, count, marks);
    holo_check_segment(encoding != HOLO_RUNS || holo_bit(marks->bits, 0));
}

// NOLINTBEGIN(misc-no-recursion): take_encoding bounds it
static void read_all(HoloInput *input, uint32_t count, int64_t *out, unsigned depth);

static void read_all_as(HoloEncoding encoding, HoloInput *input, uint32_t count, int64_t *out,
                        unsigned depth)
{
    if (encoding == HOLO_PACKED || encoding == HOLO_PATCHED)
        holo_unpack(input, count, out);
    if (encoding == HOLO_PACKED)
        return;
    bool has_start = encoding == HOLO_DELTA || encoding == HOLO_COUNTED;
    uint64_t start = has_start ? (uint64_t)holo_take_signed(input) : 0;
    if (encoding == HOLO_DELTA) {
        read_all(input, count, out, depth + 1);
        add_up(start, count, out);
        return;
    }
    HoloSelection marks;
    _Alignas(64) int64_t marked[HOLO_VECTOR_ROWS + HOLO_GROUP];
    take_marks(input, encoding, count, &marks);
    read_all(input, marks.count, marked, depth + 1);
    if (encoding == HOLO_RUNS)
        holo_spread_runs(&marks, marked, out);
    else if (encoding == HOLO_PATCHED)
        holo_spread_patches(&marks, marked, out);
    else
        holo_spread_repeats(&marks, marked, start, out);
}

static void read_all(HoloInput *input, uint32_t count, int64_t *out, unsigned depth)
{
    read_all_as(take_encoding(input, depth), input, count, out, depth);
}

/* Some rows of a vector, in order but not always distinct. */
typedef struct Wanted {
    uint32_t count;
    uint16_t positions[MAX_SPARSE];
} Wanted;

/* For each wanted row, how many marks lie at it or before it. */
HOLO_INLINE void rank_rows_body(const HoloSelection *marks, const Wanted *wanted, uint16_t *ranks)
{
    unsigned before[HOLO_VECTOR_WORDS];
    for (unsigned word = 0, total = 0; word < HOLO_VECTOR_WORDS; word++) {
        before[word] = total;
        total += (unsigned)__builtin_popcountll(marks->bits[word]);
    }
    for (uint32_t index = 0; index < wanted->count; index++) {
        unsigned row = wanted->positions[index];
        uint64_t bits = marks->bits[row / 64] << (63 - row % 64);
        ranks[index] = (uint16_t)(before[row / 64] + (unsigned)__builtin_popcountll(bits));
    }
}
HOLO_DISPATCH(void, rank_rows, (const HoloSelection *marks, const Wanted *wanted, uint16_t *ranks),
              (marks, wanted, ranks))

static void gather_from_all(HoloEncoding encoding, HoloInput *input, uint32_t count,
                            const Wanted *wanted, int64_t *out, unsigned depth)
{
    _Alignas(64) int64_t all[HOLO_VECTOR_ROWS];
    read_all_as(encoding, input, count, all, depth);
    for (uint32_t index = 0; index < wanted->count; index++)
        out[index] = all[wanted->positions[index]];
}

static void gather(HoloInput *input, uint32_t count, const Wanted *wanted, int64_t *out,
                   unsigned depth)
{
    HoloEncoding encoding = take_encoding(input, depth);
    if (encoding == HOLO_DELTA) {
        gather_from_all(encoding, input, count, wanted, out, depth);
        return;
    }
    if (encoding == HOLO_PACKED || encoding == HOLO_PATCHED)
        holo_unpack_at(input, count, wanted->positions, wanted->count, out);
    if (encoding == HOLO_PACKED)
        return;

    uint64_t start = encoding == HOLO_COUNTED ? (uint64_t)holo_take_signed(input) : 0;
    HoloSelection marks;
    uint16_t ranks[MAX_SPARSE];
    take_marks(input, encoding, count, &marks);
    rank_rows(&marks, wanted, ranks);

    Wanted inner;
    uint8_t targets[MAX_SPARSE] = {0};
    uint32_t found = 0;
    for (uint32_t index = 0; index < wanted->count; index++) {
        unsigned row = wanted->positions[index];
        if (encoding == HOLO_COUNTED)
            out[index] = (int64_t)(start + row - ranks[index]);
        inner.positions[found] = (uint16_t)(ranks[index] - 1);
        targets[found] = (uint8_t)index;
        found += encoding == HOLO_RUNS || holo_bit(marks.bits, row);
    }
    inner.count = found;
    int64_t marked[MAX_SPARSE];
    gather(input, marks.count, &inner, marked, depth + 1);
    for (uint32_t index = 0; index < found; index++)
        out[targets[index]] = marked[index];
}
// NOLINTEND(misc-no-recursion)

/* The sum of the first `summed` values, whatever their cascade. */
static uint64_t decode_and_sum(HoloPeek *peek, uint32_t count, uint32_t summed, unsigned depth)
{
    _Alignas(64) int64_t all[HOLO_VECTOR_ROWS];
    HoloInput input = holo_peek(peek, SIZE_MAX);
    const uint8_t *start = input.next;
    read_all(&input, count, all, depth);
    peek->next += (size_t)(input.next - start);
    uint64_t sum = 0;
    for (size_t index = 0; index < summed; index++)
        sum += (uint64_t)all[index];
    return sum;
}

static HoloEncoding peek_encoding(HoloPeek *peek, unsigned depth)
{
    return check_encoding(holo_peek_byte(peek), depth);
}

// NOLINTBEGIN(misc-no-recursion): peek_encoding bounds it
/* Equal steps with a few exceptions, as in a key with gaps, are summed without being spread. */
static uint64_t peek_sum(HoloPeek *peek, uint32_t count, uint32_t summed, unsigned depth)
{
    HoloPeek whole = *peek;
    HoloEncoding encoding = peek_encoding(peek, depth);
    if (encoding == HOLO_PACKED || encoding == HOLO_PATCHED) {
        HoloPacked packed = holo_packed_pass(peek, count);
        if (encoding == HOLO_PACKED)
            return holo_packed_sum(&packed, summed);
        if (packed.frame.width == 0 && summed > 0) {
            HoloRank rank = holo_marks_rank(peek, count, summed - 1);
            uint32_t patches = rank.before + rank.is_marked;
            return holo_packed_sum(&packed, summed - patches) +
                   peek_sum(peek, rank.marked, patches, depth + 1);
        }
    }
    *peek = whole;
    return decode_and_sum(peek, count, summed, depth);
}

/* Without an `index` below `count`, it only passes over the values. */
static int64_t peek_value(HoloPeek *peek, uint32_t count, uint32_t index, unsigned depth)
{
    HoloEncoding encoding = peek_encoding(peek, depth);
    bool is_wanted = index < count;
    uint64_t value = 0;
    if (encoding == HOLO_PACKED || encoding == HOLO_PATCHED) {
        HoloPacked packed = holo_packed_pass(peek, count);
        value = is_wanted ? (uint64_t)holo_packed_value(&packed, index) : 0;
    } else if (encoding != HOLO_RUNS) {
        value = (uint64_t)holo_to_signed(holo_peek_varint(peek));
    }
    if (encoding == HOLO_PACKED)
        return (int64_t)value;
    if (encoding == HOLO_DELTA)
        return (int64_t)(value + peek_sum(peek, count, is_wanted ? index + 1 : 0, depth + 1));

    holo_check_segment(count > 0);
    HoloRank rank = holo_marks_rank(peek, count, is_wanted ? index : 0);
    bool is_inner = is_wanted && (rank.is_marked || encoding == HOLO_RUNS);
    uint32_t inner = is_inner ? rank.before + rank.is_marked - 1 : rank.marked;
    holo_check_segment(inner <= rank.marked);
    int64_t marked = peek_value(peek, rank.marked, inner, depth + 1);
    return is_inner ? marked
                    : (int64_t)(encoding == HOLO_COUNTED ? value + index - rank.before : value);
}
// NOLINTEND(misc-no-recursion)

int64_t holo_integers_peek(HoloPeek *peek, uint32_t count, uint32_t index)
{
    return peek_value(peek, count, index, 0);
}

void holo_integers_read_all(HoloInput *input, uint32_t count, int64_t *out)
{
    read_all(input, count, out, 0);
}

static bool is_sparse(const HoloSelection *rows)
{
    return rows->count <= rows->span / SPARSE_SHARE;
}

uint32_t holo_integers_room(const HoloSelection *rows)
{
    return (is_sparse(rows) ? rows->count : rows->span) + HOLO_GROUP;
}

void holo_integers_read(HoloInput *input, const HoloSelection *rows, int64_t *out)
{
    if (is_sparse(rows)) {
        Wanted wanted;
        uint16_t positions[HOLO_VECTOR_ROWS];
        holo_selection_positions(rows, positions);
        wanted.count = rows->count;
        memcpy(wanted.positions, positions, sizeof wanted.positions);
        gather(input, rows->span, &wanted, out, 0);
        return;
    }
    read_all(input, rows->span, out, 0);
    if (!holo_selects_all(rows))
        holo_compress_64(rows, out, out);
}
