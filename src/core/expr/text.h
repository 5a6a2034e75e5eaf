/* Kernels for string functions. Each takes the arguments of PostgreSQL's function of its name. */
#pragma once

#include "core/expr/node.h"

/* Bits of their variants. */
enum {
    HOLO_TEXT_UTF8 = 1,   /* otherwise a byte is a character */
    HOLO_TEXT_PADDED = 2, /* of char(n) */
    HOLO_TEXT_START = 4,  /* the ends to trim or to pad; for substrings, left() and right() */
    HOLO_TEXT_END = 8,
    HOLO_TEXT_SEPARATED = 16, /* concat_ws */
};

/* Longer results are left to PostgreSQL, which knows its own limits. */
#define HOLO_MAX_TEXT_BYTES ((size_t)1 << 24)

static inline char *holo_append(char *to, HoloBytes text)
{
    memcpy(to, text.data, text.length);
    return to + text.length;
}

extern const HoloKernel holo_length_kernel;
extern const HoloKernel holo_substring_kernel;
extern const HoloKernel holo_trim_kernel;
extern const HoloKernel holo_position_kernel;
extern const HoloKernel holo_replace_kernel;
extern const HoloKernel holo_split_part_kernel;
extern const HoloKernel holo_pad_kernel;
extern const HoloKernel holo_reverse_kernel;
extern const HoloKernel holo_repeat_kernel;
extern const HoloKernel holo_translate_kernel;
extern const HoloKernel holo_ascii_kernel;
extern const HoloKernel holo_md5_kernel;

/* Both join text, integers and decimals. The first is NULL if any argument is; the second skips
 * NULLs. */
extern const HoloKernel holo_join_kernel;
extern const HoloKernel holo_concat_kernel;

/* False for a decimal that cannot be widened. */
bool holo_print_decimal(HoloDecimal value, HoloArena *arena, HoloBytes *text);

/* Casts: to text, to varchar(n) or char(n), and to a decimal, a double or an integer in the node's
 * range. */
extern const HoloKernel holo_print_boolean_kernel;
extern const HoloKernel holo_print_uuid_kernel;
extern const HoloKernel holo_fit_length_kernel;
extern const HoloKernel holo_parse_number_kernel; /* its variant is 4 for a float4 */
extern const HoloKernel holo_parse_boolean_kernel;
extern const HoloKernel holo_parse_uuid_kernel;
