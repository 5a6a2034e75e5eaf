#include "pg/store/anchor_tuple.h"

#include "access/heaptoast.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "utils/datum.h"

#include "core/base/hash.h"
#include "pg/store/reader.h"

/* The upper half of a columns_hash stands for the replica identity alone. */
#define IDENTITY_HASH_MASK 0xFFFF0000U

/* Leaves room for several on a page. */
#define LARGEST_ANCHOR (BLCKSZ / 2)

typedef struct HoloAnchorShape {
    uint32 columns_hash;
    Bitmapset *columns;   /* by attnum less 1 */
    TupleDesc descriptor; /* up to the last of them */
    HoloReader *reader;
    uint64 manifest; /* the load_number of the reader's position */
} HoloAnchorShape;

static Bitmapset *index_columns(Relation relation, IndexAttrBitmapKind kind)
{
    Bitmapset *attributes = RelationGetIndexAttrBitmap(relation, kind);
    Bitmapset *columns = NULL;
    for (int i = -1; (i = bms_next_member(attributes, i)) >= 0;)
        if (i + FirstLowInvalidHeapAttributeNumber > 0)
            columns = bms_add_member(columns, i + FirstLowInvalidHeapAttributeNumber - 1);
    return columns;
}

static Bitmapset *identity_columns(Relation relation)
{
    if (!RelationIsLogicallyLogged(relation))
        return NULL;
    if (relation->rd_rel->relreplident != REPLICA_IDENTITY_FULL)
        return index_columns(relation, INDEX_ATTR_BITMAP_IDENTITY_KEY);
    Bitmapset *columns = NULL;
    for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
        if (!TupleDescAttr(RelationGetDescr(relation), i)->attisdropped)
            columns = bms_add_member(columns, i);
    return columns;
}

/* A rollback can bring back an earlier TOAST file, which lacks an anchor's values. */
static Oid toast_file_of(Relation relation)
{
    if (!OidIsValid(relation->rd_rel->reltoastrelid))
        return InvalidOid;
    Relation toast = table_open(relation->rd_rel->reltoastrelid, AccessShareLock);
    Oid file = toast->rd_rel->relfilenode;
    table_close(toast, AccessShareLock);
    return file;
}

static uint32 hash_columns(const Bitmapset *columns, Oid toast_file)
{
    uint64 hash = bms_is_empty(columns) ? 0 : (uint64)toast_file << 32;
    for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
        hash = holo_hash_word(hash + i + 1);
    return (uint32)hash;
}

static HoloAnchorShape *shape_of(const HoloRow *row)
{
    HoloStore *store = row->manifest->store;
    if (store->anchor_shape != NULL)
        return store->anchor_shape;

    Relation relation = store->file.relation;
    Bitmapset *identity = identity_columns(relation);
    Bitmapset *columns = bms_union(identity, index_columns(relation, INDEX_ATTR_BITMAP_KEY));
    int count = bms_prev_member(columns, -1) + 1;
    Oid toast_file = toast_file_of(relation);

    MemoryContext previous = MemoryContextSwitchTo(store->context);
    HoloAnchorShape *shape = palloc0(sizeof *shape);
    shape->columns_hash = (hash_columns(identity, toast_file) & IDENTITY_HASH_MASK) |
                          (hash_columns(columns, toast_file) & ~IDENTITY_HASH_MASK);
    shape->columns = bms_copy(columns);
    shape->descriptor = CreateTemplateTupleDesc(Max(count, 0));
    for (int attnum = 1; attnum <= count; attnum++)
        TupleDescCopyEntry(shape->descriptor, attnum, RelationGetDescr(relation), attnum);
    shape->reader =
        holo_reader_create(CreateTupleDescCopyConstr(RelationGetDescr(relation)), store->memory);
    MemoryContextSwitchTo(previous);
    return store->anchor_shape = shape;
}

bool holo_anchor_is_current(const HoloRow *row, uint32 columns_hash)
{
    return shape_of(row)->columns_hash == columns_hash;
}

void holo_anchor_check_identity(const HoloRow *row, uint32 columns_hash)
{
    uint32 wanted = shape_of(row)->columns_hash & IDENTITY_HASH_MASK;
    if (wanted != 0 && wanted != (columns_hash & IDENTITY_HASH_MASK))
        ereport(ERROR,
                (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                 errmsg("row of holo table \"%s\" was locked before its replica identity changed",
                        RelationGetRelationName(holo_manifest_relation(row->manifest))),
                 errhint("Commit the change of replica identity first, and try again.")));
}

static void read_tuple(Relation relation, HeapTuple tuple, const HoloAnchorShape *shape,
                       Datum *values, bool *nulls)
{
    for (int i = -1; (i = bms_next_member(shape->columns, i)) >= 0;)
        values[i] = heap_getattr(tuple, i + 1, RelationGetDescr(relation), &nulls[i]);
}

/* Returns how many columns the row itself stores. */
static int read_sealed(const HoloRow *row, const HoloAnchorShape *shape, Datum *values, bool *nulls)
{
    Relation relation = holo_manifest_relation(row->manifest);
    HeapTupleData tuple;
    if (!holo_page_tuple(relation, row->buffer, row->tid.ip_posid, &tuple))
        holo_report_damage(relation, "memtable page", BufferGetBlockNumber(row->buffer));
    read_tuple(relation, &tuple, shape, values, nulls);
    return HeapTupleHeaderGetNatts(tuple.t_data);
}

