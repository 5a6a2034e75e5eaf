#include "core/expr/pattern.h"

#include "core/expr/scan_text.h"

/* PostgreSQL finds nothing within these too complex. */
enum {
    MAX_PATTERN_BYTES = 2000,
    MAX_GROWTH = 600, /* from writing each bound out */
    MAX_NESTING = 16,
    MAX_BOUND = 255,
    MAX_CASED_RANGE = 256,
    MAX_ASSERTIONS = 32,
};

typedef HoloPatternNode Node;

typedef struct Parser {
    HoloBytes text;
    size_t at;
    HoloPatternOptions options;
    HoloArena *arena;
    HoloPattern *pattern;
    int nesting;
    int size;
    int assertions;
    bool has_failed;
} Parser;

/* Ends the parse, by skipping the rest of the text. */
static void fail(Parser *parser)
{
    parser->has_failed = true;
    parser->at = parser->text.length;
}

/* The byte some way ahead, or 0 past the end. */
static char peek(const Parser *parser, size_t ahead)
{
    if (parser->at + ahead >= parser->text.length)
        return '\0';
    return parser->text.data[parser->at + ahead];
}

static bool is_one_of(char byte, const char *signs)
{
    return byte != '\0' && strchr(signs, byte) != NULL;
}

static bool accept(Parser *parser, const char *signs)
{
    size_t length = strlen(signs);
    for (size_t i = 0; i < length; i++)
        if (peek(parser, i) != signs[i])
            return false;
    parser->at += length;
    return true;
}

static uint32_t next_character(Parser *parser)
{
    uint32_t character =
        peek(parser, 0) == '\0' ? 0 : holo_read_character(parser->text.data, &parser->at);
    if (character != 0 && character <= HOLO_LAST_CHARACTER && parser->at <= parser->text.length)
        return character;
    fail(parser);
    return ' ';
}

static Node *new_node(Parser *parser, HoloPatternKind kind, Node *child)
{
    Node *node = HOLO_NEW(parser->arena, Node);
    node->kind = kind;
    node->child = child;
    return node;
}

static HoloCharacterSet class_named(Parser *parser, HoloBytes name)
{
    HoloPatternLocale *locale = parser->options.locale;
    HoloCharacterSet members = {0};
    bool is_cased = name.length == 5 &&
                    (memcmp(name.data, "upper", 5) == 0 || memcmp(name.data, "lower", 5) == 0);
    if ((is_cased && parser->options.ignores_case) || !locale->class_named(locale, name, &members))
        fail(parser);
    parser->pattern->uses_classes = true;
    return members;
}

static HoloCharacterSet word_characters(Parser *parser)
{
    return class_named(parser, (HoloBytes){"word", 4});
}

/* Reads \d, \s, \w or a complement of one, if that comes next. */
static bool accept_class_escape(Parser *parser, HoloCharacterSet *set)
{
    char letter = peek(parser, 1);
    if (peek(parser, 0) != '\\' || !is_one_of(letter, "dDsSwW"))
        return false;
    parser->at += 2;
    *set = is_one_of(letter, "wW")
               ? word_characters(parser)
               : class_named(parser, (HoloBytes){is_one_of(letter, "dD") ? "digit" : "space", 5});
    if (is_one_of(letter, "DSW"))
        *set = holo_characters_complement(*set, parser->arena);
    return true;
}

/* A character, or an escape that stands for one. */
static uint32_t parse_literal(Parser *parser)
{
    static const char letters[] = "tnrfv";
    if (!accept(parser, "\\"))
        return next_character(parser);
    char sign = peek(parser, 0);
    uint32_t character = next_character(parser);
    if (is_one_of(sign, letters))
        return (uint32_t) "\t\n\r\f\v"[strchr(letters, sign) - letters];
    if (!is_one_of(sign, " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"))
        fail(parser);
    return character;
}

static HoloCharacterSet with_character(Parser *parser, HoloCharacterSet set, uint32_t character)
{
    return holo_characters_union(set, holo_characters_between(character, character, parser->arena),
                                 parser->arena);
}

