/* What the files that turn a Query into steps share. */
#pragma once

#include <setjmp.h>

#include "pg/region/region.h"

typedef struct HoloBinder {
    PlannerInfo root; /* just enough for simplifying expressions */
    PlannerGlobal global;
    int column_count;
    List *queries; /* of the inputs, as yet with no targets or conditions */
    Query *unread; /* as in HoloRegion */
    jmp_buf refusal;
} HoloBinder;

/* One level of the query. */
typedef struct HoloScope {
    HoloBinder *binder;
    const Query *query;
    const struct HoloScope *parent;
    int depth; /* below the region's own level */

    /* By range table index: an input, or the expressions of a subquery that became steps. */
    HoloStep **inputs;
    List **outputs;
} HoloScope;

typedef struct HoloBound {
    HoloStep *join; /* to which a caller may add inputs and conditions */
    List *outputs;  /* for each target, junk too */
} HoloBound;

/* Gives up on the whole region. */
_Noreturn void holo_refuse(HoloBinder *binder, const char *what);

/* Adds a column for an expression to a step, unless it has one. */
Var *holo_define(HoloBinder *binder, HoloStep *step, Expr *expr);
Var *holo_new_column(HoloBinder *binder, Oid type, int32 modifier, Oid collation);

HoloBound holo_bind_query(HoloBinder *binder, const Query *query, const HoloScope *parent);

/* A subquery in a range table, as steps if it can be, and otherwise as an input. */
HoloBound holo_bind_subquery(HoloScope *scope, Index index);

/* FROM and WHERE. */
HoloStep *holo_bind_from(HoloScope *scope);

/* A simplified copy over columns. Its subqueries are as they were. */
void *holo_resolve(const HoloScope *scope, const void *expr);

/* Makes columns of those of the outputs that are not. */
void holo_materialize(HoloBinder *binder, HoloBound *bound);

/* A join of this one step. */
static inline HoloStep *holo_join_of(HoloStep *step)
{
    return holo_step(HOLO_STEP_JOIN, list_make1(step));
}

/*
 * These turn the subqueries of a resolved expression into inputs of `join`, but for those that give
 * one value for the whole query. Unless `sees_row`, none may refer to the query around it.
 */
void *holo_join_subqueries(const HoloScope *scope, HoloStep *join, void *expr, bool sees_row);
void holo_add_conditions(const HoloScope *scope, HoloStep *join, Node *resolved, bool sees_row);

/* Whether it reads a row from outside it. */
bool holo_is_lateral(const RangeTblEntry *entry);

/* count(*), or an aggregate of one argument. */
Expr *holo_make_aggregate(Oid function, Oid type, Expr *argument);

/* Takes each condition as far down as it can go. */
HoloStep *holo_push_down(HoloBinder *binder, HoloStep *step, List *conditions);

/* Drops all that `wanted` does not need, and refuses what the engine cannot run. */
void holo_prune(HoloBinder *binder, HoloStep *step, Bitmapset *wanted);

/* Whether the engine can run an expression of a step. Under `require` it must be native. */
bool holo_accepts(void *expr);

/* False only if no row can make it raise an error. */
bool holo_may_fail(void *expr);
bool holo_step_may_fail(const HoloBinder *binder, HoloStep *step);
