#include "core/lake/parquet_footer.h"

#include "core/base/threads.h"

#define MAGIC_SIZE 4
#define TRAILER_SIZE 8
#define ENCRYPTED_MAGIC "PARE"

/* The first read takes this much of a file's end, which is most often the whole footer. */
#define TAIL_SIZE ((size_t)64 << 10)

typedef struct Opening {
    HoloParquetFooter *footer;
    HoloBytes bytes;
    HoloArena *arena;
    HoloThrift in;
    HoloThrift orders; /* at the list of column orders, which may come before the schema */
    uint32_t chunks_per_group;
} Opening;

static void check(bool condition)
{
    holo_check_stored(condition, "footer");
}

static void read_statistics(HoloThrift *in, HoloThriftType type, HoloParquetStatistics *statistics)
{
    HoloBytes legacy_min = {0};
    HoloBytes legacy_max = {0};
    unsigned exact_bounds = 0;
    unsigned loose_bounds = 0;
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            legacy_max = holo_thrift_binary(in, field.type);
            break;
        case 2:
            legacy_min = holo_thrift_binary(in, field.type);
            break;
        case 3:
            statistics->null_count = holo_thrift_integer(in, field.type);
            break;
        case 4:
            statistics->distinct_count = holo_thrift_integer(in, field.type);
            break;
        case 5:
            statistics->max = holo_thrift_binary(in, field.type);
            break;
        case 6:
            statistics->min = holo_thrift_binary(in, field.type);
            break;
        case 7:
        case 8:
            *(holo_thrift_boolean(in, field.type) ? &exact_bounds : &loose_bounds) += 1;
            break;
        case 9:
            statistics->nan_count = holo_thrift_integer(in, field.type);
            break;
        default:
            holo_thrift_skip(in, field.type);
        }
    }
    if (statistics->min.data == NULL || statistics->max.data == NULL) {
        statistics->min = legacy_min;
        statistics->max = legacy_max;
        statistics->is_legacy = true;
    }
    /* The deprecated fields have always been values of rows. */
    bool repeats_legacy = legacy_min.data != NULL && legacy_max.data != NULL &&
                          holo_bytes_equal(legacy_min, statistics->min) &&
                          holo_bytes_equal(legacy_max, statistics->max);
    statistics->is_exact = loose_bounds == 0 && (exact_bounds == 2 || repeats_legacy);
}

static uint32_t read_encodings(HoloThrift *in, HoloThriftType type)
{
    uint32_t encodings = 0;
    HoloThriftType element;
    for (uint32_t left = holo_thrift_list(in, type, &element); left > 0; left--)
        encodings |= UINT32_C(1) << (holo_thrift_integer(in, element) & 31);
    return encodings;
}

static void read_chunk_metadata(HoloThrift *in, HoloThriftType type, HoloParquetChunk *chunk)
{
    uint64_t dictionary_offset = 0;
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            chunk->physical = holo_thrift_int32(in, field.type);
            break;
        case 2:
            chunk->encodings = read_encodings(in, field.type);
            break;
        case 4:
            chunk->codec = holo_thrift_int32(in, field.type);
            break;
        case 5:
            chunk->entry_count = (uint64_t)holo_thrift_integer(in, field.type);
            break;
        case 6:
            chunk->plain_size = (uint64_t)holo_thrift_integer(in, field.type);
            break;
        case 7:
            chunk->pages.length = (uint64_t)holo_thrift_integer(in, field.type);
            break;
        case 9:
            chunk->pages.offset = (uint64_t)holo_thrift_integer(in, field.type);
            break;
        case 11:
            dictionary_offset = (uint64_t)holo_thrift_integer(in, field.type);
            break;
        case 12:
            read_statistics(in, field.type, &chunk->statistics);
            break;
        case 14:
            chunk->bloom_offset = (uint64_t)holo_thrift_integer(in, field.type);
            break;
        default:
            holo_thrift_skip(in, field.type);
        }
    }
    /* Some writers put 0 for a dictionary that they lack. */
    if (dictionary_offset > 0 && dictionary_offset < chunk->pages.offset)
        chunk->pages.offset = dictionary_offset;
}

static void read_chunk(HoloThrift *in, HoloThriftType type, HoloParquetChunk *chunk)
{
    *chunk = (HoloParquetChunk){
        .physical = -1, .statistics = {.null_count = -1, .nan_count = -1, .distinct_count = -1}};
    uint64_t *const index_fields[] = {&chunk->offset_index.offset, &chunk->offset_index.length,
                                      &chunk->column_index.offset, &chunk->column_index.length};
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);) {
        if (field.id == 1) {
            if (holo_thrift_binary(in, field.type).length > 0)
                chunk->refusal = "data that lies in another file";
        } else if (field.id == 3) {
            read_chunk_metadata(in, field.type, chunk);
        } else if (field.id >= 4 && field.id <= 7) {
            *index_fields[field.id - 4] = (uint64_t)holo_thrift_integer(in, field.type);
        } else {
            if (field.id == 8)
                chunk->refusal = "encryption";
            holo_thrift_skip(in, field.type);
        }
    }
    check(!in->has_failed && (chunk->physical >= 0 || chunk->refusal != NULL));
}

