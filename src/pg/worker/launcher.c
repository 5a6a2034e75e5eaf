#include "pg/worker/launcher.h"

void holo_launcher_init(void)
{
}