static void read_flushed(const HoloRow *row, HoloAnchorShape *shape, Datum *values, bool *nulls)
{
    if (shape->manifest != row->manifest->load_number)
        holo_reader_forget(shape->reader);
    shape->manifest = row->manifest->load_number;
    holo_reader_seek(shape->reader, row->position);
    for (int i = -1; (i = bms_next_member(shape->columns, i)) >= 0;)
        holo_reader_values(shape->reader, i, i + 1, values, nulls);
}

/* Returns how many columns the row itself stores. */
static int read_row(const HoloRow *row, HeapTuple twin, HoloAnchorShape *shape, Datum *values,
                    bool *nulls)
{
    if (row->place != HOLO_FLUSHED)
        return read_sealed(row, shape, values, nulls);
    if (twin != NULL)
        read_tuple(holo_manifest_relation(row->manifest), twin, shape, values, nulls);
    else
        read_flushed(row, shape, values, nulls);
    return (int)holo_segment_columns(holo_blob_segment(row->position.part->data));
}

static bool fits(HeapTuple tuple)
{
    return tuple->t_len <= LARGEST_ANCHOR && !HeapTupleHasExternal(tuple);
}

/*
 * The anchor outlives a rollback, so its TOAST values are born frozen. heapam deletes them with
 * it. They are its own: a sealed page's go when the page does.
 */
static HeapTuple form_toasted(Relation relation, Datum *values, bool *nulls)
{
    HeapTuple whole = heap_form_tuple(RelationGetDescr(relation), values, nulls);
    HeapTuple tuple = heap_toast_insert_or_update(relation, whole, NULL,
                                                  HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL);
    if (tuple != whole)
        heap_freetuple(whole);
    return tuple;
}

static HeapTuple build(const HoloRow *row, HeapTuple twin, bool may_toast, HoloAnchorHeader *header)
{
    Relation relation = holo_manifest_relation(row->manifest);
    HoloAnchorShape *shape = shape_of(row);
    bool is_flushed = row->place == HOLO_FLUSHED;
    *header = (HoloAnchorHeader){
        .row = row->tid,
        .part_serial = is_flushed ? row->position.part->serial : 0,
        .part_row = is_flushed ? row->position.row : 0,
        .columns_hash = shape->columns_hash,
    };

    Datum values[MaxHeapAttributeNumber];
    bool nulls[MaxHeapAttributeNumber];
    int width = RelationGetNumberOfAttributes(relation);
    memset(nulls, true, width);
    int stored = read_row(row, twin, shape, values, nulls);

    /* Like its row, it lacks the columns added since: the anchor would outlive their rollback. */
    memset(nulls + stored, true, Max(0, width - stored));
    HeapTuple tuple = heap_form_tuple(shape->descriptor, values, nulls);
    if (!fits(tuple)) {
        heap_freetuple(tuple);
        if (!may_toast)
            return NULL;
        tuple = form_toasted(relation, values, nulls);
    }

    if (stored < (int)HeapTupleHeaderGetNatts(tuple->t_data))
        HeapTupleHeaderSetNatts(tuple->t_data, stored);

    /* Whoever anchors a row sees it, so a load is either committed or this transaction's. */
    const HoloRun *run = is_flushed ? row->position.part->run : NULL;
    bool is_own = run != NULL && !run->is_frozen && TransactionIdIsCurrentTransactionId(run->xmin);
    HeapTupleHeader data = tuple->t_data;
    data->t_infomask &= ~HEAP_XACT_MASK;
    data->t_infomask |= HEAP_XMAX_INVALID | (is_own ? 0 : HEAP_XMIN_FROZEN);
    HeapTupleHeaderSetXmin(data, is_own ? run->xmin : FrozenTransactionId);
    HeapTupleHeaderSetXmax(data, InvalidTransactionId);
    HeapTupleHeaderSetCmin(data, is_own ? run->cmin : FirstCommandId);
    return tuple;
}

HeapTuple holo_anchor_build(const HoloRow *row, HoloAnchorHeader *header)
{
    return build(row, NULL, true, header);
}

HeapTuple holo_anchor_build_plain(const HoloRow *row, HeapTuple twin, HoloAnchorHeader *header)
{
    return build(row, twin, false, header);
}

bool holo_anchor_matches(const HoloRow *row, HeapTuple anchor, HeapTuple tuple)
{
    TupleDesc descriptor = RelationGetDescr(holo_manifest_relation(row->manifest));
    const Bitmapset *columns = shape_of(row)->columns;
    for (int i = -1; (i = bms_next_member(columns, i)) >= 0;) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        bool was_null;
        bool is_null;
        Datum old = heap_getattr(anchor, i + 1, descriptor, &was_null);
        Datum new = heap_getattr(tuple, i + 1, descriptor, &is_null);
        if (was_null != is_null ||
            (!is_null && !datumIsEqual(old, new, attribute->attbyval, attribute->attlen)))
            return false;
    }
    return true;
}
