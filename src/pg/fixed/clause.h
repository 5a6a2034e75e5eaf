/* The clauses of a WHERE that compare a column with a value. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

/* The user column that an expression is, perhaps relabelled; or InvalidAttrNumber. */
AttrNumber holo_column_of(const Expr *expr);

/* The clauses of a condition, folded unless they are all comparisons with plain operands. */
List *holo_split_condition(PlannerInfo *root, Node *condition);

/*
 * If the clause is an operator between a column and an operand that is the same for every row,
 * returns it with the column on the left. Otherwise NULL.
 */
Expr *holo_as_comparison(Expr *clause);

/* The parts of such a comparison, which is an OpExpr, or a ScalarArrayOpExpr for a list. */
typedef struct HoloComparison {
    AttrNumber column;
    Oid operator;
    Oid function;
    Oid collation;
    Expr *operand;
} HoloComparison;

HoloComparison holo_comparison_parts(const Expr *comparison);

/* The comparison of the same column, by the same operator, with any of these operands. */
Expr *holo_list_comparison(const Expr *comparison, List *operands);

/*
 * For an OR whose arms all compare the same columns in the same ways, as (a, b) IN (...) does: a
 * list comparison for each column, with an operand for each arm. Otherwise NIL.
 */
List *holo_as_parallel_lists(Expr *clause);
