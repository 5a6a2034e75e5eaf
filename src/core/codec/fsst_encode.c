#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/base/simd.h"
#include "core/base/threads.h"
#include "core/codec/fsst.h"
#include "core/codec/radix.h"

/* Strings are cut into pieces, each closed by this byte, which no match can run past. */
#define TERMINATOR 0xFF
#define PIECE_BYTES 256

#define SAMPLE_BYTES ((size_t)32 << 10)
#define GENERATIONS 10

/* Each match must wait for the one before, so this many stretches of text are encoded at once. */
#define LANES 4
#define LANE_BYTES 3072

/* A tier is a hash table with one symbol in a slot, keyed by the least length of its symbols. */
#define TIERS 2
#define TIER_BITS 11
static const unsigned tier_lengths[TIERS] = {3, 5};

typedef struct Symbol {
    uint64_t bytes;
    unsigned length;
} Symbol;

/* A code, with the length of its text in the high byte. */
typedef uint16_t Match;

#define ESCAPE_MATCH (1 << 8 | HOLO_FSST_ESCAPE)

typedef struct Slot {
    uint64_t bytes;
    uint64_t mask;
} Slot;

typedef struct Lane {
    size_t size;
    uint8_t text[LANE_BYTES + HOLO_COPY_SPILL];
    uint8_t codes[2 * LANE_BYTES + HOLO_COPY_SPILL];
    uint16_t code_at[LANE_BYTES]; /* where the code lies, for each place where a match began */
    uint32_t piece_count;
    struct {
        uint16_t end;
        uint32_t string;
    } pieces[LANE_BYTES / 4];
} Lane;

struct HoloFsstEncoder {
    uint32_t count;
    Symbol symbols[HOLO_FSST_SYMBOLS];
    double ratio;

    /* By the next two bytes; by a hash of more; and by code, with one that matches nothing. */
    Match short_matches[1 << 16];
    Match tiers[TIERS][1 << TIER_BITS];
    Slot slots[256];

    Lane lanes[LANES];
};

static inline uint64_t length_mask(unsigned length)
{
    return UINT64_MAX >> (64 - 8 * length);
}

static inline size_t tier_index(uint64_t bytes, unsigned tier)
{
    return bytes * (UINT64_C(0x9E3779B97F4A7C15) << (64 - 8 * tier_lengths[tier])) >>
           (64 - TIER_BITS);
}

HOLO_INLINE unsigned longest_match(const HoloFsstEncoder *encoder, uint64_t text)
{
    unsigned best = encoder->short_matches[text & 0xFFFF];
    for (unsigned tier = 0; tier < TIERS; tier++) {
        unsigned match = encoder->tiers[tier][tier_index(text, tier)];
        const Slot *slot = &encoder->slots[match & 0xFF];
        /* No branch could predict this, and the longer match is the greater number. */
        match &= -(unsigned)((text & slot->mask) == slot->bytes);
        best = HOLO_MAX(best, match);
    }
    return best;
}

/* Adds a symbol, unless another has its slot. */
static void add_symbol(HoloFsstEncoder *encoder, Symbol symbol)
{
    if (symbol.length >= tier_lengths[0]) {
        unsigned tier = TIERS - 1;
        while (symbol.length < tier_lengths[tier])
            tier--;
        Match *match = &encoder->tiers[tier][tier_index(symbol.bytes, tier)];
        if (*match != ESCAPE_MATCH)
            return;
        *match = (Match)(symbol.length << 8 | encoder->count);
        encoder->slots[encoder->count] = (Slot){symbol.bytes, length_mask(symbol.length)};
    }
    encoder->symbols[encoder->count++] = symbol;
}

static void clear_symbols(HoloFsstEncoder *encoder)
{
    encoder->count = 0;
    encoder->slots[HOLO_FSST_ESCAPE] = (Slot){.bytes = 1, .mask = 0};
    for (unsigned tier = 0; tier < TIERS; tier++)
        for (size_t index = 0; index < 1 << TIER_BITS; index++)
            encoder->tiers[tier][index] = ESCAPE_MATCH;
}

