#include "pg/kv/collection.h"

#include "miscadmin.h"

HoloKvCollection *holo_kv_open_key(HoloKvKey key, HoloKvType type)
{
    HoloKvCollection *collection = palloc(sizeof *collection);
    *collection = (HoloKvCollection){.key = key, .type = type, .is_spread = key.row.members > 0};
    HoloKvMembers *packed = &collection->packed;
    if (key.exposed != NULL && type != HOLO_KV_HASH)
        holo_kv_require_own(&key);
    if (key.exposed == NULL && key.row.type != HOLO_KV_NONE && !collection->is_spread)
        packed->count = holo_kv_packed_count(key.row.value);
    packed->capacity = packed->count + 1;
    packed->items = palloc(packed->capacity * sizeof *packed->items);
    if (packed->count > 0)
        holo_kv_unpack(type, key.row.value, packed->items);
    return collection;
}

HoloKvCollection *holo_kv_open(HoloKvCall *call, HoloBytes name, HoloKvType type)
{
    return holo_kv_open_key(holo_kv_find_typed(call, name, type), type);
}

int64 holo_kv_size(const HoloKvCollection *collection)
{
    return collection->is_spread ? collection->key.row.members : holo_kv_list(collection).count;
}

HoloKvMembers holo_kv_list(const HoloKvCollection *collection)
{
    if (collection->key.exposed != NULL)
        return holo_kv_exposed_list(collection->key.exposed);
    if (collection->is_spread)
        return holo_kv_page_members(&collection->key.row, &(uint64){0}, PG_INT64_MAX);
    return collection->packed;
}

static int64 position_of(const HoloKvMembers *members, HoloBytes name)
{
    for (int64 i = 0; i < members->count; i++)
        if (holo_bytes_equal(members->items[i].name, name))
            return i;
    return -1;
}

static HoloKvRow read_member(const HoloKvCollection *collection, HoloBytes name, bool wants_value)
{
    HoloKvRow row = holo_kv_member_row(&collection->key.row, name);
    holo_kv_read_row(&row, wants_value);
    return row;
}

HoloMember holo_kv_get(const HoloKvCollection *collection, HoloBytes name)
{
    if (collection->key.exposed != NULL) {
        HoloBytes value = holo_kv_exposed_get(collection->key.exposed, name);
        return (HoloMember){.name = value.data != NULL ? name : value, .value = value};
    }
    if (collection->is_spread) {
        HoloKvRow row = read_member(collection, name, true);
        return row.is_stored ? (HoloMember){name, row.value, row.score} : (HoloMember){0};
    }
    int64 position = position_of(&collection->packed, name);
    return position >= 0 ? collection->packed.items[position] : (HoloMember){0};
}

static void write_member(HoloKvCollection *collection, HoloKvRow row, HoloMember member)
{
    CHECK_FOR_INTERRUPTS();
    collection->key.row.members += !row.is_stored;
    row.type = collection->type;
    row.value = collection->type == HOLO_KV_HASH ? member.value : (HoloBytes){0};
    row.score = member.score;
    holo_kv_write_row(&row);
}

/* Rows may be left of an expired key, or of one whose own row SQL has deleted. */
static void spread(HoloKvCollection *collection)
{
    HoloKvRow *key = &collection->key.row;
    holo_kv_delete_members(key);
    key->members = 0;
    key->value = (HoloBytes){0};
    collection->key.has_member_rows = collection->is_spread = true;
    for (int64 i = 0; i < collection->packed.count; i++) {
        HoloMember member = collection->packed.items[i];
        write_member(collection, holo_kv_member_row(key, member.name), member);
    }
}

static bool put_packed(HoloKvCollection *collection, HoloMember member)
{
    HoloKvMembers *packed = &collection->packed;
    int64 at = position_of(packed, member.name);
    bool is_new = at < 0;
    if (is_new) {
        at = packed->count;
        holo_kv_add_member(packed, member);
    }
    HoloMember *items = packed->items;
    if (collection->type == HOLO_KV_SORTED_SET) {
        for (; at > 0 && holo_kv_compare_members(&items[at - 1], &member) > 0; at--)
            items[at] = items[at - 1];
        for (; at + 1 < packed->count && holo_kv_compare_members(&items[at + 1], &member) < 0; at++)
            items[at] = items[at + 1];
    }
    items[at] = member;
    if (packed->count > HOLO_PACKED_MOST_MEMBERS)
        spread(collection);
    return is_new;
}

bool holo_kv_put(HoloKvCollection *collection, HoloMember member)
{
    collection->is_changed = true;
    if (collection->key.exposed != NULL)
        return !holo_kv_exposed_set(collection->key.exposed, member.name, member.value);
    if (!collection->is_spread)
        return put_packed(collection, member);
    HoloKvRow row = read_member(collection, member.name, false);
    write_member(collection, row, member);
    return !row.is_stored;
}

static bool remove_member(HoloKvCollection *collection, HoloBytes name)
{
    if (collection->key.exposed != NULL)
        return holo_kv_exposed_set(collection->key.exposed, name, (HoloBytes){0});
    if (collection->is_spread) {
        HoloKvRow row = read_member(collection, name, false);
        bool was_there = row.is_stored;
        row.type = HOLO_KV_NONE;
        holo_kv_write_row(&row);
        collection->key.row.members -= was_there;
        return was_there;
    }
    HoloKvMembers *packed = &collection->packed;
    int64 at = position_of(packed, name);
    if (at >= 0)
        memmove(&packed->items[at], &packed->items[at + 1],
                (--packed->count - at) * sizeof *packed->items);
    return at >= 0;
}

