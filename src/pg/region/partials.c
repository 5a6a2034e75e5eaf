#include "pg/region/partials.h"

#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/region/binder.h"

/* The exact sum that an aggregate is, or divides; otherwise InvalidOid. */
static Oid sum_within(Oid function)
{
    static const Oid sums[][2] = {{F_SUM_INT2, F_AVG_INT2},
                                  {F_SUM_INT4, F_AVG_INT4},
                                  {F_SUM_INT8, F_AVG_INT8},
                                  {F_SUM_NUMERIC, F_AVG_NUMERIC}};
    for (size_t i = 0; i < lengthof(sums); i++)
        if (function == sums[i][0] || function == sums[i][1])
            return sums[i][0];
    return InvalidOid;
}

bool holo_has_partials(const Aggref *call)
{
    return holo_is_extreme(call) ||
           (call->aggdistinct == NIL &&
            (holo_is_count(call) || OidIsValid(sum_within(call->aggfnoid))));
}

/* The sum, as a numeric, of what another function gives for each of the finer groups. */
static Expr *total_of(HoloPartials *partials, const Aggref *call, Oid function)
{
    bool is_numeric = function == F_SUM_INT8 || function == F_SUM_NUMERIC;
    Aggref *part = copyObjectImpl(call);
    part->aggfnoid = function;
    part->aggtype = is_numeric ? NUMERICOID : INT8OID;
    Expr *total = holo_make_aggregate(is_numeric ? F_SUM_NUMERIC : F_SUM_INT8, NUMERICOID,
                                      partials->of_rows(partials, part));
    return partials->of_groups(partials, (Aggref *)total);
}

Expr *holo_combine_partials(HoloPartials *partials, const Aggref *call)
{
    if (holo_is_extreme(call)) {
        Aggref *again = copyObjectImpl(call);
        Expr *part = partials->of_rows(partials, copyObjectImpl(call));
        linitial_node(TargetEntry, again->args)->expr = part;
        again->aggargtypes = list_make1_oid(exprType((Node *)part));
        again->aggfilter = NULL;
        return partials->of_groups(partials, again);
    }
    Oid sum = sum_within(call->aggfnoid);
    if (OidIsValid(sum) && sum != call->aggfnoid)
        return holo_call(F_NUMERIC_DIV, NUMERICOID, total_of(partials, call, sum),
                         total_of(partials, call, F_COUNT_ANY));
    Expr *total = total_of(partials, call, call->aggfnoid);
    if (call->aggtype == NUMERICOID)
        return total;
    Expr *narrow = holo_call(F_INT8_NUMERIC, INT8OID, total, NULL);
    return holo_is_count(call) ? holo_choose(holo_is_not_null(total), narrow, holo_bigint(0))
                               : narrow;
}
