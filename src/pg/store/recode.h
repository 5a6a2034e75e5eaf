/*
 * Giving parts new data, in another layout or tier, for the table's maintainer. The rows keep their
 * places, so ids, delete vectors, anchors and indexes stay as they are.
 */
#pragma once

#include "pg/store/builder.h"

/* New data for some parts, until it is published. */
typedef struct HoloExchange {
    HoloAllocator allocator;
    HoloRun *run; /* the copy that was changed last */
    List *unpublished;
} HoloExchange;

HoloExchange holo_exchange_start(Relation relation, HoloPace pace);

/* Parts come in the order of a pinned manifest. */
void holo_exchange_data(HoloExchange *exchange, const HoloPart *part, HoloBlob *data);

/* The second also closes the allocator. */
void holo_exchange_publish(HoloExchange *exchange);
void holo_exchange_finish(HoloExchange *exchange);

/* Decodes one part at a time. */
typedef struct HoloUnpacker HoloUnpacker;

HoloUnpacker *holo_unpacker_create(Relation relation);
void holo_unpacker_destroy(HoloUnpacker *unpacker);

/* Every row, dead or alive. The vectors last until the next call. */
const HoloVector *holo_unpack_part(HoloUnpacker *unpacker, const HoloPart *part);

/* Writes a part's rows to the table's pages, in the layout that the table should have. */
void holo_recode_part(HoloExchange *exchange, HoloUnpacker *unpacker, const HoloPart *part);

/* Recodes a few of the frozen, local parts that have another layout. False if there are none. */
bool holo_convert_step(Relation relation, HoloPace pace);
