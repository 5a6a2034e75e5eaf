#include "pg/kv/row.h"

#include "access/transam.h"
#include "fmgr.h"

#include "core/base/error.h"
#include "pg/kv/table.h"
#include "pg/kv/transaction.h"

/* Writes take the table's columns as parameters, and then the xmin that was read. */
#define SAME_ROW " WHERE slot = $9 AND id = $10 AND ($11 IS NULL OR xmin = $11)"

typedef struct Reading {
    HoloKvRow *row;
    bool wants_value;
} Reading;

void holo_kv_decode_row(HoloKvRow *row, const Datum *values, const bool *nulls, bool wants_value)
{
    row->is_stored = true;
    row->type = nulls[HOLO_KV_TYPE] ? HOLO_KV_NONE : (HoloKvType)DatumGetChar(values[HOLO_KV_TYPE]);
    holo_check_stored(row->type == HOLO_KV_STRING || row->type == HOLO_KV_HASH ||
                          row->type == HOLO_KV_SET || row->type == HOLO_KV_SORTED_SET,
                      "type in holo.kv");
    if (!nulls[HOLO_KV_EXPIRES])
        row->expires = Max(DatumGetInt64(values[HOLO_KV_EXPIRES]), 1);
    if (!nulls[HOLO_KV_MEMBERS] && row->type != HOLO_KV_STRING)
        row->members = Max(DatumGetInt64(values[HOLO_KV_MEMBERS]), 0);
    if (!nulls[HOLO_KV_SCORE])
        row->score = DatumGetFloat8(values[HOLO_KV_SCORE]);
    if (wants_value && row->members == 0)
        row->value =
            nulls[HOLO_KV_VALUE] ? (HoloBytes){"", 0} : holo_kv_bytes_of(values[HOLO_KV_VALUE]);
}

void holo_kv_encode_row(const HoloKvRow *row, HoloKvParameter *columns)
{
    bool has_score = holo_kv_has_score(row);
    columns[HOLO_KV_DB] = (HoloKvParameter){INT2OID, Int16GetDatum((int16)row->db), false};
    columns[HOLO_KV_KEY] = holo_kv_bytes_parameter(row->key);
    columns[HOLO_KV_FIELD] = holo_kv_bytes_parameter(row->field);
    columns[HOLO_KV_TYPE] = (HoloKvParameter){CHAROID, CharGetDatum((char)row->type), false};
    columns[HOLO_KV_EXPIRES] =
        (HoloKvParameter){INT8OID, Int64GetDatum(row->expires), row->expires == 0};
    columns[HOLO_KV_MEMBERS] =
        (HoloKvParameter){INT8OID, Int64GetDatum(row->members), row->members == 0};
    columns[HOLO_KV_SCORE] = (HoloKvParameter){FLOAT8OID, Float8GetDatum(row->score), !has_score};
    columns[HOLO_KV_VALUE] = holo_kv_bytes_parameter(row->value);
    columns[HOLO_KV_SLOT] = HOLO_KV_INT8(row->id.slot);
    columns[HOLO_KV_ID] = (HoloKvParameter){UUIDOID, PointerGetDatum(row->id.id), false};
}

void holo_kv_raise_conflict(void)
{
    ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("could not serialize access due to concurrent update")));
    pg_unreachable();
}

static void take_row(void *context, const Datum *values, const bool *nulls)
{
    Reading *reading = context;
    holo_kv_decode_row(reading->row, values, nulls, reading->wants_value);
    reading->row->tid = *(ItemPointer)DatumGetPointer(values[0]);
    reading->row->xmin = DatumGetTransactionId(values[1]);
}

void holo_kv_read_row(HoloKvRow *row, bool wants_value)
{
    if (holo_kv_table_is_direct(false)) {
        holo_kv_table_read(row, wants_value);
        return;
    }
    holo_kv_sql(&(HoloKvStatement){
        .text = "SELECT ctid, xmin, NULL, type, expires, members, score, value FROM holo.kv"
                " WHERE slot = $1 AND id = $2",
        HOLO_KV_PARAMETERS(HOLO_KV_INT8(row->id.slot),
                           {UUIDOID, PointerGetDatum(row->id.id), false}),
        .take = take_row,
        .context = &(Reading){.row = row, .wants_value = wants_value},
    });
}

/* SQL passes over a row that a policy protects, but the client must not hear that it was written.
 */
static void explain_refusal(const HoloKvRow *row)
{
    HoloKvRow current = {.id = row->id};
    holo_kv_read_row(&current, false);
    if (current.is_stored != row->is_stored ||
        (TransactionIdIsValid(row->xmin) && current.xmin != row->xmin))
        holo_kv_raise_conflict();
    ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("a policy or trigger on table \"kv\" does not let this key change")));
}

static void write_through_sql(const HoloKvRow *row)
{
    HoloKvParameter parameters[HOLO_KV_COLUMNS + 1];
    holo_kv_encode_row(row, parameters);
    parameters[HOLO_KV_COLUMNS] = (HoloKvParameter){XIDOID, TransactionIdGetDatum(row->xmin),
                                                    !TransactionIdIsValid(row->xmin)};
    HoloKvStatement statement = {
        .text = "UPDATE holo.kv SET type = $4, expires = $5, members = $6, score = $7,"
                " value = $8" SAME_ROW,
        .mode = HOLO_KV_WRITES,
        .parameters = parameters,
        .parameter_count = lengthof(parameters),
    };
    if (row->type == HOLO_KV_NONE)
        statement.text = "DELETE FROM holo.kv" SAME_ROW;
    else if (!row->is_stored)
        statement.text =
            "INSERT INTO holo.kv (db, key, field, type, expires, members, score, value)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (slot, id) DO NOTHING";
    if (holo_kv_sql(&statement) == 0)
        explain_refusal(row);
}

void holo_kv_write_row(HoloKvRow *row)
{
    if (row->type == HOLO_KV_NONE && !row->is_stored)
        return;
    if (holo_kv_table_is_direct(true)) {
        holo_kv_table_write(row);
        holo_kv_see_own_writes();
    } else {
        write_through_sql(row);
    }
    row->is_stored = row->type != HOLO_KV_NONE;
    row->xmin = InvalidTransactionId;
}
