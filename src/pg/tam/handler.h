/* The table access method. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* Registers the WAL resource manager and whatever else storage needs at server start. */
void holo_storage_init(void);

bool holo_is_holo_relation(Relation relation);
