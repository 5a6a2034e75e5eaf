/* Moving what every snapshot agrees on into the manifest. For the table's maintainer. */
#pragma once

#include "pg/store/page.h"

/* Freezes the loads that committed before `horizon`, and drops the aborted ones. */
void holo_settle_loads(Relation relation, TransactionId horizon);

/* Puts the rows deleted before `horizon` in delete vectors, and removes the idle anchors. */
void holo_fold_anchors(Relation relation, TransactionId horizon, HoloPace pace);

/* Removes the anchors that were folded up to an epoch that is safe. */
void holo_remove_folded_anchors(Relation relation, uint32 safe_epoch);
