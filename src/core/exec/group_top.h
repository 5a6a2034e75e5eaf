/* Spares a window the rows that cannot rank among the first of their partition. */
#pragma once

#include "core/exec/window.h"

/* The source's rows, but for some of those that `plan->top` others precede in their partition. */
HoloOperator *holo_group_top_operator(HoloOperator *source, const HoloWindowPlan *plan);
