#include "core/expr/merge.h"

#include "core/base/simd.h"
#include "core/expr/call.h"

/* The codes of a joined dictionary that belong to one branch. */
typedef struct HoloJoinedShare {
    uint64_t identity; /* of the branch's dictionary; 0 for a literal */
    uint32_t first;
    uint32_t count;
} HoloJoinedShare;

typedef struct Member {
    HoloJoinedShare share;
    const HoloVector *values;
} Member;

typedef struct JoinedDictionary {
    HoloDictionary base;
    uint32_t member_count;
    Member members[];
} JoinedDictionary;

#if HOLO_X86
HOLO_AVX512 static void scatter_words_avx512(const HoloVector *vector, const HoloSelection *rows,
                                             int64_t *to)
{
    const uint8_t *masks = (const uint8_t *)rows->bits;
    const int64_t *from = vector->ints;
    __m512i constant = _mm512_set1_epi64(from[0]);
    bool is_constant = vector->is_constant;
    for (size_t group = 0, groups = (rows->span + 7) / 8; group < groups; group++) {
        __mmask8 mask = masks[group];
        __m512i words = is_constant ? constant : _mm512_maskz_expandloadu_epi64(mask, from);
        _mm512_mask_storeu_epi64(to + 8 * group, mask, words);
        from += is_constant ? 0 : __builtin_popcount(mask);
    }
}
#endif

HOLO_INLINE void scatter_elements(const HoloVector *vector, const HoloSelection *rows, char *to,
                                  size_t width)
{
    const char *from = vector->values;
    size_t step = vector->is_constant ? 0 : width;
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span)) {
        memcpy(to + width * row, from, width);
        from += step;
    }
}

static void scatter_nulls(const HoloVector *vector, const HoloSelection *rows, uint64_t *nulls)
{
    if (vector->nulls == NULL)
        return;
    uint64_t dense[HOLO_VECTOR_WORDS] = {0};
    holo_add_nulls(vector, dense);
    HoloSelection spread = *rows;
    holo_selection_refine(&spread, dense);
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        nulls[word] |= spread.bits[word];
}

void holo_scatter(const HoloVector *vector, const HoloSelection *rows, void *elements,
                  uint64_t *nulls)
{
    scatter_nulls(vector, rows, nulls);
    if (vector->type == HOLO_BYTES)
        scatter_elements(vector, rows, elements, sizeof(HoloBytes));
#if HOLO_X86
    else if (holo_simd == HOLO_SIMD_AVX512 && rows->count > rows->span / 8)
        scatter_words_avx512(vector, rows, elements);
#endif
    else
        scatter_elements(vector, rows, elements, sizeof(int64_t));
}

/* Keeps nothing large on the stack, since a member may be a joined dictionary in turn. */
static void fetch_joined(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                         HoloArena *arena, HoloBytes *out)
{
    const JoinedDictionary *joined = (const JoinedDictionary *)self;
    uint32_t *own_codes = HOLO_ARRAY(arena, uint32_t, count);
    uint32_t *rows = HOLO_ARRAY(arena, uint32_t, count);
    HoloBytes *entries = HOLO_ARRAY(arena, HoloBytes, count);
    for (const Member *member = joined->members; member < joined->members + joined->member_count;
         member++) {
        uint32_t found = 0;
        for (uint32_t row = 0; row < count; row++) {
            own_codes[found] = codes[row] - member->share.first;
            rows[found] = row;
            found += own_codes[found] < member->share.count;
        }
        HoloDictionary *dictionary = member->values->dictionary;
        if (dictionary != NULL && found != 0)
            dictionary->fetch(dictionary, own_codes, found, arena, entries);
        for (uint32_t i = 0; i < found; i++)
            out[rows[i]] = dictionary != NULL ? entries[i] : member->values->bytes[0];
    }
}

