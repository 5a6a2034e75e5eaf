#include "core/resp/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool parse_real(HoloBytes text, bool is_long, long double *result)
{
    char copy[HOLO_RESP_LONG_DOUBLE_SIZE];
    if (text.length == 0 || text.length >= sizeof copy || isspace((unsigned char)text.data[0]))
        return false;
    memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    char *end;
    errno = 0;
    *result = is_long ? strtold(copy, &end) : strtod(copy, &end);
    return end == copy + text.length && !isnan(*result) &&
           !(errno == ERANGE && (*result == 0 || isinf(*result)));
}

bool holo_resp_parse_double(HoloBytes text, double *result)
{
    long double value = 0;
    bool is_valid = parse_real(text, false, &value);
    *result = (double)value;
    return is_valid;
}

bool holo_resp_parse_long_double(HoloBytes text, long double *result)
{
    return parse_real(text, true, result);
}

size_t holo_resp_print_integer(int64_t value, char *to)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t length = 1 + (value < 0);
    for (uint64_t left = rest; left >= 10; left /= 10)
        length++;
    to[0] = '-';
    char *at = to + length;
    do
        *--at = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    return length;
}

/* Writes the fewest digits that read back as the value, and gives the first one's exponent. */
static int shortest_digits(double value, char *digits, int *exponent)
{
    char text[HOLO_RESP_NUMBER_SIZE];
    int count = value < DBL_MIN ? 0 : DBL_DIG - 1;
    do
        (void)snprintf(text, sizeof text, "%.*e", count++, value);
    while (strtod(text, NULL) != value);
    *exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    digits[0] = text[0];
    memcpy(digits + 1, text + 2, count - 1);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return count;
}

static size_t print_positive(double value, char *to)
{
    const size_t room = HOLO_RESP_NUMBER_SIZE - 1;
    if (isinf(value))
        return snprintf(to, room, "inf");
    if (value <= 0x1p62 && value == floor(value))
        return holo_resp_print_integer((int64_t)value, to);
    char digits[DBL_DECIMAL_DIG + 1];
    int exponent;
    int count = shortest_digits(value, digits, &exponent);
    int decimals = count - 1 - exponent;
    if (decimals <= 0 && decimals > -8)
        return snprintf(to, room, "%s%.*s", digits, -decimals, "0000000");
    if (decimals <= 0 || (decimals >= 7 && abs(exponent) >= 4))
        return snprintf(to, room, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1,
                        exponent);
    if (exponent < 0)
        return snprintf(to, room, "0.%.*s%s", -exponent - 1, "000000", digits);
    return snprintf(to, room, "%.*s.%s", exponent + 1, digits, digits + exponent + 1);
}

size_t holo_resp_print_double(double value, char *to)
{
    bool is_negative = value < 0;
    to[0] = '-';
    return is_negative + print_positive(fabs(value), to + is_negative);
}

size_t holo_resp_print_long_double(long double value, char *to)
{
    size_t length = snprintf(to, HOLO_RESP_LONG_DOUBLE_SIZE, "%.17Lf", value);
    while (to[length - 1] == '0')
        length--;
    length -= to[length - 1] == '.';
    return length == 2 && memcmp(to, "-0", 2) == 0 ? holo_resp_print_integer(0, to) : length;
}
