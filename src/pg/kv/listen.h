/* The listening sockets. Each worker has its own, and the kernel spreads connections over them. */
#pragma once

#include "postgres.h"

#include "nodes/pg_list.h"

/* Returns the descriptors. Raises an error if none can be opened, or another server has the port.
 */
List *holo_kv_listen(void);

/* Loads the server's certificate, if `ssl` is on. A failure is logged. */
void holo_kv_load_certificate(void);
