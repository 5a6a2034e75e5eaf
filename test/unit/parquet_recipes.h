/* Random choices for a Parquet file of one field: its type, layout, levels and values. */
#pragma once

#include <inttypes.h>
#include <math.h>

#include "core/codec/stream.h"
#include "core/expr/calendar.h"
#include "core/lake/parquet.h"
#include "core/lake/parquet_format.h"
#include "unit/shapes.h"

typedef struct LeafKind {
    HoloParquetPhysical physical;
    uint32_t width;
    HoloParquetConverted converted;
    HoloLakeType type;
} LeafKind;

/* The first NESTED_KINDS also serve as elements. */
static const LeafKind leaf_kinds[] = {
    {HOLO_PARQUET_INT32, 4, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_INTEGER}},
    {HOLO_PARQUET_BYTE_ARRAY, 0, HOLO_CONVERTED_UTF8, {.kind = HOLO_LAKE_TEXT}},
    {HOLO_PARQUET_INT64, 8, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_BIGINT}},
    {HOLO_PARQUET_BOOLEAN, 0, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_BOOLEAN}},
    {HOLO_PARQUET_INT32, 4, HOLO_CONVERTED_UINT_32, {.kind = HOLO_LAKE_BIGINT}},
    {HOLO_PARQUET_INT32, 4, HOLO_CONVERTED_DATE, {.kind = HOLO_LAKE_DATE}},
    {HOLO_PARQUET_INT64, 8, HOLO_CONVERTED_TIMESTAMP_MILLIS, {.kind = HOLO_LAKE_TIMESTAMPTZ}},
    {HOLO_PARQUET_INT96, 12, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_TIMESTAMP}},
    {HOLO_PARQUET_FLOAT, 4, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_REAL}},
    {HOLO_PARQUET_DOUBLE, 8, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_DOUBLE}},
    {HOLO_PARQUET_INT64, 8, HOLO_CONVERTED_DECIMAL, {HOLO_LAKE_NUMERIC, 18, 2, false}},
    {HOLO_PARQUET_FIXED_BYTES, 11, HOLO_CONVERTED_DECIMAL, {HOLO_LAKE_NUMERIC, 26, 5, false}},
    {HOLO_PARQUET_FIXED_BYTES, 20, HOLO_CONVERTED_DECIMAL, {HOLO_LAKE_NUMERIC, 45, 7, false}},
    {HOLO_PARQUET_FIXED_BYTES, 5, HOLO_CONVERTED_NONE, {.kind = HOLO_LAKE_BYTEA}},
};

#define LEAF_KINDS (sizeof leaf_kinds / sizeof *leaf_kinds)
#define NESTED_KINDS 3

/* A map has the same entries as its keys and as its values. */
typedef enum Nesting {
    REQUIRED,
    OPTIONAL,
    LIST,
    MAP,
} Nesting;

typedef struct Recipe {
    uint64_t random;
    const LeafKind *kind;
    Nesting nesting;
    uint32_t rows;
    uint32_t page_entries; /* at most, but that a row may have to be whole */
    uint32_t keys;         /* how many values there are to draw from */
    unsigned spread;       /* two to this power is the step from one to the next */
    uint32_t run_length;
    uint32_t null_rarity; /* 0 for no NULLs */
    uint32_t coded_pages; /* the pages after these do not use the dictionary */
    HoloParquetCodec codec;
    bool is_rising;
    bool is_v2;
    bool has_index;
    bool has_checksums;
} Recipe;

typedef struct Entry {
    uint64_t repetition;
    uint64_t definition;
    uint32_t key;
} Entry;

typedef struct Bounds {
    HoloBytes min;
    HoloBytes max;
    uint64_t null_count;
} Bounds;

typedef struct WrittenPage {
    HoloByteRange bytes;
    uint32_t first_row;
    Bounds bounds;
    bool is_all_null;
} WrittenPage;

typedef struct Maker {
    Recipe recipe;
    HoloArena *arena;
    HoloBytes *plain; /* these two by key */
    HoloValue *values;
    Entry *entries;
    uint32_t entry_count;
    uint64_t present; /* the definition level of a value */
    WrittenPage *pages;
    uint32_t page_count;
    HoloOutput file;
} Maker;

