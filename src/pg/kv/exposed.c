#include "pg/kv/exposed.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_operator.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "core/base/hash.h"
#include "core/resp/number.h"
#include "pg/kv/prefixes.h"
#include "pg/kv/table.h"
#include "pg/kv/transaction.h"

typedef struct Column {
    HoloBytes name; /* it ends with a NUL too */
    Oid type;       /* not a domain: the statement's own casts check that, and any length */
    bool is_readable;
    int key_part; /* its place in the primary key, or -1 */
    HoloBytes value;
    bool is_set;
} Column;

struct HoloKvExposed {
    const char *table;
    Column *columns;
    int column_count;
    bool may_read_all;
    bool may_lock;

    /* The key's parts come first, and then room for the fields. */
    HoloKvParameter *parameters;
    int key_count;
    StringInfoData key_columns;
    StringInfoData condition;
    bool has_valid_key;

    bool exists;
    bool is_unlocked; /* though a lock was asked for */
    uint64 version;
};

static HoloKvParameter parse_value(const Column *column, HoloBytes text)
{
    if (column->type == BYTEAOID)
        return holo_kv_bytes_parameter(text);
    if (text.data == NULL)
        return (HoloKvParameter){.type = column->type, .is_null = true};
    pg_verifymbstr(text.data, (int)text.length, false);
    Oid function;
    Oid argument;
    getTypeInputInfo(column->type, &function, &argument);
    PushActiveSnapshot(holo_kv_snapshot());
    Datum value = OidInputFunctionCall(function, pnstrdup(text.data, text.length), argument, -1);
    PopActiveSnapshot();
    return (HoloKvParameter){.type = column->type, .value = value};
}

static HoloBytes print_value(const Column *column, Datum value)
{
    if (column->type == BYTEAOID)
        return holo_kv_bytes_of(value);
    Oid function;
    bool is_varlena;
    getTypeOutputInfo(column->type, &function, &is_varlena);
    const char *text = OidOutputFunctionCall(function, value);
    return (HoloBytes){text, strlen(text)};
}

/* Text that its type does not accept names no row. */
static bool parse_key_part(const Column *column, HoloBytes text, HoloKvParameter *result)
{
    int64_t integer;
    if (column->type == INT8OID || column->type == INT4OID) {
        bool is_valid = holo_resp_parse_integer(text, &integer) &&
                        (column->type == INT8OID || integer == (int32)integer);
        *result = (HoloKvParameter){column->type, Int64GetDatum(is_valid ? integer : 0), false};
        return is_valid;
    }
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    volatile bool is_valid = true;
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(context);
    PG_TRY();
    *result = parse_value(column, text);
    ReleaseCurrentSubTransaction();
    PG_CATCH();
    if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
        PG_RE_THROW();
    FlushErrorState();
    RollbackAndReleaseCurrentSubTransaction();
    is_valid = false;
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return is_valid;
}

static void describe_columns(HoloKvExposed *row, Relation table)
{
    Oid id = RelationGetRelid(table);
    row->table = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
                                            RelationGetRelationName(table));
    row->may_read_all = pg_class_aclcheck(id, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
    row->may_lock =
        pg_class_aclcheck(id, GetUserId(), ACL_UPDATE) == ACLCHECK_OK ||
        pg_attribute_aclcheck_all(id, GetUserId(), ACL_UPDATE, ACLMASK_ANY) == ACLCHECK_OK;
    row->column_count = RelationGetDescr(table)->natts;
    row->columns = palloc0(row->column_count * sizeof *row->columns);
    for (int i = 0; i < row->column_count; i++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), i);
        if (attribute->attisdropped)
            continue;
        const char *name = pstrdup(NameStr(attribute->attname));
        row->columns[i] = (Column){
            .name = {name, strlen(name)},
            .type = getBaseType(attribute->atttypid),
            .is_readable = row->may_read_all ||
                           pg_attribute_aclcheck(id, attribute->attnum, GetUserId(), ACL_SELECT) ==
                               ACLCHECK_OK,
            .key_part = -1,
        };
    }
}

static void add_condition(HoloKvExposed *row, Relation index, int part, const Column *column)
{
    Oid type = index->rd_opcintype[part];
    Oid equality = get_opfamily_member(index->rd_opfamily[part], type, type, BTEqualStrategyNumber);
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(equality));
    if (tuple == NULL)
        elog(ERROR, "cache lookup failed for operator %u", equality);
    Form_pg_operator form = (Form_pg_operator)GETSTRUCT(tuple);
    const char *name = quote_identifier(column->name.data);
    appendStringInfo(&row->condition, "%s %s OPERATOR(%s.%s) $%d", part == 0 ? "WHERE" : " AND",
                     name, quote_identifier(get_namespace_name(form->oprnamespace)),
                     NameStr(form->oprname), part + 1);
    appendStringInfo(&row->key_columns, "%s%s", part == 0 ? "" : ", ", name);
    ReleaseSysCache(tuple);
}

