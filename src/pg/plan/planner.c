#include "pg/plan/planner.h"

#include "postgres.h"

#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "pg/bridge/settings.h"
#include "pg/plan/scan_path.h"
#include "pg/plan/upper_path.h"

static set_rel_pathlist_hook_type next_scan_hook;
static create_upper_paths_hook_type next_upper_hook;

static bool is_enabled(void)
{
    return holo_settings.enable_vectorized != HOLO_VECTORIZED_OFF;
}

static void add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
    if (next_scan_hook != NULL)
        next_scan_hook(root, rel, index, entry);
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

void holo_planner_init(void)
{
    next_scan_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_scan_paths;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = add_upper_paths;
}
