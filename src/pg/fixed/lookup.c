#include "pg/fixed/lookup.h"

#include "access/sysattr.h"
#include "catalog/objectaccess.h"
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "port/pg_bitutils.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "pg/compat/plan.h"
#include "pg/fixed/operand.h"

typedef struct TermSpec {
    StrategyNumber strategy;
    bool is_varlena;
    Oid type;
} TermSpec;

/* The plan's private part: one flat value, which is copied at once and read in place. */
typedef struct Spec {
    int32 varlena_header;
    Oid index;
    int64 limit;
    ScanDirection direction;
    int equal_count;
    int term_count;
    uint32 listed;
    bool is_bare;
    int last_column;     /* of a bare lookup */
    Size columns_offset; /* of a Bitmapset after the terms, or 0 if no column is read */
    TermSpec terms[FLEXIBLE_ARRAY_MEMBER];
} Spec;

typedef struct Lookup {
    CustomScanState base;
    const Spec *spec;
    TupleTableSlot *empty_slot; /* the scan slot while the probe has no row */
    ExprState *recheck;
    HoloProbe *probe;
    bool has_started;
    int64 rows_left;
    HoloSearch search;
} Lookup;

static const CustomScanMethods plan_methods;
static const CustomExecMethods state_methods;

static bool are_bare_columns(List *targets)
{
    ListCell *cell;
    foreach (cell, targets) {
        const TargetEntry *target = lfirst(cell);
        if (target->resjunk || !IsA(target->expr, Var) || ((Var *)target->expr)->varattno <= 0)
            return false;
    }
    return true;
}

static Spec *allocate_spec(int term_count, const Bitmapset *columns)
{
    Size offset = MAXALIGN(offsetof(Spec, terms) + term_count * sizeof(TermSpec));
    Size columns_size =
        columns == NULL ? 0 : offsetof(Bitmapset, words) + columns->nwords * sizeof(bitmapword);
    Spec *spec = palloc0(offset + columns_size);
    SET_VARSIZE(spec, offset + columns_size);
    if (columns != NULL) {
        spec->columns_offset = offset;
        memcpy((char *)spec + offset, columns, columns_size);
    }
    return spec;
}

static Spec *make_spec(const HoloMatch *match, List *targets, int64 limit)
{
    const HoloSearch *search = &match->search;
    Bitmapset *columns = NULL;
    pull_varattnos((Node *)targets, HOLO_FIXED_TABLE, &columns);
    pull_varattnos((Node *)match->filters, HOLO_FIXED_TABLE, &columns);
    Spec *spec = allocate_spec(search->term_count, columns);
    spec->index = match->index;
    spec->limit = limit;
    spec->direction = search->direction;
    spec->equal_count = search->equal_count;
    spec->term_count = search->term_count;
    spec->listed = search->listed;
    spec->last_column = Max(bms_prev_member(columns, -1) + FirstLowInvalidHeapAttributeNumber, 0);
    spec->is_bare = match->filters == NIL && are_bare_columns(targets);
    for (int i = 0; i < search->term_count; i++) {
        spec->terms[i].strategy = search->terms[i].strategy;
        spec->terms[i].type = search->terms[i].type;
        spec->terms[i].is_varlena = get_typlen(search->terms[i].type) == -1;
    }
    return spec;
}

Plan *holo_lookup_plan(const HoloMatch *match, List *targets, int64 limit)
{
    CustomScan *scan = makeNode(CustomScan);
    scan->methods = &plan_methods;
    scan->scan.scanrelid = HOLO_FIXED_TABLE;
    scan->custom_relids = bms_make_singleton(HOLO_FIXED_TABLE);
    scan->custom_exprs = match->conditions;
    if (match->origin != NULL)
        scan->custom_exprs = lappend(list_copy(match->conditions), match->origin);
    scan->custom_private =
        list_make1(makeConst(BYTEAOID, -1, InvalidOid, -1,
                             PointerGetDatum(make_spec(match, targets, limit)), false, false));
    Plan *plan = &scan->scan.plan;
    plan->targetlist = targets;
    plan->qual = match->filters;
    plan->plan_rows = limit == HOLO_NO_LIMIT ? match->rows : Min(match->rows, (double)limit);

    /* Nothing competes with it but its own generic plan, which should win. */
    plan->total_cost = cpu_tuple_cost;
    return plan;
}

