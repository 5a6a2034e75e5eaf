/* Writing the index that finds a run's rows by id. */
#pragma once

#include "pg/store/manifest.h"

typedef struct HoloIndexWriter HoloIndexWriter;

/* It lies in the current memory context, and spills past maintenance_work_mem. */
HoloIndexWriter *holo_index_writer_create(void);

/* Adds the rows of the run's next part. The vectors are flat HOLO_IDS columns. */
void holo_index_writer_add(HoloIndexWriter *writer, const HoloVector *identities);

/* Sets the run's chunks and ranges, in the current memory context. */
void holo_index_writer_finish(HoloIndexWriter *writer, HoloAllocator *allocator, HoloMemory *memory,
                              HoloRun *run);
