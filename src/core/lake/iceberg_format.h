/* The numbers that Iceberg's specification defines. */
#pragma once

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
