#include "core/base/bits.h"
#include "core/base/print.h"
#include "core/base/threads.h"
#include "core/lake/avro.h"
#include "core/lake/avro_input.h"

#define MAX_DEPTH 32
#define MAX_NAMED_TYPES 2048

/* Some values take no bytes, so their number is bounded apart: for each byte, and in an object. */
#define VALUES_PER_BYTE 8
#define MAX_OBJECT_VALUES ((size_t)1 << 20)

typedef enum Form {
    FORM_NULL,
    FORM_BOOLEAN,
    FORM_LONG,
    FORM_FLOAT,
    FORM_DOUBLE,
    FORM_BYTES,
    FORM_FIXED,
    FORM_RECORD,
    FORM_ARRAY,
    FORM_MAP,
    FORM_UNION,
} Form;

typedef struct Member {
    const struct Type *type;
    int32_t field_id;
} Member;

typedef struct Type {
    Form form;
    size_t count; /* of members, or of a fixed's bytes */
    Member *members;
    const char *name;
    const struct Type *older; /* the type that got its name before this one */
} Type;

struct HoloAvroReader {
    HoloArena *arena;
    HoloInput file;
    HoloInput properties;
    const uint8_t *sync;
    HoloAvroCodec codec;
    const Type *schema;
    const Type *named;
    size_t named_count;

    HoloBuffer buffer;
    HoloInput block;
    uint64_t objects_left;
    size_t block_values_left;
    size_t object_values_left;
    HoloArena scratch; /* for one object */
};

static void check(bool condition)
{
    holo_check_stored(condition, "Avro data");
}

static void check_schema(bool condition)
{
    holo_check_stored(condition, "Avro schema");
}

static HoloBytes take(HoloInput *input, uint64_t length)
{
    check(length <= holo_input_left(input));
    return (HoloBytes){(const char *)holo_take_bytes(input, length), length};
}

static int64_t take_long(HoloInput *input)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = (uint8_t)*take(input, 1).data;
        check(shift < 64);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return (int64_t)(value >> 1 ^ -(value & 1));
    }
}

static HoloBytes take_bytes(HoloInput *input)
{
    return take(input, (uint64_t)take_long(input));
}

/* How many items the next block of an array or a map has. */
static uint64_t take_count(HoloInput *input)
{
    int64_t count = take_long(input);
    if (count >= 0)
        return (uint64_t)count;
    take_long(input);
    return -(uint64_t)count;
}

static const char *without_namespace(const char *name)
{
    return strrchr(name, '.') != NULL ? strrchr(name, '.') + 1 : name;
}

static const Type *find_type(const HoloAvroReader *reader, const char *name)
{
    static const Type primitives[] = {
        {FORM_NULL, .name = "null"},   {FORM_BOOLEAN, .name = "boolean"},
        {FORM_LONG, .name = "int"},    {FORM_LONG, .name = "long"},
        {FORM_FLOAT, .name = "float"}, {FORM_DOUBLE, .name = "double"},
        {FORM_BYTES, .name = "bytes"}, {FORM_BYTES, .name = "string"},
    };
    holo_poll();
    for (size_t index = 0; index < sizeof primitives / sizeof *primitives; index++)
        if (strcmp(name, primitives[index].name) == 0)
            return &primitives[index];
    const Type *type = reader->named;
    while (type != NULL && strcmp(without_namespace(name), type->name) != 0)
        type = type->older;
    check_schema(type != NULL);
    return type;
}

static Type *new_type(HoloAvroReader *reader, Form form, size_t member_count)
{
    Type *type = HOLO_NEW(reader->arena, Type);
    *type = (Type){form, member_count, .members = HOLO_ZEROS(reader->arena, Member, member_count)};
    return type;
}

static Type *new_named_type(HoloAvroReader *reader, const json_t *json, Form form,
                            size_t member_count)
{
    check_schema(++reader->named_count <= MAX_NAMED_TYPES);
    Type *type = new_type(reader, form, member_count);
    type->name =
        holo_print(reader->arena, "%s", without_namespace(holo_json_string(json, "name", "")));
    type->older = reader->named;
    reader->named = type;
    return type;
}

static const Type *compile(HoloAvroReader *reader, const json_t *json, int depth);

static const Type *compile_record(HoloAvroReader *reader, const json_t *json, int depth)
{
    const json_t *fields = json_object_get(json, "fields");
    Type *type = new_named_type(reader, json, FORM_RECORD, json_array_size(fields));
    for (size_t index = 0; index < type->count; index++) {
        const json_t *field = json_array_get(fields, index);
        type->members[index] = (Member){compile(reader, json_object_get(field, "type"), depth + 1),
                                        (int32_t)holo_json_integer(field, "field-id", -1)};
    }
    return type;
}

