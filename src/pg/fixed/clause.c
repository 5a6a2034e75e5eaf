#include "pg/fixed/clause.h"

#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "pg/fixed/operand.h"

AttrNumber holo_column_of(const Expr *expr)
{
    while (IsA(expr, RelabelType))
        expr = ((const RelabelType *)expr)->arg;
    return IsA(expr, Var) ? Max(((const Var *)expr)->varattno, 0) : InvalidAttrNumber;
}

static List *sides_of(const Expr *clause)
{
    List *sides = NIL;
    if (IsA(clause, OpExpr))
        sides = ((const OpExpr *)clause)->args;
    else if (IsA(clause, ScalarArrayOpExpr) && ((const ScalarArrayOpExpr *)clause)->useOr)
        sides = ((const ScalarArrayOpExpr *)clause)->args;
    return list_length(sides) == 2 ? sides : NIL;
}

static bool is_plain_operand(const Expr *expr)
{
    return holo_is_plain(expr) || holo_is_plain_array(expr);
}

/* An operator that is not built in may be an SQL function, which folding inlines. */
static bool needs_folding(const Expr *clause)
{
    List *sides = sides_of(clause);
    return sides == NIL || holo_column_of(linitial(sides)) == InvalidAttrNumber ||
           !is_plain_operand(lsecond(sides)) ||
           holo_comparison_parts(clause).operator>= FirstGenbkiObjectId;
}

List *holo_split_condition(PlannerInfo *root, Node *condition)
{
    List *clauses = make_ands_implicit((Expr *)condition);
    ListCell *cell;
    foreach (cell, clauses)
        if (needs_folding(lfirst(cell)))
            return make_ands_implicit(
                canonicalize_qual((Expr *)eval_const_expressions(root, condition), false));
    return clauses;
}

static bool is_operand(Expr *expr)
{
    return is_plain_operand(expr) ||
           (!contain_var_clause((Node *)expr) && !contain_volatile_functions((Node *)expr));
}

static Expr *commute(const OpExpr *clause)
{
    Oid commutator = get_commutator(clause->opno);
    if (!OidIsValid(commutator))
        return NULL;
    Expr *commuted = make_opclause(commutator, BOOLOID, false, lsecond(clause->args),
                                   linitial(clause->args), InvalidOid, clause->inputcollid);
    set_opfuncid((OpExpr *)commuted);
    return commuted;
}

Expr *holo_as_comparison(Expr *clause)
{
    List *sides = sides_of(clause);
    if (sides == NIL)
        return NULL;
    if (holo_column_of(linitial(sides)) != InvalidAttrNumber)
        return is_operand(lsecond(sides)) ? clause : NULL;
    if (IsA(clause, OpExpr) && holo_column_of(lsecond(sides)) != InvalidAttrNumber &&
        is_operand(linitial(sides)))
        return commute((OpExpr *)clause);
    return NULL;
}

HoloComparison holo_comparison_parts(const Expr *comparison)
{
    if (IsA(comparison, OpExpr)) {
        const OpExpr *one = (const OpExpr *)comparison;
        return (HoloComparison){holo_column_of(linitial(one->args)), one->opno, one->opfuncid,
                                one->inputcollid, lsecond(one->args)};
    }
    const ScalarArrayOpExpr *any = (const ScalarArrayOpExpr *)comparison;
    return (HoloComparison){holo_column_of(linitial(any->args)), any->opno, any->opfuncid,
                            any->inputcollid, lsecond(any->args)};
}

Expr *holo_list_comparison(const Expr *comparison, List *operands)
{
    HoloComparison parts = holo_comparison_parts(comparison);
    ArrayExpr *array = makeNode(ArrayExpr);
    array->element_typeid = exprType(linitial(operands));
    array->array_typeid = get_array_type(array->element_typeid);
    array->array_collid = exprCollation(linitial(operands));
    array->elements = operands;
    ScalarArrayOpExpr *any = makeNode(ScalarArrayOpExpr);
    any->opno = parts.operator;
    any->opfuncid = parts.function;
    any->useOr = true;
    any->inputcollid = parts.collation;
    any->args = list_make2(linitial(sides_of(comparison)), array);
    array->location = any->location = -1;
    return (Expr *)any;
}

/* NIL unless it is an AND of comparisons with one operand each. */
static List *comparisons_of(Expr *arm)
{
    List *comparisons = NIL;
    ListCell *cell;
    foreach (cell, make_ands_implicit(arm)) {
        Expr *comparison = holo_as_comparison(lfirst(cell));
        if (comparison == NULL || !IsA(comparison, OpExpr))
            return NIL;
        comparisons = lappend(comparisons, comparison);
    }
    return comparisons;
}

/* Each arm's operand at a position; NIL unless they all make the same comparison there. */
static List *operands_at(List *arms, int position)
{
    HoloComparison model = holo_comparison_parts(list_nth(linitial(arms), position));
    List *operands = NIL;
    ListCell *cell;
    foreach (cell, arms) {
        HoloComparison parts = holo_comparison_parts(list_nth(lfirst(cell), position));
        if (parts.column != model.column || parts.operator!= model.operator||
                                            parts.collation !=
                                            model.collation || !holo_is_plain(parts.operand))
            return NIL;
        operands = lappend(operands, parts.operand);
    }
    return OidIsValid(get_array_type(exprType((Node *)model.operand))) ? operands : NIL;
}

List *holo_as_parallel_lists(Expr *clause)
{
    if (!is_orclause(clause))
        return NIL;
    List *arms = NIL;
    ListCell *cell;
    foreach (cell, ((BoolExpr *)clause)->args) {
        arms = lappend(arms, comparisons_of(lfirst(cell)));
        if (llast(arms) == NIL || list_length(llast(arms)) != list_length(linitial(arms)))
            return NIL;
    }
    List *lists = NIL;
    foreach (cell, (List *)linitial(arms)) {
        List *operands = operands_at(arms, foreach_current_index(cell));
        if (operands == NIL)
            return NIL;
        lists = lappend(lists, holo_list_comparison(lfirst(cell), operands));
    }
    return lists;
}
