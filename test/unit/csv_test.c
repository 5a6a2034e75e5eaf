/* The parser of COPY's formats. The C library is the oracle for numbers, dates and UTF-8. */
#include <iconv.h>
#include <inttypes.h>
#include <time.h>

#include "check.h"
#include "core/base/bits.h"
#include "core/base/simd.h"
#include "core/csv/marks.h"
#include "core/csv/parser.h"
#include "core/vector/decimal.h"
#include "core/vector/vector.h"

#define ROUNDS 10000
#define UNIX_TIME_OF_2000 946684800

static HoloArena arena;
static uint64_t seed = 1;

static const HoloCsvFormat csv = {
    .is_csv = true,
    .delimiter = ',',
    .quote = '"',
    .escape = '"',
    .null_marker = {"", 0},
    .charset = HOLO_CSV_UTF8,
    .stores_utf8 = true,
};

static HoloBytes bytes_of(const char *text)
{
    return holo_bytes_copy(&arena, text, strlen(text));
}

static bool is_text(HoloBytes bytes, const char *text)
{
    return holo_bytes_equal(bytes, bytes_of(text));
}

static bool convert(HoloCsvField field, const char *text, HoloValue *value)
{
    char line[100];
    (void)snprintf(line, sizeof line, "%s\n", text);
    HoloCsvFormat format = csv;
    format.field_count = 1;
    format.fields = &field;
    HoloCsvBlock block = holo_csv_parse(&format, bytes_of(line), &arena);
    CHECK(block.line_count == 1 && block.unsplit[0] == 0);
    HoloVector column = {.type = block.columns->type, .values = block.columns->values};
    *value = holo_vector_value(&column, 0);
    return block.unfinished[0] == 0;
}

static HoloCsvField plain(HoloCsvType type)
{
    return (HoloCsvField){.type = type, .precision = -1};
}

static bool is_converted(HoloCsvField field, const char *text)
{
    HoloValue value;
    return convert(field, text, &value);
}

static bool gives(HoloCsvField field, const char *text, int64_t word)
{
    HoloValue value;
    return convert(field, text, &value) && value.integer == word;
}

static void test_splitting(void)
{
    HoloCsvField fields[] = {plain(HOLO_CSV_INT4), plain(HOLO_CSV_VARCHAR)};
    HoloCsvFormat format = csv;
    format.field_count = 2;
    format.fields = fields;
    HoloBytes input = bytes_of("1,a\n,\"\"\n\"3\",\"b,\n\"\"c\"d\n4\n 5,e\n\\.,f\n7,g\r\n");
    HoloCsvBlock block = holo_csv_parse(&format, input, &arena);
    CHECK(block.line_count == 7 && block.starts[7] == input.length);
    CHECK(block.unsplit[0] == 0x68 && block.unfinished[0] == 0x78 && block.numbers[3] == 4);
    CHECK(holo_bit(block.columns[0].nulls, 1) && !holo_bit(block.columns[1].nulls, 1));
    CHECK(((const int64_t *)block.columns[0].values)[2] == 3);
    CHECK(is_text(block.columns[1].texts[2], "b,\n\"cd"));
    CHECK(is_text(block.columns[0].texts[4], " 5"));

    format.is_csv = false;
    format.quote = format.escape = '\\';
    format.null_marker = bytes_of("\\N");
    format.ends_in_crlf = true;
    input = bytes_of("\\N,a\\,\\tb\\\\N\r\n2,\\101\r\n3,c\n");
    block = holo_csv_parse(&format, input, &arena);
    CHECK(block.line_count == 3 && block.unsplit[0] == 6 && holo_bit(block.columns[0].nulls, 0));
    CHECK(is_text(block.columns[1].texts[0], "a,\tb\\N"));
}

