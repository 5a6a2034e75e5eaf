/* holo.enable_vectorized = require: saying what the vector engine could not take. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

#include "pg/plan/translate.h"

bool holo_is_required(void);

/* Returns false or, under `require`, raises an error that names `what`. */
bool holo_decline(const char *what);

/* The same, with a description of the expression after `what`. */
bool holo_decline_expr(const char *what, Expr *culprit);

/* Whether the engine can run it. Under `require`, raises an error unless it runs natively. */
bool holo_accept_expr(Expr *expr);
