#include "pg/kv/members.h"

#include "port/pg_bswap.h"
#include "utils/uuid.h"

#define OF_KEY " FROM holo.kv WHERE slot = $1 AND key = $2"
#define IN_RANGE                                                                                   \
    OF_KEY " AND score BETWEEN $3 AND $4 AND field >= $5 AND ($6 IS NULL OR field < $6)"

typedef struct Page {
    HoloKvMembers members;
    int64 limit;
    uint64 next;
} Page;

void holo_kv_add_member(HoloKvMembers *members, HoloMember member)
{
    if (members->count == members->capacity) {
        members->capacity = 2 * members->capacity + 8;
        size_t size = members->capacity * sizeof member;
        members->items = members->items == NULL ? palloc(size) : repalloc(members->items, size);
    }
    members->items[members->count++] = member;
}

HoloKvRow holo_kv_member_row(const HoloKvRow *key, HoloBytes name)
{
    return (HoloKvRow){
        .id = holo_kv_member_id(&key->id, name), .db = key->db, .key = key->key, .field = name};
}

void holo_kv_delete_members(const HoloKvRow *key)
{
    holo_kv_sql(&(HoloKvStatement){
        .text = "DELETE" OF_KEY,
        .mode = HOLO_KV_WRITES,
        HOLO_KV_PARAMETERS(HOLO_KV_INT8(~key->id.slot), holo_kv_bytes_parameter(key->key)),
    });
}

static void take_member(void *context, const Datum *values, const bool *nulls)
{
    HoloMember member = {
        .name = nulls[0] ? (HoloBytes){"", 0} : holo_kv_bytes_of(values[0]),
        .value = nulls[1] ? (HoloBytes){"", 0} : holo_kv_bytes_of(values[1]),
        .score = nulls[2] ? 0 : DatumGetFloat8(values[2]),
    };
    holo_kv_add_member(context, member);
}

/* A cursor is the start of an id, short enough to be exact as a double. */
static void take_page(void *context, const Datum *values, const bool *nulls)
{
    Page *page = context;
    if (page->members.count < page->limit) {
        take_member(&page->members, values, nulls);
        return;
    }
    memcpy(&page->next, DatumGetUUIDP(values[3])->data, sizeof page->next);
    page->next = pg_ntoh64(page->next) >> (64 - HOLO_KV_SLOT_BITS);
}

HoloKvMembers holo_kv_page_members(const HoloKvRow *key, uint64 *cursor, int64 limit)
{
    uint64 first_id[] = {pg_hton64(*cursor << (64 - HOLO_KV_SLOT_BITS)), 0};
    Page page = {.limit = Min(limit, PG_INT64_MAX - 1)};
    holo_kv_sql(&(HoloKvStatement){
        .text = "SELECT field, value, score, id" OF_KEY " AND id >= $3 ORDER BY id LIMIT $4",
        HOLO_KV_PARAMETERS(HOLO_KV_INT8(~key->id.slot), holo_kv_bytes_parameter(key->key),
                           {UUIDOID, PointerGetDatum(first_id), false},
                           HOLO_KV_INT8(page.limit + 1)),
        .take = take_page,
        .context = &page,
    });
    *cursor = page.next == *cursor && page.next != 0 ? page.next + 1 : page.next;
    return page.members;
}

static void query_range(const HoloKvRow *key, const HoloKvRange *range, HoloKvStatement statement)
{
    HoloKvParameter parameters[] = {
        HOLO_KV_INT8(~key->id.slot),
        holo_kv_bytes_parameter(key->key),
        {FLOAT8OID, Float8GetDatum(range->least), false},
        {FLOAT8OID, Float8GetDatum(range->greatest), false},
        holo_kv_bytes_parameter(range->from),
        holo_kv_bytes_parameter(range->before),
        HOLO_KV_INT8(range->offset),
        HOLO_KV_INT8(range->limit),
    };
    statement.parameters = parameters;
    statement.parameter_count = lengthof(parameters);
    holo_kv_sql(&statement);
}

HoloKvMembers holo_kv_range_members(const HoloKvRow *key, const HoloKvRange *range)
{
    static const char *const texts[] = {
        "SELECT field, value, score" IN_RANGE
        " ORDER BY score, substr(field, 1, 512), field OFFSET $7 LIMIT $8",
        "SELECT field, value, score" IN_RANGE
        " ORDER BY score DESC, substr(field, 1, 512) DESC, field DESC OFFSET $7 LIMIT $8",
    };
    HoloKvMembers members = {0};
    query_range(key, range,
                (HoloKvStatement){
                    .text = texts[range->is_reversed], .take = take_member, .context = &members});
    return members;
}

int64 holo_kv_count_members(const HoloKvRow *key, const HoloKvRange *range)
{
    int64 count = 0;
    query_range(key, range,
                (HoloKvStatement){.text = "SELECT count(*)" IN_RANGE,
                                  .take = holo_kv_take_integer,
                                  .context = &count});
    return count;
}
