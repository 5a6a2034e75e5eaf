/* Values to text and back, and joining texts. */
#include "core/expr/text.h"

#include "core/expr/kernel.h"
#include "core/expr/number.h"
#include "core/vector/decimal.h"

enum {
    INTEGER_CHARACTERS = 20,
    DECIMAL_CHARACTERS = HOLO_DECIMAL_MAX_SCALE + 3,
    UUID_BYTES = 16,
};

/* Takes the last digit off a number. Dividing 128 bits is slow, and seldom needed. */
HOLO_INLINE char pop_digit(unsigned __int128 *magnitude)
{
    unsigned __int128 rest = *magnitude >> 64 == 0 ? (uint64_t)*magnitude / 10 : *magnitude / 10;
    char digit = (char)('0' + (uint64_t)(*magnitude - rest * 10));
    *magnitude = rest;
    return digit;
}

static char *append_number(char *to, HoloWideDecimal number)
{
    char room[DECIMAL_CHARACTERS];
    char *end = room + sizeof room;
    char *start = end;
    unsigned __int128 magnitude =
        (unsigned __int128)(number.units < 0 ? -number.units : number.units);
    for (int digits = 0; digits <= number.scale || magnitude != 0; digits++) {
        if (digits == number.scale && digits != 0)
            *--start = '.';
        *--start = pop_digit(&magnitude);
    }
    if (number.units < 0)
        *--start = '-';
    return holo_append(to, (HoloBytes){start, (size_t)(end - start)});
}

static size_t room_for(HoloType type, HoloValue value)
{
    return type == HOLO_BYTES ? value.bytes.length
           : type == HOLO_INT ? INTEGER_CHARACTERS
                              : DECIMAL_CHARACTERS;
}

/* Returns NULL for a decimal that cannot be widened. */
static char *append_value(char *to, HoloType type, HoloValue value)
{
    if (type == HOLO_BYTES)
        return holo_append(to, value.bytes);
    HoloWideDecimal number = {value.integer, 0};
    return type == HOLO_INT || holo_decimal_widen(value.decimal, &number)
               ? append_number(to, number)
               : NULL;
}

bool holo_print_decimal(HoloDecimal value, HoloArena *arena, HoloBytes *text)
{
    char room[DECIMAL_CHARACTERS];
    const char *end = append_value(room, HOLO_DECIMAL, (HoloValue){.decimal = value});
    if (end != NULL)
        *text = holo_bytes_copy(arena, room, (size_t)(end - room));
    return end != NULL;
}

HOLO_INLINE bool concat_row(HoloCall *call, uint32_t row)
{
    const HoloVector *first = call->arguments;
    const HoloVector *end = first + call->expr->argument_count;
    HoloBytes separator = holo_empty_bytes;
    if ((call->expr->variant & HOLO_TEXT_SEPARATED) != 0) {
        separator = holo_bytes_at(call, 0, row);
        if (holo_vector_is_null(first++, row))
            holo_set_bit(call->nulls, row);
    }
    size_t room = 0;
    for (const HoloVector *part = first; part < end; part++)
        room += separator.length + room_for(part->type, holo_vector_value(part, row));
    if (room > HOLO_MAX_TEXT_BYTES)
        return false;

    holo_poll_for(room);
    char *start = holo_alloc_aligned(call->arena, room, 1);
    char *to = start;
    bool needs_separator = false;
    for (const HoloVector *part = first; part < end; part++) {
        if (holo_vector_is_null(part, row))
            continue;
        to = append_value(needs_separator ? holo_append(to, separator) : to, part->type,
                          holo_vector_value(part, row));
        if (to == NULL)
            return false;
        needs_separator = separator.length != 0;
    }
    call->bytes[row] = (HoloBytes){start, (size_t)(to - start)};
    return true;
}
HOLO_BY_ROW(concat)

const HoloKernel holo_join_kernel = {.run = concat, .cost = 15};
const HoloKernel holo_concat_kernel = {.run = concat, .cost = 15, .accepts_nulls = true};

HOLO_INLINE bool print_boolean_row(HoloCall *call, uint32_t row)
{
    static const char words[9 + HOLO_READ_SLACK] = "truefalse";
    call->bytes[row] =
        call->arguments[0].ints[row] != 0 ? (HoloBytes){words, 4} : (HoloBytes){words + 4, 5};
    return true;
}
HOLO_BY_ROW(print_boolean)

