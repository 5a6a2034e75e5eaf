/* A small partitioned Iceberg table, spelled out: for its reader's test and its fuzzer. */
#pragma once

#include "core/lake/iceberg_table.h"
#include "unit/folder.h"

/* These are JSON with ' for ". */
static const char sample_metadata[] =
    "{'format-version':2,'current-schema-id':1,'current-snapshot-id':9007199254740993,'schemas':["
    "{'schema-id':0,'fields':[{'id':9,'name':'gone','type':'uuid'},"
    "{'id':5,'name':'s','type':{'type':'struct','fields':[{'id':6,'name':'a','type':'int'}]}}]},"
    "{'schema-id':1,'fields':[{'id':1,'name':'at','type':'timestamptz'},"
    "{'id':2,'name':'shop','type':'string'},{'id':3,'name':'price','type':'decimal(20, 2)'},"
    "{'id':4,'name':'weight','type':'double'},"
    "{'id':5,'name':'s','type':{'type':'struct','fields':[{'id':6,'name':'b','type':'int'}]}},"
    "{'id':7,'name':'tags','type':{'type':'list','element':'long'}},"
    "{'id':8,'name':'n','type':'long'}]}],"
    "'partition-specs':[{'spec-id':0,'fields':[{'source-id':1,'transform':'month'},"
    "{'source-id':2,'transform':'identity'},{'source-id':8,'transform':'truncate[10]'}]}],"
    "'properties':{'schema.name-mapping.default':'[{\\'field-id\\':3,\\'names\\':[\\'cost\\']}]'},"
    "'snapshots':[{'snapshot-id':9007199254740992,'manifest-list':'missing'},"
    "{'snapshot-id':9007199254740993,'manifests':['%s/t/manifest.avro']}]}";

