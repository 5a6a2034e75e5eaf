/* Typical columns get the encoding and the size that they should, and reads stay small. */
#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/codec/string_block.h"
#include "core/segment/directory.h"
#include "unit/shapes.h"

#define ROWS 40960

static HoloArena arena;
static MemoryFile *file;

static const HoloSegment *encode(HoloType type, HoloValue (*make)(uint64_t row, uint64_t random))
{
    holo_arena_reset(&arena);
    void *elements = holo_alloc(&arena, holo_type_width(type) * ROWS);
    for (uint32_t row = 0; row < ROWS; row++)
        holo_store_value(type, elements, row, make(row, holo_hash_word(row + 1)));
    HoloVector column = {.type = type, .count = ROWS, .values = elements};
    file = encode_in_memory(&column, 1, 1, &arena);
    return holo_segment_open(&file->file, &arena);
}

/* Defines a column by an expression of `row` and `random`. */
#define COLUMN(name, member, expression)                                                           \
    static HoloValue name(uint64_t row, uint64_t random)                                           \
    {                                                                                              \
        (void)row;                                                                                 \
        (void)random;                                                                              \
        return (HoloValue){.member = (expression)};                                                \
    }

static HoloBytes format(const char *pattern, uint64_t first, uint64_t second)
{
    char text[200];
    int length = sprintf(text, pattern, (unsigned)first, (unsigned)second);
    return holo_bytes_copy(&arena, text, (size_t)length);
}

COLUMN(one_value, integer, 7)
COLUMN(serial, integer, 5000000000 + row)
COLUMN(whole_seconds, integer, 700000000000000 + random % 4096 * 1000000)
COLUMN(short_runs, integer, holo_hash_word(row / 8) % 65536)
COLUMN(mostly_zero, integer, random % 100 == 0 ? random >> 48 : 0)
COLUMN(outliers, integer, random % 200 == 0 ? INT64_MAX : (int64_t)(random >> 56))
COLUMN(few_hashes, integer, holo_hash_word(random % 16))
COLUMN(identifiers, integer, random)
COLUMN(prices, real, (double)(random % 65536) / 100)
COLUMN(prices4, real, (float)((double)(random % 65536) / 100))
COLUMN(prices_or_nan, real, random % 500 == 0 ? NAN : (double)(random % 65536) / 100)
COLUMN(noise4, real, (float)((double)(random >> 11) * 0x1p-53 - 0.5))
COLUMN(noise8, real, (double)(random >> 11) * 0x1p-53 + 1)
COLUMN(cents, decimal, holo_decimal(random % 65536, 2))
COLUMN(mixed_scales, decimal, holo_decimal(random % 65536, random >> 62))
COLUMN(labels, bytes, format("status %u", random % 4, 0))
COLUMN(names, bytes, format("Customer#%09u", row, 0))
COLUMN(urls, bytes,
       format("https://example.org/catalog/%u/item?session=%x", random % 97, random >> 32))

static void test_sizes(void)
{
    static const struct {
        HoloType type;
        HoloValue (*make)(uint64_t row, uint64_t random);
        const char *encoding;
        double bits; /* the most that a row may take, with zone maps and any Bloom filter */
    } cases[] = {
        {HOLO_INT, one_value, "constant", 0.03},
        {HOLO_INT, serial, "delta", 0.2},
        {HOLO_INT, whole_seconds, "bitpack", 12.2},
        {HOLO_INT, short_runs, "rle", 3.2},
        {HOLO_INT, mostly_zero, "sparse", 0.6},
        {HOLO_INT, outliers, "sparse", 8.4},
        {HOLO_INT, few_hashes, "dictionary", 4.2},
        {HOLO_INT, identifiers, "bitpack", 72.3},
        {HOLO_FLOAT, prices, "alp", 16.3},
        {HOLO_FLOAT, prices4, "alp", 16.3},
        {HOLO_FLOAT, prices_or_nan, "alp", 16.4},
        {HOLO_FLOAT, noise4, "bitpack", 28.3},
        {HOLO_FLOAT, noise8, "bitpack", 52.3},
        {HOLO_DECIMAL, cents, "bitpack", 16.2},
        {HOLO_DECIMAL, mixed_scales, "bitpack", 18.2},
        {HOLO_BYTES, labels, "dictionary", 2.5},
        {HOLO_BYTES, names, "prefix", 24},
        {HOLO_BYTES, urls, "fsst", 90},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        const HoloColumnSummary *summary =
            holo_segment_summary(encode(cases[index].type, cases[index].make), 0);
        double bits = 8.0 * (double)summary->stored_bytes / ROWS;
        CHECK(strstr(summary->encoding, cases[index].encoding) != NULL);
        CHECK(bits <= cases[index].bits);
    }
}

static void test_bloom_filters(void)
{
    const HoloSegment *segment = encode(HOLO_INT, identifiers);
    CHECK(abs((int)holo_segment_summary(segment, 0)->distinct_estimate - ROWS) < ROWS / 50);
    unsigned passed = 0;
    for (int64_t absent = 0; absent < 10000; absent++)
        passed += holo_segment_may_contain(segment, 0, (HoloValue){.integer = absent});
    CHECK(passed < 450);

    segment = encode(HOLO_BYTES, urls);
    passed = 0;
    for (uint64_t absent = 0; absent < 10000; absent++)
        passed += holo_segment_may_contain(segment, 0, names(absent, 0));
    CHECK(passed < 450);
}

static HoloVector read_vector(HoloColumnReader *reader, uint32_t index)
{
    HoloSelection rows;
    holo_select_all(&rows, HOLO_VECTOR_ROWS);
    return holo_column_reader_read(reader, index, &rows, &arena);
}

