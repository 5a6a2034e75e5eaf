#include "pg/load/settle.h"

#include "access/xact.h"
#include "commands/copyfrom_internal.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "core/base/bits.h"
#include "pg/load/entries.h"
#include "pg/load/tree_merge.h"

/* Fewer rows than this are not worth sorting. */
#define FEW_ROWS 64

#define DATUM_BYTES ((size_t)32 << 10)

typedef struct Work {
    const HoloWaitingRows *rows;
    const HoloTarget *target;
    HoloArena *arena;
    size_t words;            /* of a bitmap of the rows */
    const uint64 **declined; /* by index; NULL for one that has yet to get any entry */
    uint64 *unfinished;      /* need the executor, for an index or a trigger */
    uint64 *conflicting;     /* are to be upserted */
    uint32 next_conflict;
    TupleTableSlot *slot;
    TupleTableSlot *root_slot;
    HoloArena datums;
} Work;

static void gather_keys(const HoloWaitingRows *rows, int index, HoloVector *columns)
{
    const IndexInfo *info = rows->target->table->ri_IndexRelationInfo[index];
    for (int key = 0; key < info->ii_NumIndexAttrs; key++)
        columns[key] = rows->columns[info->ii_IndexAttrNumbers[key] - 1];
    columns[info->ii_NumIndexAttrs] = *rows->tids;
}

bool holo_rows_look_sorted(const HoloWaitingRows *rows)
{
    const ResultRelInfo *table = rows->target->table;
    HoloVector columns[INDEX_MAX_KEYS + 1];
    for (int index = 0; index < table->ri_NumIndices; index++) {
        if (!rows->can_merge[index])
            continue;
        gather_keys(rows, index, columns);
        if (!holo_entries_look_sorted(table->ri_IndexRelationDescs[index], columns))
            return false;
    }
    return true;
}

static void select_all(const Work *work, uint64 *bitmap)
{
    for (uint32 row = 0; row < work->rows->count; row++)
        holo_set_bit(bitmap, row);
}

static void merge_index(Work *work, int index)
{
    const ResultRelInfo *table = work->target->table;
    Relation tree = table->ri_IndexRelationDescs[index];
    HoloVector columns[INDEX_MAX_KEYS + 1];
    gather_keys(work->rows, index, columns);
    HoloArena scratch = holo_arena(work->arena->memory);
    const uint64 *declined = holo_tree_merge(tree, table->ri_RelationDesc, columns, &scratch);
    work->declined[index] = memcpy(HOLO_ARRAY(work->arena, uint64, work->words), declined,
                                   work->words * sizeof *declined);
    holo_arena_free(&scratch);

    bool arbitrates =
        work->target->on_conflict != HOLO_CONFLICT_FAILS && tree->rd_index->indisunique;
    uint64 *left = arbitrates ? work->conflicting : work->unfinished;
    for (size_t word = 0; word < work->words; word++)
        left[word] |= work->declined[index][word];
}

/* Upkeep's lock conflicts with both of these modes, and a writer's with the first alone. */
static bool has_other_writers(Relation table)
{
    LOCKTAG tag;
    int holders;
    int maintainers;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, RelationGetRelid(table));
    pfree(GetLockConflicts(&tag, ShareLock, &holders));
    pfree(GetLockConflicts(&tag, ShareUpdateExclusiveLock, &maintainers));
    return holders > maintainers;
}

static bool takes_unique_batch(const Work *work, int index)
{
    return work->rows->can_merge[index] &&
           work->target->table->ri_IndexRelationInfo[index]->ii_Unique;
}

/* To wait for a rival while holding the keys of later lines could deadlock where heap would not. */
static bool may_have_to_wait(const Work *work)
{
    const ResultRelInfo *table = work->target->table;
    if (!has_other_writers(table->ri_RelationDesc))
        return false;
    bool may_wait = false;
    for (int index = 0; !may_wait && index < table->ri_NumIndices; index++) {
        HoloVector columns[INDEX_MAX_KEYS + 1];
        HoloArena scratch = holo_arena(work->arena->memory);
        if (!takes_unique_batch(work, index))
            continue;
        gather_keys(work->rows, index, columns);
        may_wait = holo_tree_may_have_any(table->ri_IndexRelationDescs[index],
                                          table->ri_RelationDesc, columns, &scratch);
        holo_arena_free(&scratch);
    }
    return may_wait;
}

/* Loads take turns at this, so that each finds all of another's batch or none of it. */
static void merge_unique_indexes(Work *work, int first)
{
    const ResultRelInfo *table = work->target->table;
    ItemPointerData turn;
    ItemPointerSet(&turn, BTREE_METAPAGE, FirstOffsetNumber);
    LockTuple(table->ri_IndexRelationDescs[first], &turn, ExclusiveLock);
    bool may_wait = may_have_to_wait(work);
    for (int index = first; !may_wait && index < table->ri_NumIndices; index++)
        if (takes_unique_batch(work, index))
            merge_index(work, index);
    UnlockTuple(table->ri_IndexRelationDescs[first], &turn, ExclusiveLock);
    if (may_wait && work->target->on_conflict != HOLO_CONFLICT_FAILS)
        select_all(work, work->conflicting);
}

