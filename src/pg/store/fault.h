/* Failures that tests ask for, after any step of a backend's work on a table's pages. */
#pragma once

void holo_fault_init(void);

/* Call it after each logged change, outside its critical section. It may raise an error. */
void holo_fault_after_step(void);