static void index_short_symbols(HoloFsstEncoder *encoder)
{
    Match *matches = encoder->short_matches;
    for (size_t byte = 0; byte < 256; byte++)
        matches[byte] = ESCAPE_MATCH;
    matches[TERMINATOR] = 1 << 8 | HOLO_FSST_CODE_OF_FF;
    for (unsigned code = 0; code < encoder->count; code++)
        if (encoder->symbols[code].length == 1)
            matches[encoder->symbols[code].bytes] = (Match)(1 << 8 | code);
    for (size_t second = 1; second < 256; second++)
        memcpy(matches + 256 * second, matches, 256 * sizeof *matches);
    for (unsigned code = 0; code < encoder->count; code++)
        if (encoder->symbols[code].length == 2)
            matches[encoder->symbols[code].bytes] = (Match)(2 << 8 | code);
}

/* The symbols that the next generation might have, and how often each would have served. */
typedef struct Candidate {
    uint64_t bytes;
    uint32_t length;
    uint32_t uses;
} Candidate;

typedef struct Census {
    Candidate *candidates;
    uint32_t count;
    uint32_t *slots; /* a candidate's number plus one */
    unsigned slot_bits;
    HoloRadixItem *ranking;
    HoloRadixItem *spare;
} Census;

static inline void count_candidate(Census *census, uint64_t text, unsigned length)
{
    uint64_t bytes = text & length_mask(length);
    size_t mask = ((size_t)1 << census->slot_bits) - 1;
    size_t index = (bytes + length) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - census->slot_bits);
    for (; census->slots[index] != 0; index = (index + 1) & mask) {
        Candidate *candidate = &census->candidates[census->slots[index] - 1];
        if (candidate->bytes == bytes && candidate->length == length) {
            candidate->uses++;
            return;
        }
    }
    census->candidates[census->count++] = (Candidate){bytes, length, 1};
    census->slots[index] = census->count;
}

/* Encodes the text, and counts each match, its first byte, and its union with the next match. */
static size_t take_census(const HoloFsstEncoder *encoder, const uint8_t *text, size_t size,
                          bool counts_unions, Census *census)
{
    memset(census->slots, 0, sizeof *census->slots << census->slot_bits);
    census->count = 0;
    uint32_t first_bytes[256] = {0};
    size_t codes = 0;
    unsigned previous_length = 8;
    for (size_t at = 0; at < size;) {
        if (text[at] == TERMINATOR) {
            previous_length = 8;
            at++;
            continue;
        }
        uint64_t word = holo_load_word(text + at);
        unsigned match = longest_match(encoder, word);
        unsigned length = match >> 8;
        codes += 1 + (match == ESCAPE_MATCH);
        first_bytes[text[at]] += length == 1;
        if (length > 1)
            count_candidate(census, word, length);
        if (counts_unions && previous_length < 8)
            count_candidate(census, holo_load_word(text + at - previous_length),
                            HOLO_MIN(previous_length + length, 8));
        previous_length = length;
        at += length;
    }
    for (unsigned byte = 0; byte < 256; byte++)
        if (first_bytes[byte] > 0)
            census->candidates[census->count++] = (Candidate){byte, 1, first_bytes[byte]};
    return codes;
}

static void choose_symbols(HoloFsstEncoder *encoder, Census *census)
{
    uint32_t ranked = 0;
    for (uint32_t index = 0; index < census->count; index++) {
        const Candidate *candidate = &census->candidates[index];
        /* A byte that has no symbol doubles in size, and slows the decoder. */
        uint64_t gain =
            candidate->uses * (uint64_t)(candidate->length == 1 ? 8 : candidate->length);
        census->ranking[ranked] = (HoloRadixItem){~gain, index};
        ranked += candidate->uses > 2 || candidate->length == 1;
    }
    holo_radix_sort(census->ranking, census->spare, ranked);
    clear_symbols(encoder);
    for (uint32_t rank = 0; rank < ranked && encoder->count < HOLO_FSST_SYMBOLS; rank++) {
        const Candidate *candidate = &census->candidates[census->ranking[rank].index];
        add_symbol(encoder, (Symbol){candidate->bytes, candidate->length});
    }
    index_short_symbols(encoder);
}

