/*
 * The names of holo's objects.
 *
 * A clone or a restored backup shares objects with its original, so each key carries the *writer*
 * that made it: a hash of all that tells one copy of a database from another. A copy deletes only
 * what it wrote itself, or has adopted.
 */
#pragma once

#include "postgres.h"

#include "utils/builtins.h"

#include "pg/cold/server.h"

typedef struct HoloPlace {
    HoloServerId server;
    Oid role;
    const char *folder; /* ends in a slash */
} HoloPlace;

/* A place is three columns of a catalog table, and three arguments of holo_catalog_query. */
HoloPlace holo_place_from(const Datum *columns);
#define HOLO_PLACE_ARGUMENTS(place)                                                                \
    {UUIDOID, PointerGetDatum(&(place)->server)}, {OIDOID, ObjectIdGetDatum((place)->role)},       \
    {                                                                                              \
        TEXTOID, CStringGetTextDatum((place)->folder)                                              \
    }

static inline bool holo_same_server(const HoloServerId *left, const HoloServerId *right)
{
    return memcmp(left, right, sizeof *left) == 0;
}

/* This copy of this database. */
int64 holo_writer(void);

/* Raises an error unless the bucket answers. Has clean-up look in the folder from now on. */
void holo_prepare_place(const HoloPlace *place);

/*
 * A new key, FOLDER/KIND/...SUFFIX. The object is deleted once `keep_deleted` has passed with
 * nothing referring to it: neither holo_exported_keys nor the manifest of `owner`, a table that
 * the caller has locked as its maintainer, or else InvalidOid.
 */
char *holo_new_key(const HoloPlace *place, const char *kind, Oid owner, const char *suffix);

/* False for a key that holo_new_key did not make. Another server's key gives an unknown writer. */
bool holo_parse_key(const HoloServerId *server, const char *key, int64 *writer, Oid *owner);
