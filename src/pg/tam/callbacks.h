/* The access method's callbacks. Each file of them installs its own, over heap's. */
#pragma once

#include "postgres.h"

#include "access/tableam.h"

#include "pg/store/cursor.h"
#include "pg/store/direct.h"

void holo_install_scans(TableAmRoutine *routine);
void holo_install_fetches(TableAmRoutine *routine);
void holo_install_writes(TableAmRoutine *routine);
void holo_install_block_scans(TableAmRoutine *routine);
void holo_install_analyze(TableAmRoutine *routine);
void holo_install_indexing(TableAmRoutine *routine);
void holo_install_rewrite(TableAmRoutine *routine);

TransactionId holo_delete_index_entries(Relation table, TM_IndexDeleteOp *operation);

/* About how many bytes a row takes on a heap page. `widths` caches the columns', or is NULL. */
int32 holo_heap_row_size(Relation relation, int32 *widths);

/* Corrects what the planner and the executor assume of a table's blocks and rows. */
void holo_guards_init(void);

void holo_prefetch_init(void);
void holo_mass_delete_init(void);
void holo_early_flush_init(void);

typedef struct HoloScan {
    TableScanDescData base;
    MemoryContext context;
    HoloCursor *cursor; /* made on first use */

    /* For bitmap and sample scans: the logical block, and which of its offsets are wanted. */
    BlockNumber block;
    BlockNumber block_count;
    bool is_lossy;
    int next_offset;
    int offset_count;
    OffsetNumber offsets[HOLO_BLOCK_ROWS];

    struct HoloSample *sample; /* for ANALYZE */
} HoloScan;

HoloCursor *holo_scan_cursor(HoloScan *scan);

/* The row with this very TID, if the snapshot sees it. */
bool holo_fetch_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot);

/*
 * As index_fetch_tuple: the row of the HOT chain at `tid` that the snapshot sees, or with
 * `is_again` the next after the one at `tid`. Moves `tid` to it. `slot` may be NULL.
 */
bool holo_fetch_chain(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
                      bool is_again, bool *is_dead);

/* As holo_direct_update, with the new version in a slot of any kind, which gets its TID. */
bool holo_update_from_slot(const HoloRow *row, HoloUpdate *update, TupleTableSlot *slot);

/* Says that these TIDs of an index are about to be fetched, into `slot` unless it is NULL. */
#define HOLO_EXPECTED_FETCHES 64
void holo_expect_fetches(Relation relation, const ItemPointerData *tids, int count,
                         TupleTableSlot *slot);
