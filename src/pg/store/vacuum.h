/* VACUUM: prunes and freezes heap pages, folds anchors, and cleans indexes. It does not flush. */
#pragma once

#include "postgres.h"

#include "commands/vacuum.h"

void holo_vacuum(Relation relation, VacuumParams *params, BufferAccessStrategy strategy);
