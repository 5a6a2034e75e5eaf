#include "pg/translate/elements.h"

#include "access/tupmacs.h"
#include "utils/lsyscache.h"

#include "pg/bridge/datum.h"
#include "pg/bridge/order.h"

bool holo_element_type_of(Oid array_type, HoloElementType *element)
{
    Oid type = get_base_element_type(array_type);
    if (!OidIsValid(type))
        return false;
    int16 length;
    bool is_by_value;
    char alignment;
    get_typlenbyvalalign(type, &length, &is_by_value, &alignment);
    *element = (HoloElementType){type, holo_datum_type(type).type, length,
                                 (uint8)att_align_nominal(1, alignment)};
    return length >= -1;
}

bool holo_query_order_of(Oid type, Oid collation, HoloOrder *order)
{
    return holo_order_of(type, collation, order);
}
