#include "core/expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

#include "core/base/threads.h"
#include "core/expr/kernel.h"
#include "core/expr/scan_text.h"
#include "core/expr/text.h"

/*
 * A match cannot be interrupted, so it gets few enough retries that even the worst case, in which
 * each reads the whole text from each start, stays within the budget. PostgreSQL takes the rest.
 */
#define BUDGET_OF_BYTES_READ (UINT64_C(1) << 29)

enum {
    MAX_RETRIES = 10000,
    MIN_RETRIES = 8,
    BYTES_BETWEEN_POLLS = 512,
    MAX_TRANSLATED_BYTES = 1 << 18,
    GROUPS = 10, /* the match, and \1 to \9 */
    NO_GROUP = -1,
};

/* Literal text, then a group of the match. */
typedef struct Piece {
    HoloBytes literal;
    int group;
} Piece;

struct HoloRegex {
    pcre2_code *code;
    HoloRegexOptions options;
    int capture_count;
    bool uses_classes;
    bool is_anchored;
    HoloBytes needle; /* text that every match has; a search for it is quicker than a match */
    Piece *pieces;
    size_t piece_count;
};

typedef struct Text {
    HoloArena *arena;
    char *data;
    size_t length;
    size_t capacity;
} Text;

static void append(Text *text, HoloBytes more)
{
    if (text->data == NULL || text->length + more.length > text->capacity) {
        text->capacity = 2 * (text->length + more.length) + 64;
        char *data = holo_alloc(text->arena, text->capacity);
        text->data = text->data != NULL ? memcpy(data, text->data, text->length) : data;
    }
    memcpy(text->data + text->length, more.data, more.length);
    text->length += more.length;
}

static void emit(Text *text, const char *signs)
{
    append(text, (HoloBytes){signs, strlen(signs)});
}

static void emit_characters(Text *text, HoloCharacterSet set)
{
    bool is_negated = set.count != 0 && set.runs[set.count - 1].last == HOLO_LAST_CHARACTER;
    if (is_negated)
        set = holo_characters_complement(set, text->arena);
    if (is_negated && set.count == 0) {
        emit(text, ".");
        return;
    }
    emit(text, is_negated ? "[^" : "[");
    for (const HoloCharacterRun *run = set.runs; run < set.runs + set.count; run++) {
        char signs[32];
        (void)snprintf(signs, sizeof signs, run->first == run->last ? "\\x{%x}" : "\\x{%x}-\\x{%x}",
                       run->first, run->last);
        emit(text, signs);
    }
    emit(text, "]");
}

static void emit_assertion(Text *text, const HoloPatternNode *node)
{
    static const char letters[] = "^$mMyY";
    static const char *const forms[] = {
        "\\A",
        "\\z",
        "(?<!W)(?=W)",
        "(?<=W)(?!W)",
        "(?:(?<!W)(?=W)|(?<=W)(?!W))",
        "(?:(?<=W)(?=W)|(?<!W)(?!W))",
    };
    for (const char *sign = forms[strchr(letters, node->assertion) - letters]; *sign != 0; sign++) {
        if (*sign == 'W')
            emit_characters(text, node->characters);
        else
            append(text, (HoloBytes){sign, 1});
    }
}

static void emit_node(Text *text, const HoloPatternNode *node);

static void emit_repeat(Text *text, const HoloPatternNode *node)
{
    bool needs_group = node->child->kind != HOLO_PATTERN_CHARACTER;
    emit(text, needs_group ? "(?:" : "");
    emit_node(text, node->child);
    emit(text, needs_group ? ")" : "");
    char signs[32];
    (void)snprintf(signs, sizeof signs, node->max == HOLO_UNBOUNDED ? "{%d,}" : "{%d,%d}",
                   node->min, node->max);
    emit(text, signs);
    emit(text, node->is_lazy ? "?" : "");
}