/* Colons divide the parts of a key, but the last may have any. */
static void parse_key(HoloKvExposed *row, Relation table, HoloBytes rest)
{
    list_free(RelationGetIndexList(table));
    if (!OidIsValid(table->rd_pkindex))
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("exposed table %s has no primary key", row->table)));
    Relation index = index_open(table->rd_pkindex, AccessShareLock);
    row->key_count = IndexRelationGetNumberOfKeyAttributes(index);
    row->parameters = palloc0((row->key_count + row->column_count) * sizeof *row->parameters);
    row->has_valid_key = true;
    initStringInfo(&row->condition);
    initStringInfo(&row->key_columns);
    for (int part = 0; part < row->key_count; part++) {
        Column *column = &row->columns[index->rd_index->indkey.values[part] - 1];
        column->key_part = part;
        add_condition(row, index, part, column);
        bool is_last = part == row->key_count - 1;
        const char *colon = is_last ? NULL : memchr(rest.data, ':', rest.length);
        HoloBytes text = {rest.data, colon != NULL ? (size_t)(colon - rest.data) : rest.length};
        row->has_valid_key &=
            (is_last || colon != NULL) && parse_key_part(column, text, &row->parameters[part]);
        if (colon != NULL)
            rest = (HoloBytes){colon + 1, rest.length - text.length - 1};
    }
    index_close(index, NoLock);
}

static void take_row(void *context, const Datum *values, const bool *nulls)
{
    HoloKvExposed *row = context;
    row->exists = true;
    if (row->may_read_all)
        row->version =
            holo_checksum(DatumGetPointer(values[0]), sizeof(ItemPointerData), values[1]);
    for (int i = 0, next = 2; i < row->column_count; i++) {
        Column *column = &row->columns[i];
        if (!column->is_readable)
            continue;
        if (!nulls[next]) {
            column->value = print_value(column, values[next]);
            row->version =
                holo_checksum(column->value.data, column->value.length, row->version + i);
        }
        next++;
    }
}

static void read_row(HoloKvExposed *row, bool locks)
{
    StringInfo sql = makeStringInfo();
    appendStringInfoString(sql, row->may_read_all ? "SELECT ctid, xmin" : "SELECT NULL, NULL");
    for (int i = 0; i < row->column_count; i++)
        if (row->columns[i].is_readable)
            appendStringInfo(sql, ", %s", quote_identifier(row->columns[i].name.data));
    appendStringInfo(sql, " FROM %s %s%s", row->table, row->condition.data,
                     locks ? " FOR NO KEY UPDATE" : "");
    holo_kv_sql(&(HoloKvStatement){.text = sql->data,
                                   .mode = locks ? HOLO_KV_WRITES : HOLO_KV_READS,
                                   .parameters = row->parameters,
                                   .parameter_count = row->key_count,
                                   .take = take_row,
                                   .context = row});
}

HoloKvExposed *holo_kv_exposed_find(int db, HoloBytes key, bool will_write)
{
    holo_kv_table_open();
    HoloBytes rest;
    Oid id = holo_kv_match_prefix(db, key, &rest);
    Relation table = OidIsValid(id) ? try_table_open(id, AccessShareLock) : NULL;
    if (table == NULL)
        return NULL;
    HoloKvExposed *row = palloc0(sizeof *row);
    describe_columns(row, table);
    parse_key(row, table, rest);
    table_close(table, NoLock);

    /* A policy may let a role read a row that it cannot lock. */
    bool locks = will_write && row->may_lock;
    if (row->has_valid_key && locks)
        read_row(row, true);
    if (row->has_valid_key && !row->exists) {
        read_row(row, false);
        row->is_unlocked = locks && row->exists;
    }
    return row;
}

bool holo_kv_exposed_exists(const HoloKvExposed *row)
{
    return row->exists;
}

const char *holo_kv_exposed_table(const HoloKvExposed *row)
{
    return row->table;
}

uint64 holo_kv_exposed_version(const HoloKvExposed *row)
{
    return row->version;
}

