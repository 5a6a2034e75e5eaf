/* Checks the parser of COPY's formats against a model that reads one byte at a time. */
#include "../unit/check.h"

#include "core/base/bits.h"
#include "core/base/simd.h"
#include "core/csv/lines.h"
#include "core/csv/marks.h"
#include "core/csv/parser.h"

#define MOST_FIELDS 4
#define SETTING_BYTES (2 + MOST_FIELDS)

static HoloCsvFormat choose_format(const uint8_t *settings, HoloCsvField *fields)
{
    static const HoloCsvZoneSpan spans[] = {{INT64_MIN, -9, 1}, {0, 99, 2}, {999, INT64_MAX, 3}};
    static const HoloBytes markers[] = {{"", 0}, {"\\N", 2}, {"a", 1}, {NULL, 0}};
    bool is_csv = settings[0] & 1;
    for (int index = 0; index < MOST_FIELDS; index++) {
        uint8_t choice = settings[2 + index];
        fields[index] = (HoloCsvField){
            .type = (choice & 15) % (HOLO_CSV_CHAR + 1),
            .precision = choice & 16 ? -1 : 4,
            .scale = 2,
            .force_null = is_csv && (choice & 32),
            .force_not_null = is_csv && (choice & 64),
            .is_required = choice & 128,
        };
    }
    return (HoloCsvFormat){
        .is_csv = is_csv,
        .ends_in_crlf = settings[0] & 2,
        .delimiter = ',',
        .quote = *(is_csv ? "\"" : "\\"),
        .escape = *(is_csv && (settings[0] & 4) ? "\"" : "\\"),
        .null_marker = markers[(settings[0] >> 3) % 3],
        .default_marker = markers[2 + (settings[0] >> 7)],
        .charset = settings[1] % 3,
        .stores_utf8 = true,
        .z_is_utc = true,
        .zone_span_count = 3,
        .zone_spans = spans,
        .field_count = 1 + (settings[1] >> 6),
        .fields = fields,
    };
}

/* Takes one field off a line. Returns its text, and whether it had quotes. */
static HoloBytes model_field(const HoloCsvFormat *format, HoloBytes *line, HoloArena *arena,
                             bool *had_quotes)
{
    char *text = holo_alloc(arena, line->length);
    size_t length = 0;
    size_t at = 0;
    bool is_quoted = false;
    for (; at < line->length && (is_quoted || line->data[at] != format->delimiter); at++) {
        char byte = line->data[at];
        char next = line->data[at + 1];
        if (!format->is_csv && byte == '\\') {
            const char *letter = strchr("bfnrtv", next);
            CHECK(strchr("01234567x.\r\n", next) == NULL);
            text[length++] = next;
            if (letter != NULL)
                text[length - 1] = "\b\f\n\r\t\v"[6 - strlen(letter)];
            at++;
        } else if (is_quoted && byte == format->escape && (next == byte || next == format->quote)) {
            text[length++] = line->data[++at];
        } else if (byte == format->quote) {
            is_quoted = !is_quoted;
            *had_quotes = true;
        } else {
            CHECK(byte != '\0' && (is_quoted || (byte != '\r' && byte != '\n')));
            text[length++] = byte;
        }
    }
    CHECK(!is_quoted);
    *line = holo_csv_after(*line, at);
    return (HoloBytes){text, length};
}

static void check_fields(const HoloCsvFormat *format, HoloBytes line, const HoloCsvBlock *block,
                         uint32_t number, HoloArena *arena)
{
    for (uint32_t index = 0; index < format->field_count; index++) {
        const HoloCsvField *field = &format->fields[index];
        const HoloCsvColumn *column = &block->columns[index];
        if (index > 0) {
            CHECK(line.length > 0);
            line = holo_csv_after(line, 1);
        }
        HoloBytes raw = line;
        bool had_quotes = false;
        HoloBytes text = model_field(format, &line, arena, &had_quotes);
        raw.length -= line.length;

        bool is_null = had_quotes
                           ? field->force_null && holo_bytes_equal(text, format->null_marker)
                           : !field->force_not_null && holo_bytes_equal(raw, format->null_marker);
        bool is_unconverted = holo_bit(column->unconverted, number);
        CHECK(holo_bit(column->nulls, number) == is_null);
        if (is_unconverted || (!is_null && field->type == HOLO_CSV_VARCHAR))
            CHECK(holo_bytes_equal(column->texts[number], text));
        if (is_unconverted || (is_null && field->is_required))
            CHECK(holo_bit(block->unfinished, number));
    }
    CHECK(line.length == 0);
}

