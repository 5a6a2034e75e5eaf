/* What a backend keeps between queries of the files that it has parsed, by their versions. */
#pragma once

#include "postgres.h"

#include "lib/ilist.h"

#include "core/lake/bucket.h"

typedef struct HoloKept {
    HoloObject object;
    HoloArena arena; /* for the value */
    void *value;     /* its user sets it once it is whole */

    dlist_node link;
    int pins;
} HoloKept;

/*
 * The object's entry, which stays until the current memory context is reset. An entry that has no
 * value when it is let go is forgotten.
 */
HoloKept *holo_keep(const HoloObject *object);
