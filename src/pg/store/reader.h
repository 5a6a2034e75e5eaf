/* Flushed rows as Datums: a row at a time, or many at a time once they come close together. */
#pragma once

#include "core/segment/lookup.h"
#include "pg/bridge/datum.h"
#include "pg/store/run.h"

/* What a row is known by, apart from its values. */
typedef struct HoloIdentity {
    HoloRowId id;
    OffsetNumber root; /* as HOLO_IDS_ROOT */
    TransactionId xmin;
} HoloIdentity;

typedef struct HoloReader HoloReader;

/* How a column is held in new segments. */
HoloDatumType holo_column_type(Form_pg_attribute attribute);

/* It lasts as long as `memory`. The descriptor must too. */
HoloReader *holo_reader_create(TupleDesc descriptor, HoloMemory *memory);

/* Call it before the manifest of the last position is released. */
void holo_reader_forget(HoloReader *reader);

/* Ends the life of the Datums that it gave before. */
void holo_reader_seek(HoloReader *reader, HoloPosition position);

/* Fills elements `from` up to `to`. */
void holo_reader_values(HoloReader *reader, int from, int to, Datum *values, bool *nulls);

/* The same, with NULL in those that are not wanted. Columns that are read together come sooner. */
void holo_reader_read(HoloReader *reader, HoloColumnSet columns, Datum *values, bool *nulls);

/* Has the CPU fetch some columns of rows that are about to be read. */
void holo_rows_prefetch(const HoloPosition *positions, int count, HoloColumnSet columns);

/* One of the HOLO_IDS columns. */
int64 holo_reader_identity(HoloReader *reader, int column);

/* Whether a part has a column's values. It lacks newer columns, and nobody reads dropped ones. */
bool holo_part_stores(const HoloPart *part, TupleDesc descriptor, int column);

/* What stands for a column that a part does not store. */
HoloVector holo_absent_column(TupleDesc descriptor, int column, uint32 rows, HoloArena *arena);

/* Has columns `from` up to `to` of a cold part fetched together. */
void holo_part_prefetch(const HoloPart *part, TupleDesc descriptor, int from, int to);

/* The segment of a part that holds a column of this type, or NULL if the column is newer. */
const HoloSegment *holo_part_column(const HoloPart *part, uint32 column, HoloType type);
