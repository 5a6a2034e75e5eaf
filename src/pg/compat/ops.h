/* What differs between PostgreSQL versions for DDL and background workers. */
#pragma once

#include "postgres.h"

/* Whether PostgreSQL accepts USING and SET ACCESS METHOD on a partitioned table. */
#define HOLO_PARENTS_HAVE_ACCESS_METHOD (PG_VERSION_NUM >= 170000)

#if PG_VERSION_NUM >= 180000
#define HOLO_IS_VIRTUAL_COLUMN(attribute) ((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#else
#define HOLO_IS_VIRTUAL_COLUMN(attribute) false
#endif
