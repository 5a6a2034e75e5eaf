/* What the parts of the translator share. */
#pragma once

#include "pg/plan/translate.h"

#include "pg/translate/hosted.h"

struct HoloTranslator {
    HoloArena *arena;
    MemoryContext context;
    HoloHosting *hosting;
    const HoloExpr *case_value; /* what a CaseTestExpr stands for */
    bool is_conditional;        /* where PostgreSQL computes nothing before a row arrives */

    /* Every node so far, by what it was made from. */
    struct HoloKnownNode **known;
    uint32 known_capacity;
    uint32 known_count;
};

/* All that a node is made from. */
typedef struct HoloRecipe {
    HoloExprKind kind;
    HoloType type;
    uint32 detail; /* a column, a function or a variant */
    Oid collation;
    Expr *source; /* if the rest does not tell it from every other node */
    const HoloExpr *constant;
    const HoloExpr *const *arguments;
    uint32 argument_count;
} HoloRecipe;

/* Where the node for a recipe is kept: NULL until the caller stores it. */
const HoloExpr **holo_known_node(HoloTranslator *translator, const HoloRecipe *recipe);

/* AND, OR, NOT, IS_NULL or CASE, of nodes. */
const HoloExpr *holo_translate_logic(HoloTranslator *translator, HoloExprKind kind,
                                     const HoloExpr *const *arguments, uint32 count);

/* A function, operator or other node that evaluates all its operands, given their nodes. */
const HoloExpr *holo_translate_call(HoloTranslator *translator, Expr *call,
                                    const HoloExpr *const *operands);

/* x op ANY (array) or ALL, given the nodes of its two operands. */
const HoloExpr *holo_translate_quantified(HoloTranslator *translator, ScalarArrayOpExpr *expr,
                                          const HoloExpr *const *operands);