static void emit_node(Text *text, const HoloPatternNode *node)
{
    if (text->length > MAX_TRANSLATED_BYTES)
        return;
    if (node->kind == HOLO_PATTERN_CHARACTER) {
        emit_characters(text, node->characters);
    } else if (node->kind == HOLO_PATTERN_ASSERTION) {
        emit_assertion(text, node);
    } else if (node->kind == HOLO_PATTERN_REPEAT) {
        emit_repeat(text, node);
    } else {
        bool is_choice = node->kind == HOLO_PATTERN_CHOICE;
        emit(text, is_choice ? "(?:" : node->kind == HOLO_PATTERN_CAPTURE ? "(" : "");
        for (const HoloPatternNode *child = node->child; child != NULL; child = child->next) {
            emit_node(text, child);
            emit(text, is_choice && child->next != NULL ? "|" : "");
        }
        emit(text, node->kind != HOLO_PATTERN_SEQUENCE ? ")" : "");
    }
}

/* Returns whether the replacement refers to a capture. */
static bool split_replacement(HoloRegex *regex, HoloArena *arena)
{
    HoloBytes text = regex->options.replacement;
    regex->pieces = HOLO_ARRAY(arena, Piece, text.length / 2 + 1);
    bool uses_captures = false;
    size_t start = 0;
    for (size_t at = 0; at + 1 < text.length; at++) {
        char sign = text.data[at + 1];
        bool is_capture = sign >= '1' && sign <= '9';
        if (text.data[at] != '\\' || !(is_capture || sign == '&' || sign == '\\'))
            continue;
        regex->pieces[regex->piece_count++] =
            (Piece){holo_slice(text, start, at + (sign == '\\')), is_capture    ? sign - '0'
                                                                  : sign == '&' ? 0
                                                                                : NO_GROUP};
        uses_captures |= is_capture;
        start = ++at + 1;
    }
    if (start < text.length)
        regex->pieces[regex->piece_count++] =
            (Piece){holo_slice(text, start, text.length), NO_GROUP};
    return uses_captures;
}

static bool is_literal(const HoloPatternNode *node)
{
    return node->kind == HOLO_PATTERN_CHARACTER && node->characters.count == 1 &&
           node->characters.runs[0].first == node->characters.runs[0].last;
}

static void append_character(Text *text, uint32_t character)
{
    char bytes[4];
    size_t length = 1 + (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3F));
    bytes[0] = (char)(length == 1 ? character : (0xF00U >> length | character));
    append(text, (HoloBytes){bytes, length});
}

/* The longest run of plain characters among some nodes in sequence, unless it is too common. */
static HoloBytes longest_literal(const HoloPatternNode *node, HoloArena *arena)
{
    const size_t fewest_bytes = 3;
    HoloBytes longest = holo_empty_bytes;
    for (Text run = {.arena = arena}; node != NULL; node = node->next) {
        if (is_literal(node))
            append_character(&run, node->characters.runs[0].first);
        else
            run = (Text){.arena = arena};
        if (run.length >= HOLO_MAX(longest.length, fewest_bytes))
            longest = (HoloBytes){run.data, run.length};
    }
    return longest;
}

static pcre2_code *compile(const HoloPattern *pattern, HoloArena *arena)
{
    Text text = {.arena = arena};
    emit_node(&text, pattern->root);
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code = text.length > MAX_TRANSLATED_BYTES
                           ? NULL
                           : pcre2_compile((PCRE2_SPTR)text.data, text.length,
                                           PCRE2_UTF | PCRE2_DOTALL, &error, &offset, NULL);
    if (code == NULL || pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0)
        return code;
    pcre2_code_free(code);
    return NULL;
}

const HoloRegex *holo_regex_compile(HoloBytes pattern, HoloRegexOptions options, HoloArena *arena,
                                    void **code)
{
    HoloRegex *regex = HOLO_NEW(arena, HoloRegex);
    regex->options = options;
    HoloPatternOptions syntax = {options.locale, options.ignores_case,
                                 options.use == HOLO_REGEX_REPLACE
                                     ? split_replacement(regex, arena)
                                     : options.use == HOLO_REGEX_FIRST_CAPTURE};
    bool needs_places = options.use > HOLO_REGEX_DOES_NOT_MATCH;

    HoloArena scratch = holo_arena(arena->memory);
    HoloPattern parsed = {0};
    if (holo_pattern_parse(pattern, syntax, &scratch, &parsed) && parsed.capture_count < GROUPS &&
        (!needs_places || holo_pattern_suits_backtracking(&parsed, &scratch)))
        regex->code = compile(&parsed, &scratch);
    if (regex->code != NULL) {
        const HoloPatternNode *first = parsed.root;
        if (first->kind == HOLO_PATTERN_SEQUENCE && first->child != NULL)
            first = first->child;
        regex->is_anchored = first->assertion == '^';
        regex->needle = longest_literal(regex->is_anchored ? NULL : first, arena);
        regex->capture_count = parsed.capture_count;
        regex->uses_classes = parsed.uses_classes;
    }
    holo_arena_free(&scratch);
    *code = regex->code;
    return regex->code != NULL ? regex : NULL;
}

