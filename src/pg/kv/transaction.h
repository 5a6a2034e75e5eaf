/* The transaction that a batch of commands shares: its snapshot, and the role that is at work. */
#pragma once

#include "postgres.h"

#include "utils/snapshot.h"

/* Connects a worker to holo.kv_database, with settings that suit its statements. */
void holo_kv_connect(void);

void holo_kv_begin(void);

/*
 * Returns whether there was anything to commit. It returns only once the commit is as durable as
 * synchronous_commit asks: a cancel is ignored meanwhile, and a termination ends the process.
 */
bool holo_kv_commit(void);

/* For PG_CATCH, with the error already copied. */
void holo_kv_abort(void);

/* Makes the role the session's and the current user, in a way that SQL cannot undo. */
void holo_kv_become(Oid role);

/* It is registered, and the same until holo_kv_see_commits replaces it. */
Snapshot holo_kv_snapshot(void);
void holo_kv_see_commits(void);
void holo_kv_see_own_writes(void);
