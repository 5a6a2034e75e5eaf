#include "pg/cold/shipment.h"

#include "catalog/pg_foreign_server.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/base/threads.h"
#include "pg/bridge/host.h"
#include "pg/cold/age.h"
#include "pg/cold/export.h"
#include "pg/cold/progress.h"

/* A row group whose stub must wait for the size of its object. */
typedef struct Pending {
    HoloBlob *blob;
    uint64 first_row;
    uint64 bytes;
    HoloBytes directory;
} Pending;

struct HoloShipment {
    HoloOutlet outlet;
    Relation relation;
    const HoloHome *home;
    const HoloArchiveColumn *columns;
    uint64 object_size;
    HoloAgeColumn age;
    int64 cutoff; /* as `age` holds it */
    MemoryContext context;

    /* The open object. */
    MemoryContext object_context;
    HoloArena arena;
    HoloArchive *archive;
    char *key;
    uint64 rows;
    List *pending;
};

static uint32 column_count(const HoloShipment *shipment)
{
    return RelationGetNumberOfAttributes(shipment->relation);
}

HoloBlob *holo_stub_write(HoloAllocator *allocator, const HoloStub *stub, uint64 cold_bytes)
{
    StringInfoData bytes;
    initStringInfo(&bytes);
    holo_stub_encode(stub, &bytes);
    HoloBlob *blob = holo_blob_write_bytes(allocator, bytes.data, bytes.len);
    blob->is_stub = true;
    blob->cold_bytes = cold_bytes;
    pfree(bytes.data);
    return blob;
}

static void open_object(HoloShipment *shipment, const HoloAllocator *allocator)
{
    const HoloPlace *place = &shipment->home->place;
    MemoryContext previous = MemoryContextSwitchTo(shipment->object_context);
    HoloMemory *memory = holo_context_memory(shipment->object_context);
    shipment->arena = holo_arena(memory);
    shipment->key = holo_new_key(place, "data", shipment->home->relation, ".parquet");
    shipment->archive = holo_archive_begin(
        holo_server_bucket(&place->server, place->role), shipment->key, shipment->columns,
        column_count(shipment), allocator->pace != NULL ? 1 : holo_worker_limit(), memory);
    shipment->rows = 0;
    MemoryContextSwitchTo(previous);
}

bool holo_shipment_has_open_object(const HoloShipment *shipment)
{
    return shipment->archive != NULL;
}

void holo_shipment_close_object(HoloShipment *shipment, HoloAllocator *allocator)
{
    if (shipment->archive == NULL)
        return;
    HoloStub stub = {
        .server = shipment->home->place.server,
        .role = shipment->home->place.role,
        .object = {.key = shipment->key, .size = holo_archive_finish(shipment->archive)},
        .object_rows = shipment->rows,
    };
    MemoryContext previous = MemoryContextSwitchTo(shipment->context);
    ListCell *cell;
    foreach (cell, shipment->pending) {
        const Pending *pending = lfirst(cell);
        stub.first_row = pending->first_row;
        stub.directory = pending->directory;
        *pending->blob = *holo_stub_write(allocator, &stub, pending->bytes);
    }
    MemoryContextSwitchTo(previous);
    shipment->archive = NULL;
    shipment->pending = NIL;
    MemoryContextReset(shipment->object_context);
}

HoloBlob *holo_ship(HoloShipment *shipment, HoloAllocator *allocator, const HoloVector *columns,
                    uint32 rows)
{
    if (shipment->archive == NULL)
        open_object(shipment, allocator);
    MemoryContext previous = MemoryContextSwitchTo(shipment->object_context);
    uint64 start = holo_archive_size(shipment->archive);
    HoloBlob *blob = MemoryContextAllocZero(shipment->context, sizeof *blob);
    Pending *pending = palloc(sizeof *pending);
    pending->blob = blob;
    pending->first_row = shipment->rows;
    pending->directory = holo_archive_add(shipment->archive, columns, rows, &shipment->arena);
    pending->bytes = holo_archive_size(shipment->archive) - start;
    shipment->pending = lappend(shipment->pending, pending);
    shipment->rows += rows;
    MemoryContextSwitchTo(previous);

    holo_progress_advance(rows, pending->bytes);
    if (allocator->pace != NULL)
        allocator->pace(pending->bytes);
    if (holo_archive_size(shipment->archive) >= shipment->object_size)
        holo_shipment_close_object(shipment, allocator);
    return blob;
}

bool holo_shipment_wants(const HoloShipment *shipment, const HoloPart *part)
{
    return shipment->home->is_whole || holo_part_is_before(part, shipment->age, shipment->cutoff);
}

bool holo_shipment_accepts(const HoloShipment *shipment, const HoloPart *part)
{
    const HoloStub *stub = holo_blob_stub(part->data);
    return holo_same_server(&stub->server, &shipment->home->place.server) &&
           holo_archive_shows(stub->directory, shipment->columns, column_count(shipment));
}

static bool is_before_cutoff(const HoloShipment *shipment, const HoloVector *columns)
{
    if (shipment->age.attnum == InvalidAttrNumber)
        return false;
    HoloVector times = columns[shipment->age.attnum - 1];
    for (uint32 row = 0; row < times.count; row++)
        if (holo_vector_is_null(&times, row) || times.ints[row] >= shipment->cutoff)
            return false;
    return true;
}

static HoloBlob *take(HoloOutlet *outlet, HoloAllocator *allocator, const HoloVector *columns,
                      uint32 rows)
{
    HoloShipment *shipment = (HoloShipment *)outlet;
    return shipment->home->is_whole || is_before_cutoff(shipment, columns)
               ? holo_ship(shipment, allocator, columns, rows)
               : NULL;
}

static void finish(HoloOutlet *outlet, HoloAllocator *allocator)
{
    holo_shipment_close_object((HoloShipment *)outlet, allocator);
}

HoloOutlet *holo_shipment_outlet(HoloShipment *shipment)
{
    return shipment != NULL ? &shipment->outlet : NULL;
}

/* DROP SERVER then waits, and finds the new stubs. */
static Oid lock_server(Relation relation, const HoloServerId *id)
{
    Oid server = holo_server_by_id(id);
    if (OidIsValid(server))
        LockDatabaseObject(ForeignServerRelationId, server, 0, AccessShareLock);
    if (!SearchSysCacheExists1(FOREIGNSERVEROID, ObjectIdGetDatum(server)))
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
                        errmsg("the server of cold table \"%s\" does not exist",
                               RelationGetRelationName(relation)),
                        errhint("Move the table with holo.move_to_cold or holo.move_to_hot.")));
    return server;
}

HoloShipment *holo_shipment_open(Relation relation, const HoloHome *home)
{
    Oid server = lock_server(relation, &home->place.server);
    if (!holo_server_is_committed(server, home->place.role))
        return NULL;

    HoloShipment *shipment = palloc(sizeof *shipment);
    *shipment = (HoloShipment){
        .outlet = {.take = take, .finish = finish},
        .relation = relation,
        .home = home,
        .columns = holo_export_columns(relation, home),
        .object_size = holo_server_object_size(server),
        .context = CurrentMemoryContext,
        .object_context =
            AllocSetContextCreate(CurrentMemoryContext, "holo object", ALLOCSET_DEFAULT_SIZES),
    };
    if (!home->is_whole)
        shipment->age = holo_age_column(relation);
    if (shipment->age.attnum != InvalidAttrNumber) {
        shipment->cutoff = holo_time_as(shipment->age.type, home->cutoff);
        shipment->outlet.cut = &shipment->cutoff;
    }
    return shipment;
}
