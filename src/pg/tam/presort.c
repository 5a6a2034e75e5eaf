#include "pg/tam/presort.h"

#include "access/detoast.h"
#include "catalog/pg_am_d.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "core/segment/sort.h"
#include "pg/bridge/datum.h"
#include "pg/bridge/host.h"
#include "pg/load/entries.h"

#define FIRST_CAPACITY 1024
#define MOST_ENTRIES (1U << 22)

/* About what the sort needs for an entry, and for each of its values apart from their bytes. */
#define ENTRY_COST 44
#define VALUE_COST 17
#define REFERENCE_COST 32

/* Entries are handed on in an order that misses the cache, so they are fetched this far ahead. */
#define FETCH_AHEAD 16

typedef struct Column {
    HoloDatumType type;
    bool is_by_value;
    Datum *values;
    bool *nulls;
} Column;

typedef struct Entry {
    ItemPointerData tid;
    bool is_alive;
} Entry;

struct HoloPresort {
    Relation index;
    IndexBuildCallback callback;
    void *callback_state;
    MemoryContext context;
    HoloSortKey keys[INDEX_MAX_KEYS];
    int key_count;
    int width;

    /* Entries go straight on for as long as a first column of integers stays in order. */
    bool is_in_order;
    int64 last_key;

    Entry *entries;
    Column columns[INDEX_MAX_KEYS];
    HoloArena copies;
    uint32 count;
    uint32 capacity;
    size_t cost;
    size_t most_cost;
};

/* Sorting twice by a locale's comparisons would cost more than it saves. */
static bool describe_key(Relation index, int column, HoloSortKey *key)
{
    return holo_index_sort_key(index, column, key) && key->order.compare == NULL;
}

static size_t memory_share(bool is_parallel)
{
    int share = maintenance_work_mem / (is_parallel ? max_parallel_maintenance_workers + 1 : 1);
    return (size_t)Min(maintenance_work_mem, Max(share, HOLO_BUILDER_MEMORY)) * 1024;
}

static void allocate_columns(HoloPresort *presort)
{
    presort->capacity = FIRST_CAPACITY;
    presort->entries = palloc(FIRST_CAPACITY * sizeof(Entry));
    for (int i = 0; i < presort->width; i++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(presort->index), i);
        presort->columns[i] =
            (Column){holo_datum_type(attribute->atttypid), attribute->attbyval,
                     palloc(FIRST_CAPACITY * sizeof(Datum)), palloc(FIRST_CAPACITY)};
    }
}

HoloPresort *holo_presort_create(Relation index, bool is_parallel, IndexBuildCallback callback,
                                 void *callback_state)
{
    if (index->rd_rel->relam != BTREE_AM_OID)
        return NULL;
    HoloPresort draft = {
        .index = index,
        .callback = callback,
        .callback_state = callback_state,
        .key_count = IndexRelationGetNumberOfKeyAttributes(index),
        .width = IndexRelationGetNumberOfAttributes(index),
        .last_key = PG_INT64_MIN,
        .most_cost = memory_share(is_parallel),
    };
    for (int i = 0; i < draft.key_count; i++)
        if (!describe_key(index, i, &draft.keys[i]))
            return NULL;

    draft.context =
        AllocSetContextCreate(CurrentMemoryContext, "holo presort", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(draft.context);
    HoloPresort *presort = palloc(sizeof *presort);
    *presort = draft;
    presort->copies = holo_arena(holo_context_memory(draft.context));
    allocate_columns(presort);
    presort->is_in_order = presort->columns[0].type.type == HOLO_INT && !draft.keys[0].descending;
    MemoryContextSwitchTo(previous);
    return presort;
}

static void hand_on_entry(const HoloPresort *presort, uint32 number)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    for (int i = 0; i < presort->width; i++) {
        values[i] = presort->columns[i].values[number];
        nulls[i] = presort->columns[i].nulls[number];
    }
    Entry *entry = &presort->entries[number];
    presort->callback(presort->index, &entry->tid, values, nulls, entry->is_alive,
                      presort->callback_state);
}

static void fetch_entry(const HoloPresort *presort, uint32 number)
{
    __builtin_prefetch(&presort->entries[number]);
    for (int i = 0; i < presort->width; i++) {
        __builtin_prefetch(&presort->columns[i].values[number]);
        __builtin_prefetch(&presort->columns[i].nulls[number]);
    }
}

static void hand_on(HoloPresort *presort)
{
    HoloVector vectors[INDEX_MAX_KEYS];
    for (int i = 0; i < presort->key_count; i++) {
        const Column *column = &presort->columns[i];
        vectors[i] = holo_vector_from_datums(column->type, column->values, column->nulls,
                                             presort->count, &presort->copies);
    }
    const uint32 *order =
        holo_sort_rows(vectors, presort->keys, presort->key_count, &presort->copies);
    for (uint32 i = 0; i < presort->count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (order != NULL && i + FETCH_AHEAD < presort->count)
            fetch_entry(presort, order[i + FETCH_AHEAD]);
        hand_on_entry(presort, order != NULL ? order[i] : i);
    }
    holo_arena_reset(&presort->copies);
    presort->count = 0;
    presort->cost = 0;
}

static void grow(HoloPresort *presort)
{
    presort->capacity *= 4;
    presort->entries = repalloc(presort->entries, presort->capacity * sizeof(Entry));
    for (Column *column = presort->columns; column < presort->columns + presort->width; column++) {
        column->values = repalloc(column->values, presort->capacity * sizeof(Datum));
        column->nulls = repalloc(column->nulls, presort->capacity);
    }
}

/* The sort makes an expanded copy of its own, which counts too. */
static Datum copy_value(HoloPresort *presort, const Column *column, Datum value)
{
    bool is_varlena = column->type.length == -1;

    /* An expression may give a pointer to memory that is about to be freed. */
    if (is_varlena && VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
        !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value))) {
        HoloValue flat = holo_value_from_datum(column->type, value, &presort->copies);
        value = holo_value_to_datum(column->type, flat, &presort->copies);
    }
    size_t size = datumGetSize(value, false, column->type.length);
    presort->cost += REFERENCE_COST + size + (is_varlena ? toast_raw_datum_size(value) : size);
    return PointerGetDatum(
        memcpy(holo_alloc(&presort->copies, size), DatumGetPointer(value), size));
}

void holo_presort_add(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive,
                      void *state)
{
    HoloPresort *presort = state;
    if (presort->is_in_order && !nulls[0] && DatumGetInt64(values[0]) >= presort->last_key) {
        presort->last_key = DatumGetInt64(values[0]);
        presort->callback(index, tid, values, nulls, is_alive, presort->callback_state);
        return;
    }
    presort->is_in_order = false;
    if (presort->count == presort->capacity)
        grow(presort);
    for (int i = 0; i < presort->width; i++) {
        const Column *column = &presort->columns[i];
        column->nulls[presort->count] = nulls[i];
        column->values[presort->count] =
            nulls[i] || column->is_by_value ? values[i] : copy_value(presort, column, values[i]);
    }
    presort->entries[presort->count++] = (Entry){*tid, is_alive};
    presort->cost += ENTRY_COST + (size_t)presort->width * VALUE_COST;
    if (presort->cost >= presort->most_cost || presort->count == MOST_ENTRIES)
        hand_on(presort);
}

void holo_presort_finish(HoloPresort *presort)
{
    if (presort->count > 0)
        hand_on(presort);
    MemoryContextDelete(presort->context);
}