static const HoloParquetChunk *read_chunks(Opening *opening, HoloThriftType type)
{
    HoloThriftType element;
    uint32_t count = holo_thrift_list(&opening->in, type, &element);
    if (opening->chunks_per_group == UINT32_MAX)
        opening->chunks_per_group = count;
    check(count == opening->chunks_per_group && count <= HOLO_PARQUET_MAX_NODES);
    HoloParquetChunk *chunks = HOLO_ARRAY(opening->arena, HoloParquetChunk, count);
    for (uint32_t i = 0; i < count; i++)
        read_chunk(&opening->in, element, &chunks[i]);
    return chunks;
}

static void read_groups(Opening *opening, HoloThriftType type)
{
    HoloThrift *in = &opening->in;
    HoloParquetFooter *footer = opening->footer;
    HoloThriftType element;
    uint32_t count = holo_thrift_list(in, type, &element);
    uint64_t *rows = HOLO_ZEROS(opening->arena, uint64_t, count);
    footer->groups = HOLO_ZEROS(opening->arena, const HoloParquetChunk *, count);
    footer->file.group_rows = rows;
    footer->file.group_count = count;
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        holo_poll();
        for (HoloThriftField field = holo_thrift_enter(in, element); holo_thrift_next(in, &field);)
            if (field.id == 1)
                footer->groups[i] = read_chunks(opening, field.type);
            else if (field.id == 3)
                rows[i] = (uint64_t)holo_thrift_integer(in, field.type);
            else
                holo_thrift_skip(in, field.type);
        check(footer->groups[i] != NULL && rows[i] <= INT64_MAX);
        total += rows[i];
        if (total > HOLO_PARQUET_MAX_ROWS)
            holo_raise(HOLO_LIMIT_EXCEEDED, "more than %llu rows",
                       (unsigned long long)HOLO_PARQUET_MAX_ROWS);
    }
}

