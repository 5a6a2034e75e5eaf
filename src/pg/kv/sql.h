/* Statements that commands run as the current role. Their plans are kept. */
#pragma once

#include "postgres.h"

#include "catalog/pg_type_d.h"

#include "core/vector/value.h"

typedef enum HoloKvMode {
    HOLO_KV_READS,     /* through an index, with the batch's snapshot */
    HOLO_KV_READS_ALL, /* a whole table, which the vector engine may take */
    HOLO_KV_WRITES,
    HOLO_KV_WRITES_ALL,
} HoloKvMode;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): only a few exist at a time
typedef struct HoloKvParameter {
    Oid type;
    Datum value;
    bool is_null;
} HoloKvParameter;

typedef struct HoloKvStatement {
    const char *text;
    HoloKvMode mode;
    const HoloKvParameter *parameters;
    int parameter_count;

    /* Gets each row, in the caller's memory context. It must copy what it keeps. May be NULL. */
    void (*take)(void *context, const Datum *values, const bool *nulls);
    void *context;
} HoloKvStatement;

/* Returns how many rows it gave or changed. */
uint64 holo_kv_sql(const HoloKvStatement *statement);

/* For `take`, with an int64 as the context. */
void holo_kv_take_integer(void *context, const Datum *values, const bool *nulls);

/* A bytea. NULL data gives a NULL. */
HoloKvParameter holo_kv_bytes_parameter(HoloBytes bytes);

/* A copy of a bytea's contents. */
HoloBytes holo_kv_bytes_of(Datum value);

#define HOLO_KV_PARAMETERS(...)                                                                    \
    .parameters = (HoloKvParameter[]){__VA_ARGS__},                                                \
    .parameter_count = sizeof((HoloKvParameter[]){__VA_ARGS__}) / sizeof(HoloKvParameter)

#define HOLO_KV_INT8(number) ((HoloKvParameter){.type = INT8OID, .value = Int64GetDatum(number)})