void holo_lookup_move(Plan *plan, Index table)
{
    CustomScan *scan = (CustomScan *)plan;
    scan->scan.scanrelid = table;
    scan->custom_relids = bms_make_singleton((int)table);
    scan->custom_exprs = copyObject(scan->custom_exprs);
    plan->targetlist = copyObject(plan->targetlist);
    plan->qual = copyObject(plan->qual);
    ChangeVarNodes((Node *)list_make3(scan->custom_exprs, plan->targetlist, plan->qual),
                   HOLO_FIXED_TABLE, (int)table, 0);
}

bool holo_is_lookup(const Plan *plan)
{
    return IsA(plan, CustomScan) && ((const CustomScan *)plan)->methods == &plan_methods;
}

static const Spec *spec_of(const Plan *plan)
{
    const Const *value = linitial(((const CustomScan *)plan)->custom_private);
    return (const Spec *)DatumGetPointer(value->constvalue);
}

bool holo_lookup_is_bare(const Plan *plan)
{
    return spec_of(plan)->is_bare;
}

static List *expressions_of(const Lookup *lookup)
{
    return ((CustomScan *)lookup->base.ss.ps.plan)->custom_exprs;
}

static HoloComparison comparison_of(const Lookup *lookup, int term)
{
    return holo_comparison_parts(list_nth(expressions_of(lookup), term));
}

/* What holds of the rows that are found. An OR after the terms says more than their lists. */
static List *conditions_of(const Lookup *lookup)
{
    const Spec *spec = lookup->spec;
    List *expressions = expressions_of(lookup);
    if (list_length(expressions) == spec->term_count)
        return expressions;
    List *conditions = NIL;
    ListCell *cell;
    foreach (cell, expressions)
        if (!IsA(lfirst(cell), ScalarArrayOpExpr))
            conditions = lappend(conditions, lfirst(cell));
    return conditions;
}

static NullableDatum evaluate(Lookup *lookup, Expr *operand, bool is_varlena)
{
    NullableDatum result = holo_operand_value(&lookup->base.ss.ps, operand);
    if (is_varlena && !result.isnull)
        result.value = PointerGetDatum(PG_DETOAST_DATUM(result.value));
    return result;
}

/* False if a value is NULL. */
static bool evaluate_element(Lookup *lookup, int number, Datum *values)
{
    bool has_null = false;
    for (uint32 terms = lookup->spec->listed; terms != 0; terms &= terms - 1) {
        int term = pg_rightmost_one_pos32(terms);
        const ArrayExpr *array = (ArrayExpr *)comparison_of(lookup, term).operand;
        NullableDatum value = evaluate(lookup, list_nth(array->elements, number),
                                       lookup->spec->terms[term].is_varlena);
        *values++ = value.value;
        has_null |= value.isnull;
    }
    return !has_null;
}

static void list_elements(Lookup *lookup, int count)
{
    HoloSearch *search = &lookup->search;
    size_t width = pg_popcount32(search->listed);
    search->list = palloc(count * width * sizeof(Datum));
    for (int i = 0; i < count; i++)
        search->list_length +=
            evaluate_element(lookup, i, search->list + search->list_length * width);
}

static void list_array(HoloSearch *search, NullableDatum array)
{
    bool *nulls;
    int count = array.isnull ? 0 : holo_array_elements(array.value, &search->list, &nulls);
    for (int i = 0; i < count; i++)
        if (!nulls[i])
            search->list[search->list_length++] = search->list[i];
}

/* These return false if no row can match. */
static bool evaluate_list(Lookup *lookup)
{
    Expr *operand = comparison_of(lookup, pg_rightmost_one_pos32(lookup->spec->listed)).operand;
    lookup->search.list_length = 0;
    if (IsA(operand, ArrayExpr) && !((ArrayExpr *)operand)->multidims)
        list_elements(lookup, list_length(((ArrayExpr *)operand)->elements));
    else
        list_array(&lookup->search, evaluate(lookup, operand, true));
    return lookup->search.list_length > 0;
}

