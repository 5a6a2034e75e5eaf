/* Moving rows from the memtable into runs. For the table's maintainer. */
#pragma once

#include "pg/store/page.h"

/*
 * Seals the pages whose rows were all inserted before `horizon`, and flushes them. With a pace it
 * is in the background: it may stop after any segment, and returns true if there may be more.
 */
bool holo_flush_pages(Relation relation, TransactionId horizon, HoloPace pace);
