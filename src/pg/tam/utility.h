/* The ProcessUtility hook: options in DDL, and COPY. */
#pragma once

void holo_utility_init(void);
