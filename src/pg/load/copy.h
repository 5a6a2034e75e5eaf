/* COPY FROM straight into segments. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"
#include "parser/parse_node.h"

/* Runs the statement, which it may change, or returns false having left it all to PostgreSQL. */
bool holo_copy_from(ParseState *pstate, CopyStmt *statement, uint64 *processed);

/* For a statement that holo may not run itself. Raises an error if only holo could. */
void holo_refuse_hidden_upsert(const CopyStmt *statement);
