/*
 * A manifest: the immutable list of a table's runs.
 *
 * A run is what one load, flush or merge wrote: some segments, here called parts, and the means to
 * find a row among them by its id. No two runs share a logical block.
 */
#pragma once

#include "postgres.h"

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "pg/store/blob.h"

/* The columns of a part's `ids`, which has a row for each of its rows. */
enum {
    HOLO_IDS_ID,
    HOLO_IDS_ROOT, /* the offset under which indexes know a HOT row; 0 for its own */
    HOLO_IDS_XMIN,
    HOLO_IDS_COLUMNS,
};

/* The columns of a run's index, which is sorted by id. */
enum {
    HOLO_INDEX_ID,
    HOLO_INDEX_POSITION, /* the part's number times HOLO_SEGMENT_ROWS, plus the row */
    HOLO_INDEX_OWN,      /* if the id is a HOT root's, the row's own offset; otherwise 0 */
    HOLO_INDEX_COLUMNS,
};

typedef struct HoloPart {
    uint32 serial; /* never reused within a file, and never 0 */
    uint32 rows;
    uint32 dead_rows;
    HoloBlob *data;
    HoloBlob *ids;  /* NULL in a load, whose ids follow from the run's first block */
    HoloBlob *dead; /* a bitmap of the rows that no snapshot sees; NULL for none */

    /* Not stored. */
    const struct HoloRun *run;
    uint32 number; /* among all the manifest's parts */
} HoloPart;

typedef struct HoloIndexChunk {
    HoloRowId first_id;
    HoloBlob *blob;
} HoloIndexChunk;

typedef struct HoloRun {
    TransactionId xmin; /* of a load's rows */
    CommandId cmin;
    bool is_frozen;   /* every snapshot sees its rows inserted */
    uint32 sort_hash; /* of the clustering key that it is sorted by; 0 for none */
    uint32 part_count;
    HoloPart *parts;
    uint32 chunk_count; /* 0 in a load */
    HoloIndexChunk *chunks;
    uint32 range_count;
    HoloExtent *ranges; /* of logical blocks */
} HoloRun;

/* A blob that only manifests before `epoch` name. */
typedef struct HoloRetired {
    uint32 epoch;
    bool is_manifest; /* the last of the epoch before */
    HoloBlob *blob;
} HoloRetired;

#define HOLO_BLOCK_MEMOS 256

typedef struct HoloBlockMemo {
    BlockNumber logical;
    BlockNumber physical; /* 0 for none */
} HoloBlockMemo;

typedef struct HoloManifest {
    uint32 epoch; /* rises with each change that is not just an added load */
    uint32 last_serial;
    uint64 deaths; /* rises whenever rows go that indexes may still list */
    List *runs;    /* in scan order */
    List *retired;

    /* The rest is not stored. */
    HoloBlob self;
    struct HoloStore *store;
    MemoryContext context;
    int pins;
    uint64 load_number; /* no other manifest in this backend has had it */
    List *blobs;        /* every one that it names, retired or not */
    uint32 part_count;
    HoloPart **parts;

    /* Made on first use, by run.c. */
    struct HoloRoute *routes;
    uint32 route_count;

    /* Memtable pages that are unflushed in this epoch, and so stay where they are. */
    HoloBlockMemo by_logical[HOLO_BLOCK_MEMOS];
    HoloBlockMemo by_physical[HOLO_BLOCK_MEMOS];
} HoloManifest;

void holo_manifest_encode(const HoloManifest *manifest, StringInfo out);

/* Fills a manifest that has its store and context, which is the current one. */
void holo_manifest_decode(HoloManifest *manifest, const char *data, size_t size);

/* The address of each HoloBlob pointer in a run that is not NULL. */
List *holo_run_blob_fields(HoloRun *run);

bool holo_run_has_cold_parts(const HoloRun *run);

/* A copy whose parts and chunks may be changed. */
HoloRun *holo_run_copy(const HoloRun *run);
