#include "pg/bridge/settings.h"

#include <limits.h>

#include "utils/guc.h"

#include "core/base/machine.h"
#include "core/base/simd.h"
#include "core/base/threads.h"

#define LEAST_TOTAL_MEMORY_KB (16 * 1024)

HoloSettings holo_settings;

static const struct config_enum_entry vectorized_options[] = {
    {"off", HOLO_VECTORIZED_OFF, false},
    {"on", HOLO_VECTORIZED_ON, false},
    {"require", HOLO_VECTORIZED_REQUIRE, false},
    {"false", HOLO_VECTORIZED_OFF, true},
    {"true", HOLO_VECTORIZED_ON, true},
    {"no", HOLO_VECTORIZED_OFF, true},
    {"yes", HOLO_VECTORIZED_ON, true},
    {"0", HOLO_VECTORIZED_OFF, true},
    {"1", HOLO_VECTORIZED_ON, true},
    {NULL, 0, false},
};

static const struct config_enum_entry simd_options[] = {
    {"portable", HOLO_SIMD_PORTABLE, false},
    {"avx2", HOLO_SIMD_AVX2, false},
    {"avx512", HOLO_SIMD_AVX512, false},
    {NULL, 0, false},
};

static void assign_simd(int ceiling, void *extra pg_attribute_unused())
{
    holo_simd_choose((HoloSimd)ceiling);
}

void holo_settings_init(void)
{
    HoloSettings *settings = &holo_settings;
    *settings = (HoloSettings){
        .enable_vectorized = HOLO_VECTORIZED_ON,
        .simd = HOLO_SIMD_AVX512,
        .total_threads = Min(holo_machine_cores(), HOLO_MAX_WORKERS),
        .total_memory_kb =
            (int)Min(Max(holo_machine_memory() / 4 / 1024, LEAST_TOTAL_MEMORY_KB), INT_MAX),
    };

    DefineCustomEnumVariable("holo.enable_vectorized", "Runs queries in the vector engine.",
                             "\"require\" makes it an error when a part cannot be vectorized.",
                             &settings->enable_vectorized, settings->enable_vectorized,
                             vectorized_options, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomEnumVariable("holo.simd", "Sets the widest instruction set that holo may use.",
                             "holo uses none that the CPU lacks.", &settings->simd, settings->simd,
                             simd_options, PGC_USERSET, GUC_EXPLAIN, NULL, assign_simd, NULL);
    DefineCustomIntVariable("holo.max_threads", "Sets the threads that one query may use.",
                            "0 means all that are free.", &settings->max_threads, 0, 0,
                            HOLO_MAX_WORKERS, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.max_memory", "Sets the memory that one query may use.",
                            "0 means all that is free.", &settings->max_memory_kb, 0, 0, INT_MAX,
                            PGC_USERSET, GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.role_threads", "Sets the threads that a role's sessions share.",
                            "0 means no cap.", &settings->role_threads, 0, 0, INT_MAX, PGC_SUSET,
                            GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.role_memory", "Sets the memory that a role's sessions share.",
                            "0 means no cap.", &settings->role_memory_kb, 0, 0, INT_MAX, PGC_SUSET,
                            GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.total_threads", "Sets the threads that all queries share.", NULL,
                            &settings->total_threads, settings->total_threads, 1, INT_MAX,
                            PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.total_memory", "Sets the memory that all queries share.", NULL,
                            &settings->total_memory_kb, settings->total_memory_kb,
                            LEAST_TOTAL_MEMORY_KB, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL,
                            NULL);
}
