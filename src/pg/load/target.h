/* A table or partition that a COPY fills, and how a stage of its rows gets into it. */
#pragma once

#include "postgres.h"

#include "commands/copy.h"

#include "core/segment/writer.h"
#include "pg/bridge/datum.h"
#include "pg/load/conflict.h"

/* How many columns a stage may have beyond the table's. */
#define HOLO_EXTRA_COLUMNS 2

typedef struct HoloTarget {
    CopyFromState copy;
    HoloConflictAction on_conflict;
    TupleConversionMap *to_root; /* under ON_CONFLICT, if the columns lie in other places */
    EState *estate;
    ResultRelInfo *table;
    Relation storage; /* the table, or for a foreign one its companion, if that can take stages */

    int column_count;
    HoloDatumType *types;

    /* Whether rows get index entries or triggers. If so, stages have a column of origins. */
    bool has_origins;

    /*
     * With volatile defaults or WHERE, heap's COPY indexes each row as it is read, and an error
     * then quotes the line. If this is set, a column with the start of each line follows the
     * origins.
     */
    bool quotes_lines;

    bool *is_examined; /* by column: whether an index or trigger may look at it */

    bool has_row_triggers; /* after insertion; foreign keys have them */
    bool takes_segments;
    HoloLayout layout;
    bool may_overflow_page;
    uint32 key_count;
    HoloSortKey keys[INDEX_MAX_KEYS];
} HoloTarget;

/* Says which line a row came from and, after sorting, where in its stage it was. */
static inline int64 holo_origin(uint64 line, uint32 position)
{
    return (int64)(line * HOLO_SEGMENT_ROWS + position);
}

/* The table's indexes must be open. */
void holo_target_init(HoloTarget *target, CopyFromState copy, HoloConflictAction on_conflict,
                      EState *estate, ResultRelInfo *table);

HoloStage *holo_target_create_stage(const HoloTarget *target, HoloMemory *memory);

/*
 * Sorts and encodes the stage. Safe on a thread. Returns NULL if its rows are better stored as heap
 * tuples: when one may be too wide for a page, which only heap's code can tell, or when triggers
 * would fetch them from all over the segment, which costs several times as much.
 */
const HoloSegmentImage *holo_target_encode(const HoloTarget *target, HoloStage *stage,
                                           HoloArena *arena);

/* Stores the stage's rows: as the image, or with none, as heap tuples. Gives TIDs if it has
 * origins. */
const ItemPointerData *holo_target_write(const HoloTarget *target, const HoloStage *stage,
                                         const HoloSegmentImage *image, HoloArena *arena);

bool holo_target_has_after_triggers(const HoloTarget *target);

/* Whether a stage of one could serve the other. */
bool holo_targets_stage_alike(const HoloTarget *left, const HoloTarget *right);

/* Stores a row of the table's columns, with its datums in the arena. */
void holo_target_fill_slot(const HoloTarget *target, const HoloVector *columns, uint32 row,
                           TupleTableSlot *slot, HoloArena *arena);

/* Has the context of errors quote this text. The binary format has no buffer for one. */
void holo_show_line(CopyFromState copy, HoloBytes text);

/* An error in writing is not about the line that was read last, so its text is put aside. */
typedef struct HoloLineAside {
    uint64 number;
    StringInfoData text;
    bool is_shown;
} HoloLineAside;

HoloLineAside holo_put_line_aside(CopyFromState copy);
void holo_take_line_back(CopyFromState copy, const HoloLineAside *aside);

/* Adds the index entries of a stored row, and queues its triggers. */
void holo_target_announce(const HoloTarget *target, TupleTableSlot *slot);
