/*
 * Decides which statements holo runs itself, and runs them. One that must be refused is left to
 * PostgreSQL, so that the error is its own.
 */
#include "pg/load/copy.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/portal.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/compat/load.h"
#include "pg/foreign/companion.h"
#include "pg/load/input.h"
#include "pg/store/load.h"
#include "pg/tam/handler.h"
#include "pg/tam/options.h"
#include "pg/ttl/restore.h"

/* A shorter input is not worth waking threads for. */
#define BYTES_WITHOUT_THREADS ((uint64)1 << 20)

/* The threads are given back when the sender has been silent for this long. */
#define PATIENCE_MILLISECONDS 200

typedef struct Run {
    HoloLoad load;
    HoloInput *input;
    bool is_at_end;
} Run;

static void read_a_little(void *argument)
{
    Run *run = argument;
    uint64 limit = run->load.copy->bytes_processed + BYTES_WITHOUT_THREADS;
    while (!run->is_at_end && run->load.copy->bytes_processed < limit)
        run->is_at_end = !holo_input_advance(run->input);
}

static void read_and_drain(void *argument)
{
    Run *run = argument;
    while (!run->is_at_end && !holo_input_is_starved(run->input, PATIENCE_MILLISECONDS))
        run->is_at_end = !holo_input_advance(run->input);
    if (run->is_at_end && holo_sink_stage_count(run->load.sink) > 1)
        holo_sink_flush(run->load.sink);
    else
        holo_sink_drain(run->load.sink);
}

static void lead_crew(void *argument)
{
    Run *run = argument;
    holo_sink_run(run->load.sink, read_and_drain, run);
}

static void flush(void *sink)
{
    holo_sink_flush(sink);
}

static uint64 load_rows(CopyFromState copy, HoloConflictAction on_conflict)
{
    Run run = {0};
    HoloLoad *load = &run.load;
    holo_load_begin(load, copy, on_conflict);
    run.input = holo_input_create(load);

    ErrorContextCallback context = {error_context_stack, CopyFromErrorCallback, copy};
    error_context_stack = &context;
    while (!run.is_at_end) {
        holo_sink_run(load->sink, read_a_little, &run);
        if (!run.is_at_end)
            holo_crew_run(load->crew, load->workers, lead_crew, &run);
    }
    /* With the crew gone, a last stage can have all the threads for its columns. */
    holo_sink_run(load->sink, flush, load->sink);
    error_context_stack = context.previous;

    ereport(DEBUG1, errmsg_internal("holo parsed " UINT64_FORMAT " lines itself",
                                    holo_input_lines_split(run.input)));
    holo_load_end(load);
    return load->processed;
}

static bool may_use_source(const CopyStmt *statement)
{
    Oid role = statement->is_program ? ROLE_PG_EXECUTE_SERVER_PROGRAM : ROLE_PG_READ_SERVER_FILES;
    return statement->filename == NULL || has_privs_of_role(GetUserId(), role);
}

/* A guess, made without locks. The load copes with partitions of any kind. */
static bool has_holo_partition(Relation relation)
{
    Oid holo = get_am_oid("holo", true);
    if (!OidIsValid(holo))
        return false;
    bool found = false;
    ListCell *cell;
    foreach (cell, find_all_inheritors(RelationGetRelid(relation), NoLock, NULL)) {
        HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
        if (!HeapTupleIsValid(tuple))
            continue;
        Form_pg_class entry = (Form_pg_class)GETSTRUCT(tuple);
        found = (entry->relkind == RELKIND_RELATION && entry->relam == holo) ||
                OidIsValid(holo_companion_of(entry->oid));
        ReleaseSysCache(tuple);
        if (found)
            break;
    }
    return found;
}

