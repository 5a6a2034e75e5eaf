/* ANALYZE of a foreign table. */
#pragma once

#include "postgres.h"

#include "foreign/fdwapi.h"

/* As FdwRoutine.AnalyzeForeignTable. */
bool holo_prepare_sample(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages);