bool holo_kv_remove(HoloKvCollection *collection, HoloBytes name)
{
    bool was_there = remove_member(collection, name);
    collection->is_changed |= was_there;
    return was_there;
}

void holo_kv_remove_all(HoloKvCollection *collection, HoloKvMembers members)
{
    for (int64 i = 0; i < members.count; i++)
        holo_kv_remove(collection, members.items[i].name);
}

static void pack_or_spread(HoloKvCollection *collection)
{
    const HoloKvMembers *packed = &collection->packed;
    size_t size = holo_kv_packed_size(collection->type, packed->items, (int)packed->count);
    if (size > HOLO_PACKED_LARGEST || packed->count > HOLO_PACKED_MOST_MEMBERS) {
        spread(collection);
        return;
    }
    char *value = palloc(size);
    holo_kv_pack(collection->type, packed->items, (int)packed->count, value);
    collection->key.row.value = (HoloBytes){value, size};
}

void holo_kv_save(HoloKvCollection *collection)
{
    HoloKvKey *key = &collection->key;
    if (!collection->is_changed)
        return;
    if (key->exposed != NULL) {
        holo_kv_exposed_save(key->exposed);
        return;
    }
    key->row.type = collection->type;
    if (holo_kv_size(collection) <= 0)
        holo_kv_clear(key);
    else if (!collection->is_spread)
        pack_or_spread(collection);
    holo_kv_store(key);
}

void holo_kv_replace(HoloKvKey key, HoloKvType type, HoloKvMembers members, int64 expires)
{
    holo_kv_require_own(&key);
    if (members.count == 0) {
        holo_kv_delete(&key);
        return;
    }
    if (type == HOLO_KV_SORTED_SET)
        qsort(members.items, members.count, sizeof *members.items, holo_kv_compare_members);
    holo_kv_clear(&key);
    key.row.expires = expires;
    holo_kv_save(
        &(HoloKvCollection){.key = key, .type = type, .packed = members, .is_changed = true});
}

static bool is_in_range(const HoloMember *member, const HoloKvRange *range)
{
    return member->score >= range->least && member->score <= range->greatest &&
           holo_bytes_compare(member->name, range->from) >= 0 &&
           (range->before.data == NULL || holo_bytes_compare(member->name, range->before) < 0);
}

HoloKvMembers holo_kv_range(const HoloKvCollection *collection, const HoloKvRange *range)
{
    if (collection->is_spread)
        return holo_kv_range_members(&collection->key.row, range);
    const HoloKvMembers *packed = &collection->packed;
    HoloKvMembers result = {0};
    for (int64 i = 0, seen = 0; i < packed->count && result.count < range->limit; i++) {
        const HoloMember *member = &packed->items[range->is_reversed ? packed->count - 1 - i : i];
        if (is_in_range(member, range) && seen++ >= range->offset)
            holo_kv_add_member(&result, *member);
    }
    return result;
}

int64 holo_kv_count(const HoloKvCollection *collection, const HoloKvRange *range)
{
    if (collection->is_spread)
        return holo_kv_count_members(&collection->key.row, range);
    int64 count = 0;
    for (int64 i = 0; i < collection->packed.count; i++)
        count += is_in_range(&collection->packed.items[i], range);
    return count;
}

int holo_kv_compare_members(const void *left, const void *right)
{
    const HoloMember *first = left;
    const HoloMember *second = right;
    if (first->score != second->score)
        return first->score < second->score ? -1 : 1;
    return holo_bytes_compare(first->name, second->name);
}

void holo_kv_reply_members(HoloKvCall *call, HoloKvType type, HoloKvMembers members,
                           HoloKvLayout layout)
{
    HoloReply *reply = call->reply;
    bool is_nested = layout == HOLO_KV_PAIRS && reply->is_resp3;
    if (type == HOLO_KV_SET)
        holo_reply_set(reply, members.count);
    else if (type == HOLO_KV_HASH && layout == HOLO_KV_FLAT)
        holo_reply_map(reply, members.count);
    else
        holo_reply_array(reply, members.count * (layout == HOLO_KV_NAMES || is_nested ? 1 : 2));
    for (int64 i = 0; i < members.count; i++) {
        if (is_nested)
            holo_reply_array(reply, 2);
        holo_reply_bytes(reply, members.items[i].name);
        if (layout != HOLO_KV_NAMES && type == HOLO_KV_HASH)
            holo_reply_bytes(reply, members.items[i].value);
        else if (layout != HOLO_KV_NAMES)
            holo_reply_double(reply, members.items[i].score);
    }
}

static HoloKvCollection *open_by_variant(HoloKvCall *call)
{
    return holo_kv_open(call, call->arguments[1], (HoloKvType)call->command->variant);
}

void holo_kv_run_size(HoloKvCall *call)
{
    holo_reply_integer(call->reply, holo_kv_size(open_by_variant(call)));
}

void holo_kv_run_remove(HoloKvCall *call)
{
    HoloKvCollection *collection = open_by_variant(call);
    int64 removed = 0;
    for (int i = 2; i < call->count; i++)
        removed += holo_kv_remove(collection, call->arguments[i]);
    holo_kv_save(collection);
    holo_reply_integer(call->reply, removed);
}

void holo_kv_run_contains(HoloKvCall *call)
{
    holo_reply_integer(call->reply,
                       holo_kv_get(open_by_variant(call), call->arguments[2]).name.data != NULL);
}