const HoloKernel holo_print_boolean_kernel = {.run = print_boolean, .cost = 4};

HOLO_INLINE bool print_uuid_row(HoloCall *call, uint32_t row)
{
    static const char layout[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    HoloBytes uuid = call->arguments[0].bytes[row];
    if (uuid.length != UUID_BYTES)
        return false;
    char text[sizeof layout - 1];
    for (size_t at = 0, digit = 0; at < sizeof text; at++) {
        text[at] = layout[at];
        if (layout[at] == '-')
            continue;
        text[at] =
            "0123456789abcdef"[(uint8_t)uuid.data[digit / 2] >> (digit % 2 == 0 ? 4 : 0) & 15];
        digit++;
    }
    call->bytes[row] = holo_bytes_copy(call->arena, text, sizeof text);
    return true;
}
HOLO_BY_ROW(print_uuid)

const HoloKernel holo_print_uuid_kernel = {.run = print_uuid, .cost = 30};

/* A decimal has no zero with a sign. */
static bool store_number(HoloCall *call, uint32_t row, bool is_negative, int64_t magnitude,
                         size_t scale)
{
    int64_t units = is_negative ? -magnitude : magnitude;
    if (call->expr->type != HOLO_INT)
        return (call->expr->type == HOLO_DECIMAL || magnitude != 0 || !is_negative) &&
               holo_store_decimal_as(call, row,
                                     holo_decimal_from_units(units, (unsigned)scale, call->arena));
    call->ints[row] = units;
    return units >= call->expr->range.min && units <= call->expr->range.max;
}

HOLO_INLINE bool parse_number_row(HoloCall *call, uint32_t row)
{
    const size_t safe_digits = 18;
    HoloBytes text = call->arguments[0].bytes[row];
    size_t start = text.length > 0 && text.data[0] == '-';
    if (text.length == start || text.length - start > safe_digits)
        return false;
    bool may_have_point = call->expr->type != HOLO_INT;
    int64_t value = 0;
    size_t scale = 0;
    for (size_t at = start; at < text.length; at++) {
        if (text.data[at] >= '0' && text.data[at] <= '9')
            value = value * 10 + (text.data[at] - '0');
        else if (text.data[at] == '.' && may_have_point && scale == 0 && at + 1 < text.length)
            scale = text.length - at - 1;
        else
            return false;
    }
    return store_number(call, row, start == 1, value, scale);
}
HOLO_BY_ROW(parse_number)

const HoloKernel holo_parse_number_kernel = {.run = parse_number, .cost = 8};

HOLO_INLINE bool parse_boolean_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    call->ints[row] = text.length > 0 && text.data[0] == 't';
    const char *word = call->ints[row] != 0 ? "true" : "false";
    return text.length > 0 && text.length <= strlen(word) &&
           memcmp(text.data, word, text.length) == 0;
}
HOLO_BY_ROW(parse_boolean)

const HoloKernel holo_parse_boolean_kernel = {.run = parse_boolean, .cost = 4};

static int value_of_hex(char digit)
{
    int letter = (digit | ' ') - 'a';
    return digit >= '0' && digit <= '9' ? digit - '0'
           : letter >= 0 && letter < 6  ? 10 + letter
                                        : -1;
}

HOLO_INLINE bool parse_uuid_row(HoloCall *call, uint32_t row)
{
    static const char layout[] = "00000000-0000-0000-0000-000000000000";
    HoloBytes text = call->arguments[0].bytes[row];
    if (text.length != sizeof layout - 1)
        return false;
    uint8_t *uuid = holo_alloc_zero(call->arena, UUID_BYTES);
    call->bytes[row] = (HoloBytes){(const char *)uuid, UUID_BYTES};
    for (size_t at = 0, done = 0; at < text.length; at++) {
        int digit = value_of_hex(text.data[at]);
        if (layout[at] == '-' ? text.data[at] != '-' : digit < 0)
            return false;
        if (layout[at] != '-')
            uuid[done / 2] = (uint8_t)(uuid[done / 2] << 4 | digit);
        done += layout[at] != '-';
    }
    return true;
}
HOLO_BY_ROW(parse_uuid)

const HoloKernel holo_parse_uuid_kernel = {.run = parse_uuid, .cost = 40};