static bool starts_with(HoloBytes text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static void note_writer(HoloParquetFooter *footer, HoloBytes writer)
{
    /* To others, the extremes of 64 bits of nanoseconds are times in 1677 and 2262. */
    footer->has_infinite_nanoseconds = starts_with(writer, "DuckDB");

    /* Before Arrow 4, it compared every byte as signed (PARQUET-1655). */
    footer->misorders_decimal_bytes = starts_with(writer, "parquet-cpp version ");
}

static void apply_orders(HoloThrift *in, const HoloParquetSchema *schema)
{
    HoloThriftType element;
    uint32_t count = holo_thrift_list(in, HOLO_THRIFT_LIST, &element);
    for (uint32_t i = 0; i < count && count == schema->root->leaf_count; i++)
        schema->leaves[i]->order = (HoloParquetOrder)holo_thrift_choice(in, element);
}

/* Queries that read no column take a group's number of rows on trust, so its chunks must agree. */
static void check_groups(const HoloParquetFooter *footer)
{
    for (uint32_t group = 0; group < footer->file.group_count; group++) {
        uint64_t rows = footer->file.group_rows[group];
        for (uint32_t i = 0; i < footer->schema.root->leaf_count; i++) {
            const HoloParquetNode *leaf = footer->schema.leaves[i];
            const HoloParquetChunk *chunk = &footer->groups[group][i];
            if (chunk->refusal != NULL)
                continue;
            check(chunk->physical == (int32_t)leaf->physical);
            check(leaf->repetition_level > 0 ? chunk->entry_count >= rows
                                             : chunk->entry_count == rows);
            check(rows == 0 || holo_parquet_is_within(footer->file.object, chunk->pages));
        }
    }
}

static void describe_fields(HoloParquetFooter *footer, HoloArena *arena)
{
    uint32_t count = footer->schema.root->child_count;
    HoloParquetField *fields = HOLO_ARRAY(arena, HoloParquetField, count);
    footer->fields = HOLO_ARRAY(arena, const HoloParquetNode *, count);
    const HoloParquetNode *node = footer->schema.root + 1;
    for (uint32_t i = 0; i < count; i++, node += node->size) {
        footer->fields[i] = node;
        fields[i] = (HoloParquetField){node->name, node->id, holo_parquet_field_type(node)};
    }
    footer->file.fields = fields;
    footer->file.field_count = count;
}

static void parse_footer(void *argument)
{
    Opening *opening = argument;
    HoloParquetFooter *footer = opening->footer;
    HoloThrift *in = &opening->in;
    *in = holo_thrift(opening->bytes.data, opening->bytes.length);
    opening->chunks_per_group = UINT32_MAX;
    for (HoloThriftField field = holo_thrift_enter(in, HOLO_THRIFT_STRUCT);
         holo_thrift_next(in, &field);) {
        if (field.id == 2) {
            footer->schema = holo_parquet_read_schema(in, field.type, opening->arena);
        } else if (field.id == 4) {
            read_groups(opening, field.type);
        } else if (field.id == 6) {
            note_writer(footer, holo_thrift_binary(in, field.type));
        } else {
            if (field.id == 7 && field.type == HOLO_THRIFT_LIST)
                opening->orders = *in;
            holo_thrift_skip(in, field.type);
        }
    }
    check(!in->has_failed && footer->schema.root != NULL && footer->groups != NULL);
    check(footer->file.group_count == 0 ||
          opening->chunks_per_group == footer->schema.root->leaf_count);
    if (opening->orders.input.next != NULL)
        apply_orders(&opening->orders, &footer->schema);
    check_groups(footer);
    describe_fields(footer, opening->arena);
}

const HoloParquetFile *holo_parquet_open_footer(const HoloObject *object, HoloBytes footer,
                                                HoloArena *arena)
{
    Opening opening = {
        .footer = HOLO_NEW(arena, HoloParquetFooter), .bytes = footer, .arena = arena};
    opening.footer->file.object = object;
    opening.footer->identity = holo_dictionary_identity();
    holo_parquet_guard(parse_footer, &opening, object, NULL);
    return &opening.footer->file;
}

typedef struct Fetch {
    const HoloObject *object;
    HoloArena *arena;
    HoloBuffer tail;
    HoloBytes footer;
} Fetch;

static void fetch_footer(void *argument)
{
    Fetch *fetch = argument;
    uint64_t size = fetch->object->size;
    holo_check_stored(size >= MAGIC_SIZE + TRAILER_SIZE, "or missing footer");
    size_t held = HOLO_MIN(size, TAIL_SIZE);
    char *tail = holo_buffer_reserve(&fetch->tail, fetch->arena->memory, held, 0);
    holo_object_read(fetch->object, (HoloByteRange){size - held, held}, tail);
    const char *trailer = tail + held - TRAILER_SIZE;
    uint32_t length;
    memcpy(&length, trailer, sizeof length);
    if (memcmp(trailer + sizeof length, ENCRYPTED_MAGIC, MAGIC_SIZE) == 0)
        holo_raise(HOLO_UNSUPPORTED, "unsupported encryption");
    holo_check_stored(memcmp(trailer + sizeof length, HOLO_PARQUET_MAGIC, MAGIC_SIZE) == 0,
                      "or missing footer");
    check(length <= size - MAGIC_SIZE - TRAILER_SIZE);
    if (length > HOLO_PARQUET_MAX_FOOTER)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a footer of more than %u MB",
                   HOLO_PARQUET_MAX_FOOTER >> 20);

    char *footer = holo_alloc(fetch->arena, length);
    size_t in_tail = HOLO_MIN(length, held - TRAILER_SIZE);
    memcpy(footer + length - in_tail, trailer - in_tail, in_tail);
    holo_buffer_free(&fetch->tail, fetch->arena->memory);
    if (in_tail < length)
        holo_object_read(fetch->object,
                         (HoloByteRange){size - TRAILER_SIZE - length, length - in_tail}, footer);
    fetch->footer = (HoloBytes){footer, length};
}

HoloByteRange holo_parquet_tail(const HoloObject *object)
{
    uint64_t length = HOLO_MIN(object->size, TAIL_SIZE);
    return (HoloByteRange){object->size - length, length};
}

const HoloParquetFile *holo_parquet_open(const HoloObject *object, HoloArena *arena)
{
    Fetch fetch = {.object = object, .arena = arena};
    holo_parquet_guard(fetch_footer, &fetch, object, NULL);
    return holo_parquet_open_footer(object, fetch.footer, arena);
}

bool holo_parquet_is_readable_as(const HoloParquetFile *file, uint32_t field, HoloLakeType type)
{
    return holo_parquet_field_fits(holo_parquet_footer(file)->fields[field], type);
}

void holo_parquet_guard(HoloTask task, void *argument, const HoloObject *object, const char *column)
{
    HoloStatus status;
    if (holo_catch(task, argument, &status))
        return;
    bool is_about_contents = status.code == HOLO_CORRUPT || status.code == HOLO_UNSUPPORTED ||
                             status.code == HOLO_LIMIT_EXCEEDED || status.code == HOLO_INVALID ||
                             status.code == HOLO_OUT_OF_RANGE ||
                             status.code == HOLO_TIME_OUT_OF_RANGE;
    if (!is_about_contents)
        holo_reraise(&status);

    /* The decoders share their bounds checks with those of segments. */
    const char *phrase =
        strcmp(status.message, "damaged column segment") == 0 ? "damaged page" : status.message;
    if (column == NULL)
        holo_raise(status.code, "%s in Parquet file \"%s\"", phrase, object->key);
    holo_raise(status.code, "%s in column \"%s\" of Parquet file \"%s\"", phrase, column,
               object->key);
}
