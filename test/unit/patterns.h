/* What the tests of patterns share: an ASCII locale, and LIKE by its definition. */
#pragma once

#include "core/expr/kernel.h"
#include "core/expr/like.h"
#include "core/expr/regex.h"
#include "core/expr/scan_text.h"
#include "unit/check.h"

static inline bool ascii_class(HoloPatternLocale *self, HoloBytes name, HoloCharacterSet *members)
{
    static const HoloCharacterRun digits[] = {{'0', '9'}};
    static const HoloCharacterRun letters[] = {{'A', 'Z'}, {'a', 'z'}};
    (void)self;
    bool is_digit = holo_bytes_equal(name, (HoloBytes){"digit", 5});
    *members = is_digit ? (HoloCharacterSet){digits, 1} : (HoloCharacterSet){letters, 2};
    return name.length != 0;
}

static inline HoloCaseMap *ascii_cases(HoloPatternLocale *self, bool is_upper)
{
    static HoloCaseMap maps[2];
    static uint32_t entries[2][HOLO_CASE_PAGE];
    static const uint32_t unknown[HOLO_CASE_PAGE];
    (void)self;
    if (maps[is_upper].pages[0] != NULL)
        return &maps[is_upper];
    for (uint32_t sign = 0; sign < 0x80; sign++)
        entries[is_upper][sign] = sign - (is_upper ? 'a' : 'A') < 26 ? sign ^ 0x20 : sign;
    for (uint32_t page = 0; page < HOLO_CASE_PAGES; page++)
        maps[is_upper].pages[page] = page == 0 ? entries[is_upper] : unknown;
    return &maps[is_upper];
}

static inline HoloPatternLocale *ascii_locale(void)
{
    static HoloPatternLocale locale = {ascii_class, ascii_cases};
    return &locale;
}

/* Strings the symbols that some bytes pick together, so that the text is valid UTF-8. */
static inline HoloBytes spell(const uint8_t *picks, size_t count, const char *const *symbols,
                              size_t symbol_count, HoloArena *arena)
{
    char *text = holo_alloc(arena, 16 * count + 1);
    char *end = text;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, symbols[picks[i] % symbol_count]);
    return holo_bytes_copy(arena, text, (size_t)(end - text));
}

/* Runs a kernel on one text. A predicate's answer is in `integer`. False if it declines. */
static inline bool run_on_text(const HoloKernel *kernel, const void *prepared, HoloBytes text,
                               HoloArena *arena, HoloValue *result)
{
    HoloExpr expr = {.prepared = prepared};
    HoloVector argument = {.type = HOLO_BYTES, .count = 1, .bytes = &text};
    *result = (HoloValue){.bytes = {0}};
    HoloCall call = {
        .expr = &expr, .arguments = &argument, .count = 1, .arena = arena, .elements = result};
    kernel->run(&call);
    return call.declined[0] == 0;
}

/* Keeps every offset that the pattern so far can reach. */
static inline bool like_by_definition(HoloBytes pattern, HoloBytes text, HoloArena *arena)
{
    bool *reached = HOLO_ZEROS(arena, bool, text.length + 1);
    reached[0] = true;
    for (size_t at = 0; at < pattern.length;) {
        char sign = pattern.data[at];
        at += sign == '\\';
        uint32_t wanted = holo_read_character(pattern.data, &at);
        bool *next = HOLO_ZEROS(arena, bool, text.length + 1);
        next[0] = sign == '%' && reached[0];
        for (size_t from = 0, to = 0; from < text.length; from = to) {
            uint32_t character = holo_read_character(text.data, &to);
            next[to] = sign == '%' ? reached[to] || next[from]
                                   : reached[from] && (sign == '_' || character == wanted);
        }
        reached = next;
    }
    return reached[text.length];
}

static inline void check_like(HoloBytes pattern, HoloBytes text, HoloArena *arena)
{
    const HoloLike *like = holo_like_compile(pattern, (HoloLikeOptions){.is_utf8 = true}, arena);
    if (like == NULL) {
        CHECK(pattern.data[pattern.length - 1] == '\\');
        return;
    }
    bool expected = like_by_definition(pattern, text, arena);
    for (HoloSimd level = HOLO_SIMD_PORTABLE; level <= HOLO_SIMD_AVX512; level++) {
        holo_simd_choose(level);
        HoloValue answer;
        CHECK(run_on_text(&holo_like_kernel, like, text, arena, &answer));
        CHECK(answer.integer == expected);
    }
}
