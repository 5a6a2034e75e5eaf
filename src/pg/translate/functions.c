#include "pg/translate/functions.h"

#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"

#include "pg/compat/expr.h"
#include "pg/translate/elements.h"
#include "pg/translate/shape.h"

static const HoloFunction *look_up(Oid oid)
{
    static const HoloFunction *const tables[] = {holo_comparisons, holo_number_functions,
                                                 holo_string_functions, holo_time_functions,
                                                 holo_nested_functions};
    for (size_t i = 0; i < lengthof(tables); i++)
        for (const HoloFunction *function = tables[i]; OidIsValid(function->oid); function++)
            if (function->oid == oid)
                return function;
    return NULL;
}

static bool suits_arguments(unsigned traits, List *arguments, bool in_case)
{
    ListCell *cell;
    foreach (cell, arguments) {
        int index = foreach_current_index(cell);
        if (index < 4 && (traits & HOLO_CONSTANT_1ST << index) != 0 &&
            holo_expr_varies(lfirst(cell), in_case))
            return false;
        if ((traits & HOLO_PRINTABLE) != 0 && !holo_is_printable(exprType(lfirst(cell))))
            return false;
    }
    return true;
}

static bool suits_locale(unsigned traits, List *arguments, Oid collation)
{
    HoloOrder order;
    if ((traits & HOLO_DETERMINISTIC) != 0 &&
        !(OidIsValid(collation) && holo_locale_of(collation).is_deterministic))
        return false;
    if ((traits & HOLO_ORDERED) != 0 &&
        !holo_query_order_of(exprType(linitial(arguments)), collation, &order))
        return false;
    if ((traits & HOLO_EQUATED) != 0 &&
        holo_key_form_of(exprType(linitial(arguments)), -1, collation) == HOLO_NO_KEY)
        return false;
    return GetDatabaseEncoding() == PG_UTF8 ||
           ((traits & HOLO_UTF8) == 0 &&
            ((traits & HOLO_SIMPLE_TEXT) == 0 || pg_database_encoding_max_length() == 1));
}

static const HoloFunction *entry_for(Expr *call)
{
    if (IsA(call, MinMaxExpr))
        return holo_extreme_for((MinMaxExpr *)call);
    if (IsA(call, CoerceViaIO))
        return holo_text_cast_for((CoerceViaIO *)call);
    if (holo_subscripted_match(call) != NULL)
        return holo_match_element_function();
    if (IsA(call, SubscriptingRef) || IsA(call, ArrayExpr) || IsA(call, ArrayCoerceExpr))
        return holo_nested_function_for(call);
    return look_up(holo_function_of(call));
}

const HoloFunction *holo_function_for(Expr *call, bool in_case)
{
    const HoloFunction *function = entry_for(call);
    if (function == NULL || (function->traits & ~HOLO_CAN_FAIL) == 0)
        return function;
    List *arguments = holo_operands_of(call);
    return suits_arguments(function->traits, arguments, in_case) &&
                   suits_locale(function->traits, arguments, holo_collation_of(call))
               ? function
               : NULL;
}

const HoloExpr *holo_bind_identity(const HoloBinding *binding)
{
    return binding->node->arguments[0];
}
