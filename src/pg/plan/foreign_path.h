/* Planning the wrapper's own scan, which gives PostgreSQL every row to filter. */
#pragma once

#include "postgres.h"

#include "foreign/fdwapi.h"

/* A ForeignScan's fdw_private has its HoloSpec as a list, and then its CurrentOfExpr or NULL. */
void holo_install_foreign_planning(FdwRoutine *routine);

/* Whether a foreign table is one of holo's. */
bool holo_plans_foreign_table(Relation relation);
