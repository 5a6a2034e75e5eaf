/*
 * Applying delete files. Each is read when the first data file needs it. Its positions go to the
 * data files that they name. Its keys go to a set for their columns and partition, which keeps the
 * latest sequence number at which each key was deleted: so a row is looked up once, however many
 * delete files there are.
 */
#include "core/base/hash.h"
#include "core/base/threads.h"
#include "core/lake/iceberg_table.h"
#include "core/vector/decimal.h"

typedef struct Slot {
    HoloBytes key; /* without data if the slot is free */
    uint64_t hash;

    union {
        int64_t sequence;
        HoloIcebergEntry *entry;
    };
} Slot;

/* Starts zeroed. */
typedef struct Map {
    HoloBuffer slots;
    size_t capacity;
    size_t count;
} Map;

typedef struct HoloDeletedPositions {
    struct HoloDeletedPositions *next;
    uint32_t count;
    int64_t positions[];
} HoloDeletedPositions;

typedef struct HoloEqualitySet {
    const HoloIcebergEntry *first; /* whose columns and partition it has */
    Map keys;
    uint64_t applied_in; /* the call that last applied it */
    struct HoloEqualitySet *next;
} HoloEqualitySet;

typedef struct HoloDeleteIndex {
    Map data_by_url;
    HoloEqualitySet *sets;
    uint64_t calls;
} HoloDeleteIndex;

/* The key's slot, or the free one that it would take. */
static Slot *probe(const Map *map, HoloBytes key, uint64_t hash)
{
    Slot *slots = map->slots.data;
    size_t index = hash & (map->capacity - 1);
    while (slots[index].key.data != NULL &&
           (slots[index].hash != hash || !holo_bytes_equal(slots[index].key, key)))
        index = (index + 1) & (map->capacity - 1);
    return &slots[index];
}

static const Slot *map_find(const Map *map, HoloBytes key)
{
    if (map->count == 0)
        return NULL;
    const Slot *slot = probe(map, key, holo_hash_bytes(key.data, key.length));
    return slot->key.data != NULL ? slot : NULL;
}

static void grow(Map *map, HoloMemory *memory)
{
    Map larger = {.capacity = HOLO_MAX(2 * map->capacity, 16), .count = map->count};
    size_t size = larger.capacity * sizeof(Slot);
    memset(holo_buffer_reserve(&larger.slots, memory, size, 0), 0, size);
    const Slot *slots = map->slots.data;
    for (size_t index = 0; index < map->capacity; index++)
        if (slots[index].key.data != NULL)
            *probe(&larger, slots[index].key, slots[index].hash) = slots[index];
    holo_buffer_free(&map->slots, memory);
    *map = larger;
}

/* A new slot's value is zero. */
static Slot *map_add(Map *map, HoloBytes key, HoloArena *arena)
{
    if (2 * map->count >= map->capacity)
        grow(map, arena->memory);
    uint64_t hash = holo_hash_bytes(key.data, key.length);
    Slot *slot = probe(map, key, hash);
    if (slot->key.data == NULL) {
        *slot = (Slot){.key = holo_bytes_copy(arena, key.data, key.length), .hash = hash};
        map->count++;
    }
    return slot;
}

typedef struct ScannedColumn {
    HoloIcebergSource source;
    HoloParquetSlice slice;
    HoloParquetReader *reader;
} ScannedColumn;

/* Reads some columns of a file from end to end, as flat vectors. */
typedef struct Scan {
    const HoloParquetFile *parquet;
    ScannedColumn *columns;
    HoloVector *vectors;
    uint32_t column_count;
    uint32_t group;
    uint64_t next_row; /* within the group */
    uint32_t rows;     /* of the vectors */
    HoloArena scratch;
    HoloOutput key;
} Scan;

static Scan begin_scan(const HoloParquetFile *parquet, uint32_t column_count, HoloArena *arena)
{
    return (Scan){.parquet = parquet,
                  .columns = HOLO_ZEROS(arena, ScannedColumn, column_count),
                  .vectors = HOLO_ARRAY(arena, HoloVector, column_count),
                  .column_count = column_count,
                  .scratch = holo_arena(arena->memory),
                  .key = {.memory = arena->memory}};
}

static void scan_column(Scan *scan, uint32_t index, HoloIcebergSource source, HoloLakeType type,
                        HoloArena *arena)
{
    scan->columns[index] =
        (ScannedColumn){source,
                        {.file = scan->parquet, .field = source.field, .type = type},
                        holo_parquet_reader_create(arena)};
}

