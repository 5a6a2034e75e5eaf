#include "pg/plan/foreign_path.h"

#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"

#include "pg/compat/foreign.h"
#include "pg/compat/plan.h"
#include "pg/foreign/estimate.h"
#include "pg/plan/scan_path.h"

static void estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid oid)
{
    Relation relation = table_open(oid, NoLock);
    rel->tuples = holo_estimate_foreign_rows(relation);
    table_close(relation, NoLock);
    set_baserel_size_estimates(root, rel);
}

static void add_paths(PlannerInfo *root, RelOptInfo *rel, Oid oid pg_attribute_unused())
{
    Cost startup = HOLO_STARTUP_COST + rel->baserestrictcost.startup;
    Cost per_tuple = cpu_tuple_cost + rel->baserestrictcost.per_tuple;
    add_path(rel, holo_foreign_path(root, rel, startup, startup + per_tuple * rel->tuples));
}

static ForeignScan *plan_scan(PlannerInfo *root, RelOptInfo *rel, Oid oid,
                              ForeignPath *path pg_attribute_unused(), List *targets, List *clauses,
                              Plan *outer)
{
    List *conditions = extract_actual_clauses(clauses, false);
    Node *cursor = NULL;
    ListCell *cell;
    foreach (cell, conditions)
        if (IsA(lfirst(cell), CurrentOfExpr))
            cursor = lfirst(cell);
    conditions = list_delete_ptr(conditions, cursor);

    /* The targets may be all the table's columns, whether or not they are used. */
    HoloSpec spec = holo_scan_spec(root, rel);
    Relation relation = table_open(oid, NoLock);
    spec.outputs = holo_columns_read((Node *)list_make2(rel->reltarget->exprs, conditions),
                                     rel->relid, RelationGetDescr(relation));
    table_close(relation, NoLock);
    return make_foreignscan(targets, conditions, rel->relid, NIL,
                            list_make2(holo_spec_to_list(&spec), cursor), NIL, NIL, outer);
}

void holo_install_foreign_planning(FdwRoutine *routine)
{
    routine->GetForeignRelSize = estimate_size;
    routine->GetForeignPaths = add_paths;
    routine->GetForeignPlan = plan_scan;
}

bool holo_plans_foreign_table(Relation relation)
{
    return GetFdwRoutineForRelation(relation, false)->GetForeignPlan == plan_scan;
}
