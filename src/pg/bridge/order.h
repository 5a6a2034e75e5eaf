/* PostgreSQL's sort orders in a form that threads can use. */
#pragma once

#include "postgres.h"

#include "core/vector/value.h"

/*
 * Whether holo_value_compare can stand for the type's default B-tree order under a collation. If
 * so, fills `order`, which lasts as long as the current memory context.
 */
bool holo_order_of(Oid type, Oid collation, HoloOrder *order);
