/*
 * A backend's own copies of a B-tree's inner pages, which lead to a leaf without a lock or a pin.
 * They may be out of date, so the leaf is only a hint: it must itself show that it is the right
 * one.
 */
#pragma once

#include "pg/fixed/key.h"

/* A backend keeps at most this many, of about 17 kB each. */
#define HOLO_MOST_BRANCHES 1024

typedef struct HoloLink {
    BlockNumber block;
    Buffer recent; /* where a leaf was last found, or InvalidBuffer */
    union {
        struct HoloBranch *branch; /* the copy of an inner page, or NULL */
        int entry_count;           /* of a leaf, when last seen */
    };
} HoloLink;

/* Zeroed but for its context, it has no copies yet. */
typedef struct HoloBranches {
    MemoryContext context;
    int count;
    HoloLink root;
    uint32 root_level;
} HoloBranches;

typedef struct HoloRoute {
    HoloLink *leaf; /* NULL if there is no hint. It lasts until the next refresh. */
    float fraction; /* how far into the leaf the key should lie; negative if unknown */
} HoloRoute;

HoloRoute holo_branches_route(HoloBranches *branches, HoloKey *key);

/* Drops the copies on the way to a key that are out of date. */
void holo_branches_refresh(HoloBranches *branches, HoloKey *key);
