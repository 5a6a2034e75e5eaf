/* Avro's object container files. */
#pragma once

#include "core/codec/stream.h"
#include "core/vector/value.h"

#define HOLO_AVRO_MAGIC "Obj\1"
#define HOLO_AVRO_SYNC_BYTES 16

typedef enum HoloAvroKind {
    HOLO_AVRO_NOTHING,
    HOLO_AVRO_INTEGER, /* also a boolean, or an enum's number */
    HOLO_AVRO_REAL,
    HOLO_AVRO_BYTES, /* also a string, or a fixed */
    HOLO_AVRO_RECORD,
    HOLO_AVRO_LIST, /* an array, or a map's values */
} HoloAvroKind;

/* A union is the branch that it took. */
typedef struct HoloAvroValue {
    HoloAvroKind kind;
    int32_t field_id; /* Iceberg's, for a field of a record; otherwise -1 */

    union {
        HoloValue scalar;
        struct {
            const struct HoloAvroValue *items;
            size_t count;
        };
    };
} HoloAvroValue;

typedef struct HoloAvroReader HoloAvroReader;

/* The bytes must outlive it. Errors leave the file unnamed. */
HoloAvroReader *holo_avro_open(HoloBytes file, HoloArena *arena);

/* An entry of the header, or an empty string. */
HoloBytes holo_avro_property(const HoloAvroReader *reader, const char *name);

/* The next object, which lasts until the next call. NULL at the end, which frees the buffers. */
const HoloAvroValue *holo_avro_next(HoloAvroReader *reader);

/* A field of a record, by its id. NULL if the record is, or the field is missing or null. */
const HoloAvroValue *holo_avro_field(const HoloAvroValue *record, int32_t field_id,
                                     HoloAvroKind kind);

/* Moves the bytes to the arena, and frees the output. It must not be empty. */
static inline HoloBytes holo_output_keep(HoloOutput *output, HoloArena *arena)
{
    HoloBytes kept = holo_bytes_copy(arena, output->buffer.data, output->size);
    holo_output_free(output);
    return kept;
}

/* Numbers are written by holo_put_signed. */
static inline void holo_avro_put_bytes(HoloOutput *output, HoloBytes bytes)
{
    holo_put_signed(output, (int64_t)bytes.length);
    holo_put_bytes(output, bytes.data, bytes.length);
}

static inline void holo_avro_put_string(HoloOutput *output, const char *text)
{
    holo_avro_put_bytes(output, (HoloBytes){text, strlen(text)});
}

/* `properties` has names with their values, avro.schema among them, up to a NULL name. */
HoloBytes holo_avro_file(const char *const properties[][2], const HoloBytes *objects, size_t count,
                         HoloArena *arena);
