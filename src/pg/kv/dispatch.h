/* From a request to its command: the checks, the locks and the call. */
#pragma once

#include "postgres.h"

#include "nodes/pg_list.h"

#include "pg/kv/command.h"

typedef enum HoloKvOutcome {
    HOLO_KV_DONE,
    HOLO_KV_LATER,           /* nothing was done; the client's turn is over */
    HOLO_KV_NEW_TRANSACTION, /* nothing was done; commit, and try again */
} HoloKvOutcome;

/* Within a transaction. The request is not empty. */
HoloKvOutcome holo_kv_dispatch(HoloKvClient *client, const HoloRequest *request);

/* NULL if there is none. */
const HoloKvCommand *holo_kv_find_command(HoloBytes name);
List *holo_kv_all_commands(void);

/* For EXEC: the same steps for a request that has passed the checks. */
bool holo_kv_lock_request(const HoloRequest *request);
void holo_kv_run_request(const HoloKvCall *exec, const HoloRequest *request);
