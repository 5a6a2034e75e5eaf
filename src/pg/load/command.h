/* Takes COPY FROM from the utility hook, without hiding it from libraries that were loaded first.
 */
#pragma once

#include "pg/bridge/utility_call.h"

/* `next` is the hook that holo's passes statements to. */
void holo_copy_command_init(ProcessUtility_hook_type next);

void holo_run_copy_from(const HoloUtilityCall *call);
