#include "pg/node/explain.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

Node *holo_detach(Node *node, void *context)
{
    if (node == NULL)
        return NULL;
    if (IsA(node, Var)) {
        const Var *var = (Var *)node;
        return (Node *)makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid, 0);
    }
    Node *copy = expression_tree_mutator(node, holo_detach, context);
    /* Only the plan could name the fields of a parameter that is an anonymous record. */
    if (IsA(copy, FieldSelect) && IsA(((FieldSelect *)copy)->arg, Param) &&
        exprType((Node *)((FieldSelect *)copy)->arg) == RECORDOID) {
        Param *param = (Param *)((FieldSelect *)copy)->arg;
        param->paramtype = exprType(copy);
        return (Node *)param;
    }
    if (IsA(copy, Param))
        ((Param *)copy)->paramkind = PARAM_EXTERN;
    return copy;
}

static char *expr_text(const HoloSpec *spec, Node *expr)
{
    List *context = deparse_context_for(get_rel_name(spec->relation), spec->relation);
    return deparse_expression(holo_detach(expr, NULL), context, false, false);
}

static void explain_conditions(const char *label, const HoloSpec *spec, List *conditions,
                               ExplainState *explain)
{
    if (conditions != NIL)
        ExplainPropertyText(label, expr_text(spec, (Node *)make_ands_explicit(conditions)),
                            explain);
}

static char *sort_key_text(const HoloSpec *spec, List *key)
{
    bool is_descending = list_nth_int(key, HOLO_SORT_DESCENDING);
    bool has_nulls_first = list_nth_int(key, HOLO_SORT_NULLS_FIRST);
    const char *nulls = has_nulls_first ? " NULLS FIRST" : " NULLS LAST";
    return psprintf("%s%s%s",
                    expr_text(spec, list_nth(spec->outputs, list_nth_int(key, HOLO_SORT_OUTPUT))),
                    is_descending ? " DESC" : "", has_nulls_first == is_descending ? "" : nulls);
}

void holo_explain_spec(const HoloSpec *spec, bool names_table, ExplainState *explain)
{
    if (names_table)
        ExplainPropertyText("Table", get_rel_name(spec->relation), explain);
    if (list_length(spec->leaves) > 1 || linitial_oid(spec->leaves) != spec->relation)
        ExplainPropertyInteger("Partitions", NULL, list_length(spec->leaves), explain);
    explain_conditions("One-Time Filter", spec, spec->guards, explain);
    explain_conditions("Vector Filter", spec, spec->conditions, explain);

    ListCell *cell;
    List *keys = NIL;
    foreach (cell, spec->keys)
        keys = lappend(keys, expr_text(spec, lfirst(cell)));
    if (keys != NIL)
        ExplainPropertyList("Group Key", keys, explain);
    explain_conditions("Having", spec, spec->having, explain);

    keys = NIL;
    foreach (cell, spec->sort_keys)
        keys = lappend(keys, sort_key_text(spec, lfirst(cell)));
    if (keys != NIL)
        ExplainPropertyList("Sort Key", keys, explain);
}

static void explain_operator(const char *name, const HoloOperatorProfile *profile,
                             ExplainState *explain)
{
    double milliseconds = (double)profile->nanoseconds / 1e6;
    if (explain->format == EXPLAIN_FORMAT_TEXT) {
        const char *time = explain->timing ? psprintf(" time=%.3f ms", milliseconds) : "";
        ExplainPropertyText(psprintf("%s Operator", name),
                            psprintf("rows=" UINT64_FORMAT "%s", (uint64)profile->rows, time),
                            explain);
        return;
    }
    ExplainOpenGroup("Operator", NULL, true, explain);
    ExplainPropertyText("Operator", name, explain);
    ExplainPropertyUInteger("Rows", NULL, profile->rows, explain);
    if (explain->timing)
        ExplainPropertyFloat("Time", "ms", milliseconds, 3, explain);
    ExplainCloseGroup("Operator", NULL, true, explain);
}

static void explain_traffic(const HoloTraffic *traffic, ExplainState *explain)
{
    ExplainPropertyUInteger("Requests", NULL, traffic->requests, explain);
    ExplainPropertyUInteger("Bytes Fetched", NULL, traffic->bytes, explain);
    ExplainPropertyUInteger("Cache Hits", NULL, traffic->cache_hits, explain);
    ExplainPropertyUInteger("Bytes from Cache", NULL, traffic->cache_bytes, explain);
}

void holo_explain_resources(const HoloProfile *profile, ExplainState *explain)
{
    if (profile->has_remote_segments || profile->traffic.requests > 0)
        explain_traffic(&profile->traffic, explain);
    ExplainPropertyInteger("Threads", NULL, profile->threads, explain);
    ExplainPropertyUInteger("Peak Memory", "kB", (profile->peak_memory + 1023) / 1024, explain);
    if (profile->spilled_bytes > 0)
        ExplainPropertyUInteger("Spilled", "kB", (profile->spilled_bytes + 1023) / 1024, explain);
}

void holo_explain_profile(const HoloSpec *spec, const HoloProfile *profile, ExplainState *explain)
{
    ExplainOpenGroup("Operators", "Operators", false, explain);
    explain_operator("Scan", &profile->scan, explain);
    if (spec->conditions != NIL)
        explain_operator("Filter", &profile->filter, explain);
    if (spec->is_grouped)
        explain_operator("Aggregate", &profile->aggregate, explain);
    if (spec->having != NIL)
        explain_operator("Having", &profile->having, explain);
    if (!spec->is_input)
        explain_operator(spec->sort_keys == NIL ? "Project"
                         : spec->limit == NULL  ? "Sort"
                                                : "Top-N",
                         &profile->output, explain);
    ExplainCloseGroup("Operators", "Operators", false, explain);

    ExplainPropertyUInteger("Segments Read", NULL, profile->segments_read, explain);
    ExplainPropertyUInteger("Segments Skipped", NULL, profile->segments_skipped, explain);
    ExplainPropertyUInteger("Vectors Skipped", NULL, profile->vectors_skipped, explain);
    ExplainPropertyUInteger("Memtable Rows", NULL, profile->memtable_rows, explain);
    if (!spec->is_input)
        holo_explain_resources(profile, explain);
}
