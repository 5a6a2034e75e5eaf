/*
 * Group commit: the commands of many clients run in one transaction.
 *
 * If a command raises an error, the transaction is rolled back, and so are its clients' sessions
 * and replies. The commands before it then run again and commit. Only a command that fails as the
 * first of its transaction gets the error as its reply, or sleeps if it met a lock.
 */
#pragma once

#include "pg/kv/client.h"

/*
 * Runs what the clients have sent, up to a fair share each, and returns how many commands that was.
 * Every reply in their outputs is then committed. Once all buffers together pass `memory_limit`,
 * each client gets only one command.
 */
int64 holo_kv_run_batch(HoloKvClient **clients, int count, size_t memory_limit);

/* Whether to run the command again later; and if not, its reply. That logs the unexpected. */
bool holo_kv_is_transient(const ErrorData *error);
const char *holo_kv_error_reply(ErrorData *error);