static void test_utf8(void)
{
    static const uint8_t edges[] = {0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0,
                                    0xC1, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5};
    iconv_t to_utf16 = iconv_open("UTF-16LE", "UTF-8");
    for (int round = 0; round < 5 * ROUNDS; round++) {
        char text[140];
        char converted[2 * sizeof text];
        size_t length = 1 + random_below(&seed, round % 2 == 0 ? 5 : sizeof text);
        memset(text, 'a', length);
        size_t first = random_below(&seed, length);
        for (size_t at = first; at < length && at <= first + (size_t)round / 2 % 4; at++)
            text[at] = (char)edges[random_below(&seed, sizeof edges)];

        bool is_utf8 = holo_csv_is_utf8((HoloBytes){text, length});
        char *from = text;
        char *to = converted;
        size_t room = sizeof converted;
        CHECK(is_utf8 == (iconv(to_utf16, &from, &length, &to, &room) == 0));
    }
    iconv_close(to_utf16);
}

static void test_integers(void)
{
    char text[40];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t number = (int64_t)random_word(&seed) >> random_below(&seed, 64);
        (void)snprintf(text, sizeof text, "%" PRId64, number);
        CHECK(gives(plain(HOLO_CSV_INT8), text, number));
        CHECK(gives(plain(HOLO_CSV_INT4), text, number) == (number == (int32_t)number));
        text[random_below(&seed, strlen(text))] = "/:. e"[round % 5];
        CHECK(!is_converted(plain(HOLO_CSV_INT8), text));
    }
    CHECK(gives(plain(HOLO_CSV_INT8), "-9223372036854775808", INT64_MIN));
    CHECK(!is_converted(plain(HOLO_CSV_INT8), "9223372036854775808"));
    CHECK(!is_converted(plain(HOLO_CSV_INT8), "18446744073709551617"));
    CHECK(gives(plain(HOLO_CSV_INT2), "+32767", INT16_MAX));
    CHECK(!is_converted(plain(HOLO_CSV_INT2), "-32769"));
    CHECK(!is_converted(plain(HOLO_CSV_INT2), "-") && !is_converted(plain(HOLO_CSV_INT2), "-+1"));
}

static void check_float(const char *text)
{
    HoloValue wide = {.real = strtod(text, NULL)};
    HoloValue narrow = {.real = strtof(text, NULL)};
    CHECK(gives(plain(HOLO_CSV_FLOAT8), text, wide.integer));
    CHECK(gives(plain(HOLO_CSV_FLOAT4), text, narrow.integer));
}

static void test_floats(void)
{
    char text[60];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t units = random_word(&seed) >> (1 + random_below(&seed, 63));
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", units, round % 47 - 27);
        check_float(text);

        /* Halfway between two doubles or two floats, and just to either side. */
        uint64_t odd = (random_word(&seed) | UINT64_C(1) << 63) >> (round % 2 == 0 ? 10 : 39) | 1;
        (void)snprintf(text, sizeof text, "-%" PRIu64 "e-2", odd * 25 + (uint64_t)round % 3 - 1);
        check_float(text);
    }
    const char *usual[] = {"0", "-0.0", ".5", "5.", "0.000012345678901234567", "0e-27", "1E+19"};
    for (size_t index = 0; index < sizeof usual / sizeof *usual; index++)
        check_float(usual[index]);
    const char *odd[] = {".", "1e", "e1", "1e400", "1.2.3", "NaN", "0x10", "12345678901234567890"};
    for (size_t index = 0; index < sizeof odd / sizeof *odd; index++)
        CHECK(!is_converted(plain(HOLO_CSV_FLOAT8), odd[index]));
}

static void test_numerics(void)
{
    HoloCsvField money = {.type = HOLO_CSV_NUMERIC, .precision = 5, .scale = 2};
    CHECK(gives(plain(HOLO_CSV_NUMERIC), "-012.500", holo_decimal(-12500, 3)));
    CHECK(gives(plain(HOLO_CSV_NUMERIC), "-0.00", holo_decimal(0, 2)));
    CHECK(gives(money, "7", holo_decimal(700, 2)));
    CHECK(gives(money, "-1.005", holo_decimal(-101, 2)));
    CHECK(gives(money, "999.9949", holo_decimal(99999, 2)));
    CHECK(!is_converted(money, "999.995"));
}

