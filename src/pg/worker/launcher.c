#include "pg/worker/launcher.h"

#include "pg/bridge/jobs.h"
#include "pg/bridge/wakeup.h"

void holo_launcher_init(void)
{
    holo_jobs_init();
    holo_wakeup_init();
}
