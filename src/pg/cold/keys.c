#include "pg/cold/keys.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access/heapam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "core/base/hash.h"
#include "pg/bridge/host.h"
#include "pg/cold/catalog.h"
#include "pg/cold/home.h"
#include "pg/store/blob.h"

/* A name is this mark, then the writer, the owner and a random id in hexadecimal. */
#define MARK "holo-"
#define WRITER_DIGITS 16
#define OWNER_DIGITS 8
#define ID_DIGITS 32

HoloPlace holo_place_from(const Datum *columns)
{
    return (HoloPlace){*DatumGetUUIDP(columns[0]), DatumGetObjectId(columns[1]),
                       TextDatumGetCString(columns[2])};
}

/* The control file's inode tells a copy apart even if it has the original's host name and path. */
int64 holo_writer(void)
{
    char host[_POSIX_HOST_NAME_MAX + 1];
    struct stat control;
    if (gethostname(host, sizeof host) != 0 || stat(XLOG_CONTROL_FILE, &control) != 0)
        ereport(ERROR, (errcode_for_file_access(), errmsg("could not identify this server: %m")));
    char *facts =
        psprintf(UINT64_FORMAT " %u %u " UINT64_FORMAT " %s %s", GetSystemIdentifier(),
                 GetWALInsertionTimeLine(), MyDatabaseId, (uint64)control.st_ino, host, DataDir);
    return (int64)holo_checksum(facts, strlen(facts), 0);
}

/*
 * No rollback or crash takes objects back, so the row that leads to them is frozen, and outlives
 * both. Only a server or mapping that nobody else can see yet has it wait for the commit.
 */
static void add_folder(const HoloPlace *place)
{
    Datum writer = Int64GetDatum(holo_writer());
    Datum values[] = {PointerGetDatum(&place->server),
                      ObjectIdGetDatum(place->role),
                      CStringGetTextDatum(place->folder),
                      writer,
                      writer,
                      TimestampTzGetDatum(GetCurrentTimestamp()),
                      0,
                      0};
    bool nulls[] = {false, false, false, false, false, false, true, true};
    bool is_lasting = holo_server_is_committed(holo_server_by_id(&place->server), place->role);

    Relation folders = table_open(holo_catalog_table("cold_folders"), RowExclusiveLock);
    Assert(RelationGetNumberOfAttributes(folders) == lengthof(values));
    heap_insert(folders, heap_form_tuple(RelationGetDescr(folders), values, nulls),
                GetCurrentCommandId(true), is_lasting ? HEAP_INSERT_FROZEN : 0, NULL);
    table_close(folders, NoLock);
    XLogFlush(XactLastRecEnd);
    CommandCounterIncrement();
    holo_wake_cold_upkeep();
}

static void watch_place(const HoloPlace *place)
{
    if (holo_catalog_query("SELECT FROM holo.cold_folders "
                           "WHERE server = $1 AND role = $2 AND folder = $3 AND writer = $4",
                           HOLO_ARGUMENTS(HOLO_PLACE_ARGUMENTS(place),
                                          {INT8OID, Int64GetDatum(holo_writer())})) == NIL)
        add_folder(place);
}

/* Two servers may have one bucket, and neither knows which of the other's objects are in use. */
static uint64 writer_mask(const HoloServerId *server)
{
    return holo_checksum(server, sizeof *server, 0);
}

void holo_prepare_place(const HoloPlace *place)
{
    HoloArena arena = holo_arena(holo_context_memory(CurrentMemoryContext));
    HoloObject *objects;
    holo_bucket_list(holo_server_bucket(&place->server, place->role),
                     psprintf("%s" MARK, place->folder), &arena, &objects);
    holo_arena_free(&arena);
    watch_place(place);
}

char *holo_new_key(const HoloPlace *place, const char *kind, Oid owner, const char *suffix)
{
    watch_place(place);
    uint64 writer = (uint64)holo_writer() ^ writer_mask(&place->server);
    HoloBlobId id = holo_blob_new_id();
    return psprintf("%s%s/" MARK "%016llx%08x%016llx%016llx%s", place->folder, kind,
                    (unsigned long long)writer, owner, (unsigned long long)id.words[0],
                    (unsigned long long)id.words[1], suffix);
}

static uint64 read_digits(const char *digits, int count)
{
    char copy[WRITER_DIGITS + 1];
    strlcpy(copy, digits, count + 1);
    return strtoull(copy, NULL, 16);
}

bool holo_parse_key(const HoloServerId *server, const char *key, int64 *writer, Oid *owner)
{
    const char *slash = strrchr(key, '/');
    if (slash == NULL || strncmp(slash + 1, MARK, strlen(MARK)) != 0)
        return false;
    const char *digits = slash + 1 + strlen(MARK);
    if (strspn(digits, "0123456789abcdef") < WRITER_DIGITS + OWNER_DIGITS + ID_DIGITS)
        return false;
    *writer = (int64)(read_digits(digits, WRITER_DIGITS) ^ writer_mask(server));
    *owner = (Oid)read_digits(digits + WRITER_DIGITS, OWNER_DIGITS);
    return true;
}
