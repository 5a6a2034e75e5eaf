#include "core/expr/text.h"

#include "core/expr/kernel.h"
#include "core/expr/scan_text.h"
#include "core/vector/orders.h"

enum {
    MAX_SET_BYTES = 256, /* of characters to trim or translate */
    MODIFIER_OFFSET = 4, /* a length's type modifier is this much greater */
};

static const char spaces[1 + HOLO_READ_SLACK] = " ";
static const HoloBytes space = {spaces, 1};

static bool has(const HoloCall *call, int flag)
{
    return (call->expr->variant & flag) != 0;
}

static size_t length_of(const HoloCall *call, HoloBytes text)
{
    return has(call, HOLO_TEXT_UTF8) ? holo_count_characters(text) : text.length;
}

/* The offset `count` characters after `from`, or the end. */
static size_t advance(const HoloCall *call, HoloBytes text, size_t from, int64_t count)
{
    if ((uint64_t)count >= text.length - from)
        return text.length;
    return has(call, HOLO_TEXT_UTF8)
               ? HOLO_MIN(holo_skip_characters(text, from, (size_t)count), text.length)
               : from + (size_t)count;
}

/* The offset `count` characters before the end, or the start. */
static size_t retreat(const HoloCall *call, HoloBytes text, int64_t count)
{
    if ((uint64_t)count >= text.length)
        return 0;
    size_t at = has(call, HOLO_TEXT_UTF8) ? holo_last_characters(text, (size_t)count)
                                          : text.length - (size_t)count;
    return at == HOLO_NOT_FOUND ? 0 : at;
}

/* Makes room for a row's result. */
static char *new_text(HoloCall *call, uint32_t row, size_t length)
{
    holo_poll_for(length);
    char *data = holo_alloc_aligned(call->arena, length, 1);
    call->bytes[row] = (HoloBytes){data, length};
    return data;
}

/* For an argument of type int4. A NULL row's element may be anything. */
static int64_t int4_at(const HoloCall *call, int argument, uint32_t row)
{
    return (int32_t)holo_int_at(call, argument, row);
}

HOLO_INLINE bool length_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    call->ints[row] =
        (int64_t)length_of(call, has(call, HOLO_TEXT_PADDED) ? holo_without_padding(text) : text);
    return true;
}
HOLO_BY_ROW(length)

static bool length_of_codes(HoloCall *call)
{
    HoloDictionary *dictionary = call->arguments[0].dictionary;
    if (dictionary->measure == NULL || has(call, HOLO_TEXT_PADDED) ||
        (has(call, HOLO_TEXT_UTF8) && !dictionary->is_ascii))
        return false;
    dictionary->measure(dictionary, call->arguments[0].codes, call->count, call->ints);
    return true;
}

const HoloKernel holo_length_kernel = {.run = length, .run_on_codes = length_of_codes, .cost = 3};

HOLO_INLINE bool substring_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    int64_t number = int4_at(call, 1, row);
    size_t from = 0;
    size_t to = text.length;
    if (has(call, HOLO_TEXT_START)) {
        to = number >= 0 ? advance(call, text, 0, number) : retreat(call, text, -number);
    } else if (has(call, HOLO_TEXT_END)) {
        from = number >= 0 ? retreat(call, text, number) : advance(call, text, 0, -number);
    } else {
        int64_t start = HOLO_MAX(number, 1);
        from = advance(call, text, 0, start - 1);
        if (call->expr->argument_count > 2) {
            int64_t count = int4_at(call, 2, row);
            if (count < 0)
                return false;
            to = advance(call, text, from, HOLO_MAX(number + count - start, 0));
        }
    }
    call->bytes[row] = holo_slice(text, from, to);
    return number != INT32_MIN;
}
HOLO_BY_ROW(substring)

const HoloKernel holo_substring_kernel = {.run = substring, .cost = 8};

static bool is_among(HoloBytes character, HoloBytes set)
{
    return set.length == 1 ? character.length == 1 && character.data[0] == set.data[0]
                           : holo_search(set, 0, character) != HOLO_NOT_FOUND;
}

