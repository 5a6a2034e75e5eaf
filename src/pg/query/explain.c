#include "pg/query/explain.h"

#include "catalog/pg_aggregate_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"

#include "pg/node/explain.h"

typedef struct Explainer {
    ExplainState *state;
    List *names;
    List *context; /* a table with every column of the region */
    List *columns; /* that are computed, with `meanings` in terms of the others */
    List *meanings;
    List *numberings;
} Explainer;

static const HoloStep *numbering_for(const Explainer *explainer, const HoloStep *domain)
{
    ListCell *cell;
    foreach (cell, explainer->numberings)
        if (((HoloStep *)lfirst(cell))->number == domain->number)
            return lfirst(cell);
    elog(ERROR, "a domain has no numbering");
}

/* A column that has a name of its own stands for itself. */
static List *definitions_of(const Explainer *explainer, const HoloStep *step)
{
    if (step->kind == HOLO_STEP_DOMAIN)
        return lcons(linitial(step->columns), list_copy(numbering_for(explainer, step)->keys));
    return holo_has_variants(step) ? linitial(step->exprs)
           : step->exprs != NIL    ? step->exprs
                                   : step->columns;
}

static void add_meanings(Explainer *explainer, const HoloStep *step)
{
    ListCell *cell;
    foreach (cell, step->inputs)
        add_meanings(explainer, lfirst(cell));
    if (step->kind == HOLO_STEP_INPUT || step->kind == HOLO_STEP_PAIR)
        return;
    List *exprs =
        holo_substitute(definitions_of(explainer, step), explainer->columns, explainer->meanings);
    /* A window's calls use their kind as a mark, and have no WITHIN GROUP to print. */
    foreach (cell, exprs)
        if (IsA(lfirst(cell), Aggref))
            lfirst_node(Aggref, cell)->aggkind = AGGKIND_NORMAL;
    explainer->columns = list_concat(explainer->columns, step->columns);
    explainer->meanings = list_concat(explainer->meanings, exprs);
}

static String *name_of(const Explainer *explainer, const HoloStep *input, int index)
{
    return list_nth(list_nth(explainer->names, input->number), index + 1);
}

static void name_columns(const Explainer *explainer, const HoloStep *step, List *names)
{
    ListCell *cell;
    foreach (cell, step->inputs)
        name_columns(explainer, lfirst(cell), names);
    bool has_names =
        step->kind == HOLO_STEP_INPUT || (step->exprs == NIL && step->kind != HOLO_STEP_PAIR);
    foreach (cell, has_names ? step->columns : NIL) {
        int index = foreach_current_index(cell);
        lfirst(list_nth_cell(names, lfirst_node(Var, cell)->varattno - 1)) =
            step->kind == HOLO_STEP_INPUT     ? name_of(explainer, step, index)
            : step->kind != HOLO_STEP_UNNEST  ? makeString("number")
            : index < list_length(step->keys) ? makeString("element")
                                              : makeString("ordinality");
    }
}

/* The deparser is given one relation, with all the region's columns. */
static List *context_for(const Explainer *explainer, HoloStep *root)
{
    List *names = NIL;
    for (int count = Max(holo_last_column(root), 1); count > 0; count--)
        names = lappend(names, makeString("mark"));
    name_columns(explainer, root, names);

    RangeTblEntry *entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_VALUES;
    entry->eref = makeAlias("holo", names);
    PlannedStmt statement = {.rtable = list_make1(entry)};
    return deparse_context_for_plan_tree(&statement, list_make1("holo"));
}

static char *text_of(const Explainer *explainer, const void *expr)
{
    Node *meaning = holo_substitute(expr, explainer->columns, explainer->meanings);
    return deparse_expression(holo_detach(meaning, NULL), explainer->context, false, false);
}

static void describe_pair(const Explainer *explainer, const HoloStep *pair, StringInfo line)
{
    static const char *const kinds[][2] = {
        [HOLO_INNER] = {"Inner", "Inner"},    [HOLO_LEFT] = {"Right", "Left"},
        [HOLO_SINGLE] = {"Right", "Left"},    [HOLO_SEMI] = {"Right Semi", "Semi"},
        [HOLO_ANTI] = {"Right Anti", "Anti"}, [HOLO_EXISTS] = {"Mark", "Mark"},
        [HOLO_IN] = {"Mark", "Mark"},         [HOLO_FULL] = {"Full", "Full"},
    };
    appendStringInfo(line, "%s Join", kinds[pair->joins_as][pair->builds_attached]);
    ListCell *probe;
    ListCell *build;
    forboth (probe, pair->keys, build, pair->exprs)
        appendStringInfo(line, "%s %s = %s", foreach_current_index(probe) == 0 ? " on" : ",",
                         text_of(explainer, lfirst(probe)), text_of(explainer, lfirst(build)));
    if (pair->conditions != NIL)
        appendStringInfo(line, " where %s",
                         text_of(explainer, make_ands_explicit(pair->conditions)));
}

