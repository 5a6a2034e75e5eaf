/* The tables that one of holo's SQL commands works on. */
#pragma once

#include "postgres.h"

#include "fmgr.h"
#include "nodes/pg_list.h"

#include "pg/cold/home.h"

/* Refuses NULL among the first `count`. */
void holo_require_arguments(FunctionCallInfo fcinfo, int count, const char *command);

/* Refuses a standby and a user who is not the owner, before any lock is asked for. */
void holo_check_command(Oid table, const char *command);

/* The table itself or, if it is partitioned, its leaves. Locks only a partitioned one. */
List *holo_leaves(Oid table);

/* Adds the HoloExportTarget that shows a home, unless the list has it or the home is NULL. */
List *holo_add_export(List *exports, const HoloHome *home);
void holo_run_exports(List *exports);
