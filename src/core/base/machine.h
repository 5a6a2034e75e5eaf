/* What this process may use of the machine, within its affinity mask and control groups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

int holo_machine_cores(void);
uint64_t holo_machine_memory(void);

/*
 * Lets other threads that wake take the calling thread's core at once, instead of after its time
 * slice. Its share of the CPU stays the same. This has no effect before Linux 6.12.
 */
void holo_machine_set_patient(bool is_patient);
