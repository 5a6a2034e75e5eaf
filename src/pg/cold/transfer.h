/* Moving the data of parts between tiers. Their rows keep their places. For the maintainer. */
#pragma once

#include "pg/cold/shipment.h"

/*
 * Uploads some of a pinned manifest's parts, in order. In the background, which has a `pace`, each
 * object is published as it is finished; otherwise one record publishes them all.
 */
void holo_upload_parts(Relation relation, List *parts, HoloShipment *shipment, HoloPace pace);

/* The same, into the table's own pages. */
void holo_download_parts(Relation relation, List *parts, HoloPace pace);

/* Has cold parts that lie on a place's server read through its role's mapping from now on. */
void holo_change_reader(Relation relation, const HoloPlace *place);
