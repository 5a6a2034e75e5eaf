/* Work that is done only if some other operator has a row. */
#pragma once

#include "core/exec/operator.h"

/* The same rows. It may be opened early, by a gate, and then keeps its first ones until read. */
HoloOperator *holo_witness_operator(HoloOperator *source);

/* The same rows if the witness has any. Otherwise none, and the source is never opened. */
HoloOperator *holo_gate_operator(HoloOperator *source, HoloOperator *witness);
