/* The cold tier's cache as a part of the server: its settings, and what a backend holds of it. */
#pragma once

#include "postgres.h"

/* Defines the settings, and asks for shared memory. */
void holo_cache_init(void);

/* Readies this process for requests and for the cache. It may be called again. */
void holo_cache_attach(void);
