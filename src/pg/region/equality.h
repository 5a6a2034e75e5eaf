/* Conditions that a join can use as keys. */
#pragma once

#include "postgres.h"

#include "nodes/primnodes.h"

typedef struct HoloEquality {
    /* As keys: the engine gives both one form, in which they are equal just if the values are. */
    Expr *left;
    Expr *right;

    /* Strings are joined by their digests, so the condition itself must be tested too. */
    bool needs_test;

    /* The keys are other values, such as hashes, which may be equal where the operands are not. */
    bool is_derived;
} HoloEquality;

/* Whether a condition is its operands' ordinary equality, and the engine knows that. */
bool holo_is_equality(Expr *condition, HoloEquality *equality);

/* The same, if one operand reads just some of `left` and the other just some of `right`. */
bool holo_is_equality_of(Expr *condition, const Bitmapset *left, const Bitmapset *right,
                         HoloEquality *equality);

/* Whether PostgreSQL could hash or merge a join on it. */
bool holo_is_key_of_postgres(const Expr *condition);
