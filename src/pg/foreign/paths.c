#include "pg/foreign/paths.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

/* No more than these always fit a bigint. */
#define MOST_DIGITS 18

static bool continues_character(char byte)
{
    return ((uint8)byte & 0xc0) == 0x80;
}

/* `ends[i]` says whether the glob so far matches the key's first i bytes. Returns the rest of it.
 */
static const char *match_step(const char *glob, const char *key, size_t length, bool *ends)
{
    if (*glob != '*') {
        for (size_t i = length; i > 0; i--)
            ends[i] = ends[i - 1] && (*glob == '?' ? key[i - 1] != '/' : key[i - 1] == *glob);
        ends[0] = false;
        for (size_t i = 1; *glob == '?' && i < length; i++)
            if (ends[i] && continues_character(key[i])) {
                ends[i] = false;
                ends[i + 1] = true;
            }
        return glob + 1;
    }
    size_t stars = strspn(glob, "*");
    /* With its slash, it stands for any number of whole folders. */
    bool is_folders = stars > 1 && glob[stars] == '/';
    bool is_open = ends[0];
    for (size_t i = 1; i <= length; i++) {
        is_open = is_open && (stars > 1 || key[i - 1] != '/');
        bool is_reached = is_open && (!is_folders || key[i - 1] == '/');
        is_open = is_open || ends[i];
        ends[i] = ends[i] || is_reached;
    }
    return glob + stars + is_folders;
}

bool holo_glob_matches(const char *glob, const char *key)
{
    size_t length = strlen(key);
    bool *ends = palloc0(length + 1);
    ends[0] = true;
    while (*glob != '\0')
        glob = match_step(glob, key, length, ends);
    bool matches = ends[length];
    pfree(ends);
    return matches;
}

static char *unescape(const char *start, const char *end)
{
    char *text = palloc(end - start + 1);
    char *to = text;
    for (const char *from = start; from < end; from++, to++) {
        *to = *from;
        if (*from == '%' && end - from > 2 && isxdigit((uint8)from[1]) &&
            isxdigit((uint8)from[2]) && strncmp(from, "%00", 3) != 0) {
            hex_decode(from + 1, 2, to);
            from += 2;
        }
    }
    *to = '\0';
    return text;
}

static HoloHivePair *make_pair(const char *start, const char *equals, const char *end)
{
    HoloHivePair *pair = palloc(sizeof *pair);
    *pair = (HoloHivePair){unescape(start, equals), unescape(equals + 1, end)};
    /* Hive and Spark write the first, and DuckDB has written the second. */
    if (strcmp(pair->value, "__HIVE_DEFAULT_PARTITION__") == 0 ||
        strncmp(equals, "=NULL/", strlen("=NULL/")) == 0)
        pair->value = NULL;
    return pair;
}

List *holo_hive_pairs(const char *key)
{
    List *pairs = NIL;
    for (const char *end; (end = strchr(key, '/')) != NULL; key = end + 1) {
        const char *equals = memchr(key, '=', end - key);
        if (equals != NULL && equals > key)
            pairs = lappend(pairs, make_pair(key, equals, end));
    }
    return pairs;
}

/* A month or a day may be padded. In a longer number, such as a postal code, zeros matter. */
static bool is_integer(const char *value)
{
    const char *digits = value + (value[0] == '-');
    size_t count = strspn(digits, "0123456789");
    return count > 0 && count <= MOST_DIGITS && digits[count] == '\0' &&
           (digits[0] != '0' || count <= 2);
}

/* In a shape, 9 stands for any digit. */
static bool starts_like(const char *value, const char *shape)
{
    for (; *shape != '\0'; shape++, value++)
        if (*shape == '9' ? !isdigit((uint8)*value) : *value != *shape)
            return false;
    return true;
}

static int number_at(const char *value, int offset)
{
    return (int)strtol(value + offset, NULL, 10);
}

static bool starts_with_date(const char *value)
{
    if (!starts_like(value, "9999-99-99"))
        return false;
    int year = number_at(value, 0);
    int month = number_at(value, 5);
    int day = number_at(value, 8);
    return year > 0 && month >= 1 && month <= MONTHS_PER_YEAR && day >= 1 &&
           day <= day_tab[isleap(year)][month - 1];
}

static bool is_time(const char *value)
{
    if (!starts_like(value, "99:99:99"))
        return false;
    const char *rest = value + strlen("99:99:99");
    size_t decimals = rest[0] == '.' ? strspn(rest + 1, "0123456789") : 0;
    return rest[decimals + (decimals > 0)] == '\0' && decimals <= MAX_TIMESTAMP_PRECISION &&
           number_at(value, 0) < HOURS_PER_DAY && number_at(value, 3) < MINS_PER_HOUR &&
           number_at(value, 6) < SECS_PER_MINUTE;
}

Oid holo_hive_type(const char *value)
{
    if (is_integer(value))
        return INT8OID;
    if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
        return BOOLOID;
    if (!starts_with_date(value))
        return TEXTOID;
    const char *rest = value + strlen("9999-99-99");
    if (rest[0] == '\0')
        return DATEOID;
    return (rest[0] == ' ' || rest[0] == 'T') && is_time(rest + 1) ? TIMESTAMPOID : TEXTOID;
}
