/*
 * The checks behind holo.verify.
 *
 * They hold only AccessShareLock and a snapshot, as a standby must. The snapshot keeps the
 * manifest's blobs in place. Everything else may change between two reads, but each change is one
 * atomic edit, so a disagreement that a change explains is gone when the check is run again.
 */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "pg/store/store.h"

typedef struct HoloVerifier {
    Relation relation;
    Oid shown; /* itself, or the foreign table whose rows it has */
    ReturnSetInfo *result;
    HoloManifest *manifest; /* NULL if it is damaged */

    /* Each map's keys at some time, as OIDs. A check reads its key's entry again. */
    List *keys[HOLO_MAP_COUNT];
    bool has_sound_map[HOLO_MAP_COUNT];
    bool has_sound_ids; /* the runs' ids, indexes and delete vectors */

    /* The blocks that some check has answered for. Later ones were added meanwhile. */
    uint64 *checked;
    BlockNumber size;

    /* What the running check is looking at. */
    const char *structure;
    const HoloPart *part; /* NULL for none */
    const char *object;   /* its key; NULL for none */
    BlockNumber block;    /* InvalidBlockNumber for none */
    PGAlignedBlock page;  /* as holo_verify_page last copied it */
    uint64 padding; /* for the length word of a value that a damaged tuple puts at the very end */
} HoloVerifier;

/* Returns what is wrong, or NULL. It may raise an error of damage instead. */
typedef const char *(*HoloCheck)(HoloVerifier *verifier, void *subject);

/*
 * Runs a check in a subtransaction and a memory context of its own, and adds a row to the result
 * if it raises, or keeps finding the same problem. Returns whether it passed.
 */
bool holo_verify(HoloVerifier *verifier, const char *structure, HoloCheck check, void *subject);

/* As that for each key of a map, to which `subject` then points. Returns whether all passed. */
bool holo_verify_each(HoloVerifier *verifier, const char *structure, HoloCheck check, HoloMap map);

/* Copies a block to `page`, and checks it against the layout of the kind that it claims to be. */
const char *holo_verify_page(HoloVerifier *verifier, BlockNumber block);

/* As that, for a page that must be of the given kind. */
const char *holo_verify_page_of_kind(HoloVerifier *verifier, BlockNumber block, HoloPageKind kind);

/* The manifest's own consistency, and every blob of its runs. */
void holo_verify_runs(HoloVerifier *verifier);

/* The maps, the memtable and the anchors. */
void holo_verify_maps(HoloVerifier *verifier);

/* The vacancy and visibility maps. It needs the manifest, its runs' ids and the maps to be sound.
 */
void holo_verify_blocks(HoloVerifier *verifier);

/* The pages that no check has yet answered for. */
void holo_verify_other_pages(HoloVerifier *verifier);
