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
    bool has_closures;
    bool has_laterals;
    bool has_fallible_subquery;
    Bitmapset *read_numbers; /* while pruning: those of the steps whose domains are read */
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

    /* Around a closure's subquery there is no query, but these values for its outer Vars. */
    List *outer_vars;
    List *outer_values;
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

/* A simplified copy over columns. Its subqueries become closures, but for those that
 * give one value for the whole query. */
void *holo_resolve(const HoloScope *scope, const void *expr);

/* Folds constants. */
void *holo_simplify(HoloBinder *binder, void *expr);

/* Makes columns of those of the outputs that are not. */
void holo_materialize(HoloBinder *binder, HoloBound *bound);

/* A join of this one step. */
static inline HoloStep *holo_join_of(HoloStep *step)
{
    return holo_step(HOLO_STEP_JOIN, list_make1(step));
}

/* Adds a resolved condition to a join. */
void holo_add_condition(HoloStep *join, Node *resolved);

/*
 * Joins an expression's closures now, for a step that cannot wait for holo_join_result. They must
 * be unable to fail unless the expression `is_reached` by every row of the join.
 */
void *holo_join_subqueries(const HoloScope *scope, HoloStep *join, void *expr, bool is_reached);

/* Joins all the closures and lateral inputs of a region. */
void holo_join_result(HoloBinder *binder, HoloBound *bound);

/* Whether a step is the input that stands for an empty FROM. */
bool holo_is_one_row(const HoloBinder *binder, const HoloStep *step);

/* Whether it is an input that PostgreSQL computes alike whatever the conditions on it. */
bool holo_is_read_whole(const HoloBinder *binder, const HoloStep *step);

/* As PostgreSQL orders them, so that the same rows meet the same errors. */
List *holo_in_order_of_cost(List *conditions);

/* Whether it reads a row from outside it. */
bool holo_is_lateral(const RangeTblEntry *entry);

/* count(*), or an aggregate of one argument. */
Expr *holo_make_aggregate(Oid function, Oid type, Expr *argument);

/* Whether an expression is a call of count or regr_count, which give 0 for no rows. */
bool holo_is_count(const Aggref *call);

/* Takes each condition as far down as it can go. */
HoloStep *holo_push_down(HoloBinder *binder, HoloStep *step, List *conditions);

/* Drops all that `wanted` does not need, and refuses what the engine cannot run. */
void holo_prune(HoloBinder *binder, HoloStep *step, Bitmapset *wanted);

/* Whether the engine can run an expression of a step. Under `require` it must be native. */
bool holo_accepts(void *expr);

/* False only if no row can make it raise an error. */
bool holo_may_fail(void *expr);
bool holo_step_may_fail(const HoloBinder *binder, HoloStep *step);
