/* Regular expressions on threads: PostgreSQL's patterns, matched by PCRE2's JIT. */
#pragma once

#include "core/expr/pattern.h"

typedef struct HoloRegex HoloRegex;

/* What is asked of the matches. */
typedef enum HoloRegexUse {
    HOLO_REGEX_MATCHES,
    HOLO_REGEX_DOES_NOT_MATCH,
    HOLO_REGEX_COUNT,
    HOLO_REGEX_FIRST_MATCH,
    HOLO_REGEX_FIRST_CAPTURE, /* or the match, if there are no parentheses */
    HOLO_REGEX_REPLACE,
} HoloRegexUse;

typedef struct HoloRegexOptions {
    HoloRegexUse use;
    HoloPatternLocale *locale;
    int skipped_captures; /* before the one that HOLO_REGEX_FIRST_CAPTURE gives */
    bool ignores_case;
    bool replaces_all;
    HoloBytes replacement; /* with \1 and \&; it must last */
} HoloRegexOptions;

/*
 * Returns NULL unless every answer is sure to be PostgreSQL's. Otherwise `code` gets the part that
 * lies outside the arena, to free once the regular expression is no longer used.
 */
const HoloRegex *holo_regex_compile(HoloBytes pattern, HoloRegexOptions options, HoloArena *arena,
                                    void **code);
void holo_regex_free_code(void *code);

/* Of the first argument; `prepared` is a HoloRegex. The first is for the first two uses. */
extern const HoloKernel holo_regex_test_kernel;
extern const HoloKernel holo_regex_kernel;
