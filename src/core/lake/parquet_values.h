/* The values of a column chunk's data pages, which leave out NULLs, as vectors. */
#pragma once

#include "core/lake/parquet_dictionary.h"
#include "core/lake/parquet_runs.h"

/* What the pages of one chunk share. */
typedef struct HoloParquetColumn {
    HoloPager pages;
    HoloParquetConversion conversion;
    HoloParquetDictionary dictionary;
} HoloParquetColumn;

HoloParquetColumn holo_parquet_column(HoloMemory *memory);
void holo_parquet_column_free(HoloParquetColumn *column);

/* Reads nothing yet. */
void holo_parquet_column_open(HoloParquetColumn *column, const HoloParquetFooter *footer,
                              uint32_t group, uint32_t leaf, HoloLakeType type);

typedef struct HoloPageValues {
    HoloBuffer bytes; /* for holo_pager_read */
    HoloParquetColumn *column;
    bool is_coded;
    HoloParquetRuns codes;
    HoloParquetPlain plain;
} HoloPageValues;

HoloPageValues holo_page_values(HoloMemory *memory);
void holo_page_values_free(HoloPageValues *values);
void holo_page_values_open(HoloPageValues *values, HoloParquetColumn *column,
                           const HoloRawPage *page, uint32_t count);

/* At least one value, selected among those from `first` on. It is not constant, and has no NULLs.
 */
HoloVector holo_page_values_read(HoloPageValues *values, uint32_t first,
                                 const HoloSelection *wanted, HoloArena *arena);

/* Whether it is plain to see that these values are all the same. If so, gives one. */
bool holo_page_values_repeat(HoloPageValues *values, uint32_t first, uint32_t count,
                             HoloValue *value);
