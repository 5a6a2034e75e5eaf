#include "pg/plan/spec.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/value.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"

enum Field {
    RELATIONS,
    FLAGS,
    CONDITIONS,
    KEYS,
    HAVING,
    OUTPUTS,
    SORT_KEYS,
    BOUNDS,
    GUARDS,
};

List *holo_spec_to_list(const HoloSpec *spec)
{
    List *list = list_make5(lcons_oid(spec->relation, list_copy(spec->leaves)),
                            list_make2_int(spec->is_grouped, spec->has_row_ids), spec->conditions,
                            spec->keys, spec->having);
    return list_concat(list, list_make4(spec->outputs, spec->sort_keys,
                                        list_make2(spec->limit, spec->offset), spec->guards));
}

HoloSpec holo_spec_from_list(const List *list)
{
    return (HoloSpec){
        .relation = linitial_oid(list_nth(list, RELATIONS)),
        .leaves = list_copy_tail(list_nth(list, RELATIONS), 1),
        .guards = list_nth(list, GUARDS),
        .conditions = list_nth(list, CONDITIONS),
        .is_grouped = linitial_int(list_nth(list, FLAGS)),
        .keys = list_nth(list, KEYS),
        .having = list_nth(list, HAVING),
        .outputs = list_nth(list, OUTPUTS),
        .has_row_ids = lsecond_int(list_nth(list, FLAGS)),
        .sort_keys = list_nth(list, SORT_KEYS),
        .limit = linitial(list_nth(list, BOUNDS)),
        .offset = lsecond(list_nth(list, BOUNDS)),
    };
}

List *holo_columns_read(Node *exprs, Index varno, TupleDesc descriptor)
{
    Bitmapset *needed = NULL;
    pull_varattnos(exprs, varno, &needed);
    bool needs_all = bms_is_member(-FirstLowInvalidHeapAttributeNumber, needed);
    List *columns = NIL;
    for (int i = 0; i < descriptor->natts; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(descriptor, i);
        if (!column->attisdropped &&
            (needs_all || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, needed)))
            columns = lappend(columns, makeVar(1, column->attnum, column->atttypid,
                                               column->atttypmod, column->attcollation, 0));
    }
    return columns;
}

List *holo_spec_exprs(const HoloSpec *spec)
{
    return list_make5(spec->conditions, spec->keys, spec->having, spec->outputs,
                      list_make3(spec->limit, spec->offset, spec->guards));
}

static bool find_params(Node *node, void *found)
{
    if (node == NULL)
        return false;
    if (IsA(node, Param))
        *(List **)found = lappend(*(List **)found, node);
    return expression_tree_walker(node, find_params, found);
}

void holo_declare_exprs(PlannerInfo *root, CustomScan *scan, List *exprs)
{
    find_params((Node *)exprs, &scan->custom_exprs);
    extract_query_dependencies_walker((Node *)exprs, root);
}
