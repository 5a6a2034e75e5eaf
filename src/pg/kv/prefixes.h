/* The table holo.kv_exposed, as a worker keeps it. */
#pragma once

#include "postgres.h"

#include "core/vector/value.h"

/*
 * The table with the longest prefix of this key, or InvalidOid. `rest` receives what follows the
 * prefix. It is within a transaction, and holo.kv is open.
 */
Oid holo_kv_match_prefix(int db, HoloBytes key, HoloBytes *rest);
