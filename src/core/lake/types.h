/* The PostgreSQL types that a column of a lake file can be read as, or written from. */
#pragma once

#include "core/vector/value.h"

/* Values are held as holo holds that type: dates count from 2000, say. These numbers are stored. */
typedef enum HoloLakeKind {
    HOLO_LAKE_BOOLEAN = 0,
    HOLO_LAKE_SMALLINT = 1,
    HOLO_LAKE_INTEGER = 2,
    HOLO_LAKE_BIGINT = 3,
    HOLO_LAKE_REAL = 4,
    HOLO_LAKE_DOUBLE = 5,
    HOLO_LAKE_NUMERIC = 6,
    HOLO_LAKE_DATE = 7,
    HOLO_LAKE_TIME = 8,
    HOLO_LAKE_TIMESTAMP = 9,
    HOLO_LAKE_TIMESTAMPTZ = 10,
    HOLO_LAKE_INTERVAL = 11,
    HOLO_LAKE_UUID = 12,
    HOLO_LAKE_TEXT = 13, /* in UTF-8 */
    HOLO_LAKE_BYTEA = 14,
    HOLO_LAKE_JSONB = 15,
} HoloLakeKind;

typedef struct HoloLakeType {
    HoloLakeKind kind;
    uint16_t precision; /* of a numeric; 0 for unconstrained */
    int16_t scale;
    bool is_array; /* of one dimension */
} HoloLakeType;

/* How values of the type are held. */
HoloType holo_lake_representation(HoloLakeType type);

/* Whether bytes may be a HOLO_LAKE_TEXT: valid UTF-8 with no zero byte. */
bool holo_lake_is_text(HoloBytes bytes);

/* The same, and also that no byte is above 127. */
bool holo_lake_is_ascii_text(HoloBytes bytes);

/*
 * Set by the host. Turns values in PostgreSQL's text form into values of the type, in place: for
 * jsonb and arrays, whose layout the core does not know, and for text in the host's own encoding.
 * Call it through holo_host_call.
 */
extern void (*holo_lake_parse)(HoloLakeType type, HoloBytes *values, const uint64_t *nulls,
                               uint32_t count, HoloArena *arena);
