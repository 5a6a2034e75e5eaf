#include "pg/cold/stub.h"

#include "core/base/error.h"
#include "core/lake/archive.h"

#define STUB_VERSION 1

/* The key, with its NUL, and the directory follow. */
typedef struct StoredStub {
    uint32 version;
    Oid role;
    HoloServerId server;
    uint64 object_size;
    uint64 object_rows;
    uint64 first_row;
} StoredStub;

StaticAssertDecl(sizeof(StoredStub) == 48, "stored layout changed");

void holo_stub_encode(const HoloStub *stub, StringInfo out)
{
    StoredStub stored = {STUB_VERSION,      stub->role,        stub->server,
                         stub->object.size, stub->object_rows, stub->first_row};
    appendBinaryStringInfo(out, (const char *)&stored, sizeof stored);
    appendBinaryStringInfo(out, stub->object.key, (int)strlen(stub->object.key) + 1);
    appendBinaryStringInfo(out, stub->directory.data, (int)stub->directory.length);
}

const HoloStub *holo_blob_stub(HoloBlob *blob)
{
    Assert(blob->is_stub);
    if (blob->decoded != NULL)
        return blob->decoded;

    size_t size = blob->bytes.size;
    StoredStub *stored = holo_alloc(&blob->arena, size);
    blob->bytes.read(&blob->bytes, 0, size, stored);
    holo_check_stored(size > sizeof *stored && stored->version == STUB_VERSION, "cold stub");
    const char *key = (const char *)(stored + 1);
    const char *key_end = memchr(key, '\0', size - sizeof *stored);
    holo_check_stored(key_end != NULL, "cold stub");

    HoloStub *stub = HOLO_NEW(&blob->arena, HoloStub);
    *stub = (HoloStub){
        .server = stored->server,
        .role = stored->role,
        .object = {.bucket = holo_server_bucket(&stored->server, stored->role),
                   .key = key,
                   .size = stored->object_size,
                   .version = ""},
        .object_rows = stored->object_rows,
        .first_row = stored->first_row,
        .directory = {key_end + 1, (const char *)stored + size - (key_end + 1)},
    };
    return blob->decoded = stub;
}

static const HoloSegment *open_stub(HoloBlob *blob)
{
    const HoloStub *stub = holo_blob_stub(blob);
    return holo_archive_segment(&stub->object, stub->directory, &blob->arena);
}

void holo_stubs_init(void)
{
    holo_open_stub = open_stub;
}
