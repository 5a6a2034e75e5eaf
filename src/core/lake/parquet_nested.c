#include "core/lake/parquet_nested.h"

#include "core/base/threads.h"
#include "core/lake/parquet_print.h"

#define ITEMS_BETWEEN_POLLS 1024

typedef struct Assembly {
    HoloNestedReader *reader;
    HoloOutput *text;
    HoloArena scratch;
    uint32_t items;
} Assembly;

typedef void (*PrintItem)(Assembly *assembly, const HoloParquetNode *repeated);

void holo_nested_reader_free(HoloNestedReader *reader)
{
    for (uint32_t i = 0; i < reader->cursor_count; i++)
        holo_cursor_free(&reader->cursors[i]);
    holo_block_free(reader->text.memory, reader->cursors);
    holo_output_free(&reader->text);
    reader->cursors = NULL;
    reader->cursor_count = 0;
}

void holo_nested_reader_open(HoloNestedReader *reader, const HoloParquetSlice *slice)
{
    const HoloParquetFooter *footer = holo_parquet_footer(slice->file);
    const HoloParquetNode *field = holo_parquet_slice_field(slice);
    HoloMemory *memory = reader->text.memory;
    if (reader->cursor_count < field->leaf_count) {
        holo_nested_reader_free(reader);
        reader->cursors = holo_block_alloc(memory, field->leaf_count * sizeof(HoloLeafCursor));
        while (reader->cursor_count < field->leaf_count)
            reader->cursors[reader->cursor_count++] = holo_leaf_cursor(memory);
    }
    reader->field = field;
    reader->is_array = slice->type.is_array;
    for (uint32_t i = 0; i < field->leaf_count; i++) {
        uint32_t leaf = field->first_leaf + i;
        HoloLakeType type =
            reader->is_array ? slice->type : holo_parquet_leaf_type(footer->schema.leaves[leaf]);
        holo_parquet_column_open(&reader->cursors[i].column, footer, slice->group, leaf, type);
        holo_cursor_forget(&reader->cursors[i]);
    }
}

/* That of the node's first leaf. Those of its other leaves follow. */
static HoloLeafCursor *cursor_of(const Assembly *assembly, const HoloParquetNode *node)
{
    return assembly->reader->cursors + (node->first_leaf - assembly->reader->field->first_leaf);
}

/* A node that is NULL or empty has one entry in each of its leaves, which this passes. */
static bool skip_if_absent(Assembly *assembly, const HoloParquetNode *node)
{
    HoloLeafCursor *cursors = cursor_of(assembly, node);
    if (holo_cursor_definition(cursors) >= node->definition_level)
        return false;
    for (uint32_t i = 0; i < node->leaf_count; i++)
        holo_cursor_skip(&cursors[i]);
    return true;
}

static void print_scalar(Assembly *assembly, const HoloParquetNode *leaf, HoloNotation notation)
{
    HoloLeafCursor *cursor = cursor_of(assembly, leaf);
    holo_parquet_print(assembly->text, notation, cursor->column.conversion.type.kind,
                       holo_cursor_take(cursor), &assembly->scratch);
}

static void print_key_text(Assembly *assembly, HoloBytes key)
{
    holo_parquet_print(assembly->text, HOLO_JSON_KEY, HOLO_LAKE_TEXT, (HoloValue){.bytes = key},
                       &assembly->scratch);
}

static void check_progress(Assembly *assembly)
{
    if (assembly->text->size > HOLO_PARQUET_MAX_NESTED_TEXT)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a nested value of more than %zu MB",
                   HOLO_PARQUET_MAX_NESTED_TEXT >> 20);
    if (++assembly->items % ITEMS_BETWEEN_POLLS == 0) {
        holo_poll();
        holo_arena_reset(&assembly->scratch);
    }
}

static void print_items(Assembly *assembly, const HoloParquetNode *repeated, const char *brackets,
                        PrintItem print_item)
{
    holo_put_byte(assembly->text, (unsigned)brackets[0]);
    for (bool has_more = !skip_if_absent(assembly, repeated); has_more;) {
        print_item(assembly, repeated);
        check_progress(assembly);
        has_more =
            holo_cursor_repetition(cursor_of(assembly, repeated)) == repeated->repetition_level;
        if (has_more)
            holo_put_byte(assembly->text, ',');
    }
    holo_put_byte(assembly->text, (unsigned)brackets[1]);
}

static void print_list(Assembly *assembly, const HoloParquetNode *repeated, PrintItem print_item)
{
    print_items(assembly, repeated, assembly->reader->is_array ? "{}" : "[]", print_item);
}

