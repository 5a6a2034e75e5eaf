/* Running DDL as a part of the statement under way. */
#pragma once

#include "postgres.h"

#include "nodes/primnodes.h"

/* Each passes through the utility hooks and fires no event trigger. */
void holo_run_command(Node *statement);
void holo_run_sql(const char *sql);

/* For a statement that runs none of its user's code, and that holo has found right. */
void holo_run_command_unchecked(Node *statement);

/* The first statement of the text, as the parser gives it. */
Node *holo_parse_sql(const char *sql);

/* A table's name, with its schema: for a statement, and quoted for SQL text. */
RangeVar *holo_range_var(Oid relation);
char *holo_quoted_name(Oid relation);
