#include "core/csv/parser.h"

#include "core/base/bits.h"
#include "core/base/simd.h"
#include "core/csv/binary.h"
#include "core/csv/convert.h"
#include "core/csv/lines.h"
#include "core/csv/marks.h"

typedef struct Splitter {
    const HoloCsvFormat *format;
    HoloBytes input;
    HoloArena *arena;
    HoloCsvColumn *columns;
    const uint32_t *mark; /* the first of the line being split */
    uint32_t line_breaks; /* within that line's quotes */
} Splitter;

/* A field that has quotes or escapes. `end` is the mark after it, or NULL if it is doubtful. */
typedef struct Escaped {
    const uint32_t *end;
    HoloBytes text;
} Escaped;

static const Escaped doubtful = {0};

/* What follows a backslash in the text format stands for this; NUL if it is left to PostgreSQL. */
static char unescaped(char byte)
{
    static const char controls[] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
    uint8_t code = (uint8_t)byte;
    if (code < sizeof controls && controls[code] != '\0')
        return controls[code];
    bool is_numeric = (byte >= '0' && byte <= '7') || byte == 'x';
    if (is_numeric || byte == '.' || byte == '\n' || byte == '\r' || code >= 0x80)
        return '\0';
    return byte;
}

static HoloBytes remove_backslashes(HoloBytes raw, HoloArena *arena)
{
    char *text = holo_alloc_aligned(arena, raw.length, 1);
    size_t length = 0;
    for (size_t at = 0; at < raw.length; at++) {
        text[length] = raw.data[at];
        if (raw.data[at] == '\\')
            text[length] = unescaped(raw.data[++at]);
        length++;
    }
    return (HoloBytes){text, length};
}

static Escaped read_text_field(const Splitter *splitter, uint32_t start, const uint32_t *mark)
{
    const char *data = splitter->input.data;
    while (*mark + 1 < splitter->input.length && data[*mark] == '\\') {
        if (unescaped(data[*mark + 1]) == '\0')
            return doubtful;
        mark += mark[1] == mark[0] + 1 ? 2 : 1;
    }
    HoloBytes raw = {data + start, *mark - start};
    return (Escaped){mark, remove_backslashes(raw, splitter->arena)};
}

/* Within quotes, whether the first of two bytes makes the second one data. */
static bool is_escape_pair(const HoloCsvFormat *format, const char *bytes)
{
    return bytes[0] == format->escape && (bytes[1] == format->quote || bytes[1] == format->escape);
}

static HoloBytes remove_quotes(const HoloCsvFormat *format, HoloBytes raw, HoloArena *arena)
{
    char *text = holo_alloc_aligned(arena, raw.length, 1);
    size_t length = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < raw.length; at++) {
        if (is_quoted && is_escape_pair(format, raw.data + at))
            text[length++] = raw.data[++at];
        else if (raw.data[at] == format->quote)
            is_quoted = !is_quoted;
        else
            text[length++] = raw.data[at];
    }
    return (HoloBytes){text, length};
}

static Escaped read_csv_field(Splitter *splitter, uint32_t start, const uint32_t *mark)
{
    const HoloCsvFormat *format = splitter->format;
    const char *data = splitter->input.data;
    char counted_break = format->ends_in_crlf ? '\r' : '\n';
    uint32_t removed = 0;
    bool is_quoted = false;
    for (; *mark + 1 < splitter->input.length; mark++) {
        char byte = data[*mark];
        if (is_quoted && is_escape_pair(format, data + *mark)) {
            mark++;
            removed++;
        } else if (byte == format->quote) {
            is_quoted = !is_quoted;
            removed++;
        } else if (byte == format->delimiter || byte == '\n' || byte == '\r') {
            if (!is_quoted)
                break;
            splitter->line_breaks += byte == counted_break;
        } else if (byte != format->escape) {
            return doubtful;
        }
    }
    if (is_quoted)
        return doubtful;

    HoloBytes raw = {data + start, *mark - start};
    if (removed == 2 && raw.data[0] == format->quote && raw.data[raw.length - 1] == format->quote)
        return (Escaped){mark, {raw.data + 1, raw.length - 2}};
    return (Escaped){mark, removed == 0 ? raw : remove_quotes(format, raw, splitter->arena)};
}

HOLO_INLINE bool is_marker(HoloBytes text, HoloBytes marker)
{
    return text.length == marker.length &&
           (text.length == 0 || (text.data[0] == marker.data[0] && holo_bytes_equal(text, marker)));
}

static bool is_null_when_escaped(const HoloCsvFormat *format, const HoloCsvField *field,
                                 HoloBytes raw, HoloBytes text)
{
    bool had_quotes = format->is_csv && text.length != raw.length;
    if (had_quotes)
        return field->force_null && is_marker(text, format->null_marker);
    return !field->force_not_null && is_marker(raw, format->null_marker);
}

