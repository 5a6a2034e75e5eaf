#include "pg/translate/elements.h"

#include "access/tupmacs.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "core/vector/nested_order.h"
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

bool holo_elements_of(Oid array_type, Oid collation, HoloElements *elements)
{
    *elements = (HoloElements){.form = HOLO_NO_KEY};
    if (!holo_element_type_of(array_type, &elements->type))
        return false;
    if (!type_is_array_domain(elements->type.oid))
        elements->form = holo_key_form_of(elements->type.oid, -1, collation);
    return true;
}

/* Strings within jsonb follow the database's collation. */
static bool document_order(Oid collation, HoloOrder *order)
{
    HoloOrder *strings = palloc(sizeof *strings);
    *order = (HoloOrder){holo_compare_documents, strings};
    return holo_order_of(TEXTOID, collation, strings);
}

/* Even where it returns false, the order tells unequal words and bytes apart. */
static bool order_of(Oid type, Oid collation, Oid document_collation, HoloOrder *order)
{
    if (holo_order_of(type, collation, order))
        return true;
    Oid base = getBaseType(type);
    if (base == JSONBOID)
        return document_order(document_collation, order);
    HoloArrayOrder *array = palloc0(sizeof *array);
    if (!holo_element_type_of(base, &array->type))
        return false;
    *order = (HoloOrder){holo_compare_arrays, array};
    return order_of(array->type.oid, collation, document_collation, &array->elements);
}

HoloOrder holo_equality_order_of(Oid type)
{
    HoloOrder order;
    order_of(type, C_COLLATION_OID, C_COLLATION_OID, &order);
    return order;
}

bool holo_query_order_of(Oid type, Oid collation, HoloOrder *order)
{
    return order_of(type, collation, DEFAULT_COLLATION_OID, order);
}
