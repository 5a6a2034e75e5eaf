/* The vector engine's settings. */
#pragma once

#include "postgres.h"

typedef enum HoloVectorized {
    HOLO_VECTORIZED_OFF,
    HOLO_VECTORIZED_ON,
    HOLO_VECTORIZED_REQUIRE,
} HoloVectorized;

typedef struct HoloSettings {
    int enable_vectorized; /* a HoloVectorized */
    int simd;              /* the highest HoloSimd to use */
    int max_threads;       /* 0 for all that are free */
    int max_memory_kb;     /* 0 for all that is free */
    int role_threads;      /* 0 for no cap */
    int role_memory_kb;    /* likewise */
    int total_threads;
    int total_memory_kb;
} HoloSettings;

extern HoloSettings holo_settings;

void holo_settings_init(void);