static bool evaluate_term(Lookup *lookup, int number)
{
    const TermSpec *spec = &lookup->spec->terms[number];
    HoloTerm *term = &lookup->search.terms[number];
    *term = (HoloTerm){.strategy = spec->strategy, .type = spec->type};
    if (holo_is_listed(&lookup->search, number))
        return true;
    NullableDatum value = evaluate(lookup, comparison_of(lookup, number).operand, spec->is_varlena);
    term->value = value.value;
    return !value.isnull;
}

static bool evaluate_search(Lookup *lookup)
{
    HoloSearch *search = &lookup->search;
    search->equal_count = lookup->spec->equal_count;
    search->term_count = lookup->spec->term_count;
    search->listed = lookup->spec->listed;
    search->direction = lookup->spec->direction;
    bool may_match = search->listed == 0 || evaluate_list(lookup);
    for (int i = 0; i < search->term_count; i++)
        may_match &= evaluate_term(lookup, i);
    return may_match;
}

static void start_search(Lookup *lookup)
{
    const Spec *spec = lookup->spec;
    EState *estate = lookup->base.ss.ps.state;
    MemoryContext previous = MemoryContextSwitchTo(estate->es_query_cxt);
    lookup->has_started = true;
    lookup->rows_left = spec->limit != 0 && evaluate_search(lookup) ? spec->limit : 0;
    if (lookup->rows_left != 0) {
        const Bitmapset *columns =
            spec->columns_offset == 0
                ? NULL
                : (const Bitmapset *)((const char *)spec + spec->columns_offset);
        if (lookup->probe == NULL)
            lookup->probe = holo_probe_begin(lookup->base.ss.ss_currentRelation, spec->index,
                                             estate->es_snapshot, columns);
        holo_probe_search(lookup->probe, &lookup->search);
    }
    MemoryContextSwitchTo(previous);
}

static TupleTableSlot *next_match(ScanState *node)
{
    Lookup *lookup = (Lookup *)node;
    if (!lookup->has_started)
        start_search(lookup);
    TupleTableSlot *row = lookup->rows_left == 0 ? NULL : holo_probe_next(lookup->probe);

    /* WHERE CURRENT OF looks here. */
    node->ss_ScanTupleSlot = row != NULL ? row : lookup->empty_slot;
    return row;
}

static bool recheck_row(ScanState *node, TupleTableSlot *row)
{
    Lookup *lookup = (Lookup *)node;
    if (lookup->recheck == NULL) {
        MemoryContext previous = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
        lookup->recheck = ExecInitQual(conditions_of(lookup), &node->ps);
        MemoryContextSwitchTo(previous);
    }
    node->ps.ps_ExprContext->ecxt_scantuple = row;
    return ExecQualAndReset(lookup->recheck, node->ps.ps_ExprContext);
}

static TupleTableSlot *count_row(Lookup *lookup, TupleTableSlot *row)
{
    if (!TupIsNull(row) && lookup->rows_left > 0)
        lookup->rows_left--;
    return row;
}

static TupleTableSlot *next_bare_row(PlanState *node)
{
    TupleTableSlot *result = ExecClearTuple(node->ps_ResultTupleSlot);
    TupleTableSlot *row = next_match((ScanState *)node);
    if (row == NULL)
        return NULL;
    slot_getsomeattrs(row, ((Lookup *)node)->spec->last_column);
    ListCell *cell;
    foreach (cell, node->plan->targetlist) {
        int column = ((Var *)((TargetEntry *)lfirst(cell))->expr)->varattno - 1;
        result->tts_values[foreach_current_index(cell)] = row->tts_values[column];
        result->tts_isnull[foreach_current_index(cell)] = row->tts_isnull[column];
    }
    return count_row((Lookup *)node, ExecStoreVirtualTuple(result));
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    Lookup *lookup = (Lookup *)node;
    return lookup->spec->is_bare ? next_bare_row(&node->ss.ps)
                                 : count_row(lookup, ExecScan(&node->ss, next_match, recheck_row));
}

static Node *create_state(CustomScan *plan)
{
    Lookup *lookup = (Lookup *)newNode(sizeof(Lookup), T_CustomScanState);
    lookup->base.methods = &state_methods;
    lookup->spec = spec_of(&plan->scan.plan);
    return (Node *)lookup;
}

static void check_operator_rights(const Lookup *lookup)
{
    for (int i = 0; i < lookup->spec->term_count; i++) {
        Oid function = comparison_of(lookup, i).function;
        AclResult right = holo_may_call(function);
        if (right != ACLCHECK_OK)
            aclcheck_error(right, OBJECT_FUNCTION, get_func_name(function));
        InvokeFunctionExecuteHook(function);
    }
}