static HoloVector read_column(Scan *scan, ScannedColumn *column)
{
    if (!column->source.is_stored)
        return holo_vector_constant(holo_lake_representation(column->slice.type),
                                    column->source.is_null ? NULL : &column->source.value,
                                    scan->rows, &scan->scratch);
    if (scan->next_row % HOLO_SEGMENT_ROWS == 0) {
        uint64_t left = scan->parquet->group_rows[scan->group] - scan->next_row;
        column->slice.group = scan->group;
        column->slice.first_row = scan->next_row;
        column->slice.rows = (uint32_t)HOLO_MIN(left, HOLO_SEGMENT_ROWS);
        holo_parquet_reader_open(column->reader, &column->slice);
    }
    HoloSelection all;
    holo_select_all(&all, scan->rows);
    uint32_t vector_index = scan->next_row % HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS;
    return holo_parquet_reader_read(column->reader, vector_index, &all, &scan->scratch);
}

static void end_scan(Scan *scan)
{
    for (uint32_t index = 0; index < scan->column_count; index++)
        holo_parquet_reader_close(scan->columns[index].reader);
    holo_arena_free(&scan->scratch);
    holo_output_free(&scan->key);
}

/* At the end, it frees the scan's buffers and returns false. */
static bool scan_next(Scan *scan)
{
    holo_poll();
    const HoloParquetFile *parquet = scan->parquet;
    for (; scan->group < parquet->group_count && scan->next_row == parquet->group_rows[scan->group];
         scan->group++)
        scan->next_row = 0;
    if (scan->group == parquet->group_count) {
        end_scan(scan);
        return false;
    }
    holo_arena_reset(&scan->scratch);
    scan->rows =
        (uint32_t)HOLO_MIN(parquet->group_rows[scan->group] - scan->next_row, HOLO_VECTOR_ROWS);
    for (uint32_t index = 0; index < scan->column_count; index++) {
        HoloVector vector = read_column(scan, &scan->columns[index]);
        scan->vectors[index] = holo_vector_flatten(&vector, &scan->scratch);
    }
    scan->next_row += scan->rows;
    return true;
}

static HoloBytes url_of(const HoloIcebergEntry *entry)
{
    return (HoloBytes){entry->url, strlen(entry->url)};
}

static bool is_global(const HoloIcebergEntry *deletes)
{
    return deletes->content == HOLO_ICEBERG_EQUALITY_DELETES && deletes->spec->is_unpartitioned;
}

static bool is_due(const HoloIcebergEntry *deletes, const HoloIcebergEntry *data)
{
    bool is_equality = deletes->content == HOLO_ICEBERG_EQUALITY_DELETES;
    if (data->sequence > deletes->sequence - is_equality ||
        !(is_global(deletes) || holo_bytes_equal(deletes->partition_key, data->partition_key)))
        return false;
    const HoloZone *paths = &deletes->paths;
    return !paths->has_bounds || (holo_bytes_compare(paths->min.bytes, url_of(data)) <= 0 &&
                                  holo_bytes_compare(url_of(data), paths->max.bytes) <= 0);
}

static void scan_reserved(Scan *scan, uint32_t index, const HoloIcebergEntry *deletes,
                          HoloParquetField wanted, HoloArena *arena)
{
    for (uint32_t field = 0; field < scan->parquet->field_count; field++)
        if (strcmp(scan->parquet->fields[field].name, wanted.name) == 0 &&
            holo_parquet_is_readable_as(scan->parquet, field, wanted.type)) {
            scan_column(scan, index, (HoloIcebergSource){.is_stored = true, .field = field},
                        wanted.type, arena);
            return;
        }
    holo_raise(HOLO_CORRUPT, "position delete file \"%.500s\" lacks the column \"%s\"",
               deletes->url, wanted.name);
}

static void add_positions(HoloOpenIceberg *table, const HoloIcebergEntry *deletes, HoloBytes url,
                          const int64_t *positions, uint32_t count)
{
    const Slot *slot = map_find(&table->delete_index->data_by_url, url);
    if (slot == NULL || !is_due(deletes, slot->entry))
        return;
    HoloDeletedPositions *added =
        holo_alloc(table->arena, sizeof *added + count * sizeof *positions);
    *added = (HoloDeletedPositions){slot->entry->positions, count};
    memcpy(added->positions, positions, count * sizeof *positions);
    slot->entry->positions = added;
}

