/* The worker that deletes expired keys. Commands never see those, so it need not hurry. */
#pragma once

_Noreturn void holo_kv_reap(void);
