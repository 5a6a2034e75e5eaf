/* What EXPLAIN shows of holo's nodes. */
#pragma once

#include "core/exec/profile.h"
#include "pg/compat/plan.h"
#include "pg/plan/spec.h"

void holo_explain_spec(const HoloSpec *spec, bool names_table, ExplainState *explain);
void holo_explain_profile(const HoloSpec *spec, const HoloProfile *profile, ExplainState *explain);
void holo_explain_resources(const HoloProfile *profile, ExplainState *explain);

/* Cuts an expression loose from its plan, so that it can be shown as one over a single table. */
Node *holo_detach(Node *node, void *context);