static void load_positions(HoloOpenIceberg *table, const HoloIcebergEntry *deletes,
                           const HoloParquetFile *parquet, HoloArena *arena)
{
    Scan scan = begin_scan(parquet, 2, arena);
    scan_reserved(&scan, 0, deletes, (HoloParquetField){"file_path", .type.kind = HOLO_LAKE_TEXT},
                  arena);
    scan_reserved(&scan, 1, deletes, (HoloParquetField){"pos", .type.kind = HOLO_LAKE_BIGINT},
                  arena);
    while (scan_next(&scan)) {
        const HoloBytes *urls = scan.vectors[0].bytes;
        for (uint32_t first = 0, row = 0; row < scan.rows; row++) {
            if (holo_vector_is_null(&scan.vectors[0], row) ||
                holo_vector_is_null(&scan.vectors[1], row))
                holo_raise(HOLO_CORRUPT, "position delete file \"%.500s\" has a NULL",
                           deletes->url);
            if (row + 1 < scan.rows && holo_bytes_equal(urls[row], urls[row + 1]))
                continue;
            add_positions(table, deletes, urls[row], scan.vectors[1].ints + first, row + 1 - first);
            first = row + 1;
        }
    }
}

static Scan scan_keys(const HoloOpenIceberg *table, const HoloIcebergEntry *entry,
                      const HoloParquetFile *parquet, HoloBytes id_array, HoloArena *arena)
{
    const int32_t *ids = (const int32_t *)id_array.data;
    Scan scan = begin_scan(parquet, (uint32_t)(id_array.length / sizeof *ids), arena);
    for (uint32_t index = 0; index < scan.column_count; index++) {
        const HoloIcebergColumn *column = holo_iceberg_column(table, ids[index]);
        HoloIcebergSource source = holo_iceberg_column_source(table, entry, parquet, column);
        if (entry->content != HOLO_ICEBERG_DATA && !source.is_stored && source.is_null)
            holo_raise(HOLO_CORRUPT, "equality delete file \"%.500s\" lacks the column \"%s\"",
                       entry->url, column->field.name);
        scan_column(&scan, index, source, column->field.type, arena);
    }
    return scan;
}

/* NULL matches NULL. It lasts until the next call. */
static HoloBytes key_of(Scan *scan, uint32_t row)
{
    HoloOutput *key = &scan->key;
    key->size = 0;
    for (const HoloVector *vector = scan->vectors; vector < scan->vectors + scan->column_count;
         vector++) {
        holo_put_byte(key, holo_vector_is_null(vector, row));
        if (holo_vector_is_null(vector, row))
            continue;
        HoloValue value = holo_vector_value(vector, row);
        if (vector->type == HOLO_BYTES)
            holo_avro_put_bytes(key, value.bytes);
        else if (vector->type == HOLO_DECIMAL)
            holo_avro_put_bytes(key, holo_decimal_to_stored(value.decimal, &scan->scratch));
        else if (vector->type == HOLO_FLOAT && value.real != value.real)
            holo_put_signed(key, holo_float_rank(value.real));
        else
            holo_put_signed(key, value.integer);
    }
    return (HoloBytes){key->buffer.data, key->size};
}

static HoloEqualitySet *set_for(HoloOpenIceberg *table, const HoloIcebergEntry *deletes)
{
    HoloDeleteIndex *index = table->delete_index;
    for (HoloEqualitySet *set = index->sets; set != NULL; set = set->next)
        if (holo_bytes_equal(set->first->partition_key, deletes->partition_key) &&
            holo_bytes_equal(set->first->equality_ids, deletes->equality_ids))
            return set;
    HoloEqualitySet *set = HOLO_NEW(table->arena, HoloEqualitySet);
    *set = (HoloEqualitySet){.first = deletes, .next = index->sets};
    return index->sets = set;
}

static void load_keys(HoloOpenIceberg *table, HoloIcebergEntry *deletes,
                      const HoloParquetFile *parquet, HoloArena *arena)
{
    deletes->set = set_for(table, deletes);
    Scan scan = scan_keys(table, deletes, parquet, deletes->equality_ids, arena);
    while (scan_next(&scan))
        for (uint32_t row = 0; row < scan.rows; row++) {
            Slot *slot = map_add(&deletes->set->keys, key_of(&scan, row), table->arena);
            slot->sequence = HOLO_MAX(slot->sequence, deletes->sequence);
        }
}

