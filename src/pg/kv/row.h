/* A row of holo.kv: a key, or one member of a collection that is spread over rows. */
#pragma once

#include "postgres.h"

#include "storage/itemptr.h"

#include "core/resp/identity.h"
#include "core/resp/packed.h"
#include "pg/kv/sql.h"

typedef enum HoloKvColumn {
    HOLO_KV_DB,
    HOLO_KV_KEY,
    HOLO_KV_FIELD,
    HOLO_KV_TYPE,
    HOLO_KV_EXPIRES,
    HOLO_KV_MEMBERS,
    HOLO_KV_SCORE,
    HOLO_KV_VALUE,
    HOLO_KV_SLOT,
    HOLO_KV_ID,
    HOLO_KV_COLUMNS,
} HoloKvColumn;

typedef struct HoloKvRow {
    HoloKvId id;
    int db;
    HoloBytes key;
    HoloBytes field; /* NULL data in a key's row */

    HoloKvType type; /* HOLO_KV_NONE if there is no such row, or is to be none */
    int64 expires;   /* in Unix milliseconds, or 0 */
    int64 members;   /* 0 unless they are spread */
    double score;
    HoloBytes value; /* NULL data if there is none, or it was not asked for */

    /* The stored version. Its xmin is invalid once this transaction has replaced it. */
    bool is_stored;
    ItemPointerData tid;
    TransactionId xmin;
} HoloKvRow;

static inline bool holo_kv_has_score(const HoloKvRow *row)
{
    return row->field.data != NULL && row->type == HOLO_KV_SORTED_SET;
}

/*
 * These go straight to the table if holo_kv_table_is_direct, and otherwise through SQL. Reading
 * fills in a row whose id and names are set. Writing inserts, updates or deletes as the row
 * demands, and fails with a serialization error if someone else has changed it.
 */
void holo_kv_read_row(HoloKvRow *row, bool wants_value);
void holo_kv_write_row(HoloKvRow *row);

/* Between a row and the table's columns. */
void holo_kv_decode_row(HoloKvRow *row, const Datum *values, const bool *nulls, bool wants_value);
void holo_kv_encode_row(const HoloKvRow *row, HoloKvParameter *columns);

_Noreturn void holo_kv_raise_conflict(void);
