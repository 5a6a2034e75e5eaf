/* The orders of types held as HOLO_BYTES that are not the order of their bytes. */
#pragma once

#include "core/vector/value.h"

#define HOLO_DAY_MICROSECONDS INT64_C(86400000000)

/* As PostgreSQL lays it out. */
typedef struct HoloInterval {
    int64_t microseconds;
    int32_t days;
    int32_t months;
} HoloInterval;

/* A NULL row's element may have any length, and reads as zero. */
static inline HoloInterval holo_interval_of(HoloBytes bytes)
{
    HoloInterval interval = {0};
    if (bytes.length == sizeof interval)
        memcpy(&interval, bytes.data, sizeof interval);
    return interval;
}

/* What intervals compare by: their microseconds, with 30 days to a month. */
static inline __int128 holo_interval_span(HoloInterval interval)
{
    int64_t days = (int64_t)interval.months * 30 + interval.days;
    return (__int128)days * HOLO_DAY_MICROSECONDS + interval.microseconds;
}

/* What char(n) compares by. */
static inline HoloBytes holo_without_padding(HoloBytes text)
{
    while (text.length > 0 && text.data[text.length - 1] == ' ')
        text.length--;
    return text;
}
