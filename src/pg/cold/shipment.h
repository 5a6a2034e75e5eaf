/* Uploading segments to a table's home. For its maintainer. */
#pragma once

#include "pg/cold/home.h"
#include "pg/cold/stub.h"
#include "pg/store/builder.h"

typedef struct HoloShipment HoloShipment;

/*
 * It lasts as long as the current memory context. NULL if this transaction has made or changed the
 * server or its mapping: a rollback would then leave the segments out of reach.
 */
HoloShipment *holo_shipment_open(Relation relation, const HoloHome *home);

/* Takes those of a builder's segments that belong in the home. */
HoloOutlet *holo_shipment_outlet(HoloShipment *shipment);

/* Returns the part's new `data`, which is complete once the shipment has no open object. */
HoloBlob *holo_ship(HoloShipment *shipment, HoloAllocator *allocator, const HoloVector *columns,
                    uint32 rows);
bool holo_shipment_has_open_object(const HoloShipment *shipment);
void holo_shipment_close_object(HoloShipment *shipment, HoloAllocator *allocator);

/* Whether a local part belongs in the home. */
bool holo_shipment_wants(const HoloShipment *shipment, const HoloPart *part);

/* Whether a cold part lies in the home, in a shape that its Iceberg table can show. */
bool holo_shipment_accepts(const HoloShipment *shipment, const HoloPart *part);

HoloBlob *holo_stub_write(HoloAllocator *allocator, const HoloStub *stub, uint64 cold_bytes);
