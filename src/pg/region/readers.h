/* What the readers of a shared WITH query have in common. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

/*
 * Conditions, each on one column of a WITH query of `owner`, that hold for every row which any of
 * its readers keeps. Their Vars number its targets.
 */
List *holo_conditions_of_readers(Query *owner, const CommonTableExpr *with);
