/* The syntax trees of a subset of PostgreSQL's regular expressions, in UTF-8. */
#pragma once

#include "core/expr/character_set.h"
#include "core/expr/letter_case.h"

/* Named classes are known below this character, whose UTF-8 starts with this byte. */
#define HOLO_CLASSIFIED_LIMIT 0x3000
#define HOLO_CLASSIFIED_LIMIT_BYTE 0xE3

#define HOLO_UNBOUNDED (-1)

/* What a pattern's meaning takes from its collation. */
typedef struct HoloPatternLocale {
    /* The members of a class such as "alpha". False if there is no such class. */
    bool (*class_named)(struct HoloPatternLocale *self, HoloBytes name, HoloCharacterSet *members);

    /* NULL if the collation's cases are not those of its regular expressions. */
    HoloCaseMap *(*case_map)(struct HoloPatternLocale *self, bool is_upper);
} HoloPatternLocale;

typedef enum HoloPatternKind {
    HOLO_PATTERN_CHARACTER,
    HOLO_PATTERN_ASSERTION,
    HOLO_PATTERN_SEQUENCE,
    HOLO_PATTERN_CHOICE,
    HOLO_PATTERN_REPEAT,
    HOLO_PATTERN_CAPTURE,
} HoloPatternKind;

typedef struct HoloPatternNode {
    HoloPatternKind kind;
    struct HoloPatternNode *child; /* the first */
    struct HoloPatternNode *next;  /* sibling */

    HoloCharacterSet characters; /* for an assertion about words, those of words */
    char assertion;              /* ^, $, or the letter of \m, \M, \y or \Y */
    int min;
    int max;
    bool is_lazy;
} HoloPatternNode;

typedef struct HoloPattern {
    const HoloPatternNode *root;
    int capture_count;
    bool uses_classes;
    bool has_lazy;   /* quantifiers */
    bool has_greedy; /* quantifiers, or choices */
} HoloPattern;

typedef struct HoloPatternOptions {
    HoloPatternLocale *locale;
    bool ignores_case;
    bool keeps_captures; /* otherwise parentheses only group */
} HoloPatternOptions;

/* False for whatever is outside the subset, which includes all that PostgreSQL rejects. */
bool holo_pattern_parse(HoloBytes text, HoloPatternOptions options, HoloArena *arena,
                        HoloPattern *pattern);

/* Whether the first match that backtracking finds is sure to be PostgreSQL's, captures included. */
bool holo_pattern_suits_backtracking(const HoloPattern *pattern, HoloArena *arena);
