#pragma once

#include "postgres.h"

#include "utils/rel.h"

/*
 * As GetOldestNonRemovableTransactionId, which it calls. But where it can tell, it does not let
 * this backend's own snapshot count the transactions of other databases.
 */
TransactionId holo_horizon(Relation relation);
