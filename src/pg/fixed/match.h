/* Recognizing a WHERE clause and an ORDER BY as a search of one of a table's keys. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

#include "pg/fixed/probe.h"

/* A fixed plan's table is the first of its range table. */
#define HOLO_FIXED_TABLE 1

typedef struct HoloMatch {
    Oid index;
    HoloSearch search; /* without its values */
    List *conditions;  /* for each term, an operator with the column on its left */
    List *filters;     /* the other clauses, the cheapest first */
    double rows;
} HoloMatch;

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

/* False unless a key gives few enough rows, in the order that the query asks for. */
bool holo_match_key(Relation table, const Query *query, List *clauses, HoloMatch *match);
