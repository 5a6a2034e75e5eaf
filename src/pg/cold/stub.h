/* What stays local of a cold part: in place of its segment, where that lies and its directory. */
#pragma once

#include "pg/cold/server.h"
#include "pg/store/manifest.h"

typedef struct HoloStub {
    HoloServerId server;
    Oid role; /* whose mapping every reader uses */
    HoloObject object;
    uint64 object_rows; /* of all its row groups */
    uint64 first_row;   /* of this one */
    HoloBytes directory;
} HoloStub;

void holo_stub_encode(const HoloStub *stub, StringInfo out);

/* Of a blob whose `is_stub` is set. It lasts as long as the blob, and reads nothing remote. */
const HoloStub *holo_blob_stub(HoloBlob *blob);

void holo_stubs_init(void);