static void merge_indexes(Work *work)
{
    int count = work->target->table->ri_NumIndices;
    int first_unique = 0;
    while (first_unique < count && !takes_unique_batch(work, first_unique))
        first_unique++;
    if (first_unique < count)
        merge_unique_indexes(work, first_unique);
    for (int index = 0; index < count; index++)
        if (work->rows->can_merge[index] && !takes_unique_batch(work, index))
            merge_index(work, index);
}

static void index_in_batches(Work *work)
{
    const HoloTarget *target = work->target;
    if (work->rows->count >= FEW_ROWS || target->on_conflict != HOLO_CONFLICT_FAILS)
        merge_indexes(work);
    bool needs_all = holo_target_has_after_triggers(target);
    for (int index = 0; index < target->table->ri_NumIndices; index++)
        needs_all |= work->declined[index] == NULL;
    if (needs_all)
        select_all(work, work->unfinished);
}

static void point_at_line(const Work *work, uint32 row)
{
    CopyFromState copy = work->target->copy;
    const HoloVector *origins = &work->rows->columns[work->target->column_count];
    copy->cur_lineno = origins->ints[row] / HOLO_SEGMENT_ROWS;
    if (work->target->quotes_lines && !copy->opts.binary)
        holo_show_line(copy, origins[1].bytes[row]);
}

static void go_to_row(Work *work, uint32 row)
{
    point_at_line(work, row);
    CHECK_FOR_INTERRUPTS();
    if (work->datums.size > DATUM_BYTES)
        holo_arena_free(&work->datums);
    holo_target_fill_slot(work->target, work->rows->columns, row, work->slot, &work->datums);
}

/* The executor passes over an index that is not ready. With `row` negative, none is hidden. */
static void hide_finished_indexes(const Work *work, int64 row)
{
    const ResultRelInfo *table = work->target->table;
    for (int index = 0; index < table->ri_NumIndices; index++)
        if (work->declined[index] != NULL)
            table->ri_IndexRelationInfo[index]->ii_ReadyForInserts =
                row < 0 || holo_bit(work->declined[index], row);
}

static void finish_rows(Work *work)
{
    HOLO_FOR_EACH_BIT (row, work->unfinished, work->words) {
        if (holo_bit(work->conflicting, row))
            continue;
        go_to_row(work, row);
        work->slot->tts_tid = holo_ranked_tid(work->rows->tids->ints[row]);
        hide_finished_indexes(work, (int64)row);
        holo_target_announce(work->target, work->slot);
        ResetPerTupleExprContext(work->target->estate);
    }
    hide_finished_indexes(work, -1);
}

static TupleTableSlot *next_conflicting_row(void *argument)
{
    Work *work = argument;
    while (work->next_conflict < work->rows->count &&
           !holo_bit(work->conflicting, work->next_conflict))
        work->next_conflict++;
    if (work->next_conflict == work->rows->count)
        return NULL;
    go_to_row(work, work->next_conflict++);
    const TupleConversionMap *map = work->target->to_root;
    return map != NULL ? execute_attr_map_slot(map->attrMap, work->slot, work->root_slot)
                       : work->slot;
}

static HoloSettlement resolve_conflicts(Work *work)
{
    const HoloVector *tids = work->rows->tids;
    uint64 count = 0;
    CommandCounterIncrement();
    HOLO_FOR_EACH_BIT (row, work->conflicting, work->words) {
        CHECK_FOR_INTERRUPTS();
        count++;
        if (tids != NULL)
            holo_take_row_back(work->target->storage, holo_ranked_tid(tids->ints[row]));
    }
    if (count == 0)
        return (HoloSettlement){0};
    CommandCounterIncrement();
    work->root_slot = MakeSingleTupleTableSlot(work->target->copy->rel->rd_att, &TTSOpsVirtual);
    uint64 written =
        holo_upsert_rows(work->target->copy, work->target->on_conflict, next_conflicting_row, work);
    ExecDropSingleTupleTableSlot(work->root_slot);
    return (HoloSettlement){count - written, tids != NULL && count > work->rows->count / 2};
}

HoloSettlement holo_settle_rows(const HoloWaitingRows *rows, HoloArena *arena)
{
    const HoloTarget *target = rows->target;
    size_t words = holo_words(rows->count);
    Work work = {
        .rows = rows,
        .target = target,
        .arena = arena,
        .words = words,
        .declined = HOLO_ZEROS(arena, const uint64 *, target->table->ri_NumIndices),
        .unfinished = HOLO_ZEROS(arena, uint64, words),
        .conflicting = HOLO_ZEROS(arena, uint64, words),
        .slot = MakeSingleTupleTableSlot(target->storage->rd_att, &TTSOpsVirtual),
        .datums = holo_arena(arena->memory),
    };
    work.slot->tts_tableOid = RelationGetRelid(target->table->ri_RelationDesc);
    HoloLineAside aside = holo_put_line_aside(target->copy);
    if (rows->tids == NULL) {
        select_all(&work, work.conflicting);
    } else {
        index_in_batches(&work);
        finish_rows(&work);
    }
    HoloSettlement settlement = {0};
    if (target->on_conflict != HOLO_CONFLICT_FAILS)
        settlement = resolve_conflicts(&work);
    holo_take_line_back(target->copy, &aside);
    holo_arena_free(&work.datums);
    ExecDropSingleTupleTableSlot(work.slot);
    return settlement;
}
