/* Numbers as Redis reads and prints them. */
#pragma once

#include "core/vector/value.h"

/* Room for an integer or a score, and for any long double without an exponent. */
#define HOLO_RESP_NUMBER_SIZE 32
#define HOLO_RESP_LONG_DOUBLE_SIZE 5120

/* Only the form that printing gives: no spaces, plus sign or leading zeros. */
static inline bool holo_resp_parse_integer(HoloBytes text, int64_t *result)
{
    bool is_negative = text.length > 0 && text.data[0] == '-';
    size_t digits = text.length - is_negative;
    if (digits == 0 || digits > 19 || (text.data[is_negative] == '0' && text.length > 1))
        return false;
    uint64_t value = 0;
    for (size_t i = is_negative; i < text.length; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9)
            return false;
        value = value * 10 + digit;
    }
    *result = (int64_t)(is_negative ? -value : value);
    return value <= (uint64_t)INT64_MAX + is_negative;
}

/* These take infinities, but neither NaN nor what is out of range. */
bool holo_resp_parse_double(HoloBytes text, double *result);
bool holo_resp_parse_long_double(HoloBytes text, long double *result);

/* Each returns the length, and need not end the text with a NUL. */
size_t holo_resp_print_integer(int64_t value, char *to);
size_t holo_resp_print_double(double value, char *to);
size_t holo_resp_print_long_double(long double value, char *to);
