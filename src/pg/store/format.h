/* The layout of holo's own pages. docs/storage.md describes it. */
#pragma once

#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "datatype/timestamp.h"
#include "storage/bufpage.h"

#include "core/base/bits.h"

#define HOLO_FORMAT_VERSION 1
#define HOLO_META_BLOCK 0

/* Logical blocks lie below this. The top bit is left for predicate locks. */
#define HOLO_BLOCK_LIMIT ((BlockNumber)0x7FFFFFFF)
#define HOLO_BLOCK_ROWS ((uint32)MaxHeapTuplesPerPage)

typedef enum HoloPageKind {
    /* These numbers are stored, in a HoloPageTag. */
    HOLO_PAGE_META = 1,
    HOLO_PAGE_MAP = 2,
    HOLO_PAGE_BLOB = 3,
    HOLO_PAGE_ANCHORS = 4,
    HOLO_PAGE_RESERVED = 5, /* kept from heapam, but part of no structure */

    /* Heap pages, which have no tag. */
    HOLO_PAGE_EMPTY = 100,
    HOLO_PAGE_OPEN,
    HOLO_PAGE_SEALED,
} HoloPageKind;

/* It lies at pd_special. */
typedef struct HoloPageTag {
    uint16 kind;
    uint16 version;
    uint32 generation; /* the metapage's, when the page was claimed */
} HoloPageTag;

/* A sealed page has this in pd_prune_xid, where heapam only ever puts a normal xid. */
#define HOLO_SEALED_MARK FrozenTransactionId

/* Where pd_lower, pd_upper and pd_special point on every tagged page but an anchor page. */
#define HOLO_BODY_OFFSET MAXALIGN(SizeOfPageHeaderData)
#define HOLO_BODY_SIZE (BLCKSZ - HOLO_BODY_OFFSET)

typedef struct HoloExtent {
    BlockNumber start;
    uint32 count;
} HoloExtent;

/* Random, since a counter would repeat after TRUNCATE and in clones. */
typedef struct HoloBlobId {
    uint64 words[2];
} HoloBlobId;

#define HOLO_BLOB_PAYLOAD (HOLO_BODY_SIZE - sizeof(HoloPageTag) - sizeof(uint64))

typedef struct HoloBlobPage {
    HoloPageTag tag;
    uint64 checksum; /* of the payload, seeded by the blob's id and the page's number in it */
    char payload[HOLO_BLOB_PAYLOAD];
} HoloBlobPage;

/* Sparse arrays with 32-bit keys. An entry of zeros is absent. */
typedef enum HoloMap {
    HOLO_MAP_PAGES = 0,     /* logical block to HoloPageEntry */
    HOLO_MAP_OWNERS = 1,    /* physical block to its logical block plus 1, or HOLO_OWNER_ANCHORS */
    HOLO_MAP_ANCHORS = 2,   /* logical block to HoloAnchorEntry */
    HOLO_MAP_VACANCIES = 3, /* logical block / HOLO_VACANCY_BLOCKS to HoloVacancyEntry */
    HOLO_MAP_COUNT,
} HoloMap;

#define HOLO_OWNER_ANCHORS PG_UINT32_MAX

typedef struct HoloPageEntry {
    BlockNumber physical;
    uint32 flushed_epoch; /* manifests from this epoch on have the page's rows; 0 for none */
    uint64 arrival;       /* the metapage's count of arrivals, when the page got its block */
} HoloPageEntry;

#define HOLO_VACANCY_BLOCKS 256

/* Logical blocks that have no rows and no index entries. */
typedef struct HoloVacancyEntry {
    uint64 vacant[HOLO_VACANCY_BLOCKS / 64];
    uint64 leaving[HOLO_VACANCY_BLOCKS / 64]; /* an older manifest may still have these */
} HoloVacancyEntry;

/* Some rows of one logical block. */
typedef struct HoloOffsets {
    uint8 bits[(HOLO_BLOCK_ROWS + 7) / 8]; /* by offset less 1 */
} HoloOffsets;

