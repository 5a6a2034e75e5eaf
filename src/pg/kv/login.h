/* Logging in as a PostgreSQL role. */
#pragma once

#include "pg/kv/command.h"

/* Refuses, and slows the client down, unless the role may log in to this database so. */
void holo_kv_log_in(HoloKvCall *call, HoloBytes name, HoloBytes password);
