/* holo.kv's rows with no SQL and no executor. The table stays open until the transaction ends. */
#pragma once

#include "pg/kv/row.h"

/* Whether the extension has been created. The rest raise an error if it has not. */
bool holo_kv_table_exists(void);
void holo_kv_table_open(void);

/*
 * Whether the current role has every right that reading or writing may need, and no policy,
 * trigger, rule, constraint, column or index has been added that SQL would have to heed.
 */
bool holo_kv_table_is_direct(bool writes);

/* These check no rights. */
void holo_kv_table_read(HoloKvRow *row, bool wants_value);
void holo_kv_table_write(HoloKvRow *row);

/* Lets go of the snapshot. */
void holo_kv_table_end_reads(void);

/* Before a transaction or subtransaction commits or another begins; and instead when one fails. */
void holo_kv_table_close(void);
void holo_kv_table_forget(void);
