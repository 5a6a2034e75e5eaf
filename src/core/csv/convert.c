#include "core/csv/convert.h"

#define UUID_BYTES 16
#define UUID_CHARACTERS 36

/* Longer padding is left to PostgreSQL, which holds one row of it and not a block. */
#define MOST_PADDING 128

HOLO_INLINE bool read_bool(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    static const char spellings[][6] = {"f", "t", "0",  "1",   "false", "true",
                                        "n", "y", "no", "yes", "off",   "on"};
    (void)conversion;
    char lowered[sizeof *spellings] = {0};
    if (text.length >= sizeof lowered)
        return false;
    for (size_t at = 0; at < text.length; at++)
        lowered[at] = (char)(text.data[at] | (text.data[at] >= 'A' ? 0x20 : 0));
    for (size_t index = 0; index < sizeof spellings / sizeof *spellings; index++) {
        if (memcmp(lowered, spellings[index], sizeof lowered) == 0) {
            value->integer = (int64_t)(index % 2);
            return true;
        }
    }
    return false;
}

/* One more than the value of each hexadecimal digit. */
static const uint8_t hex_ranks[256] = {
    ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
    ['A'] = 11, 12, 13, 14, 15, 16,              //
    ['a'] = 11, 12, 13, 14, 15, 16,
};

HOLO_INLINE bool read_uuid(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    static const uint8_t offsets[UUID_BYTES] = {0,  2,  4,  6,  9,  11, 14, 16,
                                                19, 21, 24, 26, 28, 30, 32, 34};
    const uint8_t *data = (const uint8_t *)text.data;
    if (text.length != UUID_CHARACTERS || data[8] != '-' || data[13] != '-' || data[18] != '-' ||
        data[23] != '-')
        return false;
    char *uuid = holo_alloc_aligned(conversion->arena, UUID_BYTES, 1);
    unsigned seen = 0;
    for (int index = 0; index < UUID_BYTES; index++) {
        unsigned high = hex_ranks[data[offsets[index]]] - 1U;
        unsigned low = hex_ranks[data[offsets[index] + 1]] - 1U;
        seen |= high | low;
        uuid[index] = (char)(high << 4 | low);
    }
    value->bytes = (HoloBytes){uuid, UUID_BYTES};
    return seen < 16;
}

static size_t count_characters(const HoloCsvFormat *format, HoloBytes text)
{
    size_t count = text.length;
    if (format->stores_utf8)
        for (size_t at = 0; at < text.length; at++)
            count -= (text.data[at] & 0xC0) == 0x80;
    return count;
}

HOLO_INLINE bool read_varchar(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    size_t most = (size_t)conversion->field->precision;
    value->bytes = text;
    return text.length <= most || count_characters(conversion->format, text) <= most;
}

HOLO_INLINE bool read_char(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    size_t wanted = (size_t)conversion->field->precision;
    size_t count = count_characters(conversion->format, text);
    value->bytes = text;
    if (count >= wanted || wanted - count > MOST_PADDING)
        return count == wanted;
    value->bytes.length += wanted - count;
    char *padded = holo_alloc_aligned(conversion->arena, value->bytes.length, 1);
    memset(padded + text.length, ' ', wanted - count);
    value->bytes.data = memcpy(padded, text.data, text.length);
    return true;
}

bool holo_csv_fit_string(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    return conversion->field->type == HOLO_CSV_VARCHAR ? read_varchar(conversion, text, value)
                                                       : read_char(conversion, text, value);
}

HOLO_INLINE bool read_nothing(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion, (void)text, (void)value;
    return false;
}

static void convert_strings(const HoloCsvConversion *conversion)
{
    if (conversion->field->precision < 0) {
        conversion->column->type = HOLO_BYTES;
        conversion->column->values = conversion->column->texts;
    } else if (conversion->field->type == HOLO_CSV_VARCHAR) {
        holo_csv_read_each(conversion, HOLO_BYTES, read_varchar);
    } else {
        holo_csv_read_each(conversion, HOLO_BYTES, read_char);
    }
}

void holo_csv_convert(const HoloCsvFormat *format, const HoloCsvField *field, HoloCsvColumn *column,
                      uint32_t line_count, HoloArena *arena)
{
    HoloCsvConversion conversion = {format, field, column, line_count, arena};
    if (format->is_binary && field->type != HOLO_CSV_OTHER) {
        holo_csv_convert_binary(&conversion);
        return;
    }
    switch (field->type) {
    case HOLO_CSV_OTHER:
    case HOLO_CSV_BYTEA:
        holo_csv_read_each(&conversion, HOLO_BYTES, read_nothing);
        break;
    case HOLO_CSV_BOOL:
        holo_csv_read_each(&conversion, HOLO_INT, read_bool);
        break;
    case HOLO_CSV_INT2:
    case HOLO_CSV_INT4:
    case HOLO_CSV_INT8:
    case HOLO_CSV_FLOAT4:
    case HOLO_CSV_FLOAT8:
    case HOLO_CSV_NUMERIC:
        holo_csv_convert_numbers(&conversion);
        break;
    case HOLO_CSV_DATE:
    case HOLO_CSV_TIME:
    case HOLO_CSV_TIMESTAMP:
    case HOLO_CSV_TIMESTAMPTZ:
        holo_csv_convert_times(&conversion);
        break;
    case HOLO_CSV_UUID:
        holo_csv_read_each(&conversion, HOLO_BYTES, read_uuid);
        break;
    case HOLO_CSV_VARCHAR:
    case HOLO_CSV_CHAR:
        convert_strings(&conversion);
        break;
    }
}
