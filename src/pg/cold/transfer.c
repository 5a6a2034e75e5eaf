#include "pg/cold/transfer.h"

#include "utils/memutils.h"

#include "core/base/threads.h"
#include "pg/bridge/host.h"
#include "pg/cold/progress.h"
#include "pg/store/publish.h"

/* New data for some parts, until it is published. */
typedef struct Exchange {
    HoloAllocator allocator;
    HoloRun *run; /* the copy that was changed last */
    List *unpublished;
} Exchange;

/* Decodes one part at a time. */
typedef struct Unpacker {
    TupleDesc descriptor;
    MemoryContext context;
    HoloArena lasting;
    HoloArena scratch;
    HoloStage *stage;
    HoloColumnReader **readers;
    HoloVector *vectors;
} Unpacker;

static Exchange start_exchange(Relation relation, HoloPace pace)
{
    Exchange exchange = {.allocator = holo_allocator_open(relation, pace)};
    holo_meta_expect_garbage(relation);
    return exchange;
}

/* Parts come in the manifest's order. */
static void replace_data(Exchange *exchange, const HoloPart *part, HoloBlob *data)
{
    if (exchange->run == NULL || exchange->run->parts[0].serial != part->run->parts[0].serial)
        exchange->run = holo_run_copy(part->run);
    exchange->run->parts[part - part->run->parts].data = data;
    if (exchange->unpublished == NIL || llast(exchange->unpublished) != exchange->run)
        exchange->unpublished = lappend(exchange->unpublished, exchange->run);
}

static void publish(Exchange *exchange)
{
    if (exchange->unpublished != NIL)
        holo_publish(&exchange->allocator, &(HoloChange){.added = exchange->unpublished});
    exchange->unpublished = NIL;
}

static void finish_exchange(Exchange *exchange)
{
    publish(exchange);
    holo_allocator_close(&exchange->allocator);
}

static Unpacker *create_unpacker(Relation relation)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo unpacker", ALLOCSET_DEFAULT_SIZES);
    HoloMemory *memory = holo_context_memory(context);
    Unpacker *unpacker = MemoryContextAlloc(context, sizeof *unpacker);
    *unpacker = (Unpacker){.descriptor = RelationGetDescr(relation),
                           .context = context,
                           .lasting = holo_arena(memory),
                           .scratch = holo_arena(memory)};

    int count = unpacker->descriptor->natts;
    HoloType *types = HOLO_ARRAY(&unpacker->lasting, HoloType, count);
    unpacker->readers = HOLO_ARRAY(&unpacker->lasting, HoloColumnReader *, count);
    for (int i = 0; i < count; i++) {
        types[i] = holo_column_type(TupleDescAttr(unpacker->descriptor, i)).type;
        unpacker->readers[i] = holo_column_reader_create(&unpacker->lasting);
    }
    unpacker->stage = holo_stage_create(memory, types, count);
    unpacker->vectors = HOLO_ARRAY(&unpacker->lasting, HoloVector, count);
    return unpacker;
}

/* Every row, dead or alive. The vectors last until the next call. */
static const HoloVector *unpack(Unpacker *unpacker, const HoloPart *part)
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

static uint64 rows_of(List *parts)
{
    uint64 rows = 0;
    ListCell *cell;
    foreach (cell, parts)
        rows += ((HoloPart *)lfirst(cell))->rows;
    return rows;
}

void holo_upload_parts(Relation relation, List *parts, HoloShipment *shipment, HoloPace pace)
{
    if (parts == NIL)
        return;
    holo_progress_begin(relation, HOLO_MOVE_TO_COLD, rows_of(parts));
    Exchange exchange = start_exchange(relation, pace);
    Unpacker *unpacker = create_unpacker(relation);
    ListCell *cell;
    foreach (cell, parts) {
        const HoloPart *part = lfirst(cell);
        replace_data(&exchange, part,
                     holo_ship(shipment, &exchange.allocator, unpack(unpacker, part), part->rows));
        if (pace != NULL && !holo_shipment_has_open_object(shipment))
            publish(&exchange);
    }
    MemoryContextDelete(unpacker->context);
    holo_shipment_close_object(shipment, &exchange.allocator);
    finish_exchange(&exchange);
    holo_progress_end();
}

void holo_download_parts(Relation relation, List *parts, HoloPace pace)
{
    if (parts == NIL)
        return;
    holo_progress_begin(relation, HOLO_MOVE_TO_HOT, rows_of(parts));
    Exchange exchange = start_exchange(relation, pace);
    Unpacker *unpacker = create_unpacker(relation);
    ListCell *cell;
    foreach (cell, parts) {
        const HoloPart *part = lfirst(cell);
        const HoloVector *columns = unpack(unpacker, part);
        HoloSegmentImage image =
            holo_segment_encode(columns, unpacker->descriptor->natts,
                                pace != NULL ? 1 : holo_worker_limit(), &unpacker->scratch);
        replace_data(&exchange, part, holo_blob_write(&exchange.allocator, &image));
        holo_arena_reset(&unpacker->scratch);
        holo_progress_advance(part->rows, part->data->cold_bytes);
        if (pace != NULL)
            publish(&exchange);
    }
    MemoryContextDelete(unpacker->context);
    finish_exchange(&exchange);
    holo_progress_end();
}

static bool has_other_reader(const HoloPart *part, const HoloPlace *place)
{
    if (!part->data->is_stub)
        return false;
    const HoloStub *stub = holo_blob_stub(part->data);
    return holo_same_server(&stub->server, &place->server) && stub->role != place->role;
}

void holo_change_reader(Relation relation, const HoloPlace *place)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    Exchange exchange = {0};
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (!has_other_reader(part, place))
            continue;
        if (exchange.run == NULL)
            exchange = start_exchange(relation, NULL);
        HoloStub stub = *holo_blob_stub(part->data);
        stub.role = place->role;
        replace_data(&exchange, part,
                     holo_stub_write(&exchange.allocator, &stub, part->data->cold_bytes));
    }
    if (exchange.run != NULL)
        finish_exchange(&exchange);
    holo_manifest_release(manifest);
}
