/*
 * holo.compact must leave the deleted rows that some snapshot can still see. The workers drop them
 * once none can, however few they are. All of this is for the table's maintainer.
 */
#pragma once

#include "pg/store/builder.h"

/* Whether some segment holds a row that is deleted, by this transaction too. */
bool holo_has_deleted_rows(Relation relation);

/* Asks the workers to drop all that has been deleted so far. */
void holo_defer_erasure(Relation relation);

/*
 * If such a request is due, rewrites the runs that have dead rows and returns true. The caller must
 * then rewrite the objects that they shared with other runs, in the same transaction.
 */
bool holo_resume_erasure(Relation relation, HoloOutlet *outlet, HoloPace pace);