static bool is_worth_loading(Relation relation)
{
    const TriggerDesc *triggers = relation->trigdesc;
    if (triggers != NULL && triggers->trig_insert_before_row)
        return false;
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        return (triggers == NULL || !triggers->trig_insert_new_table) &&
               has_holo_partition(relation);
    if (relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
        return OidIsValid(holo_loadable_companion(relation));
    return relation->rd_rel->relkind == RELKIND_RELATION && holo_is_holo_relation(relation) &&
           holo_can_load_directly(relation);
}

/* What else a WHERE clause may name depends on the version. */
static bool names_only_given_columns(Node *filter, TupleDesc description)
{
    Bitmapset *columns = NULL;
    pull_varattnos(filter, 1, &columns);
    for (int member = -1; (member = bms_next_member(columns, member)) >= 0;) {
        int attnum = member + FirstLowInvalidHeapAttributeNumber;
        if (attnum <= 0 || TupleDescAttr(description, attnum - 1)->attgenerated != '\0')
            return false;
    }
    return true;
}

/* Makes a list of conditions from a WHERE clause. False if it is for PostgreSQL to run. */
static bool analyze_filter(ParseState *pstate, ParseNamespaceItem *item, Relation relation,
                           Node **filter)
{
    addNSItemToQuery(pstate, item, false, true, true);
    Node *condition = transformExpr(pstate, *filter, EXPR_KIND_COPY_WHERE);
    condition = coerce_to_boolean(pstate, condition, "WHERE");
    assign_expr_collations(pstate, condition);
    if (!names_only_given_columns(condition, RelationGetDescr(relation)))
        return false;
    Expr *simplified = canonicalize_qual((Expr *)eval_const_expressions(NULL, condition), false);
    *filter = (Node *)make_ands_implicit(simplified);
    fix_opfuncids(*filter);
    return true;
}

static bool may_write(ParseState *pstate, ParseNamespaceItem *item, Relation relation, List *names)
{
    Bitmapset *columns = NULL;
    ListCell *cell;
    foreach (cell, CopyGetAttnums(RelationGetDescr(relation), relation, names))
        columns = bms_add_member(columns, lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);
    return check_enable_rls(RelationGetRelid(relation), InvalidOid, true) != RLS_ENABLED &&
           (!XactReadOnly || relation->rd_islocaltemp) && holo_may_insert(pstate, item, columns);
}

static bool may_freeze(Relation relation)
{
    SubTransactionId current = GetCurrentSubTransactionId();
    InvalidateCatalogSnapshot();
    return relation->rd_rel->relkind == RELKIND_RELATION && ThereAreNoPriorRegisteredSnapshots() &&
           ThereAreNoReadyPortals() &&
           (relation->rd_createSubid == current || holo_is_truncated_in(relation, current));
}

/* Not so nextval, nor the likes of random and gen_random_uuid: compiled, with no arguments. */
static bool may_see_new_rows(Oid function, void *unused pg_attribute_unused())
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple))
        return true;
    Form_pg_proc entry = (Form_pg_proc)GETSTRUCT(tuple);
    bool is_compiled = entry->prolang == INTERNALlanguageId || entry->prolang == ClanguageId;
    bool is_blind = entry->provolatile != PROVOLATILE_VOLATILE || function == F_NEXTVAL ||
                    (is_compiled && entry->pronargs == 0);
    ReleaseSysCache(tuple);
    return !is_blind;
}

static bool calls_onlooker(Node *node, void *unused)
{
    return node != NULL && (check_functions_in_node(node, may_see_new_rows, unused) ||
                            expression_tree_walker(node, calls_onlooker, unused));
}

/* If an expression may look for the rows before its own, each must be stored at once. */
static bool can_hold_rows_back(CopyFromState copy)
{
    if (copy->volatile_defexprs && holo_copy_default_marker(copy) != NULL)
        return false;
    for (int index = 0; index < copy->num_defaults; index++)
        if (calls_onlooker((Node *)holo_copy_default(copy, index)->expr, NULL))
            return false;
    return !calls_onlooker(copy->whereClause, NULL);
}

static bool copy_into(Relation relation, ParseState *pstate, const CopyStmt *statement,
                      uint64 *processed)
{
    ParseNamespaceItem *item =
        addRangeTableEntryForRelation(pstate, relation, RowExclusiveLock, NULL, false, false);
    Node *filter = copyObjectImpl(statement->whereClause);
    if ((filter != NULL && !analyze_filter(pstate, item, relation, &filter)) ||
        !may_write(pstate, item, relation, statement->attlist))
        return false;

    CopyFromState copy =
        BeginCopyFrom(pstate, relation, filter, statement->filename, statement->is_program, NULL,
                      statement->attlist, statement->options);
    if (can_hold_rows_back(copy) && (!copy->opts.freeze || may_freeze(relation)))
        *processed = load_rows(copy, HOLO_CONFLICT_FAILS);
    else
        *processed = CopyFrom(copy);
    EndCopyFrom(copy);
    return true;
}

