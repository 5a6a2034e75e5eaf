/* Where the engine cannot run all of a query, it may still run the joins. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

typedef struct HoloSplit {
    Query *joins; /* FROM, and the plain conditions of WHERE */
    Query *rest;  /* whose first range table entry is to be that subquery, and is empty as yet */
} HoloSplit;

/* Returns false if the query has no join. It leaves the query as it was. */
bool holo_split_off_joins(const Query *query, HoloSplit *split);
