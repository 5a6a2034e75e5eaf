#include "pg/load/entries.h"

#include "utils/typcache.h"

#include "core/base/bits.h"
#include "core/segment/sort.h"
#include "core/vector/decimal.h"
#include "pg/bridge/order.h"

/* With the headers and padding of 32 columns, values of this length still make an allowed item. */
#define SAFE_VALUE_BYTES (BLCKSZ / 4)
#define SHORT_VALUE_BYTES 32

#define SAMPLE_STRIDE 61
#define NO_ENTRY PG_UINT32_MAX

bool holo_index_sort_key(Relation index, int column, HoloSortKey *key)
{
    Oid type = TupleDescAttr(RelationGetDescr(index), column)->atttypid;
    *key = (HoloSortKey){
        .column = column,
        .descending = (index->rd_indoption[column] & INDOPTION_DESC) != 0,
        .nulls_first = (index->rd_indoption[column] & INDOPTION_NULLS_FIRST) != 0,
    };
    return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf ==
               index->rd_opfamily[column] &&
           holo_order_of(type, index->rd_indcollation[column], &key->order);
}

static void describe(HoloEntries *entries, Relation index, const HoloVector *columns)
{
    *entries = (HoloEntries){
        .index = index,
        .count = columns->count,
        .width = IndexRelationGetNumberOfAttributes(index),
        .key_count = IndexRelationGetNumberOfKeyAttributes(index),
        .search_entry = NO_ENTRY,
    };
    memcpy(entries->columns, columns, sizeof *columns * (entries->width + 1));
    for (int column = 0; column < entries->width; column++)
        entries->types[column] = holo_datum_type(TupleDescAttr(index->rd_att, column)->atttypid);
    for (int column = 0; column < entries->key_count; column++)
        holo_index_sort_key(index, column, &entries->keys[column]);
    entries->keys[entries->key_count] = (HoloSortKey){.column = entries->width};
}

static int compare_keys(const HoloEntries *entries, uint32 left, uint32 right)
{
    for (const HoloSortKey *key = entries->keys; key < entries->keys + entries->key_count; key++) {
        const HoloVector *column = &entries->columns[key->column];
        int nulls = holo_vector_is_null(column, left) - holo_vector_is_null(column, right);
        if (nulls != 0)
            return key->nulls_first ? -nulls : nulls;
        if (holo_vector_is_null(column, left))
            continue;
        int order = holo_value_compare(column->type, &key->order, holo_vector_value(column, left),
                                       holo_vector_value(column, right));
        if (order != 0)
            return (order < 0) == key->descending ? 1 : -1;
    }
    return 0;
}

bool holo_entries_look_sorted(Relation index, const HoloVector *columns)
{
    HoloEntries entries;
    describe(&entries, index, columns);
    for (uint32 row = SAMPLE_STRIDE; row < entries.count; row += SAMPLE_STRIDE)
        if (compare_keys(&entries, row - SAMPLE_STRIDE, row) > 0)
            return false;
    return true;
}

/* If so, the entries are in order and distinct. */
static bool first_key_rises(const HoloEntries *entries)
{
    const HoloVector *first = entries->columns;
    if (first->type != HOLO_INT || first->nulls != NULL || entries->keys->descending)
        return false;
    for (uint32 entry = 1; entry < entries->count; entry++)
        if (first->ints[entry] <= first->ints[entry - 1])
            return false;
    return true;
}

static void reorder(HoloVector *column, const uint32 *rows, HoloArena *arena)
{
    const HoloVector given = *column;
    void *values = holo_alloc(arena, holo_type_width(given.type) * given.count);
    for (uint32 entry = 0; entry < given.count; entry++)
        holo_store_value(given.type, values, entry, holo_vector_value(&given, rows[entry]));
    column->values = values;
    if (given.nulls == NULL)
        return;
    uint64 *nulls = HOLO_ZEROS(arena, uint64, holo_words(given.count));
    for (uint32 entry = 0; entry < given.count; entry++)
        nulls[entry / 64] |= (uint64)holo_bit(given.nulls, rows[entry]) << (entry % 64);
    column->nulls = nulls;
}

static void sort(HoloEntries *entries, HoloArena *arena)
{
    const uint32 *rows =
        holo_sort_rows(entries->columns, entries->keys, entries->key_count + 1, &entries->scratch);
    size_t size = sizeof *rows * entries->count;
    if (rows != NULL)
        entries->rows = memcpy(holo_alloc(arena, size), rows, size);
    holo_arena_free(&entries->scratch);
    for (int column = 0; entries->rows != NULL && column <= entries->width; column++)
        reorder(&entries->columns[column], entries->rows, arena);
}

static bool must_be_unique(const HoloEntries *entries, uint32 entry)
{
    const FormData_pg_index *definition = entries->index->rd_index;
    for (int column = 0; column < entries->key_count; column++)
        if (holo_vector_is_null(&entries->columns[column], entry))
            return definition->indisunique && definition->indnullsnotdistinct;
    return definition->indisunique;
}

static void decline_twins(HoloEntries *entries)
{
    for (uint32 entry = 1; entry < entries->count; entry++) {
        if (compare_keys(entries, entry - 1, entry) == 0 && must_be_unique(entries, entry)) {
            holo_set_bit(entries->declined, entry - 1);
            holo_set_bit(entries->declined, entry);
        }
    }
}

static size_t most_bytes(HoloEntries *entries, const HoloVector *column, uint32 entry)
{
    if (column->type == HOLO_BYTES)
        return column->bytes[entry].length;
    if (column->type == HOLO_DECIMAL && !holo_decimal_is_small(column->decimals[entry]))
        return holo_decimal_to_stored(column->decimals[entry], &entries->scratch).length;
    return SHORT_VALUE_BYTES;
}