void holo_regex_free_code(void *code)
{
    pcre2_code_free(code);
}

typedef enum Outcome {
    FOUND,
    NOT_FOUND,
    GAVE_UP,
} Outcome;

typedef struct Matcher {
    const HoloRegex *regex;
    pcre2_match_data *data;
    pcre2_match_context *context;
    const PCRE2_SIZE *places; /* the start and end of each group */
    int group_count;          /* of the last match */
    size_t unpolled_bytes;
    Text output;
} Matcher;

static void *allocate(PCRE2_SIZE size, void *arena)
{
    return holo_alloc(arena, size);
}

static void release(void *block, void *arena)
{
    (void)block, (void)arena;
}

static Matcher matcher_for(const HoloCall *call)
{
    pcre2_general_context *general = pcre2_general_context_create(allocate, release, call->arena);
    Matcher matcher = {.regex = call->expr->prepared,
                       .data = pcre2_match_data_create(GROUPS, general),
                       .context = pcre2_match_context_create(general),
                       .output = {.arena = call->arena}};
    matcher.places = pcre2_get_ovector_pointer(matcher.data);
    pcre2_set_match_limit(matcher.context, MAX_RETRIES);
    return matcher;
}

/* PCRE2 trusts the text to be UTF-8, and may step past the end of one that is damaged. */
static bool is_within_text(const Matcher *matcher, HoloBytes text, size_t from)
{
    const PCRE2_SIZE *place = matcher->places;
    for (int group = 0; group < matcher->group_count; group++, place += 2)
        if (place[0] != PCRE2_UNSET &&
            (place[0] < from || place[0] > place[1] || place[1] > text.length))
            return false;
    return true;
}

HOLO_INLINE Outcome find(Matcher *matcher, HoloBytes text, size_t from)
{
    size_t rest = text.length - from + 1;
    uint64_t bytes_a_retry = matcher->regex->is_anchored ? rest : (uint64_t)rest * rest;
    bool is_long = bytes_a_retry > BUDGET_OF_BYTES_READ / MAX_RETRIES;
    if (is_long) {
        if (BUDGET_OF_BYTES_READ / bytes_a_retry < MIN_RETRIES)
            return GAVE_UP;
        pcre2_set_match_limit(matcher->context, (uint32_t)(BUDGET_OF_BYTES_READ / bytes_a_retry));
    }
    int result = pcre2_jit_match(matcher->regex->code, (PCRE2_SPTR)text.data, text.length, from, 0,
                                 matcher->data, matcher->context);
    if (is_long)
        pcre2_set_match_limit(matcher->context, MAX_RETRIES);
    if ((matcher->unpolled_bytes += rest) > BYTES_BETWEEN_POLLS) {
        matcher->unpolled_bytes = 0;
        holo_poll();
    }
    matcher->group_count = result;
    if (result == PCRE2_ERROR_NOMATCH)
        return NOT_FOUND;
    return result > 0 && is_within_text(matcher, text, from) ? FOUND : GAVE_UP;
}

HOLO_INLINE Outcome find_first(Matcher *matcher, HoloBytes text)
{
    const HoloRegex *regex = matcher->regex;
    if (regex->needle.length != 0 && holo_search(text, 0, regex->needle) == HOLO_NOT_FOUND) {
        matcher->group_count = 0;
        return NOT_FOUND;
    }
    if ((text.length != 0 && holo_continues_character(text.data[0])) ||
        (regex->uses_classes && holo_has_byte_from(text, HOLO_CLASSIFIED_LIMIT_BYTE)))
        return GAVE_UP;
    return find(matcher, text, 0);
}

