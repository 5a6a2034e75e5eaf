/* The module's entry point. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "pg/bridge/host.h"
#include "pg/bridge/settings.h"
#include "pg/fixed/fixed.h"
#include "pg/foreign/foreign.h"
#include "pg/cold/rights.h"
#include "pg/cold/server.h"
#include "pg/cold/stub.h"
#include "pg/kv/kv.h"
#include "pg/node/node.h"
#include "pg/region/planner.h"
#include "pg/query/node.h"
#include "pg/tam/handler.h"
#include "pg/tam/utility.h"
#include "pg/upsert/node.h"
#include "pg/worker/launcher.h"

#pragma GCC visibility push(default)
PG_MODULE_MAGIC;
void _PG_init(void); // NOLINT(bugprone-reserved-identifier)
#pragma GCC visibility pop

void _PG_init(void) // NOLINT(bugprone-reserved-identifier)
{
    if (!process_shared_preload_libraries_in_progress)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("holo must be loaded through \"shared_preload_libraries\""),
                        errhint("Add holo to \"shared_preload_libraries\" in postgresql.conf, and "
                                "restart the server.")));

    holo_settings_init();
    holo_fixed_init();
    holo_host_init();
    holo_storage_init();
    holo_utility_init();
    holo_foreign_init();
    holo_servers_init();
    holo_node_init();
    holo_query_node_init();
    holo_planner_init();
    holo_upsert_init();
    holo_stubs_init();
    holo_cold_guards_init();
    holo_launcher_init();
    holo_kv_init();
    MarkGUCPrefixReserved("holo");
}
