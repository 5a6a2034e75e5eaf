/* What the core must know of values that hold other values: arrays and jsonb. */
#pragma once

#include "postgres.h"

#include "core/expr/key.h"

/* How the elements of an array type are stored. False for any other type. */
bool holo_element_type_of(Oid array_type, HoloElementType *element);

/* The same, with the form of their keys, which may be HOLO_NO_KEY. It leaves `order` zeroed. */
bool holo_elements_of(Oid array_type, Oid collation, HoloElements *elements);

/* `modifier` is -1 unless every value is sure to obey it. */
HoloKeyForm holo_key_form_of(Oid type, int32 modifier, Oid collation);

/* For a type that has keys: a quick order that ties just those values that are equal. */
HoloOrder holo_equality_order_of(Oid type);

/* As holo_order_of, for the sorts of queries: it also knows arrays and jsonb. */
bool holo_query_order_of(Oid type, Oid collation, HoloOrder *order);
