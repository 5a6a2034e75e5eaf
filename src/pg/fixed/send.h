/* Sending rows to the client, with the common types written straight into the message. */
#pragma once

#include "postgres.h"

#include "executor/execdesc.h"

/*
 * A receiver, for one run of the query, that sends the same bytes as its own. That one is returned
 * unless it is PostgreSQL's for a client that needs no conversion of text.
 */
DestReceiver *holo_quick_receiver(const QueryDesc *query);