typedef enum HoloChainKind {
    HOLO_ANCHORS = 0,
    HOLO_MARKS = 1,
    HOLO_CHAIN_KINDS,
} HoloChainKind;

/* A logical block's anchors, or its marks. No two tuples of a chain stand for the same row. */
typedef struct HoloChain {
    ItemPointerData newest;
    HoloOffsets rows;
    uint8 unused;
} HoloChain;

/* A block's anchors are split by their rows' offsets into so many strands, to keep walks short. */
#define HOLO_STRANDS 8

typedef struct HoloAnchorEntry {
    HoloChain chains[HOLO_CHAIN_KINDS];
    ItemPointerData strands[HOLO_STRANDS - 1]; /* the newest of each strand after the first */
    uint16 unused;
} HoloAnchorEntry;

#define HOLO_MAP_PAYLOAD (HOLO_BODY_SIZE - sizeof(HoloPageTag) - sizeof(HoloMapNode))
#define HOLO_MAP_FANOUT ((uint32)(HOLO_MAP_PAYLOAD / sizeof(BlockNumber)))
#define HOLO_MAP_DIRECT 256 /* the first leaves hang from the metapage itself */
#define HOLO_MAP_TREES 16   /* the others from trees of three levels */

typedef struct HoloMapNode {
    uint16 map;
    uint16 level; /* 0 for a leaf */
    uint32 index; /* within its level */
} HoloMapNode;

typedef struct HoloMapPage {
    HoloPageTag tag;
    HoloMapNode node;
    union {
        char entries[HOLO_MAP_PAYLOAD];
        BlockNumber children[HOLO_MAP_FANOUT];
    };
} HoloMapPage;

/* An anchor page's special space. Its pd_upper equals pd_lower, so that it looks full. */
typedef struct HoloAnchorSpecial {
    HoloPageTag tag;
    uint32 upper; /* where its contents begin */
    uint32 unused;
} HoloAnchorSpecial;

/* A mark has this offset in its header's `row`, and a HoloOffsets as its tuple's data. */
#define HOLO_MARK_OFFSET (HOLO_BLOCK_ROWS + 1)

/* It lies just before its tuple, outside what the line pointer covers. */
typedef struct HoloAnchorHeader {
    ItemPointerData row;   /* logical */
    ItemPointerData older; /* the next tuple of its chain */

    /* Where `row` lay at the time, or 0. A mark's rows lay as far from there as their offsets. */
    uint32 part_serial;
    uint32 part_row;

    union {
        uint32 columns_hash; /* of the set of columns that the tuple holds */
        uint32 folded_epoch; /* once the row is gone: manifests from this epoch on know it */
    };
} HoloAnchorHeader;

/* The background's clock: rows older than the last tick are old enough to be sealed. */
typedef struct HoloTick {
    TimestampTz time; /* 0 for none */
    FullTransactionId next_xid;
    uint64 arrivals;
    uint32 anchor_pages;
    uint32 toast_pages;
    TransactionId horizon; /* under which the last round flushed, if it did */
    uint32 last_growth;    /* the pages that the tick before added */
} HoloTick;

typedef struct HoloMeta {
    HoloBlobId manifest_id;
    uint64 manifest_size; /* 0 until the first is published */
    uint32 manifest_extent_count;

    BlockNumber next_block; /* the first logical block never used */
    uint32 memtable_pages;  /* not yet flushed */
    uint32 anchor_pages;
    BlockNumber anchor_tail; /* where new anchors go; 0 for nowhere */

    uint32 generation;         /* each sweep starts a new one */
    uint32 garbage_generation; /* the last in which pages may have been abandoned */
    uint32 swept_generation;   /* those before it have left no garbage */

    uint32 safe_epoch;      /* nobody reads a manifest of an earlier epoch */
    uint32 reclaimed_epoch; /* what was retired up to it has been let go */
    uint32 probe_epoch;     /* becomes safe once every snapshot sees `probe_xid` */
    FullTransactionId probe_xid;

    /* If this xid commits, the pages flushed up to that epoch have no TOAST values left. */
    TransactionId toast_xid;
    uint32 toast_epoch;

    uint64 vacuumed_deaths; /* the manifest's count of deaths when the indexes were last cleaned */
    HoloTick tick;

    uint64 arrivals;          /* how many logical blocks were ever handed out */
    uint32 vacant_blocks;     /* below `next_block` */
    BlockNumber first_vacant; /* none is lower */
    uint32 leaving_blocks;
    uint32 leaving_epoch; /* they become vacant once it is safe */
    uint64 spare[2];
} HoloMeta;

