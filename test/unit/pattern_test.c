/* LIKE, searching, and which regular expressions are taken on. */
#include "unit/patterns.h"

static HoloArena arena;

static HoloBytes random_text(uint64_t *random, size_t most, size_t symbol_count)
{
    static const char *const symbols[] = {"a", "я", "b", "😀", "%", "%", "_", "\\"};
    uint8_t picks[256];
    size_t count = random_below(random, most + 1);
    for (size_t i = 0; i < count; i++)
        picks[i] = (uint8_t)random_word(random);
    return spell(picks, count, symbols, symbol_count, &arena);
}

static void test_scanning(HoloBytes text, HoloBytes needle)
{
    const char *found = memmem(text.data, text.length, needle.data, needle.length);
    size_t characters = 0;
    for (size_t at = 0; at < text.length; holo_read_character(text.data, &at), characters++)
        CHECK(holo_skip_characters(text, 0, characters) == at);
    CHECK(holo_skip_characters(text, 0, characters) == text.length);
    CHECK(holo_skip_characters(text, 0, characters + 1) == HOLO_NOT_FOUND);
    CHECK(holo_last_characters(text, characters) == 0);
    for (HoloSimd level = HOLO_SIMD_PORTABLE; level <= HOLO_SIMD_AVX512; level++) {
        holo_simd_choose(level);
        CHECK(holo_count_characters(text) == characters);
        CHECK(holo_search(text, 0, needle) ==
              (found != NULL ? (size_t)(found - text.data) : HOLO_NOT_FOUND));
    }
}

static HoloBytes text_of(const char *text)
{
    return holo_bytes_copy(&arena, text, strlen(text));
}

/* What a regular expression makes of a text: NULL if it is refused, and "?" if it gives up. */
static const char *outcome(HoloRegexUse use, const char *pattern, const char *text)
{
    HoloRegexOptions options = {
        .use = use, .locale = ascii_locale(), .replacement = text_of("<\\1>")};
    void *code;
    const HoloRegex *regex = holo_regex_compile(text_of(pattern), options, &arena, &code);
    if (regex == NULL)
        return NULL;
    bool is_test = use == HOLO_REGEX_MATCHES;
    HoloValue result;
    bool is_done = run_on_text(is_test ? &holo_regex_test_kernel : &holo_regex_kernel, regex,
                               text_of(text), &arena, &result);
    holo_regex_free_code(code);
    if (!is_done || is_test)
        return !is_done ? "?" : result.integer != 0 ? "yes" : "no";
    return memcpy(holo_alloc_zero(&arena, result.bytes.length + 1), result.bytes.data,
                  result.bytes.length);
}

static void test_regular_expressions(void)
{
    static const struct {
        HoloRegexUse use;
        const char *pattern;
        const char *text;
        const char *outcome;
    } cases[] = {
        {HOLO_REGEX_REPLACE, "^(?:www\\.)?([^/]+)/.*$", "www./x", "<www.>"},
        {HOLO_REGEX_REPLACE, "(.*)/(.*)", "a/b/c", "<a/b>"},
        {HOLO_REGEX_REPLACE, "(foo|far)+?", "far", NULL},
        {HOLO_REGEX_REPLACE, "(foo|far|x)y*", "afaryy", "a<far>"},
        {HOLO_REGEX_REPLACE, "(.+?)/", "a/b/c", "<a>b/c"},
        {HOLO_REGEX_REPLACE, "a|ab", "ab", NULL},
        {HOLO_REGEX_REPLACE, "a?(?:ab)?(.*)", "ab", NULL},
        {HOLO_REGEX_REPLACE, "a*(.*?)b", "ab", NULL},
        {HOLO_REGEX_REPLACE, "(a)*", "aa", NULL},
        {HOLO_REGEX_MATCHES, "a|ab", "ab", "yes"},
        {HOLO_REGEX_MATCHES, "a$", "a\n", "no"},
        {HOLO_REGEX_MATCHES, "(?i)a.я", "A\nя", NULL},
        {HOLO_REGEX_MATCHES, "(?i)a.b", "A\nb", "yes"},
        {HOLO_REGEX_MATCHES, "\\d", "中", "?"},
        {HOLO_REGEX_MATCHES, "^(a|aa)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab", "?"},
        {HOLO_REGEX_MATCHES, "(a)\\1", "aa", NULL},
        {HOLO_REGEX_MATCHES, "(a{200}){200}", "a", NULL},
        {HOLO_REGEX_MATCHES, "a**", "a", NULL},
        {HOLO_REGEX_MATCHES, "[a-c-e]", "a", NULL},
        {HOLO_REGEX_MATCHES, "a)", "a", NULL},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const char *actual = outcome(cases[i].use, cases[i].pattern, cases[i].text);
        CHECK(actual == NULL || cases[i].outcome == NULL ? actual == cases[i].outcome
                                                         : strcmp(actual, cases[i].outcome) == 0);
    }
}

int main(void)
{
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    test_regular_expressions();
    uint64_t random = 1;
    for (int round = 0; round < 20000; round++) {
        holo_arena_reset(&arena);
        HoloBytes text = random_text(&random, round % 8 == 0 ? 150 : 6, 2 + round % 7);
        check_like(random_text(&random, 7, 8), text, &arena);
        test_scanning(text, random_text(&random, 6, 2));
    }
    holo_memory_destroy(arena.memory);
    return 0;
}