static void check_block(const HoloCsvFormat *format, HoloBytes input, const HoloCsvBlock *block,
                        HoloArena *arena)
{
    for (uint32_t number = 0; number < block->line_count; number++) {
        HoloBytes line = holo_csv_after(input, block->starts[number]);
        line.length = holo_csv_first_line(format, line);
        CHECK(block->starts[number + 1] == block->starts[number] + line.length);
        if (holo_bit(block->unsplit, number))
            continue;
        CHECK(format->charset == HOLO_CSV_SINGLE_BYTE || holo_csv_is_utf8(line));
        size_t breaks = holo_csv_count_byte(line.data, line.length, "\n\r"[format->ends_in_crlf]);
        CHECK(block->numbers[number + 1] == block->numbers[number] + breaks);
        line.length -= 1 + format->ends_in_crlf;
        check_fields(format, line, block, number, arena);
    }
}

static uint32_t take_number(HoloBytes *bytes, size_t width)
{
    uint32_t number = 0;
    CHECK(bytes->length >= width);
    for (size_t at = 0; at < width; at++)
        number = number << 8 | (uint8_t)bytes->data[at];
    *bytes = holo_csv_after(*bytes, width);
    return number;
}

static void check_binary_field(const HoloCsvFormat *format, const HoloCsvField *field,
                               const HoloCsvColumn *column, uint32_t number, HoloBytes text)
{
    bool is_string = field->type == HOLO_CSV_VARCHAR;
    if (is_string || holo_bit(column->unconverted, number))
        CHECK(holo_bytes_equal(column->texts[number], text));
    if (is_string && !holo_bit(column->unconverted, number)) {
        CHECK(memchr(text.data, '\0', text.length) == NULL);
        CHECK(format->charset == HOLO_CSV_SINGLE_BYTE || holo_csv_is_utf8(text));
    }
}

static void check_binary(HoloCsvFormat format, HoloBytes input, HoloArena *arena)
{
    format.is_binary = true;
    input.length = holo_csv_whole_lines(&format, input);
    HoloCsvBlock block = holo_csv_parse(&format, input, arena);
    for (uint32_t number = 0; number < block.line_count; number++) {
        CHECK(take_number(&input, 2) == format.field_count);
        for (uint32_t index = 0; index < format.field_count; index++) {
            uint32_t length = take_number(&input, 4);
            CHECK(holo_bit(block.columns[index].nulls, number) == (length == UINT32_MAX));
            if (length == UINT32_MAX)
                continue;
            CHECK(length <= input.length);
            check_binary_field(&format, &format.fields[index], &block.columns[index], number,
                               (HoloBytes){input.data, length});
            input = holo_csv_after(input, length);
        }
    }
    CHECK(input.length == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < SETTING_BYTES)
        return 0;
    HoloCsvField fields[MOST_FIELDS];
    HoloCsvFormat format = choose_format(data, fields);
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){0});
    HoloArena arena = holo_arena(memory);
    HoloBytes input = holo_bytes_copy(&arena, data + SETTING_BYTES, size - SETTING_BYTES);

    size_t whole = 0;
    for (size_t line = 1; line != 0; whole += line)
        line = holo_csv_first_line(&format, holo_csv_after(input, whole));
    for (HoloSimd level = HOLO_SIMD_PORTABLE; level <= HOLO_SIMD_AVX512; level++) {
        holo_simd_choose(level);
        CHECK(holo_csv_whole_lines(&format, input) == whole);
        HoloBytes lines = {input.data, whole};
        HoloCsvBlock block = holo_csv_parse(&format, lines, &arena);
        check_block(&format, lines, &block, &arena);
    }
    check_binary(format, input, &arena);
    holo_memory_destroy(memory);
    return 0;
}
