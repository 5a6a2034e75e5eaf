/* The xid before which every snapshot agrees. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/*
 * As GetOldestNonRemovableTransactionId, which it calls. But where it can tell, it leaves out this
 * backend's snapshot if that will read nothing, and its view of other databases' transactions.
 */
TransactionId holo_horizon(Relation relation);

/* Waits briefly for the horizon to pass what committed before the current statement. */
void holo_horizon_await(Relation relation);
