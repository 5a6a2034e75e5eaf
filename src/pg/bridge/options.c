#include "pg/bridge/options.h"

#include "access/reloptions.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "pg/compat/ops.h"

enum {
    MAX_TTL_YEARS = 1000
};

typedef struct KeyParser {
    const char *key;
    const char *at;
} KeyParser;

static void reject(const char *option, const char *value, const char *reason, const char *hint)
{
    ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("invalid value for option \"%s\": \"%s\"", option, value),
                    reason != NULL ? errdetail_internal("%s", reason) : 0, errhint("%s", hint)));
}

static void reject_key(const KeyParser *parser, const char *reason)
{
    reject("clustering_key", parser->key, reason,
           "List columns as in ORDER BY, such as 'a, b desc'.");
}

static char peek(KeyParser *parser)
{
    while (scanner_isspace(*parser->at))
        parser->at++;
    return *parser->at;
}

static int word_length(const char *word)
{
    int length = 0;
    while (isalnum((unsigned char)word[length]) || IS_HIGHBIT_SET(word[length]) ||
           word[length] == '_' || word[length] == '$')
        length++;
    return length;
}

static bool accept_word(KeyParser *parser, const char *word)
{
    peek(parser);
    int length = word_length(parser->at);
    if (length != (int)strlen(word) || pg_strncasecmp(parser->at, word, length) != 0)
        return false;
    parser->at += length;
    return true;
}

static char *parse_quoted_name(KeyParser *parser)
{
    StringInfoData name;
    initStringInfo(&name);
    for (parser->at++;; parser->at++) {
        if (*parser->at == '\0')
            reject_key(parser, "A quoted name does not end.");
        if (*parser->at == '"' && *++parser->at != '"')
            break;
        appendStringInfoChar(&name, *parser->at);
    }
    truncate_identifier(name.data, name.len, false);
    return name.data;
}

static char *parse_name(KeyParser *parser)
{
    if (peek(parser) == '"')
        return parse_quoted_name(parser);
    int length = word_length(parser->at);
    if (length == 0)
        reject_key(parser, "A column name is missing.");
    parser->at += length;
    return downcase_truncate_identifier(parser->at - length, length, false);
}

static HoloKeyItem *parse_item(KeyParser *parser)
{
    HoloKeyItem *item = palloc(sizeof *item);
    item->column = parse_name(parser);
    if (strcmp(item->column, "zorder") == 0 && peek(parser) == '(')
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("zorder is not supported in \"clustering_key\""),
                        errhint("List the columns, the most often filtered first.")));
    item->descending = !accept_word(parser, "asc") && accept_word(parser, "desc");
    item->nulls_first = item->descending;
    if (accept_word(parser, "nulls")) {
        item->nulls_first = accept_word(parser, "first");
        if (!item->nulls_first && !accept_word(parser, "last"))
            reject_key(parser, "FIRST or LAST must follow NULLS.");
    }
    return item;
}

HoloKeyItem *holo_find_key_item(List *items, const char *column)
{
    ListCell *cell;
    foreach (cell, items)
        if (strcmp(((HoloKeyItem *)lfirst(cell))->column, column) == 0)
            return lfirst(cell);
    return NULL;
}

List *holo_parse_clustering_key(const char *key)
{
    KeyParser parser = {.key = key, .at = key};
    List *items = NIL;
    for (;; parser.at++) {
        HoloKeyItem *item = parse_item(&parser);
        if (holo_find_key_item(items, item->column) != NULL)
            reject_key(&parser, psprintf("Column \"%s\" is listed twice.", item->column));
        if (list_length(items) == INDEX_MAX_KEYS)
            reject_key(&parser, psprintf("At most %d columns are allowed.", INDEX_MAX_KEYS));
        items = lappend(items, item);
        if (peek(&parser) == '\0')
            return items;
        if (*parser.at != ',')
            reject_key(&parser, psprintf("Unexpected text follows column \"%s\".", item->column));
    }
}

char *holo_format_clustering_key(List *items)
{
    StringInfoData key;
    ListCell *cell;
    initStringInfo(&key);
    foreach (cell, items) {
        const HoloKeyItem *item = lfirst(cell);
        appendStringInfo(&key, "%s%s%s", key.len > 0 ? ", " : "", quote_identifier(item->column),
                         item->descending ? " desc" : "");
        if (item->nulls_first != item->descending)
            appendStringInfoString(&key, item->nulls_first ? " nulls first" : " nulls last");
    }
    return key.data;
}

static int layout_named(const char *name)
{
    if (strcmp(name, "column") == 0)
        return HOLO_ORIENTATION_COLUMN;
    return strcmp(name, "row") == 0 ? HOLO_ORIENTATION_ROW : 0;
}

HoloOrientation holo_parse_orientation(const char *value)
{
    List *names;
    int layouts = 0;
    bool is_valid = SplitIdentifierString(pstrdup(value), ',', &names) && names != NIL;
    for (int i = 0; is_valid && i < list_length(names); i++) {
        int layout = layout_named(list_nth(names, i));
        is_valid = (layout & ~layouts) != 0;
        layouts |= layout;
    }
    if (!is_valid)
        reject("orientation", value, NULL, "Use 'column', 'row' or 'row,column'.");
    return (HoloOrientation)layouts;
}

