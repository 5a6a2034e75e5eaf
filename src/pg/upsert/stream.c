#include "pg/upsert/stream.h"

#include "access/sysattr.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "pg/compat/upsert.h"
#include "pg/upsert/node.h"

static const char *column_name(Relation table, int attnum)
{
    return quote_identifier(NameStr(TupleDescAttr(RelationGetDescr(table), attnum - 1)->attname));
}

static Bitmapset *primary_key_of(Relation table)
{
    Bitmapset *key = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);
    if (bms_is_empty(key))
        ereport(ERROR, (errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
                        errmsg("cannot update conflicting rows of table \"%s\", since it has no "
                               "primary key that is checked at once",
                               RelationGetRelationName(table)),
                        errhint("Add a primary key that is not deferrable.")));
    return key;
}

static void append_update(StringInfo sql, const HoloUpsertStream *stream)
{
    Bitmapset *key = primary_key_of(stream->table);
    const char *before = "(";
    for (int i = -1; (i = bms_next_member(key, i)) >= 0; before = ", ")
        appendStringInfo(sql, "%s%s", before,
                         column_name(stream->table, i + FirstLowInvalidHeapAttributeNumber));
    int count = 0;
    ListCell *cell;
    foreach (cell, stream->columns) {
        const char *name = column_name(stream->table, lfirst_int(cell));
        if (!bms_is_member(lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber, key))
            appendStringInfo(sql, "%s%s = excluded.%s", count++ == 0 ? ") DO UPDATE SET " : ", ",
                             name, name);
    }
    if (count == 0)
        appendStringInfoString(sql, ") DO NOTHING");
}

/* Its own row is never computed. */
static const char *statement_for(const HoloUpsertStream *stream)
{
    StringInfo sql = makeStringInfo();
    appendStringInfo(
        sql, "INSERT INTO %s AS target ",
        quote_qualified_identifier(get_namespace_name(RelationGetNamespace(stream->table)),
                                   RelationGetRelationName(stream->table)));
    ListCell *cell;
    foreach (cell, stream->columns)
        appendStringInfo(sql, "%s%s", foreach_current_index(cell) == 0 ? "(" : ", ",
                         column_name(stream->table, lfirst_int(cell)));
    for (int i = 0; i < list_length(stream->columns); i++)
        appendStringInfoString(sql, i == 0 ? ") OVERRIDING SYSTEM VALUE VALUES (NULL" : ", NULL");
    appendStringInfoString(sql, stream->columns != NIL ? ")" : "DEFAULT VALUES");
    appendStringInfoString(sql, " ON CONFLICT ");
    if (stream->updates)
        append_update(sql, stream);
    else
        appendStringInfoString(sql, "DO NOTHING");
    return sql->data;
}

uint64 holo_upsert_stream(const HoloUpsertStream *stream)
{
    const char *sql = statement_for(stream);
    List *queries =
        pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0, NULL);
    PlannedStmt *plan = pg_plan_query(linitial_node(Query, queries), sql, 0, NULL);

    /* The statement moves its snapshot's command id on. */
    PushCopiedSnapshot(GetActiveSnapshot());
    QueryDesc *query = CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot,
                                       None_Receiver, NULL, NULL, 0);
    ExecutorStart(query, 0);
    holo_upsert_redirect(castNode(ModifyTableState, query->planstate), stream->next,
                         stream->context);
    holo_run_to_end(query);
    uint64 count = query->estate->es_processed;
    ExecutorFinish(query);
    ExecutorEnd(query);
    FreeQueryDesc(query);
    PopActiveSnapshot();
    return count;
}