static const Type *compile(HoloAvroReader *reader, const json_t *json, int depth)
{
    check_schema(depth <= MAX_DEPTH);
    if (json_is_array(json)) {
        Type *type = new_type(reader, FORM_UNION, json_array_size(json));
        for (size_t index = 0; index < type->count; index++)
            type->members[index].type = compile(reader, json_array_get(json, index), depth + 1);
        return type;
    }
    if (json_is_string(json))
        return find_type(reader, json_string_value(json));
    const char *form = holo_json_string(json, "type", "");
    bool is_map = strcmp(form, "map") == 0;
    if (is_map || strcmp(form, "array") == 0) {
        Type *type = new_type(reader, is_map ? FORM_MAP : FORM_ARRAY, 1);
        type->members[0].type =
            compile(reader, json_object_get(json, is_map ? "values" : "items"), depth + 1);
        return type;
    }
    if (strcmp(form, "fixed") == 0) {
        Type *type = new_named_type(reader, json, FORM_FIXED, 0);
        type->count = (size_t)holo_json_integer(json, "size", -1);
        return type;
    }
    if (strcmp(form, "enum") == 0)
        return new_named_type(reader, json, FORM_LONG, 0);
    if (strcmp(form, "record") == 0)
        return compile_record(reader, json, depth);
    return compile(reader, json_object_get(json, "type"), depth + 1);
}

static void compile_schema(void *argument, const json_t *json)
{
    HoloAvroReader *reader = argument;
    reader->schema = compile(reader, json, 0);
}

static bool is_named(HoloBytes bytes, const char *name)
{
    return holo_bytes_equal(bytes, (HoloBytes){name, strlen(name)});
}

/* Reads all of the header's map. */
static HoloBytes take_property(HoloInput *input, const char *name)
{
    HoloBytes found = holo_empty_bytes;
    for (uint64_t count; (count = take_count(input)) > 0;)
        for (; count > 0; count--) {
            bool is_wanted = is_named(take_bytes(input), name);
            HoloBytes value = take_bytes(input);
            found = is_wanted ? value : found;
        }
    return found;
}

HoloBytes holo_avro_property(const HoloAvroReader *reader, const char *name)
{
    HoloInput input = reader->properties;
    return take_property(&input, name);
}

static HoloAvroCodec codec_named(HoloBytes name)
{
    static const char *const names[] = {[HOLO_AVRO_NULL] = "null",
                                        [HOLO_AVRO_DEFLATE] = "deflate",
                                        [HOLO_AVRO_SNAPPY] = "snappy",
                                        [HOLO_AVRO_ZSTD] = "zstandard"};
    for (size_t codec = 0; codec < sizeof names / sizeof *names; codec++)
        if (name.length == 0 || is_named(name, names[codec]))
            return (HoloAvroCodec)codec;
    holo_raise(HOLO_UNSUPPORTED, "its Avro codec is none of deflate, snappy and zstandard");
}

HoloAvroReader *holo_avro_open(HoloBytes file, HoloArena *arena)
{
    HoloAvroReader *reader = HOLO_NEW(arena, HoloAvroReader);
    reader->arena = arena;
    reader->scratch = holo_arena(arena->memory);
    reader->file = holo_input(file.data, file.length);
    check(is_named(take(&reader->file, strlen(HOLO_AVRO_MAGIC)), HOLO_AVRO_MAGIC));
    reader->properties = reader->file;
    reader->codec = codec_named(take_property(&reader->file, "avro.codec"));
    reader->sync = (const uint8_t *)take(&reader->file, HOLO_AVRO_SYNC_BYTES).data;
    holo_with_json(holo_avro_property(reader, "avro.schema"), compile_schema, reader);
    return reader;
}

static HoloAvroValue *new_values(HoloAvroReader *reader, uint64_t count)
{
    check(count <= reader->block_values_left && count <= reader->object_values_left);
    reader->block_values_left -= count;
    reader->object_values_left -= count;
    return HOLO_ARRAY(&reader->scratch, HoloAvroValue, count);
}

static HoloAvroValue decode(HoloAvroReader *reader, const Type *type, int depth);

static HoloAvroValue decode_record(HoloAvroReader *reader, const Type *type, int depth)
{
    HoloAvroValue *fields = new_values(reader, type->count);
    for (size_t index = 0; index < type->count; index++) {
        fields[index] = decode(reader, type->members[index].type, depth + 1);
        fields[index].field_id = type->members[index].field_id;
    }
    return (HoloAvroValue){HOLO_AVRO_RECORD, -1, .items = fields, .count = type->count};
}

