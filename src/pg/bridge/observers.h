/* Libraries that only watch statements, and so need no say in how one runs. */
#pragma once

#include "postgres.h"

/* Whether all the libraries before holo in shared_preload_libraries are such. */
bool holo_follows_only_observers(void);
