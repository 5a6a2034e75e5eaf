/*
 * Random Parquet files of one field and one row group, in memory, with the values that they must
 * read as. They have shapes that the format allows and common writers never make.
 */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "unit/parquet_encodings.h"
#include "unit/parquet_recipes.h"

typedef struct TestFile {
    HoloObject object;
    char *data;
    size_t bytes_read;
    size_t footer_start;
    HoloVector expected; /* nested values as their text */
} TestFile;

/* It stands in for the bucket's, which the linker then leaves out. */
void holo_object_read(const HoloObject *object, HoloByteRange range, void *to)
{
    TestFile *file = (TestFile *)object;
    CHECK(range.offset <= object->size && range.length <= object->size - range.offset);
    memcpy(to, file->data + range.offset, range.length);
    file->bytes_read += range.length;
}

static inline Bounds bounds_of(const Maker *maker, const Entry *entries, uint32_t count)
{
    HoloType type = holo_lake_representation(maker->recipe.kind->type);
    Bounds bounds = {0};
    HoloValue min = {0};
    HoloValue max = {0};
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        HoloValue value = maker->values[entry->key];
        bounds.null_count += entry->definition < maker->present;
        if (entry->definition < maker->present || (type == HOLO_FLOAT && isnan(value.real)))
            continue;
        if (bounds.min.data == NULL || holo_value_compare(type, NULL, value, min) < 0) {
            bounds.min = maker->plain[entry->key];
            min = value;
        }
        if (bounds.max.data == NULL || holo_value_compare(type, NULL, value, max) > 0) {
            bounds.max = maker->plain[entry->key];
            max = value;
        }
    }
    return bounds;
}

/* Returns the encoding, which it draws unless `is_plain`. */
static inline HoloParquetEncoding put_values(Maker *maker, HoloOutput *to, const HoloBytes *plain,
                                             uint32_t count, bool is_plain)
{
    const LeafKind *kind = maker->recipe.kind;
    uint64_t *random = &maker->recipe.random;
    uint64_t choice = is_plain ? 0 : random_below(random, 3);
    uint64_t *numbers = HOLO_ZEROS(maker->arena, uint64_t, count);
    for (uint32_t i = 0; i < count && kind->physical <= HOLO_PARQUET_INT64; i++) {
        memcpy(&numbers[i], plain[i].data, plain[i].length);
        numbers[i] = kind->width == 4 ? (uint64_t)(int32_t)numbers[i] : numbers[i];
    }
    if (kind->physical == HOLO_PARQUET_BOOLEAN && choice == 0) {
        put_packed(to, numbers, count, count, 1, false);
    } else if (kind->physical == HOLO_PARQUET_BOOLEAN) {
        HoloOutput runs = {.memory = to->memory};
        put_runs(&runs, numbers, count, 1, random);
        put_sized(to, bytes_of(&runs));
        return HOLO_PARQUET_RLE;
    } else if (choice == 1 && kind->physical <= HOLO_PARQUET_INT64) {
        put_deltas(to, numbers, count, kind->width * 8, random);
        return HOLO_PARQUET_DELTA_BINARY_PACKED;
    } else if (kind->physical >= HOLO_PARQUET_BYTE_ARRAY &&
               (choice == 1 || (choice == 2 && kind->width == 0))) {
        put_delta_strings(to, plain, count, choice == 1, random, maker->arena);
        return choice == 1 ? HOLO_PARQUET_DELTA_BYTE_ARRAY : HOLO_PARQUET_DELTA_LENGTH_BYTE_ARRAY;
    } else if (choice == 2) {
        for (size_t at = 0; at < (size_t)count * kind->width; at++)
            holo_put_byte(to, (uint8_t)plain[at % count].data[at / count]);
        return HOLO_PARQUET_BYTE_STREAM_SPLIT;
    } else {
        for (uint32_t i = 0; i < count; i++)
            (kind->width == 0 ? put_sized : put_all)(to, plain[i]);
    }
    return HOLO_PARQUET_PLAIN;
}

