/* What the planner knows of a foreign table's rows. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* It sends requests only for a table of files that was never imported, analyzed or scanned. */
double holo_estimate_foreign_rows(Relation foreign);

/* Has the planner use a companion's statistics, which autovacuum keeps, where a column has none. */
void holo_foreign_statistics_init(void);

/* Keeps what a scan of files has learned, for this backend. */
void holo_remember_foreign_rows(Oid foreign, double rows);
