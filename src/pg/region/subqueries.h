/*
 * What the files that make joins of subqueries share.
 *
 * A subquery in an expression is first a *closure*: a SubLink that holds, as expressions over
 * columns, the values that it takes from the queries around it. It goes wherever its expression
 * does, and is joined just below the step that computes that, where PostgreSQL would run it too.
 * Its steps then read the outer rows' columns, which are *free* in them, until they are rewritten.
 */
#pragma once

#include "pg/region/binder.h"

bool holo_is_closure(const Node *node);
bool holo_has_closures(const void *expr);

/* The comparison of ANY or ALL, whose PARAM_SUBLINKs stand for the subquery's outputs. */
Node *holo_closure_test(const SubLink *closure);

/* `query` is the closure's subquery, or a simpler one. */
HoloBound holo_bind_closure(HoloBinder *binder, const SubLink *closure, const Query *query);

/* Where a closure is used. */
typedef struct HoloSite {
    HoloBinder *binder;
    HoloStep *join;  /* whose rows it is computed for */
    Expr *guard;     /* true for those of them that reach it, or NULL for all */
    bool is_unsure;  /* which rows reach it, so that it must be unable to fail */
    Bitmapset *only; /* if set, closures that read other columns are left as they are */
    List **known;    /* each a list of a closure, its guard and its value */
} HoloSite;

/* A copy of an expression, whose closures have become inputs of the site's join. */
void *holo_join_closures(const HoloSite *site, void *expr);

/* The same for all in a tree of steps, and for its lateral inputs. Returns the `known` ones. */
List *holo_join_all_closures(HoloBinder *binder, HoloStep *step);

/* Returns its value. */
Expr *holo_join_closure(const HoloSite *site, const SubLink *closure);

/* Returns false unless the condition is nothing but a closure, or its negation. */
bool holo_join_as_condition(const HoloSite *site, Node *condition);

/* Adds to a sort or a window the keys that a step's rows come in the order of, if any. */
void holo_repeat_order(const HoloBinder *binder, HoloStep *sort, const HoloStep *step);

/* The Vars that a tree of steps reads but does not define. Its own `on` does not count. */
List *holo_free_columns(const HoloStep *step);

/* The conditions of a join that read columns which it does not give. */
List *holo_correlation_of(const HoloStep *join);

/* Whether `step` would have no free columns without the correlation of a join within it. */
bool holo_is_closed_without(const HoloStep *step, HoloStep *join, List *correlation);

typedef struct HoloDependent {
    HoloStep *step; /* with no free columns, and no role as yet */
    List *link;     /* conditions that match its rows with the outer ones that they are for */
} HoloDependent;

/*
 * A dependent join. It numbers the rows of the site's join by their values for the free columns of
 * `step`, and rewrites that to give its rows for each number. With `skips_empty`, `step` is an
 * aggregate, which then gives no row for a number that has no input.
 */
HoloDependent holo_make_dependent(const HoloSite *site, HoloStep *step, bool skips_empty);

/* A step that keeps the rows of another, and numbers them by some columns. */
HoloStep *holo_number_rows(HoloBinder *binder, HoloStep *input, List *columns);

/* A new reader of such a step's numbers, each with its values. */
HoloStep *holo_domain_of(HoloBinder *binder, const HoloStep *numbering);

Expr *holo_boolean_test(Expr *expr, BoolTestType type);

/* A value over an aggregate's columns, as it is for no rows if they are all NULL. */
Expr *holo_with_zero_counts(Expr *value, const HoloStep *groups);