/* The match after the last one, which is not an empty match at the same place again. */
static Outcome find_next(Matcher *matcher, HoloBytes text)
{
    size_t from = matcher->places[1];
    if (matcher->places[0] == from)
        from = holo_skip_characters(text, from, 1);
    return from == HOLO_NOT_FOUND ? NOT_FOUND : find(matcher, text, from);
}

/* False if the group took no part in the match. */
static bool group_of(const Matcher *matcher, HoloBytes text, int group, HoloBytes *bytes)
{
    *bytes = holo_empty_bytes;
    if (group == NO_GROUP || group >= matcher->group_count)
        return false;
    const PCRE2_SIZE *place = matcher->places + 2 * (size_t)group;
    if (place[0] != PCRE2_UNSET)
        *bytes = holo_slice(text, place[0], place[1]);
    return place[0] != PCRE2_UNSET;
}

static void test_all(HoloCall *call)
{
    Matcher matcher = matcher_for(call);
    Outcome wanted = matcher.regex->options.use == HOLO_REGEX_MATCHES ? FOUND : NOT_FOUND;
    for (uint32_t row = 0; row < call->count; row++) {
        HoloBytes text = call->arguments[0].bytes[row];
        Outcome outcome = find_first(&matcher, text);
        holo_mark(call, row, outcome == wanted);
        if (outcome == GAVE_UP)
            holo_decline(call, row);
    }
}

/* After a first match. Returns false if it gives up. */
static bool replace(Matcher *matcher, HoloBytes text, HoloBytes *result)
{
    const HoloRegex *regex = matcher->regex;
    if (!regex->options.replaces_all && regex->piece_count == 1 &&
        regex->pieces[0].literal.length == 0 &&
        matcher->places[1] - matcher->places[0] == text.length) {
        group_of(matcher, text, regex->pieces[0].group, result);
        return true;
    }
    Text *output = &matcher->output;
    output->length = 0;
    size_t copied = 0;
    Outcome outcome = FOUND;
    for (; outcome == FOUND;
         outcome = regex->options.replaces_all ? find_next(matcher, text) : NOT_FOUND) {
        append(output, holo_slice(text, copied, matcher->places[0]));
        copied = matcher->places[1];
        for (size_t i = 0; i < regex->piece_count; i++) {
            HoloBytes group;
            append(output, regex->pieces[i].literal);
            if (group_of(matcher, text, regex->pieces[i].group, &group))
                append(output, group);
            if (output->length > HOLO_MAX_TEXT_BYTES)
                return false;
        }
    }
    append(output, holo_slice(text, copied, text.length));
    *result = holo_bytes_copy(output->arena, output->data, output->length);
    return outcome != GAVE_UP;
}

static int wanted_group(const HoloRegex *regex)
{
    return (regex->capture_count != 0) + regex->options.skipped_captures;
}

HOLO_INLINE bool use_matches(HoloCall *call, uint32_t row, Matcher *matcher)
{
    HoloBytes text = call->arguments[0].bytes[row];
    Outcome outcome = find_first(matcher, text);
    if (outcome == GAVE_UP)
        return false;
    switch (matcher->regex->options.use) {
    case HOLO_REGEX_REPLACE:
        call->bytes[row] = text;
        return outcome == NOT_FOUND || replace(matcher, text, &call->bytes[row]);
    case HOLO_REGEX_COUNT:
        for (call->ints[row] = 0; outcome == FOUND; outcome = find_next(matcher, text))
            call->ints[row]++;
        return outcome != GAVE_UP;
    default:
        if (!group_of(matcher, text, wanted_group(matcher->regex), &call->bytes[row]))
            holo_set_bit(call->nulls, row);
        return true;
    }
}

static void match_all(HoloCall *call)
{
    Matcher matcher = matcher_for(call);
    for (uint32_t row = 0; row < call->count; row++)
        if (!use_matches(call, row, &matcher))
            holo_decline(call, row);
}

const HoloKernel holo_regex_test_kernel = {.run = test_all, .cost = 40, .is_predicate = true};
const HoloKernel holo_regex_kernel = {.run = match_all, .cost = 60};
