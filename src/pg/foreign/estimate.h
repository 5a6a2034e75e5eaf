/* How many rows a foreign table has, for the planner. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* It sends requests only for a table of files that was never imported, analyzed or scanned. */
double holo_estimate_foreign_rows(Relation foreign);

/* Keeps what a scan of files has learned, for this backend. */
void holo_remember_foreign_rows(Oid foreign, double rows);