/* PostgreSQL has compiled the expressions for a virtual slot, which has no system columns. */
static void compile_for_any_slot(ScanState *node)
{
    node->ps.scanopsfixed = false;
    node->ps.qual = ExecInitQual(node->ps.plan->qual, &node->ps);
    ExecAssignProjectionInfo(&node->ps, node->ps.scandesc);
}

static void begin(CustomScanState *node, EState *estate pg_attribute_unused(),
                  int flags pg_attribute_unused())
{
    Lookup *lookup = (Lookup *)node;
    lookup->empty_slot = node->ss.ss_ScanTupleSlot;
    if (!lookup->spec->is_bare)
        compile_for_any_slot(&node->ss);
    check_operator_rights(lookup);
}

/* As ExecTypeFromTL, but from the table's descriptor rather than the catalog. */
static TupleDesc describe_columns(Relation table, List *targets)
{
    TupleDesc result = CreateTemplateTupleDesc(list_length(targets));
    ListCell *cell;
    foreach (cell, targets) {
        const TargetEntry *target = lfirst(cell);
        TupleDescCopyEntry(result, target->resno, RelationGetDescr(table),
                           ((Var *)target->expr)->varattno);
        Form_pg_attribute attribute = TupleDescAttr(result, target->resno - 1);
        attribute->attrelid = InvalidOid;
        if (target->resname != NULL && strcmp(target->resname, NameStr(attribute->attname)) != 0)
            namestrcpy(&attribute->attname, target->resname);
    }
    return result;
}

PlanState *holo_lookup_start_bare(Plan *plan, EState *estate)
{
    CustomScanState *state = (CustomScanState *)create_state((CustomScan *)plan);
    PlanState *node = &state->ss.ps;
    node->plan = plan;
    node->state = estate;
    node->ExecProcNode = node->ExecProcNodeReal = next_bare_row;
    state->ss.ss_currentRelation = ExecOpenScanRelation(estate, ((Scan *)plan)->scanrelid, 0);
    node->ps_ResultTupleDesc = describe_columns(state->ss.ss_currentRelation, plan->targetlist);
    node->ps_ResultTupleSlot = MakeTupleTableSlot(node->ps_ResultTupleDesc, &TTSOpsVirtual);
    state->ss.ss_ScanTupleSlot = node->ps_ResultTupleSlot;
    begin(state, estate, 0);
    return node;
}

static void end(CustomScanState *node)
{
    Lookup *lookup = (Lookup *)node;
    node->ss.ss_ScanTupleSlot = lookup->empty_slot;
    if (lookup->probe != NULL)
        holo_probe_end(lookup->probe);
}

static void rescan(CustomScanState *node)
{
    ((Lookup *)node)->has_started = false;
    ExecScanReScan(&node->ss);
}

static void explain(CustomScanState *node, List *ancestors, ExplainState *output)
{
    const Lookup *lookup = (Lookup *)node;
    List *context = set_deparse_context_plan(output->deparse_cxt, node->ss.ps.plan, ancestors);
    Node *condition = (Node *)make_ands_explicit(conditions_of(lookup));
    ExplainPropertyText("Index Name", get_rel_name(lookup->spec->index), output);
    ExplainPropertyText("Index Cond",
                        deparse_expression(condition, context, output->verbose, false), output);
    if (ScanDirectionIsBackward(lookup->spec->direction))
        ExplainPropertyText("Scan Direction", "Backward", output);
    if (lookup->spec->limit != HOLO_NO_LIMIT)
        ExplainPropertyInteger("Limit", NULL, lookup->spec->limit, output);
}

static const CustomScanMethods plan_methods = {
    .CustomName = "HoloLookup",
    .CreateCustomScanState = create_state,
};

static const CustomExecMethods state_methods = {
    .CustomName = "HoloLookup",
    .BeginCustomScan = begin,
    .ExecCustomScan = next_row,
    .EndCustomScan = end,
    .ReScanCustomScan = rescan,
    .ExplainCustomScan = explain,
};

void holo_lookup_init(void)
{
    RegisterCustomScanMethods(&plan_methods);
}