/* `details` are the numbered fields of the header for its type. The levels stay as they are. */
static inline void put_page(Maker *maker, HoloParquetPageType type, const uint64_t *details,
                            int detail_count, HoloBytes levels, HoloBytes body)
{
    static const int detail_fields[] = {5, 6, 7, 8};
    HoloOutput *file = &maker->file;
    HoloOutput stored = {.memory = file->memory};
    put_all(&stored, levels);
    put_compressed(&stored, maker->recipe.codec, body);
    put_number(file, 1, type);
    put_number(file, 2, levels.length + body.length);
    put_number(file, 3, stored.size);
    if (maker->recipe.has_checksums)
        put_number(file, 4, (uint64_t)(int32_t)crc32_z(0, stored.buffer.data, stored.size));
    put_field(file, detail_fields[type], HOLO_THRIFT_STRUCT);
    for (int i = 0; i < detail_count; i++)
        put_number(file, i + 1, details[i]);
    put_stop(file);
    if (random_below(&maker->recipe.random, 16) == 0) {
        put_field(file, 99, HOLO_THRIFT_BINARY);
        put_binary(file, (HoloBytes){holo_alloc_zero(maker->arena, 300), 300});
    }
    put_stop(file);
    put_all(file, bytes_of(&stored));
    holo_output_free(&stored);
}

static inline size_t put_levels(Maker *maker, HoloOutput *to, const uint64_t *levels,
                                uint32_t count, uint64_t greatest, bool is_bit_packed)
{
    HoloOutput runs = {.memory = to->memory};
    if (greatest > 0 && is_bit_packed) {
        put_packed(to, levels, count, count, holo_bit_width(greatest), true);
    } else if (greatest > 0) {
        put_runs(&runs, levels, count, holo_bit_width(greatest), &maker->recipe.random);
        (maker->recipe.is_v2 ? put_all : put_sized)(to, bytes_of(&runs));
    }
    return runs.size;
}

/* Returns how many rows start in it. */
static inline uint32_t put_data_page(Maker *maker, const Entry *entries, uint32_t count)
{
    Recipe *recipe = &maker->recipe;
    uint64_t *numbers = HOLO_ARRAY(maker->arena, uint64_t, 3 * count);
    uint64_t *keys = numbers + 2 * count;
    HoloBytes *plain = HOLO_ARRAY(maker->arena, HoloBytes, count);
    uint32_t values = 0;
    uint32_t rows = 0;
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = entries[i].repetition;
        numbers[count + i] = entries[i].definition;
        keys[values] = entries[i].key;
        plain[values] = maker->plain[entries[i].key];
        values += entries[i].definition == maker->present;
        rows += entries[i].repetition == 0;
    }
    HoloOutput levels = {.memory = maker->file.memory};
    HoloOutput body = {.memory = maker->file.memory};
    HoloOutput *to = recipe->is_v2 ? &levels : &body;
    bool is_old = !recipe->is_v2 && random_below(&recipe->random, 8) == 0;
    size_t repetitions = put_levels(maker, to, numbers, count, recipe->nesting >= LIST, is_old);
    size_t definitions = put_levels(maker, to, numbers + count, count, maker->present, is_old);
    HoloParquetEncoding encoding = HOLO_PARQUET_RLE_DICTIONARY;
    if (maker->page_count < recipe->coded_pages) {
        unsigned width = holo_bit_width(recipe->keys - 1);
        width += random_below(&recipe->random, 2) * random_below(&recipe->random, 33 - width);
        holo_put_byte(&body, width);
        put_runs(&body, keys, values, width, &recipe->random);
    } else {
        encoding = put_values(maker, &body, plain, values, false);
    }
    uint64_t level_encoding = is_old ? HOLO_PARQUET_BIT_PACKED : HOLO_PARQUET_RLE;
    uint64_t v1[] = {count, encoding, level_encoding, level_encoding};
    uint64_t v2[] = {count, count - values, rows, encoding, definitions, repetitions};
    put_page(maker, recipe->is_v2 ? HOLO_PARQUET_DATA_PAGE_V2 : HOLO_PARQUET_DATA_PAGE,
             recipe->is_v2 ? v2 : v1, recipe->is_v2 ? 6 : 4, bytes_of(&levels), bytes_of(&body));
    holo_output_free(&body);
    return rows;
}

static inline void put_pages(Maker *maker)
{
    Recipe *recipe = &maker->recipe;
    if (recipe->coded_pages > 0) {
        HoloOutput body = {.memory = maker->file.memory};
        uint64_t details[] = {recipe->keys,
                              put_values(maker, &body, maker->plain, recipe->keys, true)};
        put_page(maker, HOLO_PARQUET_DICTIONARY_PAGE, details, 2, holo_empty_bytes,
                 bytes_of(&body));
    }
    uint32_t row = 0;
    for (uint32_t first = 0, end; first < maker->entry_count; first = end) {
        end = first + 1 + random_below(&recipe->random, recipe->page_entries);
        end = HOLO_MIN(end, maker->entry_count);
        while ((recipe->is_v2 || recipe->has_index) && end < maker->entry_count &&
               maker->entries[end].repetition > 0)
            end++;
        WrittenPage *page = &maker->pages[maker->page_count];
        *page = (WrittenPage){.bytes.offset = maker->file.size,
                              .first_row = row,
                              .bounds = bounds_of(maker, maker->entries + first, end - first)};
        page->is_all_null = page->bounds.null_count == end - first;
        row += put_data_page(maker, maker->entries + first, end - first);
        page->bytes.length = maker->file.size - page->bytes.offset;
        maker->page_count++;
    }
}