/* A range, with the other cases of its characters if cases are ignored. */
static HoloCharacterSet characters_between(Parser *parser, uint32_t first, uint32_t last)
{
    HoloCharacterSet set = holo_characters_between(first, last, parser->arena);
    if (!parser->options.ignores_case)
        return set;
    HoloPatternLocale *locale = parser->options.locale;
    HoloCaseMap *lower_map = locale->case_map(locale, false);
    HoloCaseMap *upper_map = locale->case_map(locale, true);
    if (lower_map == NULL || upper_map == NULL || last - first > MAX_CASED_RANGE)
        fail(parser);
    for (uint32_t character = first; character <= last && !parser->has_failed; character++) {
        uint32_t lower;
        uint32_t upper;
        if (holo_change_character(lower_map, character, &lower) &&
            holo_change_character(upper_map, character, &upper) &&
            (character == lower || character == upper))
            set = with_character(parser, set, character == lower ? upper : lower);
        else
            fail(parser);
    }
    return set;
}

static HoloCharacterSet parse_named_class(Parser *parser)
{
    size_t start = parser->at;
    while (peek(parser, 0) >= 'a' && peek(parser, 0) <= 'z')
        parser->at++;
    HoloBytes name = holo_slice(parser->text, start, parser->at);
    if (!accept(parser, ":]"))
        fail(parser);
    return class_named(parser, name);
}

static uint32_t parse_range_end(Parser *parser)
{
    if (peek(parser, 0) == '-' || (peek(parser, 0) == '[' && is_one_of(peek(parser, 1), ".=:")))
        fail(parser);
    return parse_literal(parser);
}

static HoloCharacterSet parse_bracket_item(Parser *parser, bool is_first)
{
    HoloCharacterSet set;
    if (accept_class_escape(parser, &set))
        return set;
    if (accept(parser, "[:"))
        return parse_named_class(parser);
    if ((is_first || peek(parser, 1) == ']') && accept(parser, "-"))
        return characters_between(parser, '-', '-');
    uint32_t first = parse_range_end(parser);
    uint32_t last = peek(parser, 1) != ']' && accept(parser, "-") ? parse_range_end(parser) : first;
    if (last < first)
        fail(parser);
    return characters_between(parser, first, HOLO_MAX(first, last));
}

static HoloCharacterSet parse_brackets(Parser *parser)
{
    bool is_negated = accept(parser, "^");
    HoloCharacterSet set = parse_bracket_item(parser, true);
    while (!parser->has_failed && !accept(parser, "]"))
        set = holo_characters_union(set, parse_bracket_item(parser, false), parser->arena);
    return is_negated ? holo_characters_complement(set, parser->arena) : set;
}

static Node *parse_character(Parser *parser)
{
    Node *node = new_node(parser, HOLO_PATTERN_CHARACTER, NULL);
    if (is_one_of(peek(parser, 0), "*+?{")) {
        fail(parser);
    } else if (accept(parser, ".")) {
        node->characters = holo_characters_between(0, HOLO_LAST_CHARACTER, parser->arena);
    } else if (accept(parser, "[")) {
        node->characters = parse_brackets(parser);
    } else if (!accept_class_escape(parser, &node->characters)) {
        uint32_t character = parse_literal(parser);
        node->characters = characters_between(parser, character, character);
    }
    if (node->characters.count == 0)
        fail(parser);
    parser->size++;
    return node;
}

/* Returns NULL if none comes next. */
static Node *accept_assertion(Parser *parser)
{
    char sign = peek(parser, 0);
    if (sign == '\\' && is_one_of(peek(parser, 1), "AZmMyY"))
        sign = parser->text.data[++parser->at];
    else if (!is_one_of(sign, "^$"))
        return NULL;
    parser->at++;
    parser->assertions++;
    Node *node = new_node(parser, HOLO_PATTERN_ASSERTION, NULL);
    node->assertion = (char)(sign == 'A' ? '^' : sign == 'Z' ? '$' : sign);
    if (!is_one_of(node->assertion, "^$"))
        node->characters = word_characters(parser);
    return node;
}

static Node *parse_choice(Parser *parser);

