/* Having PostgreSQL's own executor compute a node, or a part that no row changes. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/expr/node.h"

/* What one execution's hosted nodes share. It lives in the current memory context. */
typedef struct HoloHosting HoloHosting;

/* `parent` supplies the parameters, and `user` the right to call functions. */
HoloHosting *holo_hosting_create(PlanState *parent, Oid user);

/* Applies the node to its operands' values. Cheap until first called. */
HoloFallback *holo_fallback_for(HoloHosting *hosting, Expr *expr, HoloArena *arena);

/*
 * The value of an expression that does not vary or, if that may not be known yet, a node that
 * computes it when a row first reaches it. `is_conditional` says that rows may well not.
 */
const HoloExpr *holo_fold(HoloHosting *hosting, Expr *expr, bool is_conditional, HoloArena *arena);

const HoloExpr *holo_constant_of(Oid type, Datum datum, bool is_null, HoloArena *arena);
