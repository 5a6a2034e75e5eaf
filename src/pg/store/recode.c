#include "pg/store/recode.h"

#include "utils/memutils.h"

#include "core/base/threads.h"
#include "pg/bridge/host.h"
#include "pg/store/publish.h"

/* Few enough that flushes get their turn, and enough that backends seldom load a new manifest. */
#define PARTS_PER_STEP 4

struct HoloUnpacker {
    TupleDesc descriptor;
    HoloLayout layout;
    MemoryContext context;
    HoloArena lasting;
    HoloArena scratch;
    HoloStage *stage;
    HoloColumnReader **readers;
    HoloVector *vectors;
};

HoloExchange holo_exchange_start(Relation relation, HoloPace pace)
{
    HoloExchange exchange = {.allocator = holo_allocator_open(relation, pace)};
    holo_meta_expect_garbage(relation);
    return exchange;
}

void holo_exchange_data(HoloExchange *exchange, const HoloPart *part, HoloBlob *data)
{
    if (exchange->run == NULL || exchange->run->parts[0].serial != part->run->parts[0].serial)
        exchange->run = holo_run_copy(part->run);
    exchange->run->parts[part - part->run->parts].data = data;
    if (exchange->unpublished == NIL || llast(exchange->unpublished) != exchange->run)
        exchange->unpublished = lappend(exchange->unpublished, exchange->run);
}

void holo_exchange_publish(HoloExchange *exchange)
{
    if (exchange->unpublished != NIL)
        holo_publish(&exchange->allocator, &(HoloChange){.added = exchange->unpublished});
    exchange->unpublished = NIL;
}

void holo_exchange_finish(HoloExchange *exchange)
{
    holo_exchange_publish(exchange);
    holo_allocator_close(&exchange->allocator);
}

HoloUnpacker *holo_unpacker_create(Relation relation)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo unpacker", ALLOCSET_DEFAULT_SIZES);
    HoloMemory *memory = holo_context_memory(context);
    HoloUnpacker *unpacker = MemoryContextAlloc(context, sizeof *unpacker);
    *unpacker = (HoloUnpacker){.descriptor = RelationGetDescr(relation),
                               .layout = holo_layout_of(relation),
                               .context = context,
                               .lasting = holo_arena(memory),
                               .scratch = holo_arena(memory)};

    int count = unpacker->descriptor->natts;
    HoloType *types = HOLO_ARRAY(&unpacker->lasting, HoloType, count);
    unpacker->readers = HOLO_ARRAY(&unpacker->lasting, HoloColumnReader *, count);
    HoloColumnReader *first = NULL;
    for (int i = 0; i < count; i++) {
        types[i] = holo_column_type(TupleDescAttr(unpacker->descriptor, i)).type;
        unpacker->readers[i] = holo_column_reader_join(&first, &unpacker->lasting);
    }
    unpacker->stage = holo_stage_create(memory, types, count);
    unpacker->vectors = HOLO_ARRAY(&unpacker->lasting, HoloVector, count);
    return unpacker;
}

const HoloVector *holo_unpack_part(HoloUnpacker *unpacker, const HoloPart *part)
{
    TupleDesc descriptor = unpacker->descriptor;
    holo_part_prefetch(part, descriptor, 0, descriptor->natts);
    for (int i = 0; i < descriptor->natts; i++)
        if (holo_part_stores(part, descriptor, i))
            holo_column_reader_open(unpacker->readers[i], holo_blob_segment(part->data), i);

    holo_stage_clear(unpacker->stage);
    for (uint32 index = 0; index < holo_part_vectors(part); index++) {
        holo_poll();
        HoloSelection rows;
        holo_part_select(part, index, NULL, &rows);
        for (int i = 0; i < descriptor->natts; i++)
            unpacker->vectors[i] =
                holo_part_stores(part, descriptor, i)
                    ? holo_column_reader_read(unpacker->readers[i], index, &rows,
                                              &unpacker->scratch)
                    : holo_absent_column(descriptor, i, rows.count, &unpacker->scratch);
        holo_stage_add_vectors(unpacker->stage, unpacker->vectors, rows.count);
        holo_arena_reset(&unpacker->scratch);
    }
    for (int i = 0; i < descriptor->natts; i++)
        unpacker->vectors[i] = holo_stage_column(unpacker->stage, i);
    return unpacker->vectors;
}

void holo_unpacker_destroy(HoloUnpacker *unpacker)
{
    MemoryContextDelete(unpacker->context);
}

void holo_recode_part(HoloExchange *exchange, HoloUnpacker *unpacker, const HoloPart *part)
{
    const HoloVector *columns = holo_unpack_part(unpacker, part);
    int workers = exchange->allocator.pace != NULL ? 1 : holo_worker_limit();
    HoloSegmentImage image = holo_segment_encode_as(
        unpacker->layout, columns, unpacker->descriptor->natts, workers, &unpacker->scratch);
    holo_exchange_data(exchange, part, holo_blob_write(&exchange->allocator, &image));
    holo_arena_reset(&unpacker->scratch);
}

static List *parts_to_convert(const HoloManifest *manifest, HoloLayout layout)
{
    List *parts = NIL;
    for (uint32 i = 0; i < manifest->part_count && list_length(parts) < PARTS_PER_STEP; i++) {
        HoloPart *part = manifest->parts[i];
        if (part->run->is_frozen && !part->data->is_stub && part->data->layout != layout)
            parts = lappend(parts, part);
    }
    return parts;
}

bool holo_convert_step(Relation relation, HoloPace pace)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    List *parts = parts_to_convert(manifest, holo_layout_of(relation));
    if (parts != NIL) {
        HoloExchange exchange = holo_exchange_start(relation, pace);
        HoloUnpacker *unpacker = holo_unpacker_create(relation);
        ListCell *cell;
        foreach (cell, parts)
            holo_recode_part(&exchange, unpacker, lfirst(cell));
        holo_unpacker_destroy(unpacker);
        holo_exchange_finish(&exchange);
    }
    holo_manifest_release(manifest);
    return parts != NIL;
}
