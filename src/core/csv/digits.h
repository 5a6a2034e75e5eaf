/* Reading decimal digits eight at a time. All of it relies on HOLO_READ_SLACK. */
#pragma once

#include "core/base/simd.h"
#include "core/vector/value.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte of a word is its lowest");

/* So many digits always fit in 64 bits. */
#define HOLO_WORD_DIGITS 19

#define HOLO_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

extern const uint64_t holo_csv_powers_of_ten[HOLO_WORD_DIGITS + 1];

HOLO_INLINE uint64_t holo_csv_load_word(const char *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* For bytes that have had '0' removed by XOR: has a bit set in each that was no digit. */
HOLO_INLINE uint64_t holo_csv_non_digits(uint64_t digits)
{
    return (((digits & HOLO_EACH_BYTE(0x7F)) + HOLO_EACH_BYTE(0x76)) | digits) &
           HOLO_EACH_BYTE(0x80);
}

/* Joins neighbours into numbers of two digits, then four, then eight. */
HOLO_INLINE uint64_t holo_csv_join_digits(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (digits * 10000 + (digits >> 32)) & UINT32_MAX;
}

/*
 * Takes the digits at the start of `text` off it, and appends them to `number`, which wraps around
 * past HOLO_WORD_DIGITS. Returns how many there were.
 */
HOLO_INLINE size_t holo_csv_take_digits(HoloBytes *text, uint64_t *number)
{
    size_t total = 0;
    size_t count;
    do {
        uint64_t digits = holo_csv_load_word(text->data) ^ HOLO_EACH_BYTE('0');
        uint64_t others = holo_csv_non_digits(digits);
        count = others == 0 ? 8 : (size_t)__builtin_ctzll(others) / 8;
        count = count < text->length ? count : text->length;
        if (count == 0)
            break;
        *number = *number * holo_csv_powers_of_ten[count] +
                  holo_csv_join_digits(digits << (64 - 8 * count));
        text->data += count;
        text->length -= count;
        total += count;
    } while (count == 8);
    return total;
}

/* Takes `byte` off the start of `text`, if it is there. */
HOLO_INLINE bool holo_csv_take_byte(HoloBytes *text, char byte)
{
    bool is_there = (text->length > 0) & (text->data[0] == byte);
    text->data += is_there;
    text->length -= is_there;
    return is_there;
}
