/* Putting a node into an executor that has started, but not yet run. */
#pragma once

#include "postgres.h"

#include "nodes/extensible.h"

/*
 * Puts a node of `size` bytes between `parent` and its outer child, which becomes the node's own.
 * It must give rows like that child's, and is never scanned again. The statement's plan stays as it
 * is, so a recheck at READ COMMITTED runs without the node. `methods` needs no Begin or End.
 */
CustomScanState *holo_interpose(PlanState *parent, const CustomExecMethods *methods, size_t size);
