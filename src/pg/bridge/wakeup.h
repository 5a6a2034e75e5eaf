/* How writers tell the background workers where there may be work. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* Cheap enough to call for each row written. */
void holo_note_write(Relation relation);
