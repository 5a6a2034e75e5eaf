/*
 * Groups that do not fit in memory. Workers write them out, with their states, in parts by key.
 * Each part is then read back by one worker, which merges it alone.
 */
#pragma once

#include "core/exec/group_store.h"
#include "core/exec/pipeline.h"

typedef struct HoloGroupSpill HoloGroupSpill;

HoloGroupSpill *holo_group_spill_create(HoloQueryRun *run, int worker,
                                        const HoloGroupLayout *layout);

/* A worker flushes after each series of writes. */
void holo_group_spill_write(HoloGroupSpill *spill, int worker, const HoloGroup *groups,
                            size_t count);
void holo_group_spill_flush(HoloGroupSpill *spill, int worker);

void holo_group_spill_seal(HoloGroupSpill *spill);

/* Fills an empty store with every group of some keys. False if none is left for this worker. */
bool holo_group_spill_load(HoloGroupSpill *spill, int worker, HoloGroupStore *store);

/* Removes the file. Host's thread only. */
void holo_group_spill_release(HoloGroupSpill *spill);
