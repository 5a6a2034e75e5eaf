/* Writing a frozen run: in the order of the clustering key, or else as the rows are added. */
#pragma once

#include "pg/store/reader.h"

typedef struct HoloBuilder HoloBuilder;

/* What HoloRun.sort_hash is for a run that is built now. */
uint32 holo_sort_hash(Relation relation);

/* The layout that the table's orientation asks for. It reads the catalog. */
HoloLayout holo_layout_of(Relation relation);

/* Its memory is bounded by a stage and maintenance_work_mem, however many rows it gets. */
HoloBuilder *holo_builder_create(HoloAllocator *allocator);

/* Takes the segments that are not to lie in the table's pages. */
typedef struct HoloOutlet {
    /* If set, no segment has first clustering values on both sides of this integer. */
    const int64 *cut;

    /* Returns the part's `data`, which is complete after `finish`, or NULL to leave it local. */
    HoloBlob *(*take)(struct HoloOutlet *self, HoloAllocator *allocator, const HoloVector *columns,
                      uint32 rows);
    void (*finish)(struct HoloOutlet *self, HoloAllocator *allocator);
} HoloOutlet;

/* Call it before adding rows. NULL stands for none. */
void holo_builder_set_outlet(HoloBuilder *builder, HoloOutlet *outlet);

/* The values may be compressed or external. */
void holo_builder_add_row(HoloBuilder *builder, const Datum *values, const bool *nulls,
                          HoloIdentity identity);

/* Adds the rows that are not in its delete vector. */
void holo_builder_add_part(HoloBuilder *builder, const HoloPart *part);

/* Frees the builder. The run lies in the context that made it, and is NULL if it has no rows. */
HoloRun *holo_builder_finish(HoloBuilder *builder);
