/* Any pattern is compiled or refused. LIKE keeps its definition, and a regex agrees with itself. */
#include "unit/patterns.h"

static const char *const symbols[] = {
    "a", "b", "A",  "я",   "😀",  "1",   " ",   "\n",  "%",   "_",   "\\",  ".",    "*",
    "+", "?", "|",  "(",   ")",  "(?:", "[",   "[^",  "]",   "-",   "^",   "$",    "{",
    "}", ",", "25", "{2}", "[:", ":]",  "\\d", "\\W", "\\y", "\\1", "\\&", "(?i)", "alpha",
};

#define SYMBOL_COUNT (sizeof symbols / sizeof symbols[0])

/* Returns -1 if the pattern is refused or the text declined. */
static int64_t use_regex(HoloRegexUse use, HoloBytes pattern, HoloBytes text, HoloArena *arena)
{
    HoloRegexOptions options = {
        .use = use, .locale = ascii_locale(), .replaces_all = true, .replacement = text};
    void *code = NULL;
    const HoloRegex *regex = holo_regex_compile(pattern, options, arena, &code);
    HoloValue result;
    const HoloKernel *kernel =
        use == HOLO_REGEX_MATCHES ? &holo_regex_test_kernel : &holo_regex_kernel;
    bool is_done = regex != NULL && run_on_text(kernel, regex, text, arena, &result);
    holo_regex_free_code(code);
    return is_done ? result.integer : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > 300)
        return 0;
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    size_t split = 1 + data[0] % size;
    HoloBytes pattern = spell(data + 1, split - 1, symbols, SYMBOL_COUNT, &arena);
    HoloBytes text = spell(data + split, size - split, symbols, SYMBOL_COUNT, &arena);

    check_like(pattern, text, &arena);
    int64_t matches = use_regex(HOLO_REGEX_MATCHES, pattern, text, &arena);
    int64_t count = use_regex(HOLO_REGEX_COUNT, pattern, text, &arena);
    CHECK(matches < 0 || count < 0 || (matches != 0) == (count != 0));
    use_regex(HOLO_REGEX_REPLACE, pattern, text, &arena);

    /* Patterns and texts that are not UTF-8 must do no harm either. */
    HoloBytes raw = holo_bytes_copy(&arena, data, size);
    use_regex(HOLO_REGEX_FIRST_CAPTURE, raw, text, &arena);
    use_regex(HOLO_REGEX_REPLACE, pattern, holo_slice(raw, split, size), &arena);
    holo_like_compile(raw, (HoloLikeOptions){.is_utf8 = true}, &arena);
    holo_memory_destroy(arena.memory);
    return 0;
}
