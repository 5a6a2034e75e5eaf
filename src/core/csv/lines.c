#include "core/csv/lines.h"

#include "core/csv/binary.h"
#include "core/csv/marks.h"

size_t holo_csv_first_line(const HoloCsvFormat *format, HoloBytes input)
{
    bool has_own_escape = format->escape != format->quote;
    bool is_quoted = false;
    for (size_t at = 0; at < input.length; at++) {
        char byte = input.data[at];
        if (byte == '\n' && !is_quoted)
            return at + 1;
        if (byte == format->escape && (!format->is_csv || (is_quoted && has_own_escape)))
            at++;
        else if (byte == format->quote)
            is_quoted = !is_quoted;
    }
    return 0;
}

static size_t whole_text_lines(HoloBytes input)
{
    for (size_t end = input.length; end > 0; end--) {
        if (input.data[end - 1] != '\n')
            continue;
        size_t backslashes = 0;
        while (backslashes < end - 1 && input.data[end - 2 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return end;
    }
    return 0;
}

/* Right when every quote opens or closes a quotation. */
static size_t whole_lines_by_parity(char quote, HoloBytes input)
{
    bool is_quoted = holo_csv_count_byte(input.data, input.length, quote) % 2 != 0;
    for (size_t end = input.length; end > 0; end--) {
        if (input.data[end - 1] == '\n' && !is_quoted)
            return end;
        is_quoted ^= input.data[end - 1] == quote;
    }
    return 0;
}

size_t holo_csv_whole_lines(const HoloCsvFormat *format, HoloBytes input)
{
    if (format->is_binary)
        return holo_csv_whole_tuples(format, input);
    if (!format->is_csv)
        return whole_text_lines(input);
    if (format->escape == format->quote || memchr(input.data, format->escape, input.length) == NULL)
        return whole_lines_by_parity(format->quote, input);

    size_t whole = 0;
    size_t line;
    do {
        line = holo_csv_first_line(format, holo_csv_after(input, whole));
        whole += line;
    } while (line != 0);
    return whole;
}
