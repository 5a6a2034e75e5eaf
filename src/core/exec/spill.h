/*
 * Rows in a temporary file, divided into parts by the hash of their keys. A part that is too large
 * for memory can be split in turn, by other bits of the hash.
 */
#pragma once

#include "core/base/temp_file.h"
#include "core/exec/pipeline.h"

#define HOLO_SPILL_PARTS 32

typedef struct HoloSpillColumn {
    HoloType type;
    bool is_narrow; /* a HOLO_INT that fits 32 bits */
} HoloSpillColumn;

typedef struct HoloSpillShape {
    HoloQueryRun *run;
    HoloTempFile *file;
    const HoloSpillColumn *columns;
    uint32_t column_count;
    const uint32_t *keys; /* columns of words. With none, every row goes to the first part. */
    uint32_t key_count;
} HoloSpillShape;

/* Up to HOLO_VECTOR_ROWS rows. */
typedef struct HoloSpillBlock {
    struct HoloSpillBlock *next;
    uint64_t offset;
    size_t size;
    uint32_t count;
    uint32_t number; /* in its part */
} HoloSpillBlock;

typedef struct HoloSpillPart {
    HoloSpillBlock *_Atomic blocks; /* newest first */
    HoloSpillBlock *_Atomic unread;
    _Atomic uint32_t block_count;
    _Atomic uint64_t rows;
    _Atomic uint64_t tail_bytes; /* of its strings and boxed decimals */
} HoloSpillPart;

typedef struct HoloSpill {
    const HoloSpillShape *shape;
    unsigned level; /* how many splits it came of */
    HoloSpillPart parts[HOLO_SPILL_PARTS];
    struct HoloSpillWriter *writers[];
} HoloSpill;

/* For tests: every step that can spill does, however few its rows. */
extern bool holo_spill_is_forced;

/*
 * How much a step that holds `held` bytes may grow to before it spills: half of what it could get,
 * which leaves the other half to the steps around it.
 */
size_t holo_spill_allowance(const HoloMemory *memory, size_t held);

/* For the values of some expressions, with no keys. */
HoloSpillShape holo_spill_shape(HoloQueryRun *run, HoloTempFile *file, HoloExprList exprs,
                                HoloArena *arena);

/* Any thread may call these. The shape must outlive the spill. */
HoloSpill *holo_spill_create(const HoloSpillShape *shape);
void holo_spill_free(HoloSpill *spill);

/* Takes vectors in any form. They can be read once the lane has flushed, which frees its buffers.
 */
void holo_spill_add(HoloSpill *spill, int lane, const HoloVector *columns, uint32_t count);
void holo_spill_flush(HoloSpill *spill, int lane);

/* Puts each row in a given part, in place of that of its keys. */
void holo_spill_add_to(HoloSpill *spill, int lane, const HoloVector *columns, uint32_t count,
                       const uint8_t *parts);

/* Once no lane adds rows: flushes them all, and lets every part be read from its start. */
void holo_spill_seal(HoloSpill *spill);

static inline void holo_spill_rewind(HoloSpillPart *part)
{
    part->unread = part->blocks;
}

/* Hands out each block once, to any number of threads. NULL at the end. */
const HoloSpillBlock *holo_spill_take(HoloSpillPart *part);

/* Flat vectors in `arena`. */
HoloVector *holo_spill_read(const HoloSpill *spill, const HoloSpillBlock *block, HoloArena *arena);

/* False if most of the part's rows seem to share a key. */
bool holo_spill_can_split(const HoloSpill *spill, const HoloSpillPart *part);

/* A sealed spill of the part's unread rows. */
HoloSpill *holo_spill_split(const HoloSpill *spill, HoloSpillPart *part);
