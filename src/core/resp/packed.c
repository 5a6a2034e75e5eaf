#include "core/resp/packed.h"

#include <math.h>

#include "core/base/error.h"

#define VERSION 1
#define HEADER_SIZE 3
#define WHAT "collection in holo.kv"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

size_t holo_kv_packed_size(HoloKvType type, const HoloMember *members, int count)
{
    size_t size = HEADER_SIZE;
    for (int i = 0; i < count; i++) {
        size += sizeof(uint16_t) + members[i].name.length;
        if (type == HOLO_KV_HASH)
            size += sizeof(uint16_t) + members[i].value.length;
        else if (type == HOLO_KV_SORTED_SET)
            size += sizeof(double);
    }
    return size;
}

static char *put_length(char *to, size_t length)
{
    return mempcpy(to, &(uint16_t){length}, sizeof(uint16_t));
}

static char *put_bytes(char *to, HoloBytes bytes)
{
    return mempcpy(put_length(to, bytes.length), bytes.data, bytes.length);
}

void holo_kv_pack(HoloKvType type, const HoloMember *members, int count, char *to)
{
    *to++ = VERSION;
    to = put_length(to, count);
    for (int i = 0; i < count; i++) {
        to = put_bytes(to, members[i].name);
        if (type == HOLO_KV_HASH)
            to = put_bytes(to, members[i].value);
        else if (type == HOLO_KV_SORTED_SET)
            to = mempcpy(to, &members[i].score, sizeof(double));
    }
}

static inline const char *take(HoloBytes *rest, size_t length)
{
    holo_check_stored(length <= rest->length, WHAT);
    rest->data += length;
    rest->length -= length;
    return rest->data - length;
}

static inline size_t take_length(HoloBytes *rest)
{
    uint16_t length;
    memcpy(&length, take(rest, sizeof length), sizeof length);
    return length;
}

static inline HoloBytes take_bytes(HoloBytes *rest)
{
    size_t length = take_length(rest);
    return (HoloBytes){take(rest, length), length};
}

int holo_kv_packed_count(HoloBytes packed)
{
    holo_check_stored(*take(&packed, 1) == VERSION, WHAT);
    size_t count = take_length(&packed);
    holo_check_stored(count > 0 && count <= HOLO_PACKED_MOST_MEMBERS, WHAT);
    return (int)count;
}

void holo_kv_unpack(HoloKvType type, HoloBytes packed, HoloMember *members)
{
    int count = holo_kv_packed_count(packed);
    take(&packed, HEADER_SIZE);
    for (int i = 0; i < count; i++) {
        members[i] = (HoloMember){.name = take_bytes(&packed), .value = {"", 0}};
        if (type == HOLO_KV_HASH)
            members[i].value = take_bytes(&packed);
        else if (type == HOLO_KV_SORTED_SET)
            memcpy(&members[i].score, take(&packed, sizeof(double)), sizeof(double));
        holo_check_stored(!isnan(members[i].score), WHAT);
    }
    holo_check_stored(packed.length == 0, WHAT);
}
