/* Strings that end in a zero byte, in arenas. */
#pragma once

#include <stdbool.h>

#include "core/base/memory.h"

char *holo_print(HoloArena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool holo_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool holo_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Writes two lower-case digits for each byte, and a zero byte. */
void holo_print_hex(const void *data, size_t length, char *to);