static HoloAvroValue decode_list(HoloAvroReader *reader, const Type *type, int depth)
{
    HoloAvroValue *items = NULL;
    size_t length = 0;
    size_t room = 0;
    for (uint64_t count; (count = take_count(&reader->block)) > 0;) {
        if (count > room - length) {
            room += HOLO_MAX(count, room);
            HoloAvroValue *more = new_values(reader, room);
            items = length > 0 ? memcpy(more, items, length * sizeof *items) : more;
        }
        for (; count > 0; count--) {
            if (type->form == FORM_MAP)
                take_bytes(&reader->block);
            items[length++] = decode(reader, type->members[0].type, depth + 1);
        }
    }
    return (HoloAvroValue){HOLO_AVRO_LIST, -1, .items = items, .count = length};
}

static double take_real(HoloInput *input, Form form)
{
    float narrow;
    if (form == FORM_DOUBLE)
        return (HoloValue){.integer = (int64_t)holo_load_word(take(input, 8).data)}.real;
    memcpy(&narrow, take(input, sizeof narrow).data, sizeof narrow);
    return narrow;
}

static HoloAvroValue decode(HoloAvroReader *reader, const Type *type, int depth)
{
    HoloInput *input = &reader->block;
    check(depth <= MAX_DEPTH);
    switch (type->form) {
    case FORM_NULL:
        return (HoloAvroValue){HOLO_AVRO_NOTHING, .field_id = -1};
    case FORM_BOOLEAN:
        return (HoloAvroValue){HOLO_AVRO_INTEGER, -1, .scalar.integer = *take(input, 1).data != 0};
    case FORM_LONG:
        return (HoloAvroValue){HOLO_AVRO_INTEGER, -1, .scalar.integer = take_long(input)};
    case FORM_FLOAT:
    case FORM_DOUBLE:
        return (HoloAvroValue){HOLO_AVRO_REAL, -1, .scalar.real = take_real(input, type->form)};
    case FORM_BYTES:
        return (HoloAvroValue){HOLO_AVRO_BYTES, -1, .scalar.bytes = take_bytes(input)};
    case FORM_FIXED:
        return (HoloAvroValue){HOLO_AVRO_BYTES, -1, .scalar.bytes = take(input, type->count)};
    case FORM_RECORD:
        return decode_record(reader, type, depth);
    case FORM_ARRAY:
    case FORM_MAP:
        return decode_list(reader, type, depth);
    case FORM_UNION:
        break;
    }
    uint64_t branch = (uint64_t)take_long(input);
    check(branch < type->count);
    return decode(reader, type->members[branch].type, depth + 1);
}

static void open_block(HoloAvroReader *reader)
{
    reader->objects_left = (uint64_t)take_long(&reader->file);
    HoloBytes stored = take_bytes(&reader->file);
    const char *sync = take(&reader->file, HOLO_AVRO_SYNC_BYTES).data;
    check(memcmp(sync, reader->sync, HOLO_AVRO_SYNC_BYTES) == 0);
    HoloBytes block =
        holo_avro_decompress(reader->codec, stored, &reader->buffer, reader->arena->memory);
    reader->block = holo_input(block.data, block.length);
    reader->block_values_left = VALUES_PER_BYTE * (block.length + 1);
}

const HoloAvroValue *holo_avro_next(HoloAvroReader *reader)
{
    holo_poll();
    while (reader->objects_left == 0) {
        check(reader->block.next == reader->block.end);
        if (holo_input_left(&reader->file) == 0) {
            holo_buffer_free(&reader->buffer, reader->arena->memory);
            holo_arena_free(&reader->scratch);
            return NULL;
        }
        open_block(reader);
    }
    reader->objects_left--;
    reader->object_values_left = MAX_OBJECT_VALUES;
    holo_arena_reset(&reader->scratch);
    HoloAvroValue *object = new_values(reader, 1);
    *object = decode(reader, reader->schema, 0);
    return object;
}

const HoloAvroValue *holo_avro_field(const HoloAvroValue *record, int32_t field_id,
                                     HoloAvroKind kind)
{
    if (record == NULL)
        return NULL;
    check_schema(record->kind == HOLO_AVRO_RECORD);
    for (const HoloAvroValue *field = record->items; field < record->items + record->count; field++)
        if (field->field_id == field_id && field->kind != HOLO_AVRO_NOTHING) {
            check_schema(field->kind == kind);
            return field;
        }
    return NULL;
}
