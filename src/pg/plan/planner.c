#include "pg/plan/planner.h"

void holo_planner_init(void)
{
}
