#include "core/resp/glob.h"

typedef const unsigned char *Position;

/* `at` is past the bracket. A class that is not closed ends with the pattern. */
static bool class_matches(Position *at, Position end, unsigned char c)
{
    Position next = *at;
    bool is_negated = next < end && *next == '^';
    bool is_listed = false;
    for (next += is_negated; next < end && *next != ']'; next++) {
        if (*next == '\\' && end - next >= 2) {
            is_listed |= *++next == c;
        } else if (end - next >= 3 && next[1] == '-') {
            is_listed |= (c >= next[0] && c <= next[2]) || (c >= next[2] && c <= next[0]);
            next += 2;
        } else {
            is_listed |= *next == c;
        }
    }
    *at = next + (next < end);
    return is_listed != is_negated;
}

/* Takes an element other than a star. */
static bool element_matches(Position *at, Position end, unsigned char c)
{
    unsigned char first = *(*at)++;
    if (first == '[')
        return class_matches(at, end, c);
    if (first == '\\' && *at < end)
        return *(*at)++ == c;
    return first == '?' || first == c;
}

/* Only the last star need ever take more: it can absorb whatever an earlier one could. */
bool holo_resp_glob_matches(HoloBytes pattern, HoloBytes text)
{
    Position at = (Position)pattern.data;
    Position end = at + pattern.length;
    Position after_star = NULL;
    size_t star_end = 0;
    for (size_t i = 0; i < text.length;) {
        if (at < end && *at == '*') {
            after_star = ++at;
            star_end = i;
        } else if (at < end && element_matches(&at, end, text.data[i])) {
            i++;
        } else if (after_star != NULL) {
            at = after_star;
            i = ++star_end;
        } else {
            return false;
        }
    }
    while (at < end && *at == '*')
        at++;
    return at == end;
}
