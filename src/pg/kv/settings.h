/* The Redis port's settings. */
#pragma once

#include "postgres.h"

#define HOLO_KV_MOST_WORKERS 64

typedef struct HoloKvSettings {
    int port; /* 0 for off */
    char *listen_addresses;
    char *database;
    int workers;
    int max_connections;
    int rate_limit; /* 0 for none */
    bool requires_tls;
    bool uses_io_uring;
} HoloKvSettings;

extern HoloKvSettings holo_kv_settings;

void holo_kv_settings_init(void);
