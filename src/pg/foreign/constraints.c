#include "pg/foreign/constraints.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/compat/foreign.h"
#include "pg/foreign/companion.h"

typedef struct Rule {
    Node *condition; /* over the foreign table */
    ExprState *state;
    int sqlstate;
    const char *message;
} Rule;

static Rule *make_rule(Node *condition, int sqlstate, const char *message)
{
    Rule *rule = palloc(sizeof *rule);
    *rule = (Rule){.condition = condition, .sqlstate = sqlstate, .message = message};
    return rule;
}

static Rule *not_null_rule(Relation foreign, const FormData_pg_attribute *column)
{
    NullTest *test = makeNode(NullTest);
    test->arg = (Expr *)makeVar(1, column->attnum, column->atttypid, column->atttypmod,
                                column->attcollation, 0);
    test->nulltesttype = IS_NOT_NULL;
    return make_rule((Node *)test, ERRCODE_NOT_NULL_VIOLATION,
                     psprintf("column \"%s\" of relation \"%s\" contains null values",
                              NameStr(column->attname), RelationGetRelationName(foreign)));
}

static List *rules_of(Relation foreign)
{
    TupleDesc descriptor = RelationGetDescr(foreign);
    const char *name = RelationGetRelationName(foreign);
    List *rules = NIL;
    for (int i = 0; i < descriptor->natts; i++)
        if (holo_is_surely_not_null(descriptor, i))
            rules = lappend(rules, not_null_rule(foreign, TupleDescAttr(descriptor, i)));
    for (int i = 0; descriptor->constr != NULL && i < descriptor->constr->num_check; i++) {
        const ConstrCheck *check = &descriptor->constr->check[i];
        const char *message =
            psprintf("check constraint \"%s\" of relation \"%s\" is violated by some row",
                     check->ccname, name);
        if (check->ccvalid)
            rules = lappend(
                rules, make_rule(stringToNode(check->ccbin), ERRCODE_CHECK_VIOLATION, message));
    }
    List *bounds = RelationGetPartitionQual(foreign);
    if (bounds != NIL)
        rules = lappend(
            rules,
            make_rule(
                (Node *)make_ands_explicit(bounds), ERRCODE_CHECK_VIOLATION,
                psprintf("partition constraint of relation \"%s\" is violated by some row", name)));
    return rules;
}

static void enforce(List *rules, Relation foreign, Relation companion)
{
    EState *estate = CreateExecutorState();
    ListCell *cell;
    foreach (cell, rules) {
        Rule *rule = lfirst(cell);
        List *condition = list_make1(holo_expand_virtual_columns(rule->condition, foreign));
        rule->state =
            ExecPrepareCheck(map_partition_varattnos(condition, 1, companion, foreign), estate);
    }
    ExprContext *context = GetPerTupleExprContext(estate);
    context->ecxt_scantuple = table_slot_create(companion, NULL);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    TableScanDesc scan = table_beginscan(companion, snapshot, 0, NULL);
    while (table_scan_getnextslot(scan, ForwardScanDirection, context->ecxt_scantuple)) {
        CHECK_FOR_INTERRUPTS();
        context->ecxt_scantuple->tts_tableOid = RelationGetRelid(foreign);
        foreach (cell, rules) {
            const Rule *rule = lfirst(cell);
            if (!ExecCheck(rule->state, context))
                ereport(ERROR,
                        (errcode(rule->sqlstate), errmsg("%s", rule->message), errtable(foreign)));
        }
        ResetExprContext(context);
    }
    table_endscan(scan);
    UnregisterSnapshot(snapshot);
    ExecDropSingleTupleTableSlot(context->ecxt_scantuple);
    FreeExecutorState(estate);
}

static void check_table(Oid oid)
{
    Relation foreign = table_open(oid, AccessShareLock);
    Relation companion = holo_open_companion(foreign, AccessShareLock);
    List *rules = rules_of(foreign);
    if (rules != NIL)
        enforce(rules, foreign, companion);
    table_close(companion, NoLock);
    table_close(foreign, NoLock);
}

/* The table of a constraint that is now valid, or InvalidOid. */
static Oid constrained_table(Oid constraint)
{
    HeapTuple row = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
    if (!HeapTupleIsValid(row))
        return InvalidOid;
    const FormData_pg_constraint *entry = (Form_pg_constraint)GETSTRUCT(row);
    Oid table = entry->convalidated ? entry->conrelid : InvalidOid;
    ReleaseSysCache(row);
    return table;
}

static bool is_not_null(Oid table, AttrNumber attnum)
{
    HeapTuple row = SearchSysCacheAttNum(table, attnum);
    if (!HeapTupleIsValid(row))
        return false;
    bool result = ((Form_pg_attribute)GETSTRUCT(row))->attnotnull;
    ReleaseSysCache(row);
    return result;
}

/* A new partition narrows its parent's default one. PostgreSQL has locked both. */
static List *tables_with_new_bounds(Oid partition)
{
    if (!get_rel_relispartition(partition))
        return NIL;
    Oid fallback = get_default_partition_oid(get_partition_parent(partition, true));
    return list_concat(find_all_inheritors(partition, NoLock, NULL),
                       OidIsValid(fallback) ? find_all_inheritors(fallback, NoLock, NULL) : NIL);
}

static List *affected_tables(const HoloChange *change)
{
    if (change->kind == HOLO_TABLE_ATTACHED)
        return tables_with_new_bounds(change->object);
    if (change->kind == HOLO_CONSTRAINT_SET)
        return list_make1_oid(constrained_table(change->object));
    bool is_column = change->kind == HOLO_COLUMN_ADDED || change->kind == HOLO_COLUMN_ALTERED;
    return is_column && is_not_null(change->object, change->attnum) && !change->was_not_null
               ? list_make1_oid(change->object)
               : NIL;
}

void holo_check_foreign_rows(List *changes)
{
    List *tables = NIL;
    ListCell *cell;
    foreach (cell, changes)
        tables = list_concat(tables, affected_tables(lfirst(cell)));
    list_sort(tables, list_oid_cmp);
    list_deduplicate_oid(tables);
    foreach (cell, tables)
        if (OidIsValid(holo_companion_of(lfirst_oid(cell))))
            check_table(lfirst_oid(cell));
}
