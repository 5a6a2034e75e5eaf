#include "pg/kv/settings.h"

#include <limits.h>

#include "utils/guc.h"

#include "core/base/machine.h"

HoloKvSettings holo_kv_settings;

void holo_kv_settings_init(void)
{
    HoloKvSettings *settings = &holo_kv_settings;
    DefineCustomIntVariable("holo.kv_port", "Sets the TCP port that serves Redis's protocol.",
                            "0 turns it off.", &settings->port, 0, 0, PG_UINT16_MAX, PGC_POSTMASTER,
                            0, NULL, NULL, NULL);
    DefineCustomStringVariable("holo.kv_listen_addresses", "Sets the addresses of the Redis port.",
                               NULL, &settings->listen_addresses, "localhost", PGC_POSTMASTER,
                               GUC_LIST_INPUT, NULL, NULL, NULL);
    DefineCustomStringVariable("holo.kv_database", "Sets the database that the Redis port serves.",
                               NULL, &settings->database, "postgres", PGC_POSTMASTER, 0, NULL, NULL,
                               NULL);

    /* They count toward max_worker_processes, which is 8 by default. */
    int workers = Max(1, Min(holo_machine_cores() / 2, 2));
    DefineCustomIntVariable("holo.kv_workers", "Sets the processes that serve the Redis port.",
                            NULL, &settings->workers, workers, 1, HOLO_KV_MOST_WORKERS,
                            PGC_POSTMASTER, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.kv_max_connections", "Sets the connections to the Redis port.",
                            NULL, &settings->max_connections, 16384, 1, 1000000, PGC_SIGHUP, 0,
                            NULL, NULL, NULL);
    DefineCustomIntVariable("holo.kv_rate_limit", "Sets each role's Redis commands a second.",
                            "0 means no limit.", &settings->rate_limit, 0, 0, INT_MAX, PGC_SUSET, 0,
                            NULL, NULL, NULL);
    DefineCustomBoolVariable("holo.kv_require_tls", "Refuses Redis connections without TLS.", NULL,
                             &settings->requires_tls, false, PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("holo.kv_io_uring", "Serves the Redis port through io_uring.",
                             "Otherwise, or if the kernel refuses it, epoll serves.",
                             &settings->uses_io_uring, true, PGC_POSTMASTER, 0, NULL, NULL, NULL);
}