static void decline_long(HoloEntries *entries)
{
    for (uint32 entry = 0; entry < entries->count; entry++) {
        size_t bytes = 0;
        for (int column = 0; column < entries->width; column++)
            bytes += most_bytes(entries, &entries->columns[column], entry);
        if (bytes > SAFE_VALUE_BYTES)
            holo_set_bit(entries->declined, entry);
    }
}

static void find_plain_layout(HoloEntries *entries)
{
    size_t end = IndexInfoFindDataOffset(0);
    for (int column = 0; column < entries->width; column++) {
        Form_pg_attribute attribute = TupleDescAttr(entries->index->rd_att, column);
        if (entries->types[column].type != HOLO_INT || entries->columns[column].nulls != NULL)
            return;
        entries->plain_offsets[column] = (uint16)att_align_nominal(end, attribute->attalign);
        end = entries->plain_offsets[column] + attribute->attlen;
    }
    entries->plain_size = (uint16)MAXALIGN(end);
}

/* Only a tuple makes a whole key, so this starts from one of NULLs. */
static BTScanInsert create_search_key(Relation index)
{
    Datum values[INDEX_MAX_KEYS] = {0};
    bool nulls[INDEX_MAX_KEYS];
    memset(nulls, true, sizeof nulls);
    IndexTuple tuple = index_form_tuple(RelationGetDescr(index), values, nulls);
    ItemPointerSet(&tuple->t_tid, 0, FirstOffsetNumber);
    return _bt_mkscankey(index, tuple);
}

void holo_entries_init(HoloEntries *entries, Relation index, const HoloVector *columns,
                       HoloArena *arena)
{
    describe(entries, index, columns);
    entries->scratch = holo_arena(arena->memory);
    entries->declined = HOLO_ZEROS(arena, uint64, holo_words(entries->count));
    entries->search_key = create_search_key(index);
    if (!first_key_rises(entries))
        sort(entries, arena);
    if (index->rd_index->indisunique && !first_key_rises(entries))
        decline_twins(entries);
    find_plain_layout(entries);
    if (entries->plain_size == 0)
        decline_long(entries);
}

static Datum datum_of(HoloEntries *entries, int column, uint32 entry, bool *is_null)
{
    const HoloVector *values = &entries->columns[column];
    *is_null = holo_vector_is_null(values, entry);
    return *is_null ? 0
                    : holo_value_to_datum(entries->types[column], holo_vector_value(values, entry),
                                          &entries->scratch);
}

static IndexTuple form_plain_tuple(HoloEntries *entries, uint32 entry)
{
    char *tuple = holo_alloc_aligned(&entries->scratch, entries->plain_size, MAXIMUM_ALIGNOF);
    for (size_t at = 0; at < entries->plain_size; at += MAXIMUM_ALIGNOF)
        memset(tuple + at, 0, MAXIMUM_ALIGNOF);
    for (int column = 0; column < entries->width; column++)
        store_att_byval(tuple + entries->plain_offsets[column],
                        Int64GetDatum(entries->columns[column].ints[entry]),
                        entries->types[column].length);
    ((IndexTuple)tuple)->t_info = entries->plain_size;
    return (IndexTuple)tuple;
}

static IndexTuple form_any_tuple(HoloEntries *entries, uint32 entry)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    for (int column = 0; column < entries->width; column++)
        values[column] = datum_of(entries, column, entry, &nulls[column]);
    return index_form_tuple(RelationGetDescr(entries->index), values, nulls);
}

IndexTuple holo_entry_tuple(HoloEntries *entries, uint32 entry)
{
    IndexTuple tuple =
        entries->plain_size > 0 ? form_plain_tuple(entries, entry) : form_any_tuple(entries, entry);
    tuple->t_tid = holo_ranked_tid(entries->columns[entries->width].ints[entry]);
    return tuple;
}

BTScanInsert holo_entry_key(HoloEntries *entries, uint32 entry)
{
    BTScanInsert key = entries->search_key;
    if (entries->search_entry == entry)
        return key;
    for (int column = 0; column < entries->key_count; column++) {
        ScanKey part = &key->scankeys[column];
        bool is_null;
        part->sk_argument = datum_of(entries, column, entry, &is_null);
        part->sk_flags = (part->sk_flags & ~SK_ISNULL) | (is_null ? SK_ISNULL : 0);
    }
    entries->search_entry = entry;
    entries->search_tid = holo_ranked_tid(entries->columns[entries->width].ints[entry]);
    key->scantid = must_be_unique(entries, entry) ? NULL : &entries->search_tid;
    return key;
}

static int64 first_integer(IndexTuple tuple, int length)
{
    const void *data = (char *)tuple + IndexInfoFindDataOffset(0);
    return length == sizeof(int64)   ? *(const int64 *)data
           : length == sizeof(int32) ? *(const int32 *)data
           : length == sizeof(int16) ? *(const int16 *)data
                                     : *(const bool *)data;
}

int holo_entry_compare(HoloEntries *entries, uint32 entry, Page leaf, OffsetNumber offset)
{
    const HoloVector *first = entries->columns;
    IndexTuple item = (IndexTuple)PageGetItem(leaf, PageGetItemId(leaf, offset));
    if (first->type == HOLO_INT && !IndexTupleHasNulls(item) &&
        !holo_vector_is_null(first, entry)) {
        int64 other = first_integer(item, entries->types->length);
        if (first->ints[entry] != other)
            return (first->ints[entry] < other) == entries->keys->descending ? 1 : -1;
    }
    return _bt_compare(entries->index, holo_entry_key(entries, entry), leaf, offset);
}

void holo_entries_forget(HoloEntries *entries)
{
    holo_arena_reset(&entries->scratch);
    entries->search_entry = NO_ENTRY;
}
