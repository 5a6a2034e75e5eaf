/* Turning a heap table into a holo table, unnoticed by any snapshot. */
#pragma once

#include "postgres.h"

/* Takes AccessExclusiveLock, unless the table is holo's already. */
void holo_convert(Oid relid);
