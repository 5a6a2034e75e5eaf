#include "pg/foreign/foreign.h"

#include "pg/foreign/types.h"

void holo_foreign_init(void)
{
    holo_lake_types_init();
}