HOLO_INLINE bool trim_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    HoloBytes set = call->expr->argument_count > 1 ? holo_bytes_at(call, 1, row) : space;
    if (set.length > MAX_SET_BYTES)
        return false;
    while (has(call, HOLO_TEXT_START) && text.length > 0) {
        size_t next = advance(call, text, 0, 1);
        if (!is_among(holo_slice(text, 0, next), set))
            break;
        text = holo_slice(text, next, text.length);
    }
    while (has(call, HOLO_TEXT_END) && text.length > 0) {
        size_t last = retreat(call, text, 1);
        if (!is_among(holo_slice(text, last, text.length), set))
            break;
        text.length = last;
    }
    call->bytes[row] = text;
    return true;
}
HOLO_BY_ROW(trim)

const HoloKernel holo_trim_kernel = {.run = trim, .cost = 8};

HOLO_INLINE bool position_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    size_t found = holo_search(text, 0, holo_bytes_at(call, 1, row));
    call->ints[row] =
        found == HOLO_NOT_FOUND ? 0 : (int64_t)length_of(call, holo_slice(text, 0, found)) + 1;
    return true;
}
HOLO_BY_ROW(position)

const HoloKernel holo_position_kernel = {.run = position, .cost = 8};

/* Those that do not overlap, of a needle that is not empty. */
static size_t count_occurrences(HoloBytes text, HoloBytes needle)
{
    size_t count = 0;
    for (size_t at = 0; (at = holo_search(text, at, needle)) != HOLO_NOT_FOUND; at += needle.length)
        count++;
    return count;
}

HOLO_INLINE bool replace_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    HoloBytes needle = holo_bytes_at(call, 1, row);
    HoloBytes replacement = holo_bytes_at(call, 2, row);
    size_t count = needle.length == 0 ? 0 : count_occurrences(text, needle);
    size_t length = text.length - count * needle.length + count * replacement.length;
    call->bytes[row] = text;
    if (count == 0 || length > HOLO_MAX_TEXT_BYTES)
        return count == 0;
    char *to = new_text(call, row, length);
    size_t at = 0;
    for (; count > 0; count--) {
        size_t found = holo_search(text, at, needle);
        to = holo_append(holo_append(to, holo_slice(text, at, found)), replacement);
        at = found + needle.length;
    }
    holo_append(to, holo_slice(text, at, text.length));
    return true;
}
HOLO_BY_ROW(replace)

const HoloKernel holo_replace_kernel = {.run = replace, .cost = 20};

static HoloBytes field_of(HoloBytes text, HoloBytes delimiter, int64_t field)
{
    if (delimiter.length == 0)
        return field == 1 || field == -1 ? text : holo_empty_bytes;
    if (field < 0)
        field += (int64_t)count_occurrences(text, delimiter) + 2;
    for (size_t from = 0; field > 0; field--) {
        size_t found = holo_search(text, from, delimiter);
        if (field == 1)
            return holo_slice(text, from, HOLO_MIN(found, text.length));
        if (found == HOLO_NOT_FOUND)
            break;
        from = found + delimiter.length;
    }
    return holo_empty_bytes;
}

HOLO_INLINE bool split_part_row(HoloCall *call, uint32_t row)
{
    int64_t field = int4_at(call, 2, row);
    call->bytes[row] = field_of(holo_bytes_at(call, 0, row), holo_bytes_at(call, 1, row), field);
    return field != 0;
}
HOLO_BY_ROW(split_part)

const HoloKernel holo_split_part_kernel = {.run = split_part, .cost = 15};

static bool pad_to(HoloCall *call, uint32_t row, HoloBytes text, int64_t wanted, HoloBytes filler)
{
    text.length = advance(call, text, 0, wanted);
    size_t missing = (size_t)wanted - HOLO_MIN(length_of(call, text), (size_t)wanted);
    size_t filler_characters = length_of(call, filler);
    call->bytes[row] = text;
    if (missing == 0 || filler_characters == 0)
        return true;
    size_t copies = missing / filler_characters;
    size_t rest = advance(call, filler, 0, (int64_t)(missing % filler_characters));
    size_t length = text.length + copies * filler.length + rest;
    if (length > HOLO_MAX_TEXT_BYTES)
        return false;

    char *to = new_text(call, row, length);
    if (has(call, HOLO_TEXT_START))
        holo_append(to + length - text.length, text);
    else
        to = holo_append(to, text);
    for (; copies > 0; copies--)
        to = holo_append(to, filler);
    holo_append(to, holo_slice(filler, 0, rest));
    return true;
}

