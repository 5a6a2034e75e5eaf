/* A worker's event loop. Each round reads from the ready clients, runs a batch, and answers. */
#pragma once

_Noreturn void holo_kv_serve(void);
