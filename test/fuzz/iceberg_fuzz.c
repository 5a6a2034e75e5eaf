/*
 * An Iceberg table's metadata, a manifest's schema, its records and its container, and a cold
 * segment's directory, are read or refused within bounds. The input is a list of edits to good
 * ones.
 */
#include "core/lake/iceberg_write.h"
#include "unit/iceberg_sample.h"

enum {
    METADATA,
    SCHEMA,
    RECORDS,
    CONTAINER,
    DIRECTORY,
    TARGET_COUNT
};

#define EDIT_BYTES 4
#define MEMORY_LIMIT ((size_t)256 << 20)

typedef struct Input {
    const uint8_t *data;
    size_t size;
    HoloArena arena;
} Input;

/* An edit has what to do to which target, a position and a byte. The copy has an exact size. */
static HoloBytes edited(Input *input, int target, HoloOutput text)
{
    for (size_t at = 0; at + EDIT_BYTES <= input->size; at += EDIT_BYTES) {
        const uint8_t *edit = input->data + at;
        if (edit[0] % TARGET_COUNT != target || text.size == 0)
            continue;
        uint8_t *bytes = holo_output_room(&text, 1) - text.size;
        size_t position = (edit[1] | (size_t)edit[2] << 8) % text.size;
        int action = edit[0] / TARGET_COUNT % 4;
        if (action == 0) {
            memmove(bytes + position + 1, bytes + position, text.size++ - position);
        } else if (action == 1) {
            size_t length = HOLO_MIN(text.size - position, edit[3] % 32U + 1);
            text.size -= length;
            memmove(bytes + position, bytes + position + length, text.size - position);
            continue;
        }
        bytes[position] = edit[3];
    }
    return (HoloBytes){
        memcpy(holo_block_alloc(text.memory, text.size), text.buffer.data, text.size), text.size};
}

static void check_entry(HoloOpenIceberg *table, const HoloIcebergEntry *entry)
{
    for (uint32_t field = 0; field < table->table.field_count; field++) {
        const HoloZone *zone = &entry->file.zones[field];
        HoloType type = holo_lake_representation(table->table.fields[field].type);
        CHECK(!zone->has_bounds || holo_value_compare(type, NULL, zone->min, zone->max) <= 0);
    }
    holo_iceberg_has_deletes(&table->table, &entry->file);
}

static void read_table(void *argument)
{
    static const char *const codecs[] = {"null", "deflate", "snappy", "zstandard"};
    Input *input = argument;
    HoloMemory *memory = input->arena.memory;
    HoloOpenIceberg table = {.arena = &input->arena, .bucket = temporary_bucket()};
    holo_iceberg_parse_metadata(&table,
                                edited(input, METADATA, sample_json(sample_metadata, memory)));

    /* Now and then the input itself is the block, under any codec. */
    bool is_raw = input->size % EDIT_BYTES == 1;
    HoloOutput container =
        sample_container(edited(input, SCHEMA, sample_json(sample_schema, memory)),
                         codecs[is_raw ? input->data[0] % 4 : 0], SAMPLE_ENTRIES,
                         is_raw ? (HoloBytes){(const char *)input->data + 1, input->size - 1}
                                : edited(input, RECORDS, sample_block(memory)),
                         memory);
    holo_iceberg_parse_manifest(&table, &(HoloManifestFile){.spec_id = -1},
                                edited(input, CONTAINER, container));
    for (const HoloIcebergEntry *entry = table.data; entry != NULL; entry = entry->next)
        check_entry(&table, entry);
}

static const HoloArchiveColumn columns[] = {
    {"a", 1, HOLO_INT, .type.kind = HOLO_LAKE_TIME},
    {"b", 2, HOLO_DECIMAL, .type = {HOLO_LAKE_NUMERIC, 9, .scale = 0}},
    {"c", 3, HOLO_FLOAT, .type.kind = HOLO_LAKE_DOUBLE},
};

#define COLUMNS ((uint32_t)(sizeof columns / sizeof *columns))

static HoloObject object;
static HoloBytes directory;

static void write_object(void)
{
    static HoloArena arena;
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    int64_t *words = HOLO_ZEROS(&arena, int64_t, 2);
    words[1] = INT64_C(86400000000);
    HoloVector vectors[COLUMNS];
    for (uint32_t index = 0; index < COLUMNS; index++)
        vectors[index] = (HoloVector){.type = columns[index].held, .count = 2, .ints = words};
    object = (HoloObject){temporary_bucket(), "object", .version = ""};
    HoloArchive *archive =
        holo_archive_begin(object.bucket, object.key, columns, COLUMNS, 1, arena.memory);
    directory = holo_archive_add(archive, vectors, 2, &arena);
    object.size = holo_archive_finish(archive);
}

static void read_directory(void *argument)
{
    Input *input = argument;
    HoloOutput copy = {.memory = input->arena.memory};
    holo_put_bytes(&copy, directory.data, directory.length);
    HoloBytes bytes = edited(input, DIRECTORY, copy);
    holo_archive_shows(bytes, columns, COLUMNS);
    HoloIcebergMetrics metrics = {0};
    holo_iceberg_measure(&metrics, bytes, &input->arena);
    holo_iceberg_describe_data(&(HoloIcebergListed){.rows = metrics.rows}, "", &metrics,
                               &input->arena);
    CHECK(holo_segment_rows(holo_archive_segment(&object, bytes, &input->arena)) == metrics.rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (object.bucket == NULL)
        write_object();
    Input input = {data, size,
                   holo_arena(holo_memory_create((HoloMemoryLimits){.own = MEMORY_LIMIT}))};
    HoloStatus status;
    CHECK(holo_catch(read_table, &input, &status) || (size > 0 && status.code != HOLO_INTERNAL));
    CHECK(holo_catch(read_directory, &input, &status) ||
          (size > 0 && status.code != HOLO_INTERNAL));
    holo_memory_destroy(input.arena.memory);
    return 0;
}
