/* Reading a field that has one value or NULL in each row. */
#pragma once

#include "core/lake/parquet_values.h"

typedef struct HoloFlatReader {
    HoloParquetColumn column; /* open it, after holo_flat_reader_forget */
    struct HoloFlatPage *held;
    struct HoloFlatPage *spare;
    HoloMemory *memory;
} HoloFlatReader;

HoloFlatReader holo_flat_reader(HoloMemory *memory);
void holo_flat_reader_free(HoloFlatReader *reader);

/* Drops its pages, and keeps their buffers. */
void holo_flat_reader_forget(HoloFlatReader *reader);

/*
 * The rows selected among those of the group from `first_row` on. The result may point into their
 * pages, which it holds until it is asked for rows that lie in none of them.
 */
HoloVector holo_flat_reader_read(HoloFlatReader *reader, uint64_t first_row,
                                 const HoloSelection *rows, HoloArena *arena);