#define SAMPLE_FIELD(id, type) "{'name':'f','field-id':" #id ",'type':" type "}"
#define SAMPLE_RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define SAMPLE_MAP(id, key, value)                                                                 \
    SAMPLE_FIELD(id,                                                                               \
                 "{'type':'array','items':" SAMPLE_RECORD(                                         \
                     "k" #key, SAMPLE_FIELD(key, "'int'") "," SAMPLE_FIELD(value, "'bytes'")) "}")

// clang-format off
static const char sample_schema[] = SAMPLE_RECORD("entry",
    SAMPLE_FIELD(0, "{'type':'enum','name':'a.status'}") "," SAMPLE_FIELD(3, "['null','long']") ","
    SAMPLE_FIELD(2, SAMPLE_RECORD("file",
        SAMPLE_FIELD(134, "'status'") "," SAMPLE_FIELD(100, "'string'") ","
        SAMPLE_FIELD(101, "{'type':'fixed','name':'format','size':7}") ","
        SAMPLE_FIELD(102, SAMPLE_RECORD("partition",
            SAMPLE_FIELD(1000, "{'type':'int'}") "," SAMPLE_FIELD(1001, "['null','string']") ","
            SAMPLE_FIELD(1002, "'long'"))) ","
        SAMPLE_FIELD(103, "'long'") "," SAMPLE_FIELD(104, "'long'") ","
        SAMPLE_MAP(125, 126, 127) "," SAMPLE_MAP(128, 129, 130) ","
        SAMPLE_FIELD(135, "{'type':'array','items':'int'}") ","
        SAMPLE_FIELD(999, "{'type':'map','values':['float','double','boolean']}"))));
// clang-format on

static inline HoloOutput sample_json(const char *text, HoloMemory *memory)
{
    HoloOutput json = {.memory = memory};
    for (; *text != '\0'; text++)
        if (*text == '%' && *++text == 's')
            holo_put_bytes(&json, folder_endpoint, strlen(folder_endpoint));
        else
            holo_put_byte(&json, *text == '\'' ? '"' : (unsigned)*text);
    return json;
}

static inline HoloBytes bytes_in(const HoloOutput *output)
{
    return output->size > 0 ? (HoloBytes){output->buffer.data, output->size} : holo_empty_bytes;
}

typedef struct SampleEntry {
    HoloIcebergStatus status;
    int32_t sequence;
    HoloIcebergContent content;
    int64_t month;
    const char *shop;
    const char *format;
} SampleEntry;

/* A price as the shortest decimal, and a weight from when it was a float. */
static inline void put_sample_bounds(HoloOutput *output, const char *price, float weight)
{
    holo_put_signed(output, 1);
    holo_put_signed(output, 3);
    holo_avro_put_string(output, price);
    holo_put_signed(output, -1);
    holo_put_signed(output, 6);
    holo_put_signed(output, 4);
    holo_avro_put_bytes(output, (HoloBytes){(const char *)&weight, sizeof weight});
    holo_put_signed(output, 0);
}

static inline void put_numbers(HoloOutput *output, size_t count, const int64_t *numbers)
{
    for (size_t index = 0; index < count; index++)
        holo_put_signed(output, numbers[index]);
}

static inline void put_sample_entry(HoloOutput *output, SampleEntry entry)
{
    char url[100];
    (void)snprintf(url, sizeof url, "%s/t/%d.parquet", folder_endpoint, entry.sequence);
    put_numbers(output, 4, (int64_t[]){entry.status, 1, entry.sequence, entry.content});
    holo_avro_put_string(output, url);
    holo_put_bytes(output, entry.format != NULL ? entry.format : "PARQUET", 7);
    put_numbers(output, 2, (int64_t[]){entry.month, entry.shop != NULL});
    if (entry.shop != NULL)
        holo_avro_put_string(output, entry.shop);
    put_numbers(output, 3, (int64_t[]){-20, 1000, 5000});
    put_sample_bounds(output, "\xFF\x01", 1.5F);
    put_sample_bounds(output, "\x7F", 2.5F);
    put_numbers(output, 8, (int64_t[]){1, 9, 0, 1, 0, 2, 0, 0});
}

#define SAMPLE_ENTRIES 7

static inline HoloOutput sample_block(HoloMemory *memory)
{
    static const SampleEntry entries[SAMPLE_ENTRIES] = {
        {HOLO_ICEBERG_ADDED, 1, HOLO_ICEBERG_DATA, 361, .shop = "north"},
        {HOLO_ICEBERG_DELETED, 2, HOLO_ICEBERG_DATA, 361, .shop = "north"},
        {HOLO_ICEBERG_EXISTING, 3, HOLO_ICEBERG_DATA, 361, .shop = "north"},
        {HOLO_ICEBERG_ADDED, 4, HOLO_ICEBERG_DATA, -1, .shop = NULL},
        {HOLO_ICEBERG_ADDED, 2, HOLO_ICEBERG_DATA, 361, .shop = "south"},
        {HOLO_ICEBERG_ADDED, 3, HOLO_ICEBERG_EQUALITY_DELETES, 361, .shop = "north"},
        {HOLO_ICEBERG_ADDED, 4, HOLO_ICEBERG_POSITION_DELETES, -1, .shop = NULL},
    };
    HoloOutput block = {.memory = memory};
    for (int index = 0; index < SAMPLE_ENTRIES; index++)
        put_sample_entry(&block, entries[index]);
    return block;
}

static inline HoloOutput sample_container(HoloBytes schema, const char *codec, int64_t count,
                                          HoloBytes block, HoloMemory *memory)
{
    static const char sync[HOLO_AVRO_SYNC_BYTES] = "marker";
    HoloOutput file = {.memory = memory};
    holo_put_bytes(&file, HOLO_AVRO_MAGIC, strlen(HOLO_AVRO_MAGIC));
    holo_put_signed(&file, 2);
    holo_avro_put_string(&file, "avro.schema");
    holo_avro_put_bytes(&file, schema);
    holo_avro_put_string(&file, "avro.codec");
    holo_avro_put_string(&file, codec);
    holo_put_signed(&file, 0);
    holo_put_bytes(&file, sync, sizeof sync);
    holo_put_signed(&file, count);
    holo_avro_put_bytes(&file, block);
    holo_put_bytes(&file, sync, sizeof sync);
    return file;
}
