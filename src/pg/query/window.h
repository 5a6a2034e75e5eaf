/* What the files that lower a window share. */
#pragma once

#include "pg/query/operators.h"

#include "core/exec/window.h"

typedef struct HoloWindowInputs {
    const HoloLowering *lowering;
    List *stored;                      /* the expressions that are sorted */
    struct HoloTranslator *translator; /* for expressions over those */
} HoloWindowInputs;

/* Has the sort store an expression, and gives the Var that stands for it afterwards. */
Expr *holo_store_input(HoloWindowInputs *inputs, Expr *expr);

/* The value, for this execution, of an expression that reads no column. */
Const *holo_window_constant(const HoloWindowInputs *inputs, Expr *expr);

/* Sets the plan's edges, measure and exclusion. */
void holo_lower_frame(HoloWindowInputs *inputs, const HoloStep *window, HoloWindowPlan *plan);

/* Completes a percentile of values of a type, given its fraction or array of fractions. */
void holo_lower_percentile(const HoloWindowInputs *inputs, Oid type, const Const *fractions,
                           HoloWindowFunction *function);