static inline void put_offset_index(Maker *maker)
{
    put_list(&maker->file, 1, HOLO_THRIFT_STRUCT, maker->page_count);
    for (const WrittenPage *page = maker->pages; page < maker->pages + maker->page_count; page++) {
        put_number(&maker->file, 1, page->bytes.offset);
        put_number(&maker->file, 2, page->bytes.length);
        put_number(&maker->file, 3, page->first_row);
        put_stop(&maker->file);
    }
    put_stop(&maker->file);
}

static inline void put_column_index(Maker *maker)
{
    HoloOutput *file = &maker->file;
    put_list(file, 1, HOLO_THRIFT_FALSE, maker->page_count);
    for (uint32_t i = 0; i < maker->page_count; i++)
        holo_put_byte(file, maker->pages[i].is_all_null ? 1 : 2);
    for (int id = 2; id <= 3; id++) {
        put_list(file, id, HOLO_THRIFT_BINARY, maker->page_count);
        for (uint32_t i = 0; i < maker->page_count; i++) {
            HoloBytes bound = id == 2 ? maker->pages[i].bounds.min : maker->pages[i].bounds.max;
            put_binary(file, bound.data != NULL ? bound : holo_empty_bytes);
        }
    }
    put_list(file, 5, HOLO_THRIFT_I64, maker->page_count);
    for (uint32_t i = 0; i < maker->page_count; i++)
        holo_put_signed(file, (int64_t)maker->pages[i].bounds.null_count);
    put_stop(file);
}

static inline void put_bloom_filter(Maker *maker)
{
    static const uint32_t salts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                     0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    size_t blocks = maker->recipe.keys / 8 + 1;
    uint32_t *words = HOLO_ZEROS(maker->arena, uint32_t, blocks * 8);
    for (uint32_t key = 0; key < maker->recipe.keys; key++) {
        HoloBytes plain = maker->plain[key];
        CHECK(plain.data != NULL);
        uint64_t hash = XXH64(plain.data, plain.length, 0);
        for (size_t i = 0; i < 8; i++)
            words[((hash >> 32) * blocks >> 32) * 8 + i] |= 1U << ((uint32_t)hash * salts[i] >> 27);
    }
    put_number(&maker->file, 1, blocks * 32);
    for (int id = 2; id <= 4; id++) {
        put_field(&maker->file, id, HOLO_THRIFT_STRUCT);
        put_choice(&maker->file, 1);
    }
    put_stop(&maker->file);
    holo_put_bytes(&maker->file, words, blocks * 32);
}

/* A group if it has children. */
static inline void put_node(Maker *maker, HoloParquetRepetition repetition, uint64_t children,
                            HoloParquetConverted converted)
{
    HoloOutput *file = &maker->file;
    const LeafKind *kind = maker->recipe.kind;
    uint64_t numbers[] = {kind->physical,
                          kind->width,
                          repetition,
                          0,
                          children,
                          (uint64_t)converted,
                          (uint64_t)kind->type.scale,
                          kind->type.precision};
    for (int id = children > 0 ? 3 : 1; id <= 8; id++)
        if (id != 4)
            put_number(file, id, numbers[id - 1]);
    put_field(file, 4, HOLO_THRIFT_BINARY);
    put_binary(file, (HoloBytes){"x", 1});
    put_stop(file);
}

