#include "pg/fixed/operand.h"

#include "executor/executor.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool is_widening(const FuncExpr *call)
{
    return call->funcid == F_INT8_INT4 || call->funcid == F_INT8_INT2 ||
           call->funcid == F_INT4_INT2;
}

bool holo_is_plain(const Expr *expr)
{
    switch (nodeTag(expr)) {
    case T_Const:
        return true;
    case T_Param:
        return ((const Param *)expr)->paramkind == PARAM_EXTERN;
    case T_RelabelType:
        return holo_is_plain(((const RelabelType *)expr)->arg);
    case T_FuncExpr:
        return is_widening((const FuncExpr *)expr) &&
               holo_is_plain(linitial(((const FuncExpr *)expr)->args));
    default:
        return false;
    }
}

bool holo_is_plain_array(const Expr *expr)
{
    if (!IsA(expr, ArrayExpr) || ((const ArrayExpr *)expr)->multidims)
        return false;
    ListCell *cell;
    foreach (cell, ((const ArrayExpr *)expr)->elements)
        if (!holo_is_plain(lfirst(cell)))
            return false;
    return true;
}

static bool parameter_value(const Param *parameter, ParamListInfo list, bool is_planning,
                            NullableDatum *result)
{
    if (parameter->paramkind != PARAM_EXTERN || list == NULL || parameter->paramid <= 0 ||
        parameter->paramid > list->numParams)
        return false;
    ParamExternData workspace;
    const ParamExternData *data =
        list->paramFetch != NULL
            ? list->paramFetch(list, parameter->paramid, is_planning, &workspace)
            : &list->params[parameter->paramid - 1];
    if (data->ptype != parameter->paramtype ||
        (is_planning && (data->pflags & PARAM_FLAG_CONST) == 0))
        return false;
    *result = (NullableDatum){data->value, data->isnull};
    return true;
}

static bool evaluate(const Expr *expr, ParamListInfo list, bool is_planning, NullableDatum *result)
{
    if (IsA(expr, Const)) {
        const Const *constant = (const Const *)expr;
        *result = (NullableDatum){constant->constvalue, constant->constisnull};
        return true;
    }
    if (IsA(expr, Param))
        return parameter_value((const Param *)expr, list, is_planning, result);
    if (IsA(expr, RelabelType))
        return evaluate(((const RelabelType *)expr)->arg, list, is_planning, result);

    const FuncExpr *cast = (const FuncExpr *)expr;
    if (!IsA(expr, FuncExpr) || !is_widening(cast) ||
        !evaluate(linitial(cast->args), list, is_planning, result))
        return false;
    result->value = Int64GetDatum(cast->funcid == F_INT8_INT4 ? DatumGetInt32(result->value)
                                                              : DatumGetInt16(result->value));
    return true;
}

bool holo_planned_value(const Expr *expr, ParamListInfo parameters, NullableDatum *result)
{
    return evaluate(expr, parameters, true, result);
}

NullableDatum holo_operand_value(PlanState *node, Expr *expr)
{
    NullableDatum result;
    if (evaluate(expr, node->state->es_param_list_info, false, &result))
        return result;
    if (node->ps_ExprContext == NULL)
        ExecAssignExprContext(node->state, node);
    result.value = ExecEvalExpr(ExecInitExpr(expr, node), node->ps_ExprContext, &result.isnull);
    return result;
}

int holo_array_elements(Datum array, Datum **values, bool **nulls)
{
    ArrayType *flat = (ArrayType *)DatumGetPointer(array);
    int16 length;
    bool is_by_value;
    char alignment;
    int count;
    get_typlenbyvalalign(ARR_ELEMTYPE(flat), &length, &is_by_value, &alignment);
    deconstruct_array(flat, ARR_ELEMTYPE(flat), length, is_by_value, alignment, values, nulls,
                      &count);
    return count;
}
