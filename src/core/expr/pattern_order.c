/*
 * When backtracking finds the match that PostgreSQL does.
 *
 * Both take the leftmost start. From there PostgreSQL takes the longest match, and then puts each
 * boundary between parts as far right as it can; backtracking does only the latter, in its own
 * order. They agree if one parse has every boundary at least as far right as any other parse, and
 * that holds for a pattern of this form:
 *
 * 1. Any parts whose choices the text decides as it is read. Two parses can differ here only if
 *    one of them ends where the other goes on.
 * 2. At most one repeat of something of fixed length. All parses start it at the same place.
 * 3. Parts of fixed length, and repeats of one character. Taking the later of two parses' places
 *    for each boundary then gives a parse again.
 *
 * If every quantifier is lazy, the same holds leftwards for a pattern that has only step 3.
 */
#include "core/expr/pattern.h"

#define VARIABLE (-1)

typedef HoloPatternNode Node;

/* What can come first in some text that is to be matched. */
typedef struct Opening {
    HoloCharacterSet characters;
    bool may_be_empty;
} Opening;

typedef struct Nodes {
    const Node **items;
    size_t count;
} Nodes;

static bool has_captures(const Node *node)
{
    for (const Node *child = node->child; child != NULL; child = child->next)
        if (has_captures(child))
            return true;
    return node->kind == HOLO_PATTERN_CAPTURE;
}

static int length_of(const Node *node)
{
    int length = node->kind == HOLO_PATTERN_CHARACTER;
    for (const Node *child = node->child; child != NULL; child = child->next) {
        int part = length_of(child);
        bool is_other_branch = node->kind == HOLO_PATTERN_CHOICE && child != node->child;
        if (part == VARIABLE || (is_other_branch && part != length))
            return VARIABLE;
        length = is_other_branch ? part : length + part;
    }
    if (node->kind == HOLO_PATTERN_REPEAT)
        return node->min == node->max ? length * node->min : VARIABLE;
    return length;
}

static Opening opening_of(const Node *node, HoloArena *arena)
{
    if (node->kind == HOLO_PATTERN_CHARACTER)
        return (Opening){node->characters, false};
    bool is_choice = node->kind == HOLO_PATTERN_CHOICE;
    Opening opening = {.may_be_empty = !is_choice};
    for (const Node *child = node->child; child != NULL && (is_choice || opening.may_be_empty);
         child = child->next) {
        Opening part = opening_of(child, arena);
        opening.characters = holo_characters_union(opening.characters, part.characters, arena);
        opening.may_be_empty = part.may_be_empty || (is_choice && opening.may_be_empty);
    }
    opening.may_be_empty |= node->kind == HOLO_PATTERN_REPEAT && node->min == 0;
    return opening;
}

static void collect_parts(const Node *node, Nodes *parts)
{
    if (node->kind == HOLO_PATTERN_SEQUENCE || node->kind == HOLO_PATTERN_CAPTURE) {
        for (const Node *child = node->child; child != NULL; child = child->next)
            collect_parts(child, parts);
        return;
    }
    if (parts->items != NULL)
        parts->items[parts->count] = node;
    parts->count++;
}

/* What a node matches one after another, seen through its sequences and captures. */
static Nodes parts_of(const Node *node, HoloArena *arena)
{
    Nodes parts = {0};
    collect_parts(node, &parts);
    parts = (Nodes){HOLO_ARRAY(arena, const Node *, parts.count), 0};
    collect_parts(node, &parts);
    return parts;
}

static bool is_end(const Node *node)
{
    return node->kind == HOLO_PATTERN_ASSERTION && node->assertion == '$';
}

/* Whether no text starts with a match of both. */
static bool exclude_each_other(Nodes a, Nodes b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        bool is_a_character = a.items[i]->kind == HOLO_PATTERN_CHARACTER;
        bool is_b_character = b.items[i]->kind == HOLO_PATTERN_CHARACTER;
        if (!is_a_character || !is_b_character)
            return (is_a_character && is_end(b.items[i])) || (is_b_character && is_end(a.items[i]));
        if (!holo_characters_overlap(a.items[i]->characters, b.items[i]->characters))
            return true;
    }
    return false;
}

