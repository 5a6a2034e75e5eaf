/* The functions of PostgreSQL that have kernels. */
#pragma once

#include "postgres.h"

#include "nodes/primnodes.h"

#include "core/expr/node.h"

/* What a function's kernel needs, and what else is known of it. */
enum {
    HOLO_CONSTANT_1ST = 1 << 0, /* argument; the next bits are for the next arguments */
    HOLO_CONSTANT_2ND = 1 << 1,
    HOLO_CONSTANT_3RD = 1 << 2,
    HOLO_CONSTANT_4TH = 1 << 3,
    HOLO_DETERMINISTIC = 1 << 4, /* collation */
    HOLO_ORDERED = 1 << 5,       /* holo_query_order_of knows the first argument's type */
    HOLO_SIMPLE_TEXT = 1 << 6,   /* UTF-8, or a byte to a character */
    HOLO_UTF8 = 1 << 7,
    HOLO_PRINTABLE =
        1 << 8, /* each argument, whose type is not fixed, is text or an exact number */
    HOLO_CAN_FAIL = 1 << 9,
    HOLO_EQUATED = 1 << 10, /* the first argument's type has keys */
};

/* A call that is being given its kernel. */
typedef struct HoloBinding {
    HoloExpr *node; /* unfinished; its kernel and variant are the table's */
    Expr *call;
    List *arguments;
    Oid collation;
    HoloArena *arena;
    MemoryContext context; /* lasts as long as the node is used */
} HoloBinding;

/* Completes the node and returns it, or returns an argument to stand for it, or NULL to host it. */
typedef const HoloExpr *(*HoloBinder)(const HoloBinding *binding);

typedef struct HoloFunction {
    Oid oid;
    int16 variant;
    uint16 traits;
    const HoloKernel *kernel;
    HoloBinder bind; /* may be NULL */
} HoloFunction;

/* Each ends with InvalidOid. */
extern const HoloFunction holo_comparisons[];
extern const HoloFunction holo_nested_functions[];
extern const HoloFunction holo_number_functions[];
extern const HoloFunction holo_string_functions[];
extern const HoloFunction holo_time_functions[];

/* The entry for a node, if its kernel suits the call as far as the planner can tell; or NULL. */
const HoloFunction *holo_function_for(Expr *call, bool in_case);

/* For a cast that changes no value. */
const HoloExpr *holo_bind_identity(const HoloBinding *binding);

/* Whether an entry is = or <> on values that need no conversion, so that a HoloSet can serve. */
bool holo_is_plain_equality(const HoloFunction *function, bool *is_padded);

/* For x op ANY (array) or ALL, with an array that may vary; or NULL. */
const HoloFunction *holo_quantifier_for(ScalarArrayOpExpr *expr, bool in_case);

/* For a SubscriptingRef, an ArrayExpr or an ArrayCoerceExpr; or NULL. */
const HoloFunction *holo_nested_function_for(const Expr *expr);

/* For GREATEST and LEAST. */
const HoloFunction *holo_extreme_for(const MinMaxExpr *expr);

/* For casts by way of text; NULL for those with no kernel. */
const HoloFunction *holo_text_cast_for(const CoerceViaIO *cast);
const HoloFunction *holo_time_printer(Oid type);
const HoloFunction *holo_time_parser(Oid type);
bool holo_is_printable(Oid type);

/* For a node of which holo_subscripted_match is not NULL. */
const HoloFunction *holo_match_element_function(void);

/* For comparing a date, a timestamp or a timestamptz with another of those types. */
const HoloExpr *holo_bind_mixed_times(const HoloBinding *binding);
