/* The numbers that Iceberg's specification defines. */
#pragma once

#include "core/vector/value.h"

typedef enum HoloIcebergContent {
    HOLO_ICEBERG_DATA = 0,
    HOLO_ICEBERG_POSITION_DELETES = 1,
    HOLO_ICEBERG_EQUALITY_DELETES = 2,
} HoloIcebergContent;

typedef enum HoloIcebergStatus {
    HOLO_ICEBERG_EXISTING = 0,
    HOLO_ICEBERG_ADDED = 1,
    HOLO_ICEBERG_DELETED = 2,
} HoloIcebergStatus;

/* The field ids of a position delete file. */
#define HOLO_ICEBERG_PATH_ID 2147483546
#define HOLO_ICEBERG_POSITION_ID 2147483545

/* Drops the leading bytes of a big-endian number that only repeat its sign. */
static inline HoloBytes holo_iceberg_shortest_decimal(HoloBytes bytes)
{
    while (bytes.length > 1 && (int8_t)bytes.data[0] == (int8_t)bytes.data[1] >> 7)
        bytes = (HoloBytes){bytes.data + 1, bytes.length - 1};
    return bytes;
}
