/* Decimals against 128-bit integers, and against bytes that PostgreSQL stores. */
#include "core/base/error.h"
#include "core/vector/decimal.h"
#include "unit/check.h"

static HoloArena arena;

static HoloDecimal from_words(const uint16_t *words, size_t count)
{
    return holo_decimal_from_stored((HoloBytes){(const char *)words, 2 * count}, &arena);
}

#define STORED(...)                                                                                \
    from_words((const uint16_t[]){__VA_ARGS__}, sizeof((const uint16_t[]){__VA_ARGS__}) / 2)

static bool are_identical(HoloDecimal a, HoloDecimal b)
{
    return holo_decimal_tag(a) == holo_decimal_tag(b) &&
           holo_bytes_equal(holo_decimal_to_stored(a, &arena), holo_decimal_to_stored(b, &arena));
}

static void test_stored_forms(void)
{
    CHECK(STORED(0x8000) == holo_decimal(0, 0));
    CHECK(STORED(0x8101, 1, 2345, 6700) == holo_decimal(1234567, 2));
    CHECK(STORED(0xA2FE, 1000) == holo_decimal(-1, 5));
    CHECK(STORED(0x4001, 0, 7, 5000) == holo_decimal(-75, 1)); /* the long header */
    CHECK(STORED(0xC000) == HOLO_DECIMAL_NAN);

    const uint16_t expected[] = {0x8101, 1, 2345, 6700};
    CHECK(holo_bytes_equal(holo_decimal_to_stored(holo_decimal(1234567, 2), &arena),
                           (HoloBytes){(const char *)expected, sizeof expected}));
}

static void test_special_values(void)
{
    HoloDecimal infinity = STORED(0xD000);
    HoloDecimal minus_infinity = STORED(0xF000);
    HoloDecimal huge = STORED(0x0000, 500, 1);
    HoloDecimal tiny = STORED(2000, (uint16_t)-500, 1);
    HoloDecimal in_order[] = {minus_infinity, holo_decimal(-1, 0), holo_decimal(0, 3),
                              tiny,           holo_decimal(1, 38), huge,
                              infinity,       HOLO_DECIMAL_NAN};
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            CHECK(holo_decimal_compare(in_order[i], in_order[j]) == (i > j) - (i < j));

    CHECK(holo_decimal_add(infinity, minus_infinity, &arena) == HOLO_DECIMAL_NAN);
    CHECK(holo_decimal_add(huge, HOLO_DECIMAL_NAN, &arena) == HOLO_DECIMAL_NAN);
    CHECK(are_identical(holo_decimal_add(huge, infinity, &arena), infinity));
    HoloDecimal sum = holo_decimal_add(huge, tiny, &arena);
    CHECK(are_identical(holo_decimal_add(sum, STORED(0x4000, 500, 1), &arena), tiny));
}

static void add_past_the_limit(void *unused)
{
    (void)unused;
    HoloDecimal greatest = STORED(0x0000, INT16_MAX, 9999);
    holo_decimal_add(greatest, greatest, &arena);
}

static void read_bad_digit(void *unused)
{
    (void)unused;
    STORED(0x8000, 10000);
}

static void test_failures(void)
{
    HoloStatus status;
    CHECK(!holo_catch(add_past_the_limit, NULL, &status) && status.code == HOLO_OUT_OF_RANGE);
    CHECK(!holo_catch(read_bad_digit, NULL, &status) && status.code == HOLO_CORRUPT);
}

static __int128 random_units(uint64_t *random, unsigned most_digits)
{
    unsigned __int128 bits = (unsigned __int128)random_word(random) << 63 ^ random_word(random);
    __int128 units = (__int128)bits % holo_powers_of_ten[random_below(random, most_digits + 1)];
    return random_below(random, 2) == 0 ? units : -units;
}

static void test_random_values(uint64_t *random)
{
    unsigned scale = (unsigned)random_below(random, 27);
    unsigned more = (unsigned)random_below(random, 12);
    __int128 coarse = random_units(random, 37 - more);
    __int128 fine = random_units(random, 37);
    __int128 aligned = coarse * holo_powers_of_ten[more];
    HoloDecimal a = holo_decimal_from_units(coarse, scale, &arena);
    HoloDecimal b = holo_decimal_from_units(fine, scale + more, &arena);

    HoloWideDecimal wide;
    CHECK(holo_decimal_widen(a, &wide) && wide.units == coarse && wide.scale == (int)scale);
    CHECK(are_identical(holo_decimal_from_stored(holo_decimal_to_stored(a, &arena), &arena), a));
    CHECK(holo_decimal_compare(a, b) == (aligned > fine) - (aligned < fine));
    CHECK(are_identical(holo_decimal_add(a, b, &arena),
                        holo_decimal_from_units(aligned + fine, scale + more, &arena)));

    HoloDecimal padded = holo_decimal_from_units(aligned, scale + more, &arena);
    CHECK(holo_decimal_compare(a, padded) == 0);
    CHECK(are_identical(holo_decimal_trim(a, &arena), holo_decimal_trim(padded, &arena)));
}

int main(void)
{
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    test_stored_forms();
    test_special_values();
    test_failures();
    uint64_t random = 1;
    for (int round = 0; round < 20000; round++)
        test_random_values(&random);
    holo_memory_destroy(arena.memory);
    return 0;
}