static Column *find_column(const HoloKvExposed *row, HoloBytes field)
{
    for (int i = 0; i < row->column_count; i++)
        if (row->columns[i].name.data != NULL && holo_bytes_equal(row->columns[i].name, field))
            return &row->columns[i];
    ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("column \"%s\" of table %s does not exist",
                           pnstrdup(field.data, Min(field.length, NAMEDATALEN)), row->table)));
    pg_unreachable();
}

static HoloBytes value_of(const HoloKvExposed *row, const Column *column)
{
    if (!column->is_readable)
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("permission denied for column \"%s\" of table %s", column->name.data,
                               row->table)));
    return column->value;
}

HoloBytes holo_kv_exposed_get(const HoloKvExposed *row, HoloBytes field)
{
    return value_of(row, find_column(row, field));
}

HoloKvMembers holo_kv_exposed_list(const HoloKvExposed *row)
{
    HoloKvMembers members = {0};
    for (int i = 0; i < row->column_count; i++) {
        const Column *column = &row->columns[i];
        if (column->name.data != NULL && value_of(row, column).data != NULL)
            holo_kv_add_member(&members,
                               (HoloMember){.name = column->name, .value = column->value});
    }
    return members;
}

static void require_same_key(const HoloKvExposed *row, const Column *column, HoloBytes value)
{
    if (value.data == NULL ||
        !holo_bytes_equal(print_value(column, parse_value(column, value).value),
                          print_value(column, row->parameters[column->key_part].value)))
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("column \"%s\" of table %s is part of the key, and cannot change",
                               column->name.data, row->table)));
}

bool holo_kv_exposed_set(HoloKvExposed *row, HoloBytes field, HoloBytes value)
{
    Column *column = find_column(row, field);
    if (value.data == NULL && !row->exists)
        return false;
    if (!row->has_valid_key)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("key is not a valid primary key of table %s", row->table)));
    if (column->key_part >= 0)
        require_same_key(row, column, value);

    /* What the role may not read counts as having had a value. */
    bool had_value = column->value.data != NULL || (row->exists && !column->is_readable);
    column->value = value;
    column->is_set = column->key_part < 0;
    return had_value;
}

/* Lists the fields that were set, in both forms. Returns the count of parameters. */
static int bind_fields(HoloKvExposed *row, StringInfo names, StringInfo marks)
{
    int count = row->key_count;
    for (int i = 0; i < row->column_count; i++) {
        const Column *column = &row->columns[i];
        if (!column->is_set)
            continue;
        row->parameters[count++] = parse_value(column, column->value);
        appendStringInfo(names, ", %s", quote_identifier(column->name.data));
        appendStringInfo(marks, ", $%d", count);
    }
    return count;
}

static uint64 write_row(const HoloKvExposed *row, const char *sql, int parameter_count)
{
    return holo_kv_sql(&(HoloKvStatement){.text = sql,
                                          .mode = HOLO_KV_WRITES,
                                          .parameters = row->parameters,
                                          .parameter_count = parameter_count});
}

static const char *insert_text(const HoloKvExposed *row, const char *names, const char *marks)
{
    StringInfo sql = makeStringInfo();
    appendStringInfo(sql, "INSERT INTO %s (%s%s) VALUES ($1", row->table, row->key_columns.data,
                     names);
    for (int i = 1; i < row->key_count; i++)
        appendStringInfo(sql, ", $%d", i + 1);
    appendStringInfo(sql, "%s) ON CONFLICT (%s) DO NOTHING", marks, row->key_columns.data);
    return sql->data;
}

void holo_kv_exposed_save(HoloKvExposed *row)
{
    StringInfo names = makeStringInfo();
    StringInfo marks = makeStringInfo();
    int count = bind_fields(row, names, marks);
    if (row->exists && count == row->key_count)
        return;
    const char *sql = row->exists ? psprintf("UPDATE %s SET (%s) = ROW(%s) %s", row->table,
                                             names->data + 2, marks->data + 2, row->condition.data)
                                  : insert_text(row, names->data, marks->data);
    bool is_written = write_row(row, sql, count) > 0;

    /* Either way, someone inserted the row just after it was found missing. */
    if (is_written && row->is_unlocked)
        holo_kv_raise_conflict();
    if (is_written)
        return;
    if (!row->exists) {
        read_row(row, false);
        if (row->exists)
            holo_kv_raise_conflict();
    }
    ereport(ERROR,
            (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
             errmsg("a policy or trigger on table %s does not let this row change", row->table)));
}

bool holo_kv_exposed_delete(HoloKvExposed *row)
{
    return write_row(row, psprintf("DELETE FROM %s %s", row->table, row->condition.data),
                     row->key_count) > 0;
}
