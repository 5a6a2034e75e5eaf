#include "core/base/print.h"

#include <stdarg.h>
#include <stdio.h>

char *holo_print(HoloArena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = holo_alloc_aligned(arena, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void holo_print_hex(const void *data, size_t length, char *to)
{
    for (const uint8_t *byte = data; length > 0; length--, byte++) {
        *to++ = "0123456789abcdef"[*byte >> 4];
        *to++ = "0123456789abcdef"[*byte & 15];
    }
    *to = '\0';
}
