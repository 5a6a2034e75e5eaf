/* The background process that starts a worker wherever tables need upkeep. */
#pragma once

void holo_launcher_init(void);
