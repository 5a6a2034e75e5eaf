/* Servers and user mappings of the wrapper holo_s3. */
#pragma once

#include "postgres.h"

#include "nodes/pg_list.h"
#include "utils/uuid.h"

#include "core/lake/bucket.h"

/*
 * Stored data names a server by its option `id`, which CREATE SERVER makes up and nothing changes.
 * Unlike its name and its OID, that survives both a renaming and pg_upgrade.
 */
typedef pg_uuid_t HoloServerId;

HoloServerId holo_server_id(Oid server);

/* InvalidOid if there is none. */
Oid holo_server_by_id(const HoloServerId *id);

/* Raises an error unless the current user may use a server of this name, and it is holo_s3's. */
Oid holo_usable_server(const char *name);

/*
 * The server's bucket, under a role's mapping. The handle lasts as long as the backend. Getting it
 * reads no catalog and raises no error: it looks the server and the mapping up when it first needs
 * them, and again after they change.
 */
HoloBucket *holo_server_bucket(const HoloServerId *id, Oid role);

/* In microseconds. */
int64 holo_server_keep_deleted(Oid server);

/* The size that data objects aim at: the option `object_size`. */
uint64 holo_server_object_size(Oid server);

/* Raises an error for a path that is absolute or could leave the server's root. */
void holo_check_path(const char *path);

/* Defines the cache's settings, and installs hooks. */
void holo_servers_init(void);

/* False if this transaction has created or changed the server, or the mapping that a role uses. */
bool holo_server_is_committed(Oid server, Oid role);