static bool is_decided(const Node *node, HoloCharacterSet following, HoloArena *arena);

/* How many of the first parts are decided. `following` can come after the last. */
static size_t count_decided(Nodes parts, HoloCharacterSet following, HoloArena *arena)
{
    size_t count = parts.count;
    for (size_t i = parts.count; i-- > 0;) {
        if (!is_decided(parts.items[i], following, arena))
            count = i;
        Opening opening = opening_of(parts.items[i], arena);
        following = opening.may_be_empty
                        ? holo_characters_union(opening.characters, following, arena)
                        : opening.characters;
    }
    return count;
}

static bool is_choice_decided(const Node *choice, HoloCharacterSet following, HoloArena *arena)
{
    size_t count = 0;
    for (const Node *branch = choice->child; branch != NULL; branch = branch->next)
        count++;
    Nodes *branches = HOLO_ARRAY(arena, Nodes, count);
    count = 0;
    for (const Node *branch = choice->child; branch != NULL; branch = branch->next, count++) {
        branches[count] = parts_of(branch, arena);
        if (count_decided(branches[count], following, arena) < branches[count].count)
            return false;
        for (size_t earlier = 0; earlier < count; earlier++)
            if (!exclude_each_other(branches[earlier], branches[count]))
                return false;
    }
    return true;
}

/* The two disagree on what a capture holds after several turns, or after an empty one. */
static bool is_repeat_decided(const Node *repeat, HoloCharacterSet following, HoloArena *arena)
{
    Opening opening = opening_of(repeat->child, arena);
    if (opening.may_be_empty || (repeat->max != 1 && has_captures(repeat->child)) ||
        (repeat->min != repeat->max && holo_characters_overlap(opening.characters, following)))
        return false;
    if (repeat->max != 1)
        following = holo_characters_union(opening.characters, following, arena);
    Nodes parts = parts_of(repeat->child, arena);
    return count_decided(parts, following, arena) == parts.count;
}

static bool is_decided(const Node *node, HoloCharacterSet following, HoloArena *arena)
{
    return node->kind == HOLO_PATTERN_CHOICE   ? is_choice_decided(node, following, arena)
           : node->kind == HOLO_PATTERN_REPEAT ? is_repeat_decided(node, following, arena)
                                               : true;
}

/* Whether the node repeats something of fixed length, which is `length` unless that is VARIABLE. */
static bool repeats_fixed(const Node *node, int length)
{
    if (node->kind != HOLO_PATTERN_REPEAT)
        return false;
    const Node *body = node->child;
    if (body->kind == HOLO_PATTERN_CAPTURE && node->max == 1 && length == VARIABLE)
        body = body->child;
    return !has_captures(body) &&
           (length == VARIABLE ? length_of(body) > 0 : length_of(body) == length);
}

/* Such as (/|$). A parse that is at the end before it is still the later one after it. */
static bool is_character_or_end(const Node *node)
{
    for (const Node *branch = node->child; branch != NULL; branch = branch->next)
        if (branch->kind != HOLO_PATTERN_CHARACTER && !is_end(branch))
            return false;
    return node->kind == HOLO_PATTERN_CHOICE;
}

bool holo_pattern_suits_backtracking(const HoloPattern *pattern, HoloArena *arena)
{
    if (pattern->has_lazy && pattern->has_greedy)
        return false;
    Nodes parts = parts_of(pattern->root, arena);
    size_t next = 0;
    if (!pattern->has_lazy) {
        next = count_decided(parts, (HoloCharacterSet){0}, arena);
        next += next < parts.count && repeats_fixed(parts.items[next], VARIABLE);
    }
    for (; next < parts.count; next++) {
        const Node *part = parts.items[next];
        if (!repeats_fixed(part, 1) && !is_character_or_end(part) &&
            (length_of(part) == VARIABLE || has_captures(part)))
            return false;
    }
    return true;
}
