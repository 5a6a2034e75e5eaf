/* Executor hooks that start a bare lookup, and send a lookup's rows, with less work. */
#pragma once

void holo_fixed_executor_init(void);