char *holo_parse_ttl_column(const char *value)
{
    List *names;
    if (!SplitIdentifierString(pstrdup(value), ',', &names) || list_length(names) != 1)
        reject("ttl_column", value, NULL, "Name one column, with quotes if SQL would need them.");
    return linitial(names);
}

static const char *ttl_fault(const char *value, const Interval *ttl)
{
    double days = ttl->month * (DAYS_PER_YEAR / MONTHS_PER_YEAR) + ttl->day +
                  (double)ttl->time / USECS_PER_DAY;

    /* With no negative part, the text means the same under every IntervalStyle. */
    if (ttl->month < 0 || ttl->day < 0 || ttl->time < 0)
        return "No part of it may be negative.";
    if (days > MAX_TTL_YEARS * DAYS_PER_YEAR)
        return psprintf("It may be at most %d years.", MAX_TTL_YEARS);
    if (days > 0 && value[strspn(value, "+.0123456789 ")] == '\0')
        return "It has no unit.";
    return NULL;
}

Interval holo_parse_ttl(const char *value)
{
    const Interval *ttl = DatumGetIntervalP(DirectFunctionCall3(
        interval_in, CStringGetDatum(value), ObjectIdGetDatum(INTERVALOID), Int32GetDatum(-1)));
    const char *fault = ttl_fault(value, ttl);
    if (fault != NULL)
        reject("ttl", value, fault, "Give an interval, such as '90 days'.");
    return *ttl;
}

/* Why no option can name a column, or else NULL and its type. */
static const char *storage_obstacle(Oid relation, const char *column, Oid *type)
{
    HeapTuple tuple = SearchSysCacheAttName(relation, column);
    if (tuple == NULL)
        return "The table has no such column.";

    Form_pg_attribute attribute = (Form_pg_attribute)GETSTRUCT(tuple);
    bool is_stored = attribute->attnum > 0 && !HOLO_IS_VIRTUAL_COLUMN(attribute);
    *type = attribute->atttypid;
    ReleaseSysCache(tuple);
    return is_stored ? NULL : "System columns and virtual columns are not stored.";
}

const char *holo_clustering_obstacle(Oid relation, const char *column)
{
    Oid type;
    const char *obstacle = storage_obstacle(relation, column, &type);
    if (obstacle != NULL || OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
        return obstacle;
    return psprintf("Type %s has no sort order.", format_type_be(type));
}

const char *holo_ttl_obstacle(Oid relation, const char *column)
{
    Oid type;
    const char *obstacle = storage_obstacle(relation, column, &type);
    if (obstacle != NULL)
        return obstacle;
    Oid base = getBaseType(type);
    if (base == DATEOID || base == TIMESTAMPOID || base == TIMESTAMPTZOID)
        return NULL;
    return psprintf("Type %s is not a date or a timestamp.", format_type_be(type));
}

List *holo_reloptions(Oid relation)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (tuple == NULL)
        return NIL;
    bool is_null;
    Datum stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &is_null);
    List *options = is_null ? NIL : untransformRelOptions(stored);
    ReleaseSysCache(tuple);
    return options;
}

static char *option_value(List *options, const char *name)
{
    ListCell *cell;
    foreach (cell, options)
        if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
            return defGetString(lfirst(cell));
    return NULL;
}

List *holo_clustering_key(Oid relation)
{
    const char *key = option_value(holo_reloptions(relation), "clustering_key");
    return key != NULL ? holo_parse_clustering_key(key) : NIL;
}

char *holo_ttl_column(Oid relation)
{
    const char *value = option_value(holo_reloptions(relation), "ttl_column");
    return value != NULL ? holo_parse_ttl_column(value) : NULL;
}

static void read_clustering_key(Oid relation, const char *key, HoloOptions *options)
{
    List *items = holo_parse_clustering_key(key);
    ListCell *cell;
    foreach (cell, items) {
        const HoloKeyItem *item = lfirst(cell);
        if (holo_clustering_obstacle(relation, item->column) == NULL)
            options->cluster[options->cluster_count++] = (HoloClusterColumn){
                .attnum = get_attnum(relation, item->column),
                .descending = item->descending,
                .nulls_first = item->nulls_first,
            };
    }
}

static void read_ttl(Oid relation, const char *ttl, HoloOptions *options)
{
    const char *column = holo_ttl_column(relation);
    if (column == NULL || holo_ttl_obstacle(relation, column) != NULL)
        return;
    options->ttl_column = get_attnum(relation, column);
    options->ttl = holo_parse_ttl(ttl);
}

void holo_options_of(Relation relation, HoloOptions *options)
{
    Oid id = RelationGetRelid(relation);
    List *stored = holo_reloptions(id);
    const char *orientation = option_value(stored, "orientation");
    const char *key = option_value(stored, "clustering_key");
    const char *ttl = option_value(stored, "ttl");

    *options = (HoloOptions){.orientation = HOLO_ORIENTATION_COLUMN};
    if (orientation != NULL)
        options->orientation = holo_parse_orientation(orientation);
    if (key != NULL)
        read_clustering_key(id, key, options);
    if (ttl != NULL)
        read_ttl(id, ttl, options);
}
