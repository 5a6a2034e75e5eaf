/* Scalars as they stand in the text of a jsonb value or of an array. */
#pragma once

#include "core/codec/stream.h"
#include "core/lake/types.h"

typedef enum HoloNotation {
    HOLO_JSON_VALUE, /* as PostgreSQL's to_jsonb has it */
    HOLO_JSON_KEY,   /* the same, but always a string */
    HOLO_ARRAY_ELEMENT,
} HoloNotation;

/* The value of a HOLO_LAKE_JSONB is its text. */
void holo_parquet_print(HoloOutput *output, HoloNotation notation, HoloLakeKind kind,
                        HoloValue value, HoloArena *scratch);
