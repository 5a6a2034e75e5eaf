/* What statistics and the page index tell of a field. */
#pragma once

#include "core/lake/parquet_values.h"

/* From the footer. It lies in `arena` and in the footer. */
HoloZone holo_parquet_slice_zone(const HoloParquetSlice *slice, HoloArena *arena);

/* Whether a zone shows that every row is NULL, or that every row has its minimum. */
bool holo_parquet_is_constant(const HoloZone *zone, HoloType type);

/* The zone of each of a flat column's pages, in `arena`; NULL if it has no column index. */
const HoloZone *holo_parquet_page_zones(HoloParquetColumn *column, const HoloParquetFooter *footer,
                                        HoloArena *arena);

/* The union of the zones of the pages that these rows lie in. */
HoloZone holo_parquet_rows_zone(HoloParquetColumn *column, const HoloZone *page_zones,
                                uint64_t first_row, uint32_t rows);