/* PostgreSQL refuses lengths that could be too long, whatever the result's would be. */
HOLO_INLINE bool pad_row(HoloCall *call, uint32_t row)
{
    int64_t wanted = HOLO_MAX(int4_at(call, 1, row), 0);
    return (size_t)wanted <= HOLO_MAX_TEXT_BYTES && !holo_bit(call->nulls, row) &&
           pad_to(call, row, holo_bytes_at(call, 0, row), wanted, holo_bytes_at(call, 2, row));
}
HOLO_BY_ROW(pad)

const HoloKernel holo_pad_kernel = {.run = pad, .cost = 20};

HOLO_INLINE bool fit_length_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    int64_t limit = int4_at(call, 1, row) - MODIFIER_OFFSET;
    bool is_explicit = holo_int_at(call, 2, row) != 0;
    if (limit < 0 || (!is_explicit && length_of(call, text) > (size_t)limit))
        return false;
    return pad_to(call, row, text, limit, has(call, HOLO_TEXT_PADDED) ? space : holo_empty_bytes);
}
HOLO_BY_ROW(fit_length)

const HoloKernel holo_fit_length_kernel = {.run = fit_length, .cost = 10};

HOLO_INLINE bool reverse_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    char *to = new_text(call, row, text.length);
    while (text.length > 0) {
        size_t last = retreat(call, text, 1);
        for (size_t at = last; at < text.length; at++)
            *to++ = text.data[at];
        text.length = last;
    }
    return true;
}
HOLO_BY_ROW(reverse)

const HoloKernel holo_reverse_kernel = {.run = reverse, .cost = 50};

HOLO_INLINE bool repeat_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    size_t copies = text.length == 0 ? 0 : (size_t)HOLO_MAX(int4_at(call, 1, row), 0);
    if (copies * text.length > HOLO_MAX_TEXT_BYTES || holo_bit(call->nulls, row))
        return false;
    for (char *to = new_text(call, row, copies * text.length); copies > 0; copies--)
        to = holo_append(to, text);
    return true;
}
HOLO_BY_ROW(repeat)

const HoloKernel holo_repeat_kernel = {.run = repeat, .cost = 20};

HOLO_INLINE bool translate_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = holo_bytes_at(call, 0, row);
    HoloBytes from = holo_bytes_at(call, 1, row);
    HoloBytes into = holo_bytes_at(call, 2, row);
    size_t room = 4 * text.length;
    if (room > HOLO_MAX_TEXT_BYTES || from.length > MAX_SET_BYTES)
        return false;
    char *start = new_text(call, row, room);
    char *to = start;
    for (size_t at = 0, next; at < text.length; at = next) {
        next = advance(call, text, at, 1);
        HoloBytes character = holo_slice(text, at, next);
        size_t found = holo_search(from, 0, character);
        if (found != HOLO_NOT_FOUND) {
            size_t place =
                advance(call, into, 0, (int64_t)length_of(call, holo_slice(from, 0, found)));
            character = holo_slice(into, place, advance(call, into, place, 1));
        }
        if (character.length > 4)
            return false;
        to = holo_append(to, character);
    }
    call->bytes[row].length = (size_t)(to - start);
    return true;
}
HOLO_BY_ROW(translate)

const HoloKernel holo_translate_kernel = {.run = translate, .cost = 100};

HOLO_INLINE bool first_code_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    size_t at = 0;
    call->ints[row] = text.length == 0            ? 0
                      : has(call, HOLO_TEXT_UTF8) ? holo_read_character(text.data, &at)
                                                  : (uint8_t)text.data[0];
    return true;
}
HOLO_BY_ROW(first_code)

const HoloKernel holo_ascii_kernel = {.run = first_code, .cost = 3};
