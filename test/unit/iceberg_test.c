/* What other writers' Iceberg tables may hold that PyIceberg does not write, and what is refused.
 */
#include <math.h>
#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "core/base/print.h"
#include "core/vector/decimal.h"
#include "unit/iceberg_sample.h"

#define DAY INT64_C(86400000000)
#define ROOM 4096

static HoloArena arena;

static HoloBytes deflated(HoloBytes plain, int window_bits)
{
    uint8_t *to = holo_alloc(&arena, ROOM);
    z_stream stream = {.next_in = (const Bytef *)plain.data,
                       .avail_in = (uInt)plain.length,
                       .next_out = to,
                       .avail_out = ROOM};
    CHECK(deflateInit2(&stream, 6, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    return (HoloBytes){(const char *)to, stream.total_out};
}

static HoloBytes compressed(const char *codec, HoloBytes plain)
{
    char *to = holo_alloc(&arena, ROOM);
    size_t size = ROOM;
    if (strcmp(codec, "deflate") == 0)
        return deflated(plain, -MAX_WBITS);
    if (strcmp(codec, "zstandard") == 0)
        return (HoloBytes){to, ZSTD_compress(to, ROOM, plain.data, plain.length, 1)};
    if (strcmp(codec, "snappy") != 0)
        return plain;
    CHECK(snappy_compress(plain.data, plain.length, to, &size) == SNAPPY_OK);
    uint32_t crc = __builtin_bswap32(crc32_z(0, (const Bytef *)plain.data, plain.length));
    memcpy(to + size, &crc, sizeof crc);
    return (HoloBytes){to, size + sizeof crc};
}

static void put_manifest(const char *schema_text, const char *codec, int64_t count, HoloBytes block)
{
    HoloOutput schema = sample_json(schema_text, arena.memory);
    HoloOutput file =
        sample_container(bytes_in(&schema), codec, count, compressed(codec, block), arena.memory);
    holo_bucket_put(temporary_bucket(), "t/manifest.avro", bytes_in(&file));
}

static void put_metadata(const char *name, const char *text)
{
    HoloOutput json = sample_json(text, arena.memory);
    holo_bucket_put(temporary_bucket(), holo_print(&arena, "t/metadata/%s", name),
                    deflated(bytes_in(&json), MAX_WBITS + 16));
}

static HoloIcebergTable *open_table(void)
{
    const char *key = holo_iceberg_locate(temporary_bucket(), "t", &arena);
    return holo_iceberg_open(temporary_bucket(), key, &arena);
}

static void read_table(void *argument HOLO_UNUSED)
{
    const HoloIcebergFile *files;
    holo_iceberg_files(open_table(), &files);
}

static void check_refusal(HoloCode code, const char *words)
{
    HoloStatus status;
    CHECK(!holo_catch(read_table, NULL, &status));
    CHECK(status.code == code && strstr(status.message, words) != NULL);
}

static void check_zones(const HoloIcebergFile *files)
{
    const HoloZone *zones = files[0].zones;
    CHECK(zones[0].has_bounds && !zones[0].has_nulls);
    CHECK(zones[0].min.integer == 31 * DAY && zones[0].max.integer == 60 * DAY - 1);
    CHECK(holo_bytes_equal(zones[1].max.bytes, (HoloBytes){"north", 5}));
    CHECK(zones[2].min.decimal == holo_decimal(-255, 2) && zones[2].has_nulls);
    CHECK(zones[2].max.decimal == holo_decimal(127, 2));
    CHECK(zones[3].min.real == 1.5 && isnan(zones[3].max.real));
    CHECK(!zones[4].has_bounds && zones[4].has_values && zones[4].has_nulls);
    CHECK(zones[6].min.integer == -20 && zones[6].max.integer == -11);
    CHECK(!files[2].zones[1].has_values && files[2].zones[0].max.integer == -10957 * DAY - 1);
}

static void check_table(void)
{
    HoloIcebergTable *table = open_table();
    const HoloIcebergField *fields = table->fields;
    CHECK(table->field_count == 7 && fields[2].type.precision == 20 && fields[2].type.scale == 2);
    CHECK(fields[4].type.kind == HOLO_LAKE_JSONB && fields[5].type.is_array);
    const HoloIcebergFile *files;
    CHECK(holo_iceberg_files(table, &files) == 4);
    CHECK(strcmp(files[1].object.key, "t/3.parquet") == 0 && files[1].rows == 1000);
    check_zones(files);

    /* Equality deletes spare their own commit, position deletes do not, and both keep to a
     * partition. */
    for (int index = 0; index < 4; index++)
        CHECK(holo_iceberg_has_deletes(table, &files[index]) == (index % 2 == 0));

    HoloParquetFile without_ids = {.fields = &(HoloParquetField){.name = "other"},
                                   .field_count = 1};
    HoloIcebergSource shop = holo_iceberg_source(table, &files[3], &without_ids, 1);
    CHECK(!shop.is_stored && !shop.is_null && memcmp(shop.value.bytes.data, "south", 5) == 0);
    CHECK(holo_iceberg_source(table, &files[2], &without_ids, 1).is_null);
    CHECK(holo_iceberg_source(table, &files[0], &without_ids, 2).is_null);
    CHECK(holo_open_iceberg(table)->columns[4].has_changed_inside);
}

static void check_bad_manifests(HoloBytes block)
{
    put_manifest(sample_schema, "xz", SAMPLE_ENTRIES, block);
    check_refusal(HOLO_UNSUPPORTED, "t/manifest.avro");
    put_manifest(sample_schema, "null", SAMPLE_ENTRIES - 1, block);
    check_refusal(HOLO_CORRUPT, "t/manifest.avro");

    HoloOutput other = {.memory = arena.memory};
    put_sample_entry(&other, (SampleEntry){.format = "ORC    "});
    put_manifest(sample_schema, "null", 1, bytes_in(&other));
    check_refusal(HOLO_UNSUPPORTED, "0.parquet\" is not a Parquet file");

    /* Values that take no bytes, and a record that holds itself. */
    other.size = 0;
    put_numbers(&other, 2, (int64_t[]){INT64_MAX, 0});
    put_manifest("{'type':'array','items':'null'}", "null", 1, bytes_in(&other));
    check_refusal(HOLO_CORRUPT, "damaged Avro data");
    put_manifest(SAMPLE_RECORD("r", SAMPLE_FIELD(0, "'r'")), "null", 1, block);
    check_refusal(HOLO_CORRUPT, "damaged Avro data");
}

static void check_bad_metadata(void)
{
    put_metadata("v11.metadata.json", "{'format-version':3}");
    check_refusal(HOLO_UNSUPPORTED, "v11.metadata.json\": it has format version 3");
    put_metadata("v12.metadata.json",
                 "{'format-version':1,'schema':{'fields':[{'id':1,'name':'v','type':'variant'}]}}");
    check_refusal(HOLO_UNSUPPORTED, "type \"variant\"");
    put_metadata("v13.metadata.json",
                 "{'format-version':1,'schema':{'fields':[]},'current-snapshot-id':1,"
                 "'snapshots':[{'snapshot-id':1,'manifest-list':'%s/../list.avro'}]}");
    check_refusal(HOLO_DENIED, "lies outside");
    put_metadata("00013-a.metadata.json", sample_metadata);
    check_refusal(HOLO_INVALID, "have the same version");
}

int main(void)
{
    static const char *const codecs[] = {"null", "deflate", "snappy", "zstandard"};
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    CHECK(holo_iceberg_locate(temporary_bucket(), "t/", &arena) == NULL);
    put_metadata("v9.metadata.json", "{}");
    put_metadata("v10.gz.metadata.json", sample_metadata);
    HoloOutput block = sample_block(arena.memory);
    for (size_t index = 0; index < sizeof codecs / sizeof *codecs; index++) {
        put_manifest(sample_schema, codecs[index], SAMPLE_ENTRIES, bytes_in(&block));
        check_table();
    }
    check_bad_manifests(bytes_in(&block));
    check_bad_metadata();
    holo_memory_destroy(arena.memory);
    return 0;
}