static void test_lazy_strings(void)
{
    const HoloSegment *segment = encode(HOLO_BYTES, urls);
    HoloColumnReader *reader = holo_column_reader_create(&arena);
    file->reads = file->bytes_read = 0;
    holo_column_reader_open(reader, segment, 0);
    CHECK(file->reads == 0);

    HoloDictionary *dictionary = NULL;
    for (uint32_t index = 0; index < ROWS / HOLO_VECTOR_ROWS; index++)
        dictionary = read_vector(reader, index).dictionary;
    CHECK(file->bytes_read < 1000 && dictionary->is_ascii);

    uint32_t codes[] = {30000, 5, 17000};
    HoloBytes strings[3];
    dictionary->fetch(dictionary, codes, 3, &arena, strings);
    CHECK(file->bytes_read < file->file.size / 30);

    HoloValue value;
    bool is_null;
    MemoryViewer viewer = memory_viewer(file);
    HoloLookup *lookup = holo_lookup_create(segment, &viewer.viewer, &arena);
    holo_lookup_read(lookup, 30000, (HoloColumnSet){.to = 1}, &arena, &value, &is_null);
    CHECK(holo_bytes_equal(value.bytes, strings[0]) && viewer.bytes_viewed < 800);
    file->reads = 0;
    holo_lookup_read(lookup, 5, (HoloColumnSet){.to = 1}, &arena, &value, &is_null);
    CHECK(holo_bytes_equal(value.bytes, strings[1]) && file->reads == 0);
    holo_column_reader_close(reader);
}

static void test_scans(void)
{
    const HoloSegment *segment = encode(HOLO_INT, whole_seconds);
    HoloColumnReader *reader = holo_column_reader_create(&arena);
    holo_column_reader_open(reader, segment, 0);
    file->reads = file->bytes_read = 0;
    for (uint32_t index = 0; index < ROWS / HOLO_VECTOR_ROWS; index++)
        read_vector(reader, index);
    CHECK(file->reads <= 6 && file->bytes_read <= file->file.size);
    holo_column_reader_close(reader);

    segment = encode(HOLO_INT, one_value);
    reader = holo_column_reader_create(&arena);
    holo_column_reader_open(reader, segment, 0);
    file->reads = 0;
    CHECK(read_vector(reader, 3).is_constant && file->reads == 0);
}

/* The examples in docs/segment-format.md, which stored tables depend on. */
static HoloInput documented(const char *bytes, size_t size)
{
    return holo_input(holo_bytes_copy(&arena, bytes, size - 1).data, size - 1);
}

static void test_documented_bytes(void)
{
    static const char runs[] = "\x02\x03\x29\x06\x02\xC8\x01\x0A\x1C";
    static const int64_t numbers[] = {100, 100, 100, 130, 130, 110};
    int64_t values[HOLO_GROUP];
    HoloInput input = documented(runs, sizeof runs);
    holo_integers_read_all(&input, 6, values);
    CHECK(memcmp(values, numbers, sizeof numbers) == 0 && holo_input_left(&input) == 0);

    static const char symbols[] = "\x02\x04\x02holo, ";
    static const char entries[] = "\x01\x06\x01\x06\x01\x02\x06\x01\x00\x02\x02\x00\x01\x00\xFF!";
    HoloFsstDecoder decoder;
    input = documented(symbols, sizeof symbols);
    holo_fsst_read_symbols(&decoder, &input);
    HoloStringBlock block;
    holo_strings_open(&block, documented(entries, sizeof entries), 2);
    char *codes = holo_alloc(&arena, block.size + HOLO_COPY_SPILL);
    uint32_t offsets[3];
    holo_strings_unpack(&block, offsets, codes);
    HoloBytes strings[] = {{codes, offsets[1]}, {codes + offsets[1], offsets[2] - offsets[1]}};
    holo_fsst_decode(&decoder, strings, 2, &arena);
    CHECK(holo_bytes_equal(strings[0], (HoloBytes){"holo, holo", 10}));
    CHECK(holo_bytes_equal(strings[1], (HoloBytes){"holo, !", 7}));
}

static void test_documented_records(void)
{
    static const uint64_t second[] = {2};
    int64_t numbers[] = {130, 100, 170, 110, 100};
    HoloBytes strings[] = {holo_bytes_copy(&arena, "ab", 2), holo_empty_bytes,
                           holo_bytes_copy(&arena, "c", 1), holo_bytes_copy(&arena, "defg", 4),
                           holo_bytes_copy(&arena, "h", 1)};
    HoloVector columns[] = {
        {.type = HOLO_INT, .count = 5, .ints = numbers},
        {.type = HOLO_BYTES, .count = 5, .bytes = strings, .nulls = second},
    };
    file = encode_in_layout(HOLO_LAYOUT_ROWS, columns, 2, 1, &arena);
    const HoloRecords *place = &holo_segment_open(&file->file, &arena)->records;
    CHECK(memcmp(file->data + place->start, "\x13\x61\x62", 3) == 0);
    CHECK(!place->has_ends && file->data[place->start + place->record_size] == 0x08);
}

static void open_file(void *argument)
{
    holo_segment_open(argument, &arena);
}

static void test_other_version(void)
{
    encode(HOLO_INT, serial);
    ((HoloStoredHeader *)file->data)->version++;
    HoloStatus status;
    CHECK(!holo_catch(open_file, &file->file, &status));
    CHECK(status.code == HOLO_CORRUPT && strstr(status.message, "version") != NULL);
}

int main(void)
{
    holo_simd_choose(HOLO_SIMD_AVX512);
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    test_sizes();
    test_bloom_filters();
    test_lazy_strings();
    test_scans();
    test_documented_bytes();
    test_documented_records();
    test_other_version();
    holo_memory_destroy(arena.memory);
    return 0;
}
