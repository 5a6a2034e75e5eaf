/* What EXPLAIN shows of holo's nodes. */
#pragma once

#include "core/exec/profile.h"
#include "pg/compat/plan.h"
#include "pg/plan/spec.h"

void holo_explain_spec(const HoloSpec *spec, bool names_table, ExplainState *explain);
void holo_explain_profile(const HoloSpec *spec, const HoloProfile *profile, ExplainState *explain);
