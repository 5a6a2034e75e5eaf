#include "pg/store/index_writer.h"

#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/tuplesort.h"

#include "core/base/bits.h"

/* A position must fit in 32 bits. */
#define MOST_PARTS (PG_UINT32_MAX / HOLO_SEGMENT_ROWS)

struct HoloIndexWriter {
    Tuplesortstate *sort;
    TupleTableSlot *input;
    TupleTableSlot *output;
    uint32 part_count;
    uint64 entry_count;
};

HoloIndexWriter *holo_index_writer_create(void)
{
    TupleDesc descriptor = CreateTemplateTupleDesc(HOLO_INDEX_COLUMNS);
    for (int i = 0; i < HOLO_INDEX_COLUMNS; i++)
        TupleDescInitBuiltinEntry(descriptor, i + 1, "", INT8OID, -1, 0);
    AttrNumber key = HOLO_INDEX_ID + 1;
    Oid less = Int8LessOperator;
    Oid collation = InvalidOid;
    bool nulls_first = false;

    HoloIndexWriter *writer = palloc0(sizeof *writer);
    writer->sort = tuplesort_begin_heap(descriptor, 1, &key, &less, &collation, &nulls_first,
                                        maintenance_work_mem, NULL, TUPLESORT_NONE);
    writer->input = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
    writer->output = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
    memset(writer->input->tts_isnull, false, HOLO_INDEX_COLUMNS);
    return writer;
}

static void add_entry(HoloIndexWriter *writer, HoloRowId id, int64 position, OffsetNumber own)
{
    TupleTableSlot *slot = ExecClearTuple(writer->input);
    slot->tts_values[HOLO_INDEX_ID] = Int64GetDatum(id);
    slot->tts_values[HOLO_INDEX_POSITION] = Int64GetDatum(position);
    slot->tts_values[HOLO_INDEX_OWN] = Int64GetDatum(own);
    tuplesort_puttupleslot(writer->sort, ExecStoreVirtualTuple(slot));
    writer->entry_count++;
}

void holo_index_writer_add(HoloIndexWriter *writer, const HoloVector *identities)
{
    if (writer->part_count == MOST_PARTS)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("cannot sort more than %u segments of a holo table", MOST_PARTS),
                        errhint("Partition the table.")));
    int64 first = (int64)writer->part_count++ * HOLO_SEGMENT_ROWS;
    for (uint32 row = 0; row < identities->count; row++) {
        HoloRowId id = identities[HOLO_IDS_ID].ints[row];
        OffsetNumber root = (OffsetNumber)identities[HOLO_IDS_ROOT].ints[row];
        add_entry(writer, id, first + row, 0);
        if (root != 0)
            add_entry(writer, holo_row_id(holo_id_block(id), root), first + row,
                      holo_id_offset(id));
    }
}

static void cover_block(StringInfo ranges, BlockNumber block)
{
    HoloExtent *end = (HoloExtent *)(ranges->data + ranges->len);
    if (ranges->len > 0 && block <= end[-1].start + end[-1].count)
        end[-1].count = block - end[-1].start + 1;
    else
        appendBinaryStringInfo(ranges, (char *)&(HoloExtent){block, 1}, sizeof(HoloExtent));
}

static HoloIndexChunk write_chunk(HoloIndexWriter *writer, uint32 count, HoloAllocator *allocator,
                                  HoloArena *arena, StringInfo ranges)
{
    int64 *values[HOLO_INDEX_COLUMNS];
    HoloVector columns[HOLO_INDEX_COLUMNS];
    for (int i = 0; i < HOLO_INDEX_COLUMNS; i++) {
        values[i] = HOLO_ARRAY(arena, int64, count);
        columns[i] = (HoloVector){.type = HOLO_INT, .count = count, .ints = values[i]};
    }
    for (uint32 row = 0; row < count; row++) {
        tuplesort_gettupleslot(writer->sort, true, false, writer->output, NULL);
        slot_getallattrs(writer->output);
        for (int i = 0; i < HOLO_INDEX_COLUMNS; i++)
            values[i][row] = DatumGetInt64(writer->output->tts_values[i]);
        cover_block(ranges, holo_id_block(values[HOLO_INDEX_ID][row]));
    }
    HoloSegmentImage image = holo_segment_encode(columns, HOLO_INDEX_COLUMNS, 1, arena);
    return (HoloIndexChunk){values[HOLO_INDEX_ID][0], holo_blob_write(allocator, &image)};
}

void holo_index_writer_finish(HoloIndexWriter *writer, HoloAllocator *allocator, HoloMemory *memory,
                              HoloRun *run)
{
    tuplesort_performsort(writer->sort);
    StringInfoData ranges;
    initStringInfo(&ranges);
    run->chunks = palloc((writer->entry_count / HOLO_SEGMENT_ROWS + 1) * sizeof *run->chunks);
    for (uint64 left = writer->entry_count; left > 0; left -= Min(left, HOLO_SEGMENT_ROWS)) {
        HoloArena arena = holo_arena(memory);
        run->chunks[run->chunk_count++] =
            write_chunk(writer, Min(left, HOLO_SEGMENT_ROWS), allocator, &arena, &ranges);
        holo_arena_free(&arena);
    }
    run->ranges = (HoloExtent *)ranges.data;
    run->range_count = ranges.len / sizeof(HoloExtent);
    ExecClearTuple(writer->output);
    tuplesort_end(writer->sort);
}
