/* PostgreSQL's temporary files, for the core's threads. */
#pragma once

/* Call after holo_host is set. */
void holo_temp_files_init(void);