static void test_times(void)
{
    char text[80];
    for (int round = 0; round < ROUNDS; round++) {
        struct tm wanted = {
            .tm_year = (int)(round % 2 == 0 ? 1 + random_below(&seed, 9999)
                                            : 100 + 100 * random_below(&seed, 99)) -
                       1900,
            .tm_mon = (int)random_below(&seed, 14) - 1,
            .tm_mday = (int)(27 + random_below(&seed, 8)) % 33,
            .tm_hour = (int)random_below(&seed, 25),
            .tm_min = (int)random_below(&seed, 61),
            .tm_sec = (int)random_below(&seed, 61),
        };
        (void)snprintf(text, sizeof text, "%04d-%02d-%02d %02d:%02d:%02d.25-01:30",
                       wanted.tm_year + 1900, wanted.tm_mon + 1, wanted.tm_mday, wanted.tm_hour,
                       wanted.tm_min, wanted.tm_sec);
        struct tm normal = wanted;
        int64_t micros = (timegm(&normal) - UNIX_TIME_OF_2000) * 1000000 + 250000;
        if (normal.tm_mon != wanted.tm_mon || normal.tm_mday != wanted.tm_mday ||
            normal.tm_min != wanted.tm_min || normal.tm_sec != wanted.tm_sec) {
            CHECK(!is_converted(plain(HOLO_CSV_TIMESTAMP), text));
            continue;
        }
        CHECK(gives(plain(HOLO_CSV_TIMESTAMP), text, micros));
        CHECK(gives(plain(HOLO_CSV_TIMESTAMPTZ), text, micros + INT64_C(5400000000)));
    }
    CHECK(gives(plain(HOLO_CSV_DATE), "2000-03-01", 60));
    CHECK(!is_converted(plain(HOLO_CSV_DATE), "0000-03-01"));
    CHECK(!is_converted(plain(HOLO_CSV_TIMESTAMPTZ), "2000-03-01 00:00:00"));
    CHECK(!is_converted((HoloCsvField){.type = HOLO_CSV_TIME, .precision = 1}, "10:00:00.25"));
}

static void test_strings(void)
{
    HoloValue value;
    HoloCsvField three = {.type = HOLO_CSV_CHAR, .precision = 3};
    CHECK(convert(three, "\xC3\xA9", &value) && is_text(value.bytes, "\xC3\xA9  "));
    CHECK(!is_converted(three, "abc "));
    three.type = HOLO_CSV_VARCHAR;
    CHECK(is_converted(three, "\xC3\xA9\xC3\xA9z") && !is_converted(three, "abcd"));

    CHECK(convert(plain(HOLO_CSV_UUID), "30313233-3435-3637-3839-4a4B4c4D4e4F", &value));
    CHECK(is_text(value.bytes, "0123456789JKLMNO"));
    CHECK(!is_converted(plain(HOLO_CSV_UUID), "30313233-3435-3637-3839-4a4B4c4D4e4G"));
    CHECK(gives(plain(HOLO_CSV_BOOL), "TRUE", 1) && gives(plain(HOLO_CSV_BOOL), "off", 0));
    CHECK(!is_converted(plain(HOLO_CSV_BOOL), "o") && !is_converted(plain(HOLO_CSV_BOOL), "\x11"));
}

int main(void)
{
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){0});
    arena = holo_arena(memory);
    for (HoloSimd level = HOLO_SIMD_PORTABLE; level <= HOLO_SIMD_AVX512; level++) {
        holo_simd_choose(level);
        test_splitting();
        test_utf8();
    }
    test_integers();
    test_floats();
    test_numerics();
    test_times();
    test_strings();
    holo_memory_destroy(memory);
    return 0;
}
