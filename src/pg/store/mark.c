#include "pg/store/mark.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/chain.h"

/* Rows of one logical block that are to share a mark. */
typedef struct Batch {
    Relation relation;
    BlockNumber block;
    TransactionId xid;
    CommandId command;
    const HoloRowId *ids;
    size_t count;
    HoloOffsets rows;
    HoloAnchorHeader header;
} Batch;

static Batch start_batch(Relation relation, const HoloRowId *ids, CommandId command)
{
    BlockNumber block = holo_id_block(ids[0]);
    return (Batch){
        .relation = relation,
        .block = block,
        .xid = GetCurrentTransactionId(),
        .command = command,
        .ids = ids,
        .header.row = holo_tid(block, HOLO_MARK_OFFSET),
    };
}

/* Adds the next of the batch's ids. The header keeps a position only if it suits them all. */
static void add_row(Batch *batch, HoloPosition position)
{
    HoloAnchorHeader *header = &batch->header;
    OffsetNumber offset = holo_id_offset(batch->ids[batch->count]);
    holo_offsets_add(&batch->rows, offset);
    if (batch->count++ == 0) {
        header->part_serial = position.part->serial;
        header->part_row = position.row + HOLO_MARK_OFFSET - offset;
    } else if (header->part_serial != position.part->serial ||
               holo_anchor_part_row(header, offset) != position.row) {
        header->part_serial = 0;
    }
}

static bool overlap(const HoloOffsets *left, const HoloOffsets *right)
{
    uint8 shared = 0;
    for (size_t i = 0; i < sizeof left->bits; i++)
        shared |= left->bits[i] & right->bits[i];
    return shared != 0;
}

/* The same command's last mark in the block, if it is at hand and would stay true. */
static HeapTupleHeader mark_to_extend(const Batch *batch, const HoloChainEdit *chain,
                                      ItemPointerData newest)
{
    HeapTupleData mark;
    if (ItemPointerGetBlockNumberNoCheck(&newest) != BufferGetBlockNumber(chain->tail) ||
        !holo_chain_read(batch->relation, HOLO_MARKS, batch->block, chain->tail, newest.ip_posid,
                         &mark))
        return NULL;
    bool is_same_command = HeapTupleHeaderGetRawXmax(mark.t_data) == batch->xid &&
                           HeapTupleHeaderGetRawCommandId(mark.t_data) == batch->command;
    const HoloAnchorHeader *header = holo_anchor_header(mark.t_data);
    bool is_same_place = header->part_serial == batch->header.part_serial &&
                         header->part_row == batch->header.part_row;
    return is_same_command && (is_same_place || header->part_serial == 0) ? mark.t_data : NULL;
}

/* Its xmin is frozen even for this transaction's load, since readers test the load first. */
static bool append_mark(const Batch *batch, HoloChainEdit *chain)
{
    union {
        HeapTupleHeaderData header;
        char bytes[MAXALIGN(SizeofHeapTupleHeader) + sizeof(HoloOffsets)];
    } data = {.bytes = {0}};
    HeapTupleHeader mark = &data.header;
    mark->t_infomask = HEAP_XMIN_FROZEN;
    mark->t_infomask2 = HEAP_KEYS_UPDATED;
    mark->t_hoff = MAXALIGN(SizeofHeapTupleHeader);
    HeapTupleHeaderSetXmin(mark, FrozenTransactionId);
    HeapTupleHeaderSetXmax(mark, batch->xid);
    HeapTupleHeaderSetCmax(mark, batch->command, false);
    *holo_mark_offsets(mark) = batch->rows;
    return holo_chain_append(chain, batch->header,
                             &(HeapTupleData){.t_len = sizeof data.bytes, .t_data = mark});
}

/* Returns false if one of the rows has an anchor or a mark. */
static bool write_batch(const Batch *batch)
{
    bool is_taken = false;
    for (bool is_written = false; !is_written && !is_taken;) {
        CHECK_FOR_INTERRUPTS();
        HoloChainEdit chain;
        holo_chain_begin(&chain, batch->relation, batch->block);
        const HoloAnchorEntry *entry = holo_chain_lock(&chain);
        is_taken = entry != NULL && (overlap(&entry->chains[HOLO_ANCHORS].rows, &batch->rows) ||
                                     overlap(&entry->chains[HOLO_MARKS].rows, &batch->rows));
        if (entry != NULL && !is_taken) {
            HeapTupleHeader mark = mark_to_extend(batch, &chain, entry->chains[HOLO_MARKS].newest);
            if (mark != NULL)
                holo_chain_extend(&chain, mark, &batch->rows);
            is_written = mark != NULL || append_mark(batch, &chain);
        }
        holo_chain_commit(&chain);
    }
    return !is_taken;
}

static bool delete_batch(const Batch *batch)
{
    if (!write_batch(batch))
        return false;
    holo_note_write(batch->relation);
    for (size_t i = 0; i < batch->count; i++) {
        holo_row_note_write(batch->relation, holo_id_tid(batch->ids[i]));
        pgstat_count_heap_delete(batch->relation);
    }
    return true;
}

/* Whether a row can take a mark, once any that was rolled back is removed. Renews `entry` then. */
static bool make_way(Relation relation, HoloRowId id, HoloAnchorEntry *entry)
{
    ItemPointerData tid = holo_id_tid(id);
    if (holo_offsets_have(&entry->chains[HOLO_ANCHORS].rows, tid.ip_posid))
        return false;
    if (!holo_offsets_have(&entry->chains[HOLO_MARKS].rows, tid.ip_posid))
        return true;
    if (!holo_anchor_remove(relation, HOLO_MARKS, &tid))
        return false;
    holo_map_get(relation, HOLO_MAP_ANCHORS, holo_id_block(id), entry);
    return true;
}

bool holo_mark_row(const HoloRow *row, CommandId command)
{
    if (row->place != HOLO_FLUSHED)
        return false;
    HoloRowId id = holo_row_id_of(&row->tid);
    Batch batch = start_batch(holo_manifest_relation(row->manifest), &id, command);
    add_row(&batch, row->position);
    return delete_batch(&batch) || holo_mark_rows(row->manifest, &id, 1, command) == 1;
}

/* Adds ids for as long as they are of the batch's block and can be marked. */
static void fill_batch(Batch *batch, HoloManifest *manifest, const HoloRun *run, size_t most)
{
    HoloAnchorEntry entry;
    holo_map_get(batch->relation, HOLO_MAP_ANCHORS, batch->block, &entry);
    while (batch->count < most) {
        HoloRowId id = batch->ids[batch->count];
        HoloPosition position;
        if (holo_id_block(id) != batch->block ||
            holo_offsets_have(&batch->rows, holo_id_offset(id)) ||
            !holo_run_find(manifest, run, id, &position, NULL) ||
            !make_way(batch->relation, id, &entry))
            return;
        add_row(batch, position);
    }
}

size_t holo_mark_rows(HoloManifest *manifest, const HoloRowId *ids, size_t count, CommandId command)
{
    size_t done = 0;
    while (done < count) {
        const HoloRun *run = holo_run_of_block(manifest, holo_id_block(ids[done]));
        if (run == NULL)
            break;
        Batch batch = start_batch(holo_manifest_relation(manifest), ids + done, command);
        fill_batch(&batch, manifest, run, count - done);
        if (batch.count == 0 || !delete_batch(&batch))
            break;
        done += batch.count;
    }
    return done;
}