static void print_node(Assembly *assembly, const HoloParquetNode *node);

static void print_only_child(Assembly *assembly, const HoloParquetNode *wrapper)
{
    print_node(assembly, wrapper + 1);
}

/* A key that is no scalar becomes its own JSON, as a string. */
static void print_key(Assembly *assembly, const HoloParquetNode *key)
{
    HoloOutput *text = assembly->text;
    if (holo_parquet_is_flat(key) &&
        holo_cursor_definition(cursor_of(assembly, key)) == key->definition_level) {
        print_scalar(assembly, key, HOLO_JSON_KEY);
        return;
    }
    size_t start = text->size;
    print_node(assembly, key);
    HoloBytes json =
        holo_bytes_copy(&assembly->scratch, (char *)text->buffer.data + start, text->size - start);
    text->size = start;
    print_key_text(assembly, json);
}

static void print_pair(Assembly *assembly, const HoloParquetNode *pair)
{
    const HoloParquetNode *key = pair + 1;
    print_key(assembly, key);
    holo_put_byte(assembly->text, ':');
    if (pair->child_count == 2)
        print_node(assembly, key + key->size);
    else
        holo_put_bytes(assembly->text, "null", strlen("null"));
}

static void print_struct(Assembly *assembly, const HoloParquetNode *group)
{
    const HoloParquetNode *child = group + 1;
    for (uint32_t i = 0; i < group->child_count; i++, child += child->size) {
        holo_put_byte(assembly->text, i == 0 ? '{' : ',');
        print_key_text(assembly, (HoloBytes){child->name, strlen(child->name)});
        holo_put_byte(assembly->text, ':');
        print_node(assembly, child);
        check_progress(assembly);
    }
    holo_put_byte(assembly->text, '}');
}

/* One instance of a node that is present. */
static void print_instance(Assembly *assembly, const HoloParquetNode *node)
{
    if (node->child_count == 0)
        print_scalar(assembly, node,
                     assembly->reader->is_array ? HOLO_ARRAY_ELEMENT : HOLO_JSON_VALUE);
    else if (node->logical == HOLO_LOGICAL_LIST)
        print_list(assembly, node + 1,
                   holo_parquet_list_element(node) == node + 1 ? print_instance : print_only_child);
    else if (node->logical == HOLO_LOGICAL_MAP)
        print_items(assembly, node + 1, "{}", print_pair);
    else
        print_struct(assembly, node);
}

/* JSON and arrays agree on the word null. */
static void print_node(Assembly *assembly, const HoloParquetNode *node)
{
    if (node->repetition == HOLO_PARQUET_REPEATED)
        print_list(assembly, node, print_instance);
    else if (node->repetition == HOLO_PARQUET_OPTIONAL && skip_if_absent(assembly, node))
        holo_put_bytes(assembly->text, "null", strlen("null"));
    else
        print_instance(assembly, node);
}

/* Returns false for NULL. */
static bool print_row(Assembly *assembly, uint64_t row)
{
    const HoloParquetNode *field = assembly->reader->field;
    HoloLeafCursor *cursors = assembly->reader->cursors;
    for (uint32_t i = 0; i < field->leaf_count; i++)
        holo_cursor_seek(&cursors[i], row);
    if (field->repetition == HOLO_PARQUET_OPTIONAL && skip_if_absent(assembly, field))
        return false;
    print_node(assembly, field);
    for (uint32_t i = 0; i < field->leaf_count; i++)
        holo_check_stored(holo_cursor_repetition(&cursors[i]) == 0, "levels");
    return true;
}

HoloVector holo_nested_reader_read(HoloNestedReader *reader, uint64_t first_row,
                                   const HoloSelection *rows, HoloArena *arena)
{
    Assembly assembly = {reader, &reader->text, holo_arena(reader->text.memory), 0};
    HoloBytes *texts = HOLO_ARRAY(arena, HoloBytes, rows->count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    HoloVector vector = {.type = HOLO_BYTES, .bytes = texts};
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span)) {
        reader->text.size = 0;
        if (print_row(&assembly, first_row + row)) {
            texts[vector.count] =
                holo_bytes_copy(arena, reader->text.buffer.data, reader->text.size);
        } else {
            texts[vector.count] = holo_empty_bytes;
            holo_set_bit(nulls, vector.count);
            vector.nulls = nulls;
        }
        vector.count++;
    }
    holo_arena_free(&assembly.scratch);
    return vector;
}
