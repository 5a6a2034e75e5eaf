#include "core/lake/types.h"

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
