/*
 * A *region* is a part of a query that one plan node runs, as a tree of steps.
 *
 * Every value has a column, which is a Var whose attribute number is unique in the region. Steps
 * are PostgreSQL nodes, so that they are copied with a plan.
 */
#pragma once

#include "postgres.h"

#include "nodes/extensible.h"
#include "nodes/primnodes.h"

#include "core/exec/profile.h"

typedef enum HoloStepKind {
    HOLO_STEP_INPUT,     /* the `exprs` of a child plan, by `number`, after its `conditions` */
    HOLO_STEP_JOIN,      /* its inputs, each in its role and in any order, after `conditions` */
    HOLO_STEP_PAIR,      /* a probe side and a build side, where `keys` equal `exprs` */
    HOLO_STEP_COMPUTE,   /* its input's columns, and `exprs` */
    HOLO_STEP_AGGREGATE, /* `exprs` by `keys`: each a key, an aggregate or a column of one value */
    HOLO_STEP_SORT,      /* its input and `exprs` by `keys`, if any, with `offset` and `limit` */
    HOLO_STEP_UNION,     /* the rows of each input, with a list of `exprs` for each */
    HOLO_STEP_WINDOW,    /* its input's columns, and `exprs`: Aggrefs, of any window function */
    HOLO_STEP_EXPAND, /* each row for each list of `exprs`; the last `number` give one row each */
    HOLO_STEP_UNNEST, /* each row for each element of the arrays in `keys`, and its place */
    HOLO_STEP_NUMBER, /* its input, kept, with a number for the `keys` of rows that pass
                         `conditions` */
    HOLO_STEP_DOMAIN, /* each number of the step with the same `number`, and its keys */
    HOLO_STEP_GATE,   /* its input, which is computed only if that step has any numbers */
    HOLO_STEP_FENCE,  /* its input. No condition that might fail is pushed past it. */
} HoloStepKind;

/* How an input of a join, with its conditions `on`, acts on the rows of the inner ones. */
typedef enum HoloRole {
    HOLO_INNER,
    HOLO_LEFT,
    HOLO_SINGLE, /* as HOLO_LEFT, with one match at most */
    HOLO_SEMI,
    HOLO_ANTI,
    HOLO_EXISTS, /* adds `mark` */
    HOLO_IN,     /* adds `mark`, which may be NULL. `on` is one equality. */
    HOLO_FULL,   /* both of two inputs; the second has `on` */
} HoloRole;

typedef struct HoloStep {
    ExtensibleNode node;
    HoloStepKind kind;
    List *inputs;
    List *columns; /* that it defines */
    List *exprs;
    List *conditions;
    List *keys;
    List *details; /* of a sort or window: for each key, whether it descends and has NULLs first */
    Expr *limit;
    Expr *offset;

    /*
     * Of a window, whose first `number` keys partition it. `frame` is NIL if no function reads it,
     * and otherwise has the offsets of its start and end, or NULLs. Those of RANGE are values of a
     * third expression, and the others are constants that are negative if they precede.
     */
    List *frame;
    int frame_options;

    HoloRole role;
    List *on;
    Var *mark;
    bool may_fail; /* so in this role it is computed only if the inner inputs have a row */

    bool keeps_empty; /* of unnest: a row with no elements */
    bool tags_sides;  /* of a union, in its last column, for INTERSECT or EXCEPT */

    /* Of an input. Its `details` are the planner's counts of distinct values, or 0. */
    int number;
    double table_rows;
    List *listed; /* for each column, how many values its conditions allow, or 0 */

    /* The rest is set for one execution. */
    HoloRole joins_as;    /* of a pair */
    bool builds_attached; /* its second input is the one with that role */
    bool keeps_order;     /* of a window, if a reader could notice it */
    uint32 top;           /* of a window: the last rank that is needed, or 0 */
    double rows;
    double pairs; /* of a pair: how many it must look at */
    HoloOperatorProfile *profile;
} HoloStep;

void holo_steps_init(void);
HoloStep *holo_step(HoloStepKind kind, List *inputs);

static inline HoloStep *holo_first_input(const HoloStep *step)
{
    return linitial(step->inputs);
}

/* Whether `exprs` holds several lists, each with an expression for every column. */
static inline bool holo_has_variants(const HoloStep *step)
{
    return step->kind == HOLO_STEP_UNION || step->kind == HOLO_STEP_EXPAND;
}

/* The step itself if there are no conditions. The result has the step's role. */
HoloStep *holo_filtered(HoloStep *step, List *conditions);

/* Gives `to` the place in a join that `from` had. */
void holo_pass_role(HoloStep *from, HoloStep *to);

/* The numbers of the columns that a step gives, or that an expression reads. */
Bitmapset *holo_columns_given(const HoloStep *step);
Bitmapset *holo_columns_used(const void *expr);

/* Those of all the steps of a tree. */
Bitmapset *holo_columns_defined(const HoloStep *step);

/* The places of the inputs of a join whose columns an expression reads. */
Bitmapset *holo_inputs_read_by(const HoloStep *join, const Expr *expr);

/* Those of the wanted columns that a step gives. */
List *holo_vars_given(const HoloStep *step, const Bitmapset *wanted);

/* The highest number in a tree of steps. */
int holo_last_column(const HoloStep *step);

/* Whether the columns of an input in this role come out of its join. */
bool holo_shows_columns(HoloRole role);

static inline bool holo_reads_only(const void *expr, const Bitmapset *columns)
{
    return bms_is_subset(holo_columns_used(expr), columns);
}

/* The column that an expression is, under any relabelling; otherwise NULL. */
Var *holo_as_column(Expr *expr);

/* A copy with each of `columns` replaced by its counterpart. */
void *holo_substitute(const void *expr, List *columns, List *counterparts);

/* All the expressions of a tree of steps. */
List *holo_step_exprs(const HoloStep *step);

/* Replaces those of one step. */
void holo_step_rewrite(HoloStep *step, Node *(*rewrite)(Node *expr, void *context), void *context);

/* The steps of a tree that are of one kind. */
List *holo_steps_of_kind(HoloStep *step, HoloStepKind kind);