typedef struct Sample {
    uint8_t *text;
    size_t size;
    size_t pieces;
} Sample;

static Sample draw_sample(const HoloBytes *strings, uint32_t count, HoloArena *arena)
{
    size_t total = 0;
    for (uint32_t index = 0; index < count; index++)
        total += strings[index].length + 1;
    size_t wanted = HOLO_MIN(total, SAMPLE_BYTES);
    Sample sample = {.text = holo_alloc_zero(arena, wanted + PIECE_BYTES + 16)};
    for (uint64_t draw = 0; sample.size < wanted; draw++) {
        uint64_t random = holo_hash_word(draw + 1);
        HoloBytes string = strings[(total <= SAMPLE_BYTES ? draw : random) % count];
        size_t start = (random >> 32) % (string.length / PIECE_BYTES + 1) * PIECE_BYTES;
        size_t length = HOLO_MIN(string.length - start, PIECE_BYTES);
        memcpy(sample.text + sample.size, string.data + start, length);
        sample.size += length;
        sample.text[sample.size++] = TERMINATOR;
        sample.pieces++;
    }
    return sample;
}

HoloFsstEncoder *holo_fsst_train(const HoloBytes *strings, uint32_t count, HoloArena *arena)
{
    HoloFsstEncoder *encoder = HOLO_ARRAY(arena, HoloFsstEncoder, 1);
    Sample sample = draw_sample(strings, count, arena);
    /* A match of one byte adds one candidate at most, and a longer one two. */
    size_t most = sample.size + 256 + 8;
    Census census = {
        .candidates = HOLO_ARRAY(arena, Candidate, most),
        .slot_bits = holo_bit_width(most),
        .ranking = HOLO_ARRAY(arena, HoloRadixItem, most),
        .spare = HOLO_ARRAY(arena, HoloRadixItem, most),
    };
    census.slots = HOLO_ARRAY(arena, uint32_t, (size_t)1 << census.slot_bits);

    clear_symbols(encoder);
    index_short_symbols(encoder);
    size_t codes = 0;
    for (unsigned generation = 1; generation <= GENERATIONS; generation++) {
        /* Early generations find short, frequent symbols, and need less text. */
        size_t size = sample.size * generation / GENERATIONS;
        codes = take_census(encoder, sample.text, size, generation < GENERATIONS, &census);
        choose_symbols(encoder, &census);
    }
    encoder->ratio = (double)(codes + 1) / (double)(sample.size - sample.pieces + 1);
    return encoder;
}

double holo_fsst_ratio(const HoloFsstEncoder *encoder)
{
    return encoder->ratio;
}

void holo_fsst_write_symbols(const HoloFsstEncoder *encoder, HoloOutput *output)
{
    holo_put_byte(output, encoder->count);
    for (unsigned code = 0; code < encoder->count; code++)
        holo_put_byte(output, encoder->symbols[code].length);
    for (unsigned code = 0; code < encoder->count; code++)
        holo_put_bytes(output, &encoder->symbols[code].bytes, encoder->symbols[code].length);
}

typedef struct Progress {
    size_t read;
    size_t written;
} Progress;

HOLO_INLINE void encode_match(const HoloFsstEncoder *encoder, Lane *lane, Progress *progress)
{
    uint64_t text = holo_load_word(lane->text + progress->read);
    unsigned match = longest_match(encoder, text);
    lane->code_at[progress->read] = (uint16_t)progress->written;
    lane->codes[progress->written] = (uint8_t)match;
    lane->codes[progress->written + 1] = (uint8_t)text;
    progress->written += ((match & 0xFF) + 257) >> 8; /* two for an escape */
    progress->read += match >> 8;
}

