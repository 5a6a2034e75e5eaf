/* The wrapper holo_s3's foreign tables, as the rest of holo sees them. */
#pragma once

#include "postgres.h"

/* Installs hooks. It follows holo_utility_init. */
void holo_foreign_init(void);
