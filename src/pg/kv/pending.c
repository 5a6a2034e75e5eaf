#include "pg/kv/pending.h"

#include "utils/memutils.h"

#include "pg/kv/table.h"
#include "pg/kv/transaction.h"

#define MOST_ROWS 8192
#define BUCKETS (2 * MOST_ROWS)
#define LARGE_SIZE (8 << 20)

static HoloKvRow *buckets[BUCKETS];
static HoloKvRow **filled[MOST_ROWS];
static int count;
static size_t size;
static MemoryContext context;
static bool is_deferring;

static HoloKvRow **bucket_of(const HoloKvId *id)
{
    for (uint64 i = (uint64)id->slot;; i++) {
        HoloKvRow **bucket = &buckets[i % BUCKETS];
        if (*bucket == NULL || memcmp(&(*bucket)->id, id, sizeof *id) == 0)
            return bucket;
    }
}

const HoloKvRow *holo_kv_pending(const HoloKvId *id)
{
    return count > 0 ? *bucket_of(id) : NULL;
}

static HoloBytes keep(HoloBytes bytes)
{
    if (bytes.data != NULL)
        bytes.data = memcpy(MemoryContextAlloc(context, bytes.length), bytes.data, bytes.length);
    size += bytes.length;
    return bytes;
}

bool holo_kv_defer(const HoloKvRow *row)
{
    HoloKvRow **bucket = bucket_of(&row->id);
    if (*bucket == NULL) {
        if (!is_deferring || count == MOST_ROWS)
            return false;
        if (context == NULL)
            context = AllocSetContextCreate(TopMemoryContext, "holo kv pending", 1 << 18, 1 << 18,
                                            ALLOCSET_DEFAULT_MAXSIZE);
        *bucket = MemoryContextAlloc(context, sizeof **bucket);
        filled[count++] = bucket;
    }
    **bucket = *row;
    (*bucket)->key = keep(row->key);
    (*bucket)->value = keep(row->value);
    return true;
}

void holo_kv_allow_deferral(bool is_allowed)
{
    is_deferring = is_allowed;
}

static int compare_slots(const void *left, const void *right)
{
    int64 first = (**(HoloKvRow * *const *)left)->id.slot;
    int64 second = (**(HoloKvRow * *const *)right)->id.slot;
    return (first > second) - (first < second);
}

/* In the index's order, so that each descent finds its inner pages in the CPU's cache. */
void holo_kv_settle(void)
{
    if (count == 0)
        return;
    qsort(filled, count, sizeof *filled, compare_slots);
    MemoryContext scratch = AllocSetContextCreate(context, "holo kv row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(scratch);
    for (int i = 0; i < count; i++) {
        HoloKvRow *row = *filled[i];
        if (row->is_stored || row->type != HOLO_KV_NONE)
            holo_kv_table_write(row);
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(previous);
    holo_kv_forget_pending();
    holo_kv_see_own_writes();
}

void holo_kv_settle_if_needed(void)
{
    if (count > 0 && (size > LARGE_SIZE || !holo_kv_table_is_direct(true)))
        holo_kv_settle();
}

void holo_kv_forget_pending(void)
{
    while (count > 0)
        *filled[--count] = NULL;
    size = 0;
    if (context != NULL)
        MemoryContextReset(context);
}
