/* The planner hooks that offer holo's paths. */
#pragma once

void holo_planner_init(void);