static inline Recipe draw_recipe(uint64_t seed, uint32_t most_rows)
{
    static const HoloParquetCodec codecs[] = {HOLO_PARQUET_SNAPPY, HOLO_PARQUET_GZIP,
                                              HOLO_PARQUET_ZSTD, HOLO_PARQUET_LZ4_HADOOP};
    Recipe recipe = {.random = seed};
    uint64_t *random = &recipe.random;
    recipe.nesting = (Nesting)(random_below(random, 7) / 2);
    recipe.kind = &leaf_kinds[seed % (recipe.nesting >= LIST ? NESTED_KINDS : LEAF_KINDS)];
    recipe.rows = 1 + random_below(random, most_rows);
    recipe.page_entries = 1 + (2 * recipe.rows >> random_below(random, 7));
    recipe.keys = 1 + random_below(random, 1 + (recipe.rows >> random_below(random, 12)));
    recipe.spread = random_below(random, 1 + HOLO_MIN(recipe.kind->width * 8, 90));
    recipe.run_length = 1 << random_below(random, 3) * 6;
    recipe.null_rarity = random_below(random, 4) == 0 ? 0 : 1 << random_below(random, 5) * 2;
    recipe.coded_pages = random_below(random, 2) == 0 ? random_below(random, 2) * 3 : UINT32_MAX;
    if (random_below(random, 3) == 0)
        recipe.codec = codecs[random_below(random, 4)];
    recipe.is_rising = random_below(random, 3) == 0;
    recipe.is_v2 = random_below(random, 3) == 0;
    recipe.has_index = random_below(random, 2) == 0;
    recipe.has_checksums = random_below(random, 8) == 0;
    return recipe;
}

static inline HoloBytes spell_key(uint32_t key, uint64_t *random, HoloArena *arena)
{
    char text[64];
    int length = snprintf(text, sizeof text, "%06" PRIu32 "%s%.*s", key, key % 7 == 3 ? "é€" : "",
                          (int)random_below(random, 30), "a b,c{d}efghijklmnopqrstuvwxyz");
    return holo_bytes_copy(arena, text, key == 0 ? 0 : (size_t)length);
}

/* Gives a key's plain bytes and its value. Greater keys mostly have greater values. */
static inline void draw_key(Maker *maker, uint32_t key)
{
    unsigned spread = maker->recipe.spread;
    const LeafKind *kind = maker->recipe.kind;
    uint64_t *random = &maker->recipe.random;
    __int128 number = ((__int128)key - maker->recipe.keys / 2) * ((__int128)1 << spread) +
                      (random_word(random) & ~(UINT64_MAX << HOLO_MIN(spread, 63)));
    char plain[32] = {0};
    HoloValue value = {.integer = kind->width == 4 ? (int32_t)number : (int64_t)number};
    if (kind->type.kind == HOLO_LAKE_BOOLEAN)
        value.integer = key % 2;
    if (holo_lake_representation(kind->type) == HOLO_FLOAT)
        value.real = key % 16 == 5 ? NAN : (float)value.integer / 8;
    memcpy(plain, &value, sizeof(int64_t));
    if (kind->physical == HOLO_PARQUET_FLOAT) {
        memcpy(plain, &(float){(float)value.real}, sizeof(float));
    } else if (kind->converted == HOLO_CONVERTED_UINT_32) {
        value.integer = (uint32_t)number;
    } else if (kind->converted == HOLO_CONVERTED_DATE) {
        memcpy(plain, &(int64_t){value.integer % 2000000}, sizeof(int64_t));
        value.integer = value.integer % 2000000 - HOLO_PARQUET_EPOCH_DAYS;
    } else if (kind->converted == HOLO_CONVERTED_TIMESTAMP_MILLIS) {
        memcpy(plain, &(int64_t){value.integer % (INT64_C(1) << 47)}, sizeof(int64_t));
        value.integer = value.integer % (INT64_C(1) << 47) * 1000 + HOLO_UNIX_EPOCH;
    } else if (kind->physical == HOLO_PARQUET_INT96) {
        value.integer %= INT64_C(1) << 57;
        int64_t day = holo_floor_days(value.integer);
        int64_t parts[] = {(value.integer - day * HOLO_DAY) * 1000 + key % 1000, day + 2451545};
        memcpy(plain, parts, sizeof parts);
    } else if (kind->converted == HOLO_CONVERTED_DECIMAL) {
        number = kind->width == 8 ? value.integer : number % holo_powers_of_ten[26];
        value.decimal = holo_decimal_from_units(number, (unsigned)kind->type.scale, maker->arena);
        for (size_t i = 0; kind->width > 8 && i < kind->width; i++)
            plain[kind->width - 1 - i] = (char)(number >> 8 * HOLO_MIN(i, 15));
    }
    maker->plain[key] = kind->physical == HOLO_PARQUET_BYTE_ARRAY
                            ? spell_key(key, random, maker->arena)
                            : holo_bytes_copy(maker->arena, plain, HOLO_MAX(kind->width, 1));
    if (holo_lake_representation(kind->type) == HOLO_BYTES)
        value.bytes = maker->plain[key];
    maker->values[key] = value;
}

