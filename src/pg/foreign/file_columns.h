/* The columns that a scan of other people's files wants, and where each file has them. */
#pragma once

#include "core/exec/plan.h"
#include "core/lake/lake_segment.h"
#include "pg/foreign/file_set.h"

typedef struct HoloFileColumns HoloFileColumns;

/* They live in the current memory context and in `arena`. */
HoloFileColumns *holo_file_columns(Relation foreign, const HoloFileSet *set,
                                   const AttrNumber *attnums, int count, HoloArena *arena);

/* As a HoloTable has them: a segment has just these columns, in this order. */
const HoloTableColumn *holo_file_table_columns(const HoloFileColumns *columns);

/* False only if no row of a file passes the conditions. It does not open the file. */
bool holo_file_may_match(HoloFileColumns *columns, size_t file, HoloExprList conditions);

/* Whether a file's key or manifest entry gives the one value that each column has there. */
bool holo_file_is_constant(HoloFileColumns *columns, size_t file);

/*
 * For each column, its source in an open file: a constant, with its zone, or a Parquet slice that
 * lacks only its rows. The result lasts until the next call.
 */
const HoloLakeColumn *holo_file_sources(HoloFileColumns *columns, size_t file,
                                        const HoloParquetFile *parquet);
