/* Which expressions may be computed before their row is locked, and perhaps again afterwards. */
#pragma once

#include "postgres.h"

#include "nodes/nodes.h"

/* Whether nothing could tell how often, or how early, expressions of a plan are computed. */
bool holo_is_repeatable(Node *expressions);