static Node *parse_group(Parser *parser)
{
    bool captures = !accept(parser, "?:") && parser->options.keeps_captures;
    parser->pattern->capture_count += captures;
    if (++parser->nesting > MAX_NESTING)
        fail(parser);
    Node *inner = parse_choice(parser);
    parser->nesting--;
    if (!accept(parser, ")"))
        fail(parser);
    return captures ? new_node(parser, HOLO_PATTERN_CAPTURE, inner) : inner;
}

static int parse_bound(Parser *parser)
{
    int bound = 0;
    if (!is_one_of(peek(parser, 0), "0123456789"))
        fail(parser);
    while (is_one_of(peek(parser, 0), "0123456789") && bound <= MAX_BOUND)
        bound = bound * 10 + (parser->text.data[parser->at++] - '0');
    if (bound > MAX_BOUND)
        fail(parser);
    return bound;
}

static void parse_quantifier(Parser *parser, Node *repeat)
{
    char sign = parser->text.data[parser->at++];
    repeat->min = sign == '+';
    repeat->max = sign == '?' ? 1 : HOLO_UNBOUNDED;
    bool is_exact = false;
    if (sign == '{') {
        repeat->min = parse_bound(parser);
        is_exact = !accept(parser, ",");
        if (is_exact)
            repeat->max = repeat->min;
        else if (peek(parser, 0) != '}')
            repeat->max = parse_bound(parser);
        if (!accept(parser, "}") ||
            (repeat->max != HOLO_UNBOUNDED && repeat->max < HOLO_MAX(repeat->min, 1)))
            fail(parser);
    }
    /* {m} and {m}? say nothing of what the whole prefers, but {m,m} does. */
    repeat->is_lazy = accept(parser, "?") && !is_exact;
    parser->pattern->has_lazy |= repeat->is_lazy;
    parser->pattern->has_greedy |= !repeat->is_lazy && !is_exact;
}

static Node *parse_item(Parser *parser)
{
    Node *assertion = accept_assertion(parser);
    if (assertion != NULL)
        return assertion;
    int size = parser->size;
    int assertions = parser->assertions;
    Node *atom = accept(parser, "(") ? parse_group(parser) : parse_character(parser);
    if (!is_one_of(peek(parser, 0), "*+?{"))
        return atom;

    Node *repeat = new_node(parser, HOLO_PATTERN_REPEAT, atom);
    parse_quantifier(parser, repeat);
    int copies = HOLO_MAX(repeat->max, repeat->min + (repeat->max == HOLO_UNBOUNDED));
    if (!parser->has_failed)
        parser->size = size + (parser->size - size + 1) * copies;
    /* PostgreSQL's automata can grow exponentially with assertions in loops. */
    if (parser->size > (int)parser->at + MAX_GROWTH ||
        (parser->assertions > assertions && repeat->max != 1))
        fail(parser);
    return repeat;
}

static Node *parse_sequence(Parser *parser)
{
    Node *sequence = new_node(parser, HOLO_PATTERN_SEQUENCE, NULL);
    Node **link = &sequence->child;
    while (parser->at < parser->text.length && !is_one_of(peek(parser, 0), "|)")) {
        *link = parse_item(parser);
        link = &(*link)->next;
    }
    return sequence->child != NULL && sequence->child->next == NULL ? sequence->child : sequence;
}

static Node *parse_choice(Parser *parser)
{
    Node *first = parse_sequence(parser);
    for (Node *last = first; accept(parser, "|"); last = last->next)
        last->next = parse_sequence(parser);
    parser->pattern->has_greedy |= first->next != NULL;
    return first->next != NULL ? new_node(parser, HOLO_PATTERN_CHOICE, first) : first;
}

bool holo_pattern_parse(HoloBytes text, HoloPatternOptions options, HoloArena *arena,
                        HoloPattern *pattern)
{
    if (text.length > MAX_PATTERN_BYTES)
        return false;
    *pattern = (HoloPattern){0};
    Parser parser = {.text = text, .options = options, .arena = arena, .pattern = pattern};
    parser.options.ignores_case |= accept(&parser, "(?i)");
    pattern->root = parse_choice(&parser);
    return !parser.has_failed && parser.at == text.length && parser.assertions <= MAX_ASSERTIONS;
}
