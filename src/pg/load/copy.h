/* COPY FROM straight into segments. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"
#include "parser/parse_node.h"

/* Runs the statement and returns true, or returns false having left it all to PostgreSQL. */
bool holo_copy_from(ParseState *pstate, const CopyStmt *statement, uint64 *processed);