static void describe_keys(const Explainer *explainer, const HoloStep *step, StringInfo line)
{
    ListCell *cell;
    foreach (cell, step->keys) {
        int index = foreach_current_index(cell);
        bool descends = step->details != NIL && linitial_int(list_nth(step->details, index));
        int partitioning = step->kind == HOLO_STEP_WINDOW ? step->number : 0;
        appendStringInfo(line, "%s %s%s",
                         index == partitioning ? " by"
                         : index == 0          ? " for each"
                                               : ",",
                         text_of(explainer, lfirst(cell)), descends ? " DESC" : "");
    }
}

static char *describe(const Explainer *explainer, const HoloStep *step)
{
    StringInfo line = makeStringInfo();
    switch (step->kind) {
    case HOLO_STEP_INPUT:
        appendStringInfo(line, "Read %s", quote_identifier(strVal(name_of(explainer, step, -1))));
        break;
    case HOLO_STEP_JOIN:
        appendStringInfo(line, "Filter %s",
                         text_of(explainer, make_ands_explicit(step->conditions)));
        break;
    case HOLO_STEP_PAIR:
        describe_pair(explainer, step, line);
        break;
    case HOLO_STEP_COMPUTE:
    case HOLO_STEP_UNION:
        appendStringInfoString(line, step->kind == HOLO_STEP_UNION ? "Union All" : "Compute");
        break;
    case HOLO_STEP_EXPAND:
        appendStringInfo(line, "Expand to %d grouping sets",
                         list_length(step->exprs) - step->number);
        break;
    case HOLO_STEP_UNNEST:
        appendStringInfo(line, "Unnest %s", text_of(explainer, step->keys));
        break;
    case HOLO_STEP_NUMBER:
        appendStringInfoString(line, "Number");
        describe_keys(explainer, step, line);
        if (step->conditions != NIL)
            appendStringInfo(line, " where %s", text_of(explainer, step->conditions));
        break;
    case HOLO_STEP_DOMAIN:
        appendStringInfoString(line, "Read each number");
        break;
    case HOLO_STEP_GATE:
    case HOLO_STEP_FENCE:
        appendStringInfoString(line, "Subquery");
        break;
    case HOLO_STEP_WINDOW:
        appendStringInfoString(line, "Window");
        describe_keys(explainer, step, line);
        break;
    case HOLO_STEP_AGGREGATE:
    case HOLO_STEP_SORT:
        appendStringInfoString(line, step->kind == HOLO_STEP_AGGREGATE ? "Aggregate"
                                     : step->keys == NIL               ? "Limit"
                                     : step->limit != NULL             ? "Top-N"
                                                                       : "Sort");
        describe_keys(explainer, step, line);
    }
    return line->data;
}

static void write_line(const Explainer *explainer, const HoloStep *step, int depth)
{
    ExplainState *state = explainer->state;
    appendStringInfoSpaces(state->str, 2 * (state->indent + depth));
    appendStringInfoString(state->str, describe(explainer, step));
    if (state->costs)
        appendStringInfo(state->str, "  (rows=%.0f)", step->rows);
    if (state->analyze && step->profile != NULL)
        appendStringInfo(
            state->str, " (actual rows=" UINT64_FORMAT "%s)", (uint64)step->profile->rows,
            state->timing ? psprintf(" time=%.3f", (double)step->profile->nanoseconds / 1e6) : "");
    appendStringInfoChar(state->str, '\n');
}

static void write_properties(const Explainer *explainer, const HoloStep *step)
{
    ExplainState *state = explainer->state;
    ExplainPropertyText("Step", describe(explainer, step), state);
    if (state->costs)
        ExplainPropertyFloat("Plan Rows", NULL, step->rows, 0, state);
    if (state->analyze && step->profile != NULL)
        ExplainPropertyUInteger("Actual Rows", NULL, step->profile->rows, state);
    if (state->analyze && step->profile != NULL && state->timing)
        ExplainPropertyFloat("Time", "ms", (double)step->profile->nanoseconds / 1e6, 3, state);
}

static void explain_steps(const Explainer *explainer, List *steps, int depth)
{
    ExplainState *state = explainer->state;
    if (steps == NIL)
        return;
    ExplainOpenGroup("Steps", "Steps", false, state);
    ListCell *cell;
    foreach (cell, steps) {
        const HoloStep *step = lfirst(cell);
        ExplainOpenGroup("Step", NULL, true, state);
        if (state->format == EXPLAIN_FORMAT_TEXT)
            write_line(explainer, step, depth);
        else
            write_properties(explainer, step);
        explain_steps(explainer, step->inputs, depth + 1);
        ExplainCloseGroup("Step", NULL, true, state);
    }
    ExplainCloseGroup("Steps", "Steps", false, state);
}

void holo_explain_steps(HoloStep *root, List *names, ExplainState *explain)
{
    Explainer explainer = {
        .state = explain, .names = names, .numberings = holo_steps_of_kind(root, HOLO_STEP_NUMBER)};
    explainer.context = context_for(&explainer, root);
    add_meanings(&explainer, root);
    explain_steps(&explainer, list_make1(root), 0);
}
