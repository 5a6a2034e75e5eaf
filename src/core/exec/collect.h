/* A sink that projects its rows and keeps them all, in no order. */
#pragma once

#include "core/exec/pipeline.h"

/* `result` serves the rows once the sink has them all. */
HoloSink *holo_collect_create(HoloQueryRun *run, HoloExprList outputs, HoloResult **result);