static void refuse_upsert(int sqlstate, Relation relation, const char *reason, const char *remedy)
{
    ereport(ERROR,
            (errcode(sqlstate),
             errmsg("cannot copy into \"%s\" with ON_CONFLICT", RelationGetRelationName(relation)),
             errdetail("%s", reason), errhint("%s", remedy)));
}

/* PostgreSQL would refuse the option before anything else, so these checks are made here. */
static void check_upsert(Relation relation, const CopyStmt *statement)
{
    const char *use_insert = "Use INSERT ... ON CONFLICT.";
    bool is_holo =
        relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE
            ? holo_manages(RelationGetRelid(relation)) || has_holo_partition(relation)
            : relation->rd_rel->relkind == RELKIND_RELATION && holo_is_holo_relation(relation);
    if (!may_use_source(statement))
        refuse_upsert(ERRCODE_INSUFFICIENT_PRIVILEGE, relation,
                      "A file needs the privileges of pg_read_server_files, and a program those of "
                      "pg_execute_server_program.",
                      "Copy from STDIN, as psql's \\copy does.");
    if (!is_holo)
        refuse_upsert(ERRCODE_WRONG_OBJECT_TYPE, relation, "It is not a holo table.", use_insert);
    if (check_enable_rls(RelationGetRelid(relation), InvalidOid, false) == RLS_ENABLED)
        refuse_upsert(ERRCODE_FEATURE_NOT_SUPPORTED, relation,
                      "COPY FROM does not support row-level security.", use_insert);
    if (!relation->rd_islocaltemp)
        PreventCommandIfReadOnly("COPY FROM");
    PreventCommandIfParallelMode("COPY FROM");
}

static TupleTableSlot *no_row(void *unused pg_attribute_unused())
{
    return NULL;
}

static uint64 upsert_rows(CopyFromState copy, HoloConflictAction action)
{
    if (copy->opts.freeze)
        refuse_upsert(ERRCODE_FEATURE_NOT_SUPPORTED, copy->rel, "FREEZE is for new rows only.",
                      "Leave FREEZE out.");
    if (!is_worth_loading(copy->rel) || !holo_can_guess_keys_are_new(copy->rel) ||
        !can_hold_rows_back(copy))
        return holo_upsert_input(copy, action);

    /* This checks the privileges and the key, whether or not any row conflicts. */
    holo_upsert_rows(copy, action, no_row, NULL);
    return load_rows(copy, action);
}

static uint64 upsert_into(Relation relation, ParseState *pstate, const CopyStmt *statement,
                          HoloConflictAction action)
{
    check_upsert(relation, statement);
    ParseNamespaceItem *item =
        addRangeTableEntryForRelation(pstate, relation, RowExclusiveLock, NULL, false, false);
    Node *filter = copyObjectImpl(statement->whereClause);
    if (filter != NULL && !analyze_filter(pstate, item, relation, &filter))
        refuse_upsert(
            ERRCODE_INVALID_COLUMN_REFERENCE, relation,
            "Its WHERE clause names a system column, a generated column or the whole row.",
            "Name ordinary columns only.");
    CopyFromState copy =
        BeginCopyFrom(pstate, relation, filter, statement->filename, statement->is_program, NULL,
                      statement->attlist, statement->options);
    uint64 processed = upsert_rows(copy, action);
    EndCopyFrom(copy);
    return processed;
}

bool holo_copy_from(ParseState *pstate, CopyStmt *statement, uint64 *processed)
{
    HoloConflictAction action = holo_take_conflict_option(&statement->options);
    if (action == HOLO_CONFLICT_FAILS && (!may_use_source(statement) || IsInParallelMode()))
        return false;
    Relation relation = table_openrv(statement->relation, RowExclusiveLock);
    holo_note_possible_restore(RelationGetRelid(relation));
    bool is_done = true;
    if (action != HOLO_CONFLICT_FAILS)
        *processed = upsert_into(relation, pstate, statement, action);
    else
        is_done = is_worth_loading(relation) && copy_into(relation, pstate, statement, processed);
    table_close(relation, NoLock);
    return is_done;
}

void holo_refuse_hidden_upsert(const CopyStmt *statement)
{
    List *options = list_copy(statement->options);
    if (holo_take_conflict_option(&options) != HOLO_CONFLICT_FAILS)
        ereport(ERROR,
                (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                 errmsg("COPY cannot take ON_CONFLICT on this server"),
                 errdetail("A library that was loaded before holo would miss the statement."),
                 errhint("List holo first in \"shared_preload_libraries\".")));
}
