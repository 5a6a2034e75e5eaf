/* The tables record what PostgreSQL's own functions answer, so they suit any provider. */
#include "pg/translate/locales.h"

#include "datatype/timestamp.h"
#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/expr/scan_text.h"
#include "pg/compat/expr.h"

static const char *const class_names[] = {"alnum", "alpha", "blank", "cntrl", "digit",
                                          "graph", "lower", "print", "punct", "space",
                                          "upper", "word",  "xdigit"};

typedef struct CaseMap {
    HoloCaseMap base;
    Oid collation;
} CaseMap;

typedef struct Collation {
    HoloPatternLocale patterns;
    Oid oid;
    CaseMap *case_maps[2]; /* lower, then upper */
    HoloCharacterSet classes[lengthof(class_names)];
} Collation;

typedef struct Zone {
    pg_tz *source;
    HoloTimeZone zone;
} Zone;

static void *keep(const void *data, size_t size)
{
    return memcpy(MemoryContextAlloc(TopMemoryContext, size), data, size);
}

static void remember(List **list, void *item)
{
    MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
    *list = lappend(*list, item);
    MemoryContextSwitchTo(outer);
}

static HoloBytes bytes_of(Datum datum)
{
    text *value = DatumGetTextPP(datum);
    return (HoloBytes){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

static uint32 probe_case(const CaseMap *map, pg_wchar character)
{
    const pg_wchar capital_sigma = 0x3A3; /* has another small form at the end of a word */
    const pg_wchar dot_above = 0x307;     /* changes a Turkish I before it */
    bool is_surrogate = character >= 0xD800 && character <= 0xDFFF;
    bool reads_context = !map->base.is_upper &&
                         holo_locale_of(map->collation).provider != COLLPROVIDER_LIBC &&
                         (character == capital_sigma || character == dot_above);
    if (character == 0 || is_surrogate || reads_context)
        return 0;

    char utf8[MAX_MULTIBYTE_CHAR_LEN + 1] = {0};
    unicode_to_utf8(character, (unsigned char *)utf8);
    HoloBytes changed = bytes_of(DirectFunctionCall1Coll(
        map->base.is_upper ? upper : lower, map->collation, CStringGetTextDatum(utf8)));
    uint32 entry = 0;
    if (changed.length <= Min(sizeof entry, 2 * strlen(utf8)))
        memcpy(&entry, changed.data, changed.length);
    return entry;
}

static void load_page(HoloCaseMap *self, uint32 page)
{
    uint32 entries[HOLO_CASE_PAGE];
    for (uint32 i = 0; i < HOLO_CASE_PAGE; i++)
        entries[i] = probe_case((CaseMap *)self, page * HOLO_CASE_PAGE + i);
    self->pages[page] = keep(entries, sizeof entries);
}

static CaseMap *create_case_map(Oid collation, bool is_upper)
{
    CaseMap *map = palloc0(sizeof *map);
    map->base.load = load_page;
    map->base.is_upper = is_upper;
    map->collation = collation;
    load_page(&map->base, 0);
    const uint32 *entries = map->base.pages[0];
    map->base.is_usual_on_ascii = true;
    for (unsigned char sign = 1; sign < 0x80; sign++)
        map->base.is_usual_on_ascii &=
            entries[sign] == (is_upper ? pg_ascii_toupper(sign) : pg_ascii_tolower(sign));
    return keep(map, sizeof *map);
}

/* ICU's Greek and Lithuanian add and drop accents by what is around them. */
static bool has_contextual_cases(Oid collation)
{
#ifdef USE_ICU
    HoloLocale locale = holo_locale_of(collation);
    if (locale.provider == COLLPROVIDER_ICU) {
        char language[ULOC_LANG_CAPACITY] = {0};
        UErrorCode status = U_ZERO_ERROR;
        uloc_getLanguage(locale.handle->info.icu.locale, language, sizeof language - 1, &status);
        return U_FAILURE(status) || strcmp(language, "el") == 0 || strcmp(language, "lt") == 0;
    }
#endif
    return false;
}

HoloCaseMap *holo_case_map_of(Oid collation, bool is_upper)
{
    CaseMap **map = &((Collation *)holo_pattern_locale_of(collation))->case_maps[is_upper];
    if (*map == NULL && !has_contextual_cases(collation))
        *map = create_case_map(collation, is_upper);
    return *map != NULL ? &(*map)->base : NULL;
}

/* Regular expressions ignore Turkish rules under some providers. */
static HoloCaseMap *case_map_for_patterns(HoloPatternLocale *self, bool is_upper)
{
    HoloCaseMap *map = holo_case_map_of(((Collation *)self)->oid, is_upper);
    return map != NULL && map->is_usual_on_ascii ? map : NULL;
}

/* Removes the other characters from a text of all that are classified. */
static HoloCharacterSet probe_class(Oid collation, const char *name)
{
    char *all = palloc0((size_t)HOLO_CLASSIFIED_LIMIT * MAX_MULTIBYTE_CHAR_LEN);
    char *end = all;
    for (pg_wchar character = 1; character < HOLO_CLASSIFIED_LIMIT; character++)
        end += pg_utf_mblen(unicode_to_utf8(character, (unsigned char *)end));
    HoloBytes members =
        bytes_of(DirectFunctionCall4Coll(textregexreplace, collation, CStringGetTextDatum(all),
                                         CStringGetTextDatum(psprintf("[^[:%s:]]+", name)),
                                         CStringGetTextDatum(""), CStringGetTextDatum("g")));

    HoloCharacterRun *runs = palloc(sizeof *runs * HOLO_CLASSIFIED_LIMIT);
    uint32 count = 0;
    for (size_t at = 0; at < members.length;) {
        uint32 character = holo_read_character(members.data, &at);
        if (count == 0 || runs[count - 1].last + 1 != character)
            runs[count++].first = character;
        runs[count - 1].last = character;
    }
    return (HoloCharacterSet){keep(runs, sizeof *runs * count), count};
}

static bool class_named(HoloPatternLocale *self, HoloBytes name, HoloCharacterSet *members)
{
    Collation *collation = (Collation *)self;
    for (size_t i = 0; i < lengthof(class_names); i++) {
        if (!holo_bytes_equal(name, (HoloBytes){class_names[i], strlen(class_names[i])}))
            continue;
        if (collation->classes[i].runs == NULL)
            collation->classes[i] = probe_class(collation->oid, class_names[i]);
        *members = collation->classes[i];
        return true;
    }
    return false;
}

HoloPatternLocale *holo_pattern_locale_of(Oid collation)
{
    static List *collations;
    ListCell *cell;
    foreach (cell, collations)
        if (((Collation *)lfirst(cell))->oid == collation)
            return lfirst(cell);
    Collation fresh = {.patterns = {class_named, case_map_for_patterns}, .oid = collation};
    remember(&collations, keep(&fresh, sizeof fresh));
    return llast(collations);
}

static int64 start_of_year(int year)
{
    return holo_day_of((HoloDate){year, 1, 1}) * HOLO_DAY;
}

/* Rules repeat for ever, so a zone that has any is tabled from 1800 to 2200. */
static HoloTimeZone tabulate(pg_tz *source)
{
    enum {
        MAX_PERIODS = 2048,
    };
    HoloZonePeriod *periods = palloc(sizeof *periods * MAX_PERIODS);
    periods[0].start = INT64_MIN;
    uint32 count = 1;
    pg_time_t at = (start_of_year(1799) - HOLO_UNIX_EPOCH) / HOLO_SECOND;
    HoloRange covered = {start_of_year(1800), start_of_year(2200)};
    for (;;) {
        long before;
        long after;
        int is_summer;
        pg_time_t change;
        int found =
            pg_next_dst_boundary(&at, &before, &is_summer, &change, &after, &is_summer, source);
        if (found < 0 || count == MAX_PERIODS)
            return (HoloTimeZone){.count = 0};
        if (count == 1)
            periods[0].offset = before * HOLO_SECOND;
        if (found == 0) {
            covered.max = HOLO_ORDINARY_TIMES.max;
            break;
        }
        periods[count++] =
            (HoloZonePeriod){change * HOLO_SECOND + HOLO_UNIX_EPOCH, after * HOLO_SECOND};
        if (periods[count - 1].start > start_of_year(2201))
            break;
        at = change;
    }
    long only_offset;
    if (count == 1 && pg_get_timezone_offset(source, &only_offset))
        covered = HOLO_ORDINARY_TIMES;
    return (HoloTimeZone){covered, count, keep(periods, sizeof *periods * count)};
}

const HoloTimeZone *holo_time_zone_of(pg_tz *source)
{
    static List *zones;
    ListCell *cell;
    foreach (cell, zones) {
        const Zone *known = lfirst(cell);
        if (known->source == source)
            return known->zone.count != 0 ? &known->zone : NULL;
    }
    Zone fresh = {.source = source};
    if (pg_tz_acceptable(source))
        fresh.zone = tabulate(source);
    remember(&zones, keep(&fresh, sizeof fresh));
    return holo_time_zone_of(source);
}
