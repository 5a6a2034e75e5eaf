#include "pg/bridge/options.h"

#include "access/reloptions.h"
#include "commands/defrem.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/compat/ops.h"

typedef struct KeyParser {
    const char *key;
    const char *at;
} KeyParser;

static void reject_key(const KeyParser *parser, const char *reason)
{
    ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("invalid value for option \"clustering_key\": \"%s\"", parser->key),
                    errdetail_internal("%s", reason),
                    errhint("List columns as in ORDER BY, such as 'a, b desc'.")));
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

const char *holo_clustering_obstacle(Oid relation, const char *column)
{
    HeapTuple tuple = SearchSysCacheAttName(relation, column);
    if (tuple == NULL)
        return "The table has no such column.";

    Form_pg_attribute attribute = (Form_pg_attribute)GETSTRUCT(tuple);
    const char *obstacle = NULL;
    if (attribute->attnum < 0 || HOLO_IS_VIRTUAL_COLUMN(attribute))
        obstacle = "System columns and virtual columns are not stored.";
    else if (!OidIsValid(lookup_type_cache(attribute->atttypid, TYPECACHE_LT_OPR)->lt_opr))
        obstacle = psprintf("Type %s has no sort order.", format_type_be(attribute->atttypid));
    ReleaseSysCache(tuple);
    return obstacle;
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

void holo_options_of(Relation relation, HoloOptions *options)
{
    Oid id = RelationGetRelid(relation);
    List *items = holo_clustering_key(id);
    ListCell *cell;

    options->cluster_count = 0;
    foreach (cell, items) {
        const HoloKeyItem *item = lfirst(cell);
        if (holo_clustering_obstacle(id, item->column) == NULL)
            options->cluster[options->cluster_count++] = (HoloClusterColumn){
                .attnum = get_attnum(id, item->column),
                .descending = item->descending,
                .nulls_first = item->nulls_first,
            };
    }
}
