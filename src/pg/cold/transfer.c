#include "pg/cold/transfer.h"

#include "pg/cold/progress.h"
#include "pg/store/recode.h"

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
    HoloExchange exchange = holo_exchange_start(relation, pace);
    HoloUnpacker *unpacker = holo_unpacker_create(relation);
    ListCell *cell;
    foreach (cell, parts) {
        const HoloPart *part = lfirst(cell);
        holo_exchange_data(
            &exchange, part,
            holo_ship(shipment, &exchange.allocator, holo_unpack_part(unpacker, part), part->rows));
        if (pace != NULL && !holo_shipment_has_open_object(shipment))
            holo_exchange_publish(&exchange);
    }
    holo_unpacker_destroy(unpacker);
    holo_shipment_close_object(shipment, &exchange.allocator);
    holo_exchange_finish(&exchange);
    holo_progress_end();
}

void holo_download_parts(Relation relation, List *parts, HoloPace pace)
{
    if (parts == NIL)
        return;
    holo_progress_begin(relation, HOLO_MOVE_TO_HOT, rows_of(parts));
    HoloExchange exchange = holo_exchange_start(relation, pace);
    HoloUnpacker *unpacker = holo_unpacker_create(relation);
    ListCell *cell;
    foreach (cell, parts) {
        const HoloPart *part = lfirst(cell);
        holo_recode_part(&exchange, unpacker, part);
        holo_progress_advance(part->rows, part->data->cold_bytes);
        if (pace != NULL)
            holo_exchange_publish(&exchange);
    }
    holo_unpacker_destroy(unpacker);
    holo_exchange_finish(&exchange);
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
    HoloExchange exchange = {0};
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (!has_other_reader(part, place))
            continue;
        if (exchange.run == NULL)
            exchange = holo_exchange_start(relation, NULL);
        HoloStub stub = *holo_blob_stub(part->data);
        stub.role = place->role;
        holo_exchange_data(&exchange, part,
                           holo_stub_write(&exchange.allocator, &stub, part->data->cold_bytes));
    }
    if (exchange.run != NULL)
        holo_exchange_finish(&exchange);
    holo_manifest_release(manifest);
}
