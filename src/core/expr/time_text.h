/* Dates and times to text and back. */
#pragma once

#include "core/expr/datetime.h"

/* For to_char. NULL if the format has a pattern that the kernel lacks, or an unquoted word. */
const HoloTimeFormat *holo_time_format_compile(HoloBytes text, HoloArena *arena);

/* What a cast to text prints when DateStyle is ISO. */
const HoloTimeFormat *holo_iso_time_format(HoloTimeType type, HoloArena *arena);

/* Of the first argument; `prepared` is HoloTimeOptions with a format. */
extern const HoloKernel holo_format_time_kernel;

/* Reads YYYY-MM-DD, perhaps with HH:MM:SS and a fraction. The variant is the result's type. */
extern const HoloKernel holo_parse_time_kernel;

/* A date from a year, a month and a day. */
extern const HoloKernel holo_make_date_kernel;