HOLO_INLINE void encode_lanes_body(HoloFsstEncoder *encoder)
{
    Lane *lanes = encoder->lanes;
    Progress progress[LANES] = {0};
    for (;;) {
        size_t left = LANE_BYTES;
        for (int lane = 0; lane < LANES; lane++)
            left = HOLO_MIN(left, lanes[lane].size - progress[lane].read);
        if (left == 0)
            break;
        for (size_t steps = (left + 7) / 8; steps > 0; steps--)
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++)
                encode_match(encoder, &lanes[lane], &progress[lane]);
    }
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++)
        while (progress[lane].read < lanes[lane].size)
            encode_match(encoder, &lanes[lane], &progress[lane]);
}
HOLO_DISPATCH(void, encode_lanes, (HoloFsstEncoder * encoder), (encoder))

/* The strings that are left to encode. */
typedef struct Source {
    const HoloBytes *strings;
    uint32_t count;
    uint32_t next;
    size_t offset;
    size_t bytes_left; /* roughly, with the terminators */
} Source;

HOLO_INLINE void fill_lane_body(Lane *lane, Source *source, size_t share)
{
    size_t size = 0;
    uint32_t pieces = 0;
    while (source->next < source->count && size < share &&
           pieces < sizeof lane->pieces / sizeof *lane->pieces) {
        HoloBytes string = source->strings[source->next];
        size_t length = HOLO_MIN(string.length - source->offset, PIECE_BYTES);
        holo_copy_lines(lane->text + size, string.data + source->offset, length);
        size += length;
        lane->pieces[pieces].end = (uint16_t)size;
        lane->pieces[pieces++].string = source->next;
        lane->text[size++] = TERMINATOR;
        source->offset += length;
        if (source->offset == string.length) {
            source->next++;
            source->offset = 0;
        }
    }
    lane->size = size;
    lane->piece_count = pieces;
    source->bytes_left -= HOLO_MIN(size, source->bytes_left);
}
HOLO_DISPATCH(void, fill_lane, (Lane * lane, Source *source, size_t share), (lane, source, share))

HOLO_INLINE void drain_lane_body(const Lane *lane, HoloOutput *output, int64_t *lengths)
{
    uint8_t *to = holo_output_room(output, 2 * lane->size + HOLO_COPY_SPILL);
    size_t start = 0;
    size_t written = 0;
    for (uint32_t piece = 0; piece < lane->piece_count; piece++) {
        size_t length = lane->code_at[lane->pieces[piece].end] - start;
        holo_copy_lines(to + written, lane->codes + start, length);
        lengths[lane->pieces[piece].string] += (int64_t)length;
        written += length;
        start += length + 1;
    }
    output->size += written;
}
HOLO_DISPATCH(void, drain_lane, (const Lane *lane, HoloOutput *output, int64_t *lengths),
              (lane, output, lengths))

void holo_fsst_encode(HoloFsstEncoder *encoder, const HoloBytes *strings, uint32_t count,
                      HoloOutput *output, int64_t *lengths)
{
    Source source = {.strings = strings, .count = count};
    for (uint32_t index = 0; index < count; index++) {
        __builtin_prefetch(strings[index].data);
        __builtin_prefetch(strings[index].data + HOLO_READ_SLACK);
        source.bytes_left += strings[index].length + 1;
        lengths[index] = 0;
    }
    while (source.next < count) {
        holo_poll();
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t share = source.bytes_left / (LANES - lane) + 1;
            fill_lane(&encoder->lanes[lane], &source, HOLO_MIN(share, LANE_BYTES - PIECE_BYTES));
        }
        encode_lanes(encoder);
        for (size_t lane = 0; lane < LANES; lane++)
            drain_lane(&encoder->lanes[lane], output, lengths);
    }
}
