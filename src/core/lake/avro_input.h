/* What the readers of Avro and of Iceberg's JSON share. Their errors leave the file unnamed. */
#pragma once

#include <jansson.h>

#include "core/vector/value.h"

/* The most that a metadata file or an Avro block may hold. */
#define HOLO_METADATA_MAX_BYTES ((size_t)128 << 20)

typedef enum HoloAvroCodec {
    HOLO_AVRO_NULL,
    HOLO_AVRO_DEFLATE,
    HOLO_AVRO_SNAPPY,
    HOLO_AVRO_ZSTD,
    HOLO_AVRO_GZIP, /* for JSON only */
} HoloAvroCodec;

/* The result lies in `buffer`, unless it is the input. */
HoloBytes holo_avro_decompress(HoloAvroCodec codec, HoloBytes input, HoloBuffer *buffer,
                               HoloMemory *memory);

/* Parses a document for `read`, and frees it even if that raises. */
void holo_with_json(HoloBytes text, void (*read)(void *argument, const json_t *json),
                    void *argument);

/* A member of an object, or `otherwise` if there is none of that type. */
const char *holo_json_string(const json_t *object, const char *name, const char *otherwise);
int64_t holo_json_integer(const json_t *object, const char *name, int64_t otherwise);
