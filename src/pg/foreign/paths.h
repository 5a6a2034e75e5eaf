/* What the keys of other people's files say: globs, and Hive's folders named column=value. */
#pragma once

#include "postgres.h"

#include "nodes/pg_list.h"

/* `?` and `*` stay within a name, and `**` crosses folders. It takes their lengths' product. */
bool holo_glob_matches(const char *glob, const char *key);

/* Both are in UTF-8, with their escapes undone. */
typedef struct HoloHivePair {
    const char *name;
    const char *value; /* NULL for NULL */
} HoloHivePair;

/* A key's HoloHivePairs, from its first folder on. Of two with one name, the later counts. */
List *holo_hive_pairs(const char *key);

/* The narrowest of bigint, date, timestamp, boolean and text that holds a value. */
Oid holo_hive_type(const char *value);
