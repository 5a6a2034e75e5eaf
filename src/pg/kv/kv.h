/* The Redis port. docs/key-value.md describes it. */
#pragma once

/* Defines its settings and, if the port is on, registers its workers. */
void holo_kv_init(void);
