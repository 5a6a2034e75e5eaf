/* Operators with one lane, in which a table's rows come in their stored order. */
#pragma once

#include "core/exec/operator.h"

/* The rows of a source, lane after lane. */
HoloOperator *holo_serial_operator(HoloOperator *source);

/* The outputs of such a source, and then the row's number, from 1, in `count` more columns. */
HoloOperator *holo_row_number_operator(HoloOperator *source, HoloExprList outputs, uint32_t count);
