/* The right to call the functions that the engine runs in PostgreSQL's place. */
#pragma once

#include "postgres.h"

#include "nodes/nodes.h"

/* Raises what starting PostgreSQL's executor on the expression would, for a revoked EXECUTE. */
void holo_check_rights(Node *expr);
