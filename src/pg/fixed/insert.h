/* The HoloInsert node: a whole INSERT of one row, with no trigger, RETURNING or ON CONFLICT. */
#pragma once

#include "postgres.h"

#include "nodes/plannodes.h"

void holo_insert_init(void);

/* There is a target for each of the table's attributes. */
Plan *holo_insert_plan(List *targets);