/* Whether joining is possible, and worth it: fetching takes a pass for each branch. */
static bool can_join(const HoloBranch *branches, uint32_t branch_count)
{
    const uint32_t max_branches = 64;
    const uint32_t max_entries = UINT32_C(1) << 20;
    for (uint32_t i = 0; i < branch_count; i++) {
        if (branches[i].rows.count == 0 || branches[i].is_literal)
            continue;
        const HoloDictionary *dictionary = branches[i].values.dictionary;
        if (dictionary == NULL || dictionary->count > max_entries)
            return false;
    }
    return branch_count <= max_branches;
}

static void update_layout(HoloJoinedLayout *layout, const HoloBranch *branches,
                          uint32_t branch_count, HoloArena *lasting)
{
    bool has_changed = layout->shares == NULL;
    if (has_changed)
        layout->shares = HOLO_ZEROS(lasting, HoloJoinedShare, branch_count);
    layout->count = 0;
    for (uint32_t i = 0; i < branch_count; i++) {
        HoloJoinedShare *share = &layout->shares[i];
        if (branches[i].is_literal) {
            share->count = 1;
        } else if (branches[i].rows.count != 0) {
            const HoloDictionary *dictionary = branches[i].values.dictionary;
            has_changed |= share->identity != dictionary->identity;
            *share = (HoloJoinedShare){dictionary->identity, 0, dictionary->count};
        }
        share->first = layout->count;
        layout->count += share->count;
    }
    if (has_changed)
        layout->identity = holo_dictionary_identity();
}

static void scatter_codes(const HoloBranch *branch, uint32_t first, uint32_t *to)
{
    static const uint32_t only_code = 0;
    const uint32_t *from = branch->is_literal ? &only_code : branch->values.codes;
    size_t step = branch->is_literal ? 0 : 1;
    HOLO_FOR_EACH_BIT (row, branch->rows.bits, holo_words(branch->rows.span)) {
        to[row] = first + *from;
        from += step;
    }
}

static HoloVector merge_coded(const HoloBranch *branches, uint32_t branch_count,
                              const HoloJoinedLayout *layout, HoloArena *arena)
{
    JoinedDictionary *joined = holo_alloc(arena, sizeof *joined + sizeof(Member) * branch_count);
    joined->base = (HoloDictionary){
        .identity = layout->identity, .count = layout->count, .fetch = fetch_joined};
    joined->member_count = 0;
    uint32_t count = branches[0].rows.span;
    uint32_t *codes = HOLO_ARRAY(arena, uint32_t, count);
    uint64_t nulls[HOLO_VECTOR_WORDS] = {0};
    for (uint32_t i = 0; i < branch_count; i++) {
        if (branches[i].rows.count == 0)
            continue;
        joined->members[joined->member_count++] = (Member){layout->shares[i], &branches[i].values};
        scatter_codes(&branches[i], layout->shares[i].first, codes);
        scatter_nulls(&branches[i].values, &branches[i].rows, nulls);
    }
    return (HoloVector){.type = HOLO_BYTES,
                        .count = count,
                        .nulls = holo_keep_nulls(nulls, arena),
                        .dictionary = &joined->base,
                        .codes = codes};
}

HoloVector holo_merge_branches(HoloType type, HoloBranch *branches, uint32_t branch_count,
                               HoloJoinedLayout *layout, HoloArena *lasting, HoloArena *arena)
{
    if (type == HOLO_BYTES && can_join(branches, branch_count)) {
        update_layout(layout, branches, branch_count, lasting);
        return merge_coded(branches, branch_count, layout, arena);
    }
    uint32_t count = branches[0].rows.span;
    void *elements = holo_alloc(arena, holo_type_width(type) * count);
    uint64_t nulls[HOLO_VECTOR_WORDS] = {0};
    for (HoloBranch *branch = branches; branch < branches + branch_count; branch++) {
        if (branch->rows.count == count)
            return branch->values;
        if (branch->rows.count == 0)
            continue;
        if (branch->values.dictionary != NULL)
            branch->values = holo_vector_flatten(&branch->values, arena);
        holo_scatter(&branch->values, &branch->rows, elements, nulls);
    }
    HoloVector merged = {
        .type = type, .count = count, .nulls = holo_keep_nulls(nulls, arena), .values = elements};
    holo_vector_measure(&merged);
    return merged;
}