static inline bool draw_absence(Recipe *recipe)
{
    return recipe->null_rarity != 0 && random_below(&recipe->random, recipe->null_rarity) == 0;
}

static inline Entry *add_entry(Maker *maker, uint32_t row, uint64_t repetition, uint64_t definition)
{
    Recipe *recipe = &maker->recipe;
    Entry *entry = &maker->entries[maker->entry_count++];
    *entry = (Entry){repetition, definition, maker->entry_count > 1 ? entry[-1].key : 0};
    if (random_below(&recipe->random, recipe->run_length) == 0)
        entry->key = recipe->is_rising ? (uint64_t)row * recipe->keys / recipe->rows
                                       : random_below(&recipe->random, recipe->keys);
    return entry;
}

static inline void print_element(const Maker *maker, const Entry *entry, bool is_key,
                                 HoloOutput *text)
{
    bool is_text = maker->recipe.kind->physical == HOLO_PARQUET_BYTE_ARRAY;
    bool is_null = entry->definition < maker->present;
    const char *quote = is_key || (is_text && !is_null) ? "\"" : "";
    HoloValue value = maker->values[entry->key];
    char *to = (char *)holo_output_room(text, 128);
    int length = is_null   ? sprintf(to, "%snull%s", quote, quote)
                 : is_text ? sprintf(to, "\"%.*s\"", (int)value.bytes.length, value.bytes.data)
                           : sprintf(to, "%s%" PRId64 "%s", quote, value.integer, quote);
    text->size += (size_t)length;
}

#define MOST_ELEMENTS 5

static inline HoloBytes draw_elements(Maker *maker, uint32_t row)
{
    HoloOutput text = {.memory = maker->arena->memory};
    uint64_t count = random_below(&maker->recipe.random, MOST_ELEMENTS + 1);
    if (count == 0)
        add_entry(maker, row, 0, 1);
    holo_put_byte(&text, '{');
    for (uint64_t i = 0; i < count; i++) {
        const Entry *entry = add_entry(maker, row, i > 0, 3 - draw_absence(&maker->recipe));
        holo_put_bytes(&text, ",", i > 0);
        if (maker->recipe.nesting == MAP) {
            print_element(maker, entry, true, &text);
            holo_put_byte(&text, ':');
        }
        print_element(maker, entry, false, &text);
    }
    holo_put_byte(&text, '}');
    HoloBytes copy = holo_bytes_copy(maker->arena, text.buffer.data, text.size);
    holo_output_free(&text);
    return copy;
}

static inline HoloVector draw_rows(Maker *maker)
{
    Recipe *recipe = &maker->recipe;
    HoloType type =
        recipe->nesting >= LIST ? HOLO_BYTES : holo_lake_representation(recipe->kind->type);
    void *values = HOLO_ZEROS(maker->arena, HoloValue, recipe->rows);
    uint64_t *nulls = HOLO_ZEROS(maker->arena, uint64_t, holo_words(recipe->rows));
    for (uint32_t row = 0; row < recipe->rows; row++) {
        if (recipe->nesting != REQUIRED && draw_absence(recipe)) {
            add_entry(maker, row, 0, 0);
            holo_set_bit(nulls, row);
        } else if (recipe->nesting >= LIST) {
            ((HoloBytes *)values)[row] = draw_elements(maker, row);
        } else {
            holo_store_value(type, values, row,
                             maker->values[add_entry(maker, row, 0, maker->present)->key]);
        }
    }
    return (HoloVector){.type = type, .count = recipe->rows, .nulls = nulls, .values = values};
}
