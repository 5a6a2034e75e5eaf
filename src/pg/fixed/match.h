/* Recognizing a WHERE clause and an ORDER BY as a search of one of a table's keys. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

#include "pg/fixed/clause.h"
#include "pg/fixed/probe.h"

/* A fixed plan's table is the first of its range table. */
#define HOLO_FIXED_TABLE 1

typedef struct HoloMatch {
    Oid table;
    Oid index;
    HoloSearch search; /* without its values */
    List *conditions;  /* for each term, an operator with the column on its left */
    Expr *origin;      /* the OR that the lists among them were taken from, or NULL */
    List *filters;     /* the other clauses, the cheapest first */
    double rows;
} HoloMatch;

/* False unless a key gives few enough rows, in the order that the query asks for. */
bool holo_match_key(Relation table, const Query *query, List *clauses, HoloMatch *match);
