/* What the core must know of values that hold other values: arrays and jsonb. */
#pragma once

#include "postgres.h"

#include "core/vector/array.h"

/* How the elements of an array type are stored. False for any other type. */
bool holo_element_type_of(Oid array_type, HoloElementType *element);

/* As holo_order_of, for the sorts of queries: it also knows arrays and jsonb. */
bool holo_query_order_of(Oid type, Oid collation, HoloOrder *order);
