/* Makes the result of array_agg, on any thread. */
#pragma once

#include "postgres.h"

#include "core/exec/window.h"

/* It lasts as long as the current memory context. */
const HoloPacker *holo_array_packer(Oid element_type);
