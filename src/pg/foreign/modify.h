/* The wrapper's callbacks that write and lock rows, all of which act on the companion. */
#pragma once

#include "postgres.h"

#include "foreign/fdwapi.h"

void holo_install_foreign_writes(FdwRoutine *routine);
