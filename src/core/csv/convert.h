/* From the texts of fields to their values. */
#pragma once

#include "core/base/bits.h"
#include "core/base/simd.h"
#include "core/csv/parser.h"
#include "core/vector/vector.h"

/* Fills the column's type and values, and flags what it leaves unconverted. */
void holo_csv_convert(const HoloCsvFormat *format, const HoloCsvField *field, HoloCsvColumn *column,
                      uint32_t line_count, HoloArena *arena);

/* The rest is for the files that convert one family of types each. */

typedef struct HoloCsvConversion {
    const HoloCsvFormat *format;
    const HoloCsvField *field;
    HoloCsvColumn *column;
    uint32_t line_count;
    HoloArena *arena;
} HoloCsvConversion;

/* Returns false for any text that it is not sure of. */
typedef bool (*HoloCsvReader)(const HoloCsvConversion *conversion, HoloBytes text,
                              HoloValue *value);

HOLO_INLINE void holo_csv_read_each(const HoloCsvConversion *conversion, HoloType type,
                                    HoloCsvReader read)
{
    HoloCsvColumn *column = conversion->column;
    uint32_t count = conversion->line_count;
    const uint64_t *nulls = column->nulls;
    HoloBytes *texts = column->texts;
    void *values = texts;
    if (type != HOLO_BYTES)
        values = HOLO_ARRAY(conversion->arena, int64_t, count);
    for (uint32_t line = 0; line < count; line++) {
        HoloValue value = holo_blank_value(type);
        if (!holo_bit(nulls, line) && !read(conversion, texts[line], &value)) {
            holo_set_bit(column->unconverted, line);
            value = type == HOLO_BYTES ? (HoloValue){.bytes = texts[line]} : (HoloValue){0};
        }
        holo_store_value(type, values, line, value);
    }
    column->type = type;
    column->values = values;
}

/* Applies a varchar's or a char's length to a text that is good in its encoding. */
bool holo_csv_fit_string(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value);

/* Applies a numeric's precision to `units` over ten to the `scale`. */
bool holo_csv_fit_numeric(const HoloCsvConversion *conversion, bool is_negative, uint64_t units,
                          unsigned scale, HoloValue *value);

void holo_csv_convert_binary(const HoloCsvConversion *conversion);
void holo_csv_convert_numbers(const HoloCsvConversion *conversion);
void holo_csv_convert_times(const HoloCsvConversion *conversion);