#define HOLO_MANIFEST_EXTENTS 256

typedef struct HoloMetaPage {
    HoloPageTag tag;
    HoloMeta meta;
    BlockNumber maps[HOLO_MAP_COUNT][HOLO_MAP_DIRECT + HOLO_MAP_TREES];
    HoloExtent manifest_extents[HOLO_MANIFEST_EXTENTS];
} HoloMetaPage;

StaticAssertDecl(BLCKSZ == 8192, "holo needs PostgreSQL's default block size");
StaticAssertDecl(sizeof(HoloBlobPage) == HOLO_BODY_SIZE, "stored layout changed");
StaticAssertDecl(sizeof(HoloMapPage) == HOLO_BODY_SIZE, "stored layout changed");
StaticAssertDecl(sizeof(HoloAnchorEntry) == 132, "stored layout changed");
StaticAssertDecl(sizeof(HoloAnchorHeader) == 24, "stored layout changed");
StaticAssertDecl(sizeof(HoloMeta) == 176, "stored layout changed");
StaticAssertDecl(sizeof(HoloMetaPage) <= HOLO_BODY_SIZE, "the metapage overflows");

/* A logical TID as one number. Those of a bulk load are consecutive. */
typedef int64 HoloRowId;

static inline HoloRowId holo_row_id(BlockNumber block, OffsetNumber offset)
{
    return (HoloRowId)block * HOLO_BLOCK_ROWS + offset - 1;
}

static inline HoloRowId holo_row_id_of(const ItemPointerData *tid)
{
    return holo_row_id(ItemPointerGetBlockNumberNoCheck(tid),
                       ItemPointerGetOffsetNumberNoCheck(tid));
}

static inline BlockNumber holo_id_block(HoloRowId id)
{
    return (BlockNumber)((uint64)id / HOLO_BLOCK_ROWS);
}

static inline OffsetNumber holo_id_offset(HoloRowId id)
{
    return (OffsetNumber)((uint64)id % HOLO_BLOCK_ROWS + 1);
}

static inline ItemPointerData holo_tid(BlockNumber block, OffsetNumber offset)
{
    ItemPointerData tid;
    ItemPointerSet(&tid, block, offset);
    return tid;
}

static inline ItemPointerData holo_id_tid(HoloRowId id)
{
    return holo_tid(holo_id_block(id), holo_id_offset(id));
}

static inline bool holo_offsets_have(const HoloOffsets *offsets, OffsetNumber offset)
{
    return (offsets->bits[(offset - 1) / 8] >> ((offset - 1) % 8)) & 1;
}

static inline void holo_offsets_add(HoloOffsets *offsets, OffsetNumber offset)
{
    offsets->bits[(offset - 1) / 8] |= 1 << ((offset - 1) % 8);
}

/* Writes them in order, and returns how many there are. `list` has room for HOLO_BLOCK_ROWS. */
static inline int holo_offsets_list(const HoloOffsets *offsets, OffsetNumber *list)
{
    uint64 words[(HOLO_BLOCK_ROWS + 63) / 64] = {0};
    memcpy(words, offsets, sizeof *offsets);
    words[HOLO_BLOCK_ROWS / 64] &= (UINT64_C(1) << HOLO_BLOCK_ROWS % 64) - 1;
    int count = 0;
    HOLO_FOR_EACH_BIT (bit, words, lengthof(words))
        list[count++] = (OffsetNumber)(bit + 1);
    return count;
}