static void load(HoloOpenIceberg *table, HoloIcebergEntry *deletes, HoloMemory *memory)
{
    HoloArena scratch = holo_arena(memory);
    const HoloParquetFile *parquet = holo_parquet_open(&deletes->file.object, &scratch);
    if (deletes->content == HOLO_ICEBERG_POSITION_DELETES)
        load_positions(table, deletes, parquet, &scratch);
    else
        load_keys(table, deletes, parquet, &scratch);
    deletes->is_loaded = true;
    holo_arena_free(&scratch);
}

static void load_due(HoloOpenIceberg *table, const HoloIcebergEntry *data, HoloMemory *memory)
{
    HoloOutput wanted = {.memory = memory};
    for (HoloIcebergEntry *deletes = table->deletes; deletes != NULL; deletes = deletes->next) {
        HoloObjectRange range = {&deletes->file.object, {0, deletes->file.object.size}};
        if (!deletes->is_loaded && is_due(deletes, data))
            holo_put_bytes(&wanted, &range, sizeof range);
    }
    const HoloObjectRange *ranges = wanted.buffer.data;
    size_t count = wanted.size / sizeof *ranges;
    if (count > 0)
        holo_objects_prefetch(ranges, count);
    for (size_t index = 0; index < count; index++)
        load(table, HOLO_CONTAINER(ranges[index].object, HoloIcebergEntry, file.object), memory);
    holo_output_free(&wanted);
}

static void apply_keys(const HoloOpenIceberg *table, const HoloEqualitySet *set,
                       const HoloIcebergEntry *data, const HoloParquetFile *parquet,
                       uint64_t *deleted, HoloMemory *memory)
{
    HoloArena scratch = holo_arena(memory);
    Scan scan = scan_keys(table, data, parquet, set->first->equality_ids, &scratch);
    for (uint64_t first = 0; scan_next(&scan); first += scan.rows)
        for (uint32_t row = 0; row < scan.rows; row++) {
            const Slot *slot = map_find(&set->keys, key_of(&scan, row));
            if (slot != NULL && slot->sequence > data->sequence)
                holo_set_bit(deleted, first + row);
        }
    holo_arena_free(&scratch);
}

static void apply_positions(const HoloIcebergEntry *data, uint64_t *deleted)
{
    for (const HoloDeletedPositions *some = data->positions; some != NULL; some = some->next)
        for (uint32_t index = 0; index < some->count; index++)
            if ((uint64_t)some->positions[index] < data->file.rows)
                holo_set_bit(deleted, (size_t)some->positions[index]);
}

static void check_rows(const HoloIcebergEntry *data, const HoloParquetFile *parquet)
{
    unsigned __int128 rows = 0;
    for (uint32_t group = 0; group < parquet->group_count; group++)
        rows += parquet->group_rows[group];
    if (rows != data->file.rows)
        holo_raise(HOLO_CORRUPT, "\"%.500s\" lacks the number of rows that its manifest states",
                   data->url);
}

static HoloDeleteIndex *delete_index(HoloOpenIceberg *table)
{
    if (table->delete_index != NULL)
        return table->delete_index;
    HoloDeleteIndex *index = HOLO_NEW(table->arena, HoloDeleteIndex);
    for (HoloIcebergEntry *data = table->data; data != NULL; data = data->next)
        map_add(&index->data_by_url, url_of(data), table->arena)->entry = data;
    return table->delete_index = index;
}

bool holo_iceberg_has_deletes(HoloIcebergTable *table, const HoloIcebergFile *file)
{
    const HoloIcebergEntry *deletes = holo_open_iceberg(table)->deletes;
    while (deletes != NULL && !is_due(deletes, file->entry))
        deletes = deletes->next;
    return deletes != NULL;
}

const uint64_t *holo_iceberg_deleted(HoloIcebergTable *table, const HoloIcebergFile *file,
                                     const HoloParquetFile *parquet, HoloArena *arena)
{
    HoloOpenIceberg *open = holo_open_iceberg(table);
    const HoloIcebergEntry *data = file->entry;
    check_rows(data, parquet);
    if (!holo_iceberg_has_deletes(table, file))
        return NULL;
    uint64_t call = ++delete_index(open)->calls;
    load_due(open, data, arena->memory);
    uint64_t *deleted = HOLO_ZEROS(arena, uint64_t, holo_words(file->rows) + 1);
    apply_positions(data, deleted);
    for (const HoloIcebergEntry *deletes = open->deletes; deletes != NULL; deletes = deletes->next)
        if (deletes->set != NULL && deletes->set->applied_in != call && is_due(deletes, data)) {
            deletes->set->applied_in = call;
            apply_keys(open, deletes->set, data, parquet, deleted, arena->memory);
        }
    return deleted;
}
