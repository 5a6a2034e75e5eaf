#include "pg/region/planner.h"

#include "postgres.h"

#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "pg/bridge/settings.h"
#include "pg/fixed/fixed.h"
#include "pg/plan/scan_path.h"
#include "pg/plan/upper_path.h"
#include "pg/region/path.h"
#include "pg/region/rewrite.h"

static set_rel_pathlist_hook_type next_scan_hook;
static create_upper_paths_hook_type next_upper_hook;

static planner_hook_type next_planner;

static bool is_enabled(void)
{
    return holo_settings.enable_vectorized != HOLO_VECTORIZED_OFF;
}

static void add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
    if (next_scan_hook != NULL)
        next_scan_hook(root, rel, index, entry);
    holo_set_region_path(root, rel, entry);
    if (is_enabled() && !IS_DUMMY_REL(rel) && holo_is_holo_scan(entry))
        holo_add_scan_path(root, rel);
}

static void add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                            RelOptInfo *output, void *extra)
{
    if (next_upper_hook != NULL)
        next_upper_hook(root, stage, input, output, extra);
    if (is_enabled())
        holo_add_upper_path(root, stage, output, extra);
}

static PlannedStmt *plan_statement(Query *query, const char *text, int options,
                                   ParamListInfo parameters)
{
    planner_hook_type next = next_planner != NULL ? next_planner : standard_planner;
    PlannedStmt *fixed = holo_settings.enable_vectorized == HOLO_VECTORIZED_ON
                             ? holo_fixed_plan(next, query, text, options, parameters)
                             : NULL;
    if (fixed != NULL)
        return fixed;
    return is_enabled() ? holo_plan_statement(next, query, text, options, parameters)
                        : next(query, text, options, parameters);
}

void holo_planner_init(void)
{
    next_planner = planner_hook;
    planner_hook = plan_statement;
    next_scan_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_scan_paths;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = add_upper_paths;
}
