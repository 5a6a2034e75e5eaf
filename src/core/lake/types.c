#include "core/lake/types.h"

#include "core/base/simd.h"
#include "core/csv/marks.h"

void (*holo_lake_parse)(HoloLakeType type, HoloBytes *values, const uint64_t *nulls, uint32_t count,
                        HoloArena *arena);

HoloType holo_lake_representation(HoloLakeType type)
{
    if (type.is_array)
        return HOLO_BYTES;
    switch (type.kind) {
    case HOLO_LAKE_REAL:
    case HOLO_LAKE_DOUBLE:
        return HOLO_FLOAT;
    case HOLO_LAKE_NUMERIC:
        return HOLO_DECIMAL;
    case HOLO_LAKE_INTERVAL:
    case HOLO_LAKE_UUID:
    case HOLO_LAKE_TEXT:
    case HOLO_LAKE_BYTEA:
    case HOLO_LAKE_JSONB:
        return HOLO_BYTES;
    default:
        return HOLO_INT;
    }
}

HOLO_INLINE int8_t least_byte_body(const char *data, size_t length)
{
    int8_t least = INT8_MAX;
    for (size_t i = 0; i < length; i++)
        least = (int8_t)data[i] < least ? (int8_t)data[i] : least;
    return least;
}
HOLO_DISPATCH(int8_t, least_byte, (const char *data, size_t length), (data, length))

bool holo_lake_is_ascii_text(HoloBytes bytes)
{
    return least_byte(bytes.data, bytes.length) > 0;
}

bool holo_lake_is_text(HoloBytes bytes)
{
    return holo_lake_is_ascii_text(bytes) ||
           (memchr(bytes.data, 0, bytes.length) == NULL && holo_csv_is_utf8(bytes));
}
