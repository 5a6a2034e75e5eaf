/*
 * The result of a plan that neither aggregates nor sorts: its rows in stored order, computed only a
 * little ahead of the reader. An error waits until the reader reaches the row that causes it.
 */
#pragma once

#include "core/exec/scan.h"

HoloResult *holo_stream_create(HoloQueryRun *run, HoloScan *scan, const HoloPlan *plan);
