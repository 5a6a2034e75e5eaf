/* WITH queries. The planner would not find their references within a region, to inline them. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

/* At every level, inlines those that PostgreSQL would, and has it materialize the rest. */
void holo_settle_with_queries(Query *query);

/* Whether reading more of its rows than are needed could be noticed, or could never end. */
bool holo_must_be_lazy(Query *query);
