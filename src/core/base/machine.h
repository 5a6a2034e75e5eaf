/* What this process may use of the machine, within its affinity mask and control groups. */
#pragma once

#include <stdint.h>

int holo_machine_cores(void);
uint64_t holo_machine_memory(void);
