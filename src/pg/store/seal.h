/* Making memtable pages immutable. For the table's maintainer. */
#pragma once

#include "pg/store/memtable.h"

/*
 * Seals a page if its tuples are dead or inserted before `horizon`, and not locked. If only a
 * minority stands in the way, closes it instead. The caller has a cleanup lock. Returns whether the
 * page is now sealed.
 */
bool holo_seal_page(Relation relation, Buffer buffer, TransactionId horizon);

/*
 * Makes an open page look full, so that the next version of each of its rows goes elsewhere. The
 * caller has a cleanup lock.
 */
void holo_close_page(Relation relation, Buffer buffer);