/* Returns the start of the next line, or 0 if this one is left to PostgreSQL. */
HOLO_INLINE uint32_t split_line(Splitter *splitter, const HoloCsvFormat *format, uint32_t line,
                                uint32_t start)
{
    const char *data = splitter->input.data;
    if (data[start] == '\\' && data[start + 1] == '.')
        return 0;

    const uint32_t *mark = splitter->mark;
    char ending = format->ends_in_crlf ? '\r' : '\n';
    for (uint32_t index = 0; index < format->field_count; index++) {
        const HoloCsvField *field = &format->fields[index];
        HoloCsvColumn *column = &splitter->columns[index];
        char separator = (char)(index + 1 < format->field_count ? format->delimiter : ending);
        HoloBytes raw = {data + start, *mark - start};
        HoloBytes text = raw;
        bool is_null;
        if (__builtin_expect(data[*mark] == separator, 1)) {
            is_null = is_marker(raw, format->null_marker) && !field->force_not_null;
        } else {
            Escaped escaped = format->is_csv ? read_csv_field(splitter, start, mark)
                                             : read_text_field(splitter, start, mark);
            if (escaped.end == NULL || data[*escaped.end] != separator)
                return 0;
            mark = escaped.end;
            raw.length = *mark - start;
            text = escaped.text;
            is_null = is_null_when_escaped(format, field, raw, text);
        }
        if (format->default_marker.data != NULL && is_marker(raw, format->default_marker))
            return 0;
        column->texts[line] = text;
        if (is_null)
            holo_set_bit(column->nulls, line);
        start = *mark++ + 1;
    }
    if (format->ends_in_crlf) {
        if (data[start++] != '\n')
            return 0;
        mark++;
    }
    splitter->mark = mark;
    return start;
}

/* Returns the start of the next line, or 0 if this one has no end. */
static uint32_t skip_line(Splitter *splitter, uint32_t line, uint32_t start)
{
    size_t length = holo_csv_first_line(splitter->format, holo_csv_after(splitter->input, start));
    while (*splitter->mark < start + length)
        splitter->mark++;
    for (uint32_t index = 0; index < splitter->format->field_count; index++) {
        splitter->columns[index].texts[line] = holo_empty_bytes;
        holo_set_bit(splitter->columns[index].nulls, line);
    }
    return length == 0 ? 0 : start + (uint32_t)length;
}

static void split_lines(Splitter *splitter, uint32_t capacity, HoloCsvBlock *block)
{
    /* In a copy, the compiler can see that stores to the columns change nothing. */
    const HoloCsvFormat format = *splitter->format;
    uint32_t line = 0;
    for (; line < capacity && block->starts[line] < splitter->input.length; line++) {
        splitter->line_breaks = 0;
        uint32_t next = split_line(splitter, &format, line, block->starts[line]);
        uint32_t counted = 1 + splitter->line_breaks;
        if (next == 0) {
            next = skip_line(splitter, line, block->starts[line]);
            if (next == 0)
                break;
            holo_set_bit(block->unsplit, line);
            counted = 0;
        }
        block->starts[line + 1] = next;
        block->numbers[line + 1] = block->numbers[line] + counted;
    }
    block->line_count = line;
}

static HoloCsvBlock empty_block(uint32_t field_count, uint32_t capacity, HoloArena *arena)
{
    size_t words = holo_words(capacity);
    HoloCsvBlock block = {
        .starts = HOLO_ARRAY(arena, uint32_t, capacity + 1),
        .numbers = HOLO_ARRAY(arena, uint32_t, capacity + 1),
        .unsplit = HOLO_ZEROS(arena, uint64_t, words),
        .unfinished = HOLO_ARRAY(arena, uint64_t, words),
        .columns = HOLO_ARRAY(arena, HoloCsvColumn, field_count),
    };
    block.starts[0] = 0;
    block.numbers[0] = 0;
    for (uint32_t index = 0; index < field_count; index++)
        block.columns[index] = (HoloCsvColumn){
            .nulls = HOLO_ZEROS(arena, uint64_t, words),
            .unconverted = HOLO_ZEROS(arena, uint64_t, words),
            .texts = HOLO_ARRAY(arena, HoloBytes, capacity),
        };
    return block;
}

static HoloCsvBlock split_text(const HoloCsvFormat *format, HoloBytes input, HoloArena *arena)
{
    HoloCsvMarks marks = holo_csv_mark(format, input, arena);

    /* A good line has a byte for each field. Without this bound, blank lines would be costly. */
    uint32_t capacity = HOLO_MIN(marks.line_feeds, (uint32_t)input.length / format->field_count);
    HoloCsvBlock block = empty_block(format->field_count, capacity, arena);
    Splitter splitter = {format, input, arena, block.columns, marks.offsets, 0};
    split_lines(&splitter, capacity, &block);
    return block;
}

static HoloCsvBlock split_binary(const HoloCsvFormat *format, HoloBytes input, HoloArena *arena)
{
    uint32_t capacity = holo_csv_most_tuples(format, input);
    HoloCsvBlock block = empty_block(format->field_count, capacity, arena);
    holo_csv_split_tuples(format, input, &block);
    return block;
}

HoloCsvBlock holo_csv_parse(const HoloCsvFormat *format, HoloBytes input, HoloArena *arena)
{
    HoloCsvBlock block =
        format->is_binary ? split_binary(format, input, arena) : split_text(format, input, arena);
    size_t words = holo_words(block.line_count);
    memcpy(block.unfinished, block.unsplit, words * sizeof(uint64_t));
    for (uint32_t index = 0; index < format->field_count; index++) {
        const HoloCsvField *field = &format->fields[index];
        HoloCsvColumn *column = &block.columns[index];
        holo_csv_convert(format, field, column, block.line_count, arena);
        for (size_t word = 0; word < words; word++)
            block.unfinished[word] |=
                column->unconverted[word] | (field->is_required ? column->nulls[word] : 0);
    }
    return block;
}
