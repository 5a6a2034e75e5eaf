/* Numbers that stand for the values of some keys, of any types. */
#pragma once

#include "core/exec/operator.h"

typedef enum HoloNumberingColumn {
    HOLO_NUMBER,
    HOLO_IS_FIRST, /* true for just one row of each number */
    HOLO_FIRST_NUMBERED_COLUMN,
} HoloNumberingColumn;

/*
 * The columns above, and then `columns`, of which the first `key_count` are the keys. Rows that
 * share a number have the same bits in their keys, NULLs too. Such rows mostly do share one, but
 * not once memory is short. A row that fails any of `conditions` has NULL for its number.
 */
HoloOperator *holo_numbering_operator(HoloOperator *source, HoloExprList columns,
                                      uint32_t key_count, HoloExprList conditions);