/* `ends` are where the pages, the column index and the offset index end. */
static inline void put_chunk(Maker *maker, const size_t *ends)
{
    HoloOutput *file = &maker->file;
    Bounds bounds = bounds_of(maker, maker->entries, maker->entry_count);
    put_field(file, 3, HOLO_THRIFT_STRUCT);
    put_number(file, 1, maker->recipe.kind->physical);
    put_number(file, 4, maker->recipe.codec);
    put_number(file, 5, maker->entry_count);
    put_number(file, 7, ends[0] - strlen(HOLO_PARQUET_MAGIC));
    put_number(file, 9, maker->pages[0].bytes.offset);
    put_number(file, 11, strlen(HOLO_PARQUET_MAGIC) * (maker->recipe.coded_pages > 0));
    put_field(file, 12, HOLO_THRIFT_STRUCT);
    if (random_below(&maker->recipe.random, 4) != 0)
        put_number(file, 3, bounds.null_count);
    for (int id = 5; id <= 6 && bounds.min.data != NULL; id++) {
        put_field(file, id, HOLO_THRIFT_BINARY);
        put_binary(file, id == 5 ? bounds.max : bounds.min);
        put_field(file, id + 2, HOLO_THRIFT_TRUE);
    }
    put_stop(file);
    put_number(file, 14, ends[2]);
    put_stop(file);
    uint64_t indexes[] = {ends[1], ends[2] - ends[1], ends[0], ends[1] - ends[0]};
    for (int i = 0; i < 4 && maker->recipe.has_index; i++)
        put_number(file, 4 + i, indexes[i]);
    put_stop(file);
}

static inline void put_footer(Maker *maker, const size_t *ends)
{
    HoloOutput *file = &maker->file;
    Nesting nesting = maker->recipe.nesting;
    size_t start = file->size;
    size_t leaves = nesting == MAP ? 2 : 1;
    put_list(file, 2, HOLO_THRIFT_STRUCT, (nesting >= LIST ? 3 : 1) + leaves);
    put_node(maker, HOLO_PARQUET_REQUIRED, 1, HOLO_CONVERTED_NONE);
    if (nesting >= LIST) {
        put_node(maker, HOLO_PARQUET_OPTIONAL, 1,
                 nesting == MAP ? HOLO_CONVERTED_MAP : HOLO_CONVERTED_LIST);
        put_node(maker, HOLO_PARQUET_REPEATED, leaves, HOLO_CONVERTED_NONE);
    }
    for (size_t i = 0; i < leaves; i++)
        put_node(maker, nesting == REQUIRED ? HOLO_PARQUET_REQUIRED : HOLO_PARQUET_OPTIONAL, 0,
                 maker->recipe.kind->converted);
    put_list(file, 4, HOLO_THRIFT_STRUCT, 1);
    put_list(file, 1, HOLO_THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < leaves; i++)
        put_chunk(maker, ends);
    put_number(file, 3, maker->recipe.rows);
    put_stop(file);
    put_list(file, 7, HOLO_THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < leaves; i++)
        put_choice(file, HOLO_PARQUET_TYPE_ORDER);
    put_stop(file);
    holo_put_bytes(file, &(size_t){file->size - start}, sizeof(uint32_t));
    holo_put_bytes(file, HOLO_PARQUET_MAGIC, strlen(HOLO_PARQUET_MAGIC));
}

/* It lies in the arena's memory. */
static inline TestFile make_file(Recipe recipe, HoloArena *arena)
{
    size_t room = (size_t)recipe.rows * MOST_ELEMENTS;
    Maker maker = {.recipe = recipe,
                   .arena = arena,
                   .plain = HOLO_ARRAY(arena, HoloBytes, recipe.keys),
                   .values = HOLO_ARRAY(arena, HoloValue, recipe.keys),
                   .entries = HOLO_ARRAY(arena, Entry, room),
                   .present = recipe.nesting >= LIST ? 3 : recipe.nesting,
                   .pages = HOLO_ARRAY(arena, WrittenPage, room),
                   .file = {.memory = arena->memory}};
    for (uint32_t key = 0; key < recipe.keys; key++)
        draw_key(&maker, key);
    TestFile file = {.expected = draw_rows(&maker)};
    holo_put_bytes(&maker.file, HOLO_PARQUET_MAGIC, strlen(HOLO_PARQUET_MAGIC));
    void (*const parts[])(Maker *) = {put_pages, put_column_index, put_offset_index,
                                      put_bloom_filter};
    size_t ends[4];
    for (size_t i = 0; i < 4; i++) {
        parts[i](&maker);
        ends[i] = maker.file.size;
    }
    put_footer(&maker, ends);
    file.object = (HoloObject){.key = "test.parquet", .size = maker.file.size};
    file.data = maker.file.buffer.data;
    file.footer_start = ends[3];
    return file;
}

/* Nested values stay text. */
static inline void keep_texts(HoloLakeType type HOLO_UNUSED, HoloBytes *values HOLO_UNUSED,
                              const uint64_t *nulls HOLO_UNUSED, uint32_t count HOLO_UNUSED,
                              HoloArena *arena HOLO_UNUSED)
{
}
