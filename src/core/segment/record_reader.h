/* Taking one field at a time from a vector's records, which are read once for all of them. */
#pragma once

#include "core/segment/directory.h"
#include "core/segment/window.h"

typedef struct HoloRecordReader HoloRecordReader;

/* Its buffers are in the arena's memory. */
HoloRecordReader *holo_record_reader_create(HoloArena *arena);

/* Drops the records that it holds; the second frees its buffers too. */
void holo_record_reader_forget(HoloRecordReader *reader);
void holo_record_reader_free(HoloRecordReader *reader);

/* A field of some rows of a vector, densely. */
typedef struct HoloFieldWords {
    int64_t *words;       /* arbitrary in NULL rows */
    uint64_t *nulls;      /* HOLO_VECTOR_WORDS of them */
    const uint8_t **ends; /* of inline strings, until the next read; unused for other fields */
} HoloFieldWords;

/* At least one row is selected. Returns how many of them are NULL. */
uint32_t holo_records_read(HoloRecordReader *reader, const HoloSegment *segment, uint32_t column,
                           uint32_t vector_index, const HoloSelection *rows, HoloFieldWords out);
