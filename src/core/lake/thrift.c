#include "core/lake/thrift.h"

/* Parquet's own structures go eight deep. */
#define MAX_DEPTH 32
#define LONG_LIST 15

static void fail(HoloThrift *in)
{
    in->has_failed = true;
    in->input.next = in->input.end;
}

static inline unsigned take_byte(HoloThrift *in)
{
    if (in->input.next != in->input.end)
        return *in->input.next++;
    fail(in);
    return 0;
}

static inline uint64_t take_varint(HoloThrift *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_byte(in);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    fail(in);
    return 0;
}

/* Every byte, element or entry that a size counts takes at least a byte. */
static uint32_t checked_size(HoloThrift *in, uint64_t size)
{
    if (size <= holo_input_left(&in->input) && size <= INT32_MAX)
        return (uint32_t)size;
    fail(in);
    return 0;
}

static HoloThriftType element_type(unsigned nibble)
{
    return nibble == HOLO_THRIFT_TRUE || nibble == HOLO_THRIFT_FALSE ? HOLO_THRIFT_I8
                                                                     : (HoloThriftType)nibble;
}

static void skip_bytes(HoloThrift *in, uint64_t length)
{
    uint32_t checked = checked_size(in, length);
    in->input.next += checked;
}

static void skip_value(HoloThrift *in, HoloThriftType type, int depth);

static void skip_container(HoloThrift *in, HoloThriftType type, int depth)
{
    if (type == HOLO_THRIFT_STRUCT) {
        for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);)
            skip_value(in, field.type, depth);
    } else if (type == HOLO_THRIFT_MAP) {
        uint32_t count = checked_size(in, take_varint(in));
        unsigned types = count > 0 ? take_byte(in) : 0;
        for (; count > 0 && !in->has_failed; count--) {
            skip_value(in, element_type(types >> 4), depth);
            skip_value(in, element_type(types & 15), depth);
        }
    } else {
        HoloThriftType element;
        uint32_t count = holo_thrift_list(in, HOLO_THRIFT_LIST, &element);
        for (; count > 0 && !in->has_failed; count--)
            skip_value(in, element, depth);
    }
}

static void skip_value(HoloThrift *in, HoloThriftType type, int depth)
{
    if (type == HOLO_THRIFT_TRUE || type == HOLO_THRIFT_FALSE)
        return;
    if (type >= HOLO_THRIFT_I16 && type <= HOLO_THRIFT_I64)
        take_varint(in);
    else if (type == HOLO_THRIFT_BINARY)
        skip_bytes(in, take_varint(in));
    else if (type == HOLO_THRIFT_I8 || type == HOLO_THRIFT_DOUBLE || type == HOLO_THRIFT_UUID)
        skip_bytes(in, type == HOLO_THRIFT_I8 ? 1 : type == HOLO_THRIFT_DOUBLE ? 8 : 16);
    else if (type >= HOLO_THRIFT_LIST && type <= HOLO_THRIFT_STRUCT && depth < MAX_DEPTH)
        skip_container(in, type, depth + 1);
    else
        fail(in);
}

void holo_thrift_skip(HoloThrift *in, HoloThriftType type)
{
    skip_value(in, type, 0);
}

static inline bool expect(HoloThrift *in, HoloThriftType type, bool is_expected)
{
    if (!is_expected)
        holo_thrift_skip(in, type);
    return is_expected;
}

HoloThriftField holo_thrift_enter(HoloThrift *in, HoloThriftType type)
{
    return (HoloThriftField){0, expect(in, type, type == HOLO_THRIFT_STRUCT) ? type
                                                                             : HOLO_THRIFT_STOP};
}

bool holo_thrift_next(HoloThrift *in, HoloThriftField *field)
{
    if (field->type == HOLO_THRIFT_STOP)
        return false;
    unsigned head = take_byte(in);
    field->type = (HoloThriftType)(head & 15);
    if (field->type == HOLO_THRIFT_STOP)
        return false;
    field->id = (int16_t)(head >> 4 != 0 ? field->id + (int)(head >> 4)
                                         : holo_thrift_integer(in, HOLO_THRIFT_I16));
    return true;
}

int64_t holo_thrift_integer(HoloThrift *in, HoloThriftType type)
{
    if (!expect(in, type, type >= HOLO_THRIFT_I8 && type <= HOLO_THRIFT_I64))
        return 0;
    if (type == HOLO_THRIFT_I8)
        return (int8_t)take_byte(in);
    uint64_t value = take_varint(in);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

int32_t holo_thrift_int32(HoloThrift *in, HoloThriftType type)
{
    int64_t value = holo_thrift_integer(in, type);
    if (value == (int32_t)value)
        return (int32_t)value;
    fail(in);
    return 0;
}

bool holo_thrift_boolean(HoloThrift *in, HoloThriftType type)
{
    return expect(in, type, type == HOLO_THRIFT_TRUE);
}

HoloBytes holo_thrift_binary(HoloThrift *in, HoloThriftType type)
{
    if (!expect(in, type, type == HOLO_THRIFT_BINARY))
        return holo_empty_bytes;
    uint32_t length = checked_size(in, take_varint(in));
    return (HoloBytes){(const char *)holo_take_bytes(&in->input, length), length};
}

uint32_t holo_thrift_list(HoloThrift *in, HoloThriftType type, HoloThriftType *element)
{
    *element = HOLO_THRIFT_STOP;
    if (!expect(in, type, type == HOLO_THRIFT_LIST))
        return 0;
    unsigned head = take_byte(in);
    *element = element_type(head & 15);
    return checked_size(in, head >> 4 == LONG_LIST ? take_varint(in) : head >> 4);
}

int holo_thrift_choice(HoloThrift *in, HoloThriftType type)
{
    int choice = 0;
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);) {
        choice = field.id;
        holo_thrift_skip(in, field.type);
    }
    return choice;
}
