/* Columns of every type and shape come back from a Parquet object as they went in. */
#include "core/base/print.h"
#include "core/lake/archive_directory.h"
#include "unit/folder.h"
#include "unit/shapes.h"

#define GROUPS 3
#define DAY INT64_C(86400000000)

static HoloVector print_hashes(const HoloArchiveColumn *self HOLO_UNUSED, const HoloVector *values,
                               HoloArena *arena)
{
    HoloBytes *texts = HOLO_ARRAY(arena, HoloBytes, values->count);
    for (uint32_t row = 0; row < values->count; row++) {
        texts[row].data = holo_print(arena, "#%u", (unsigned)(values->ints[row] & 0xFF));
        texts[row].length = strlen(texts[row].data);
    }
    return (HoloVector){.type = HOLO_BYTES, .count = values->count, .bytes = texts};
}

static const HoloArchiveColumn columns[] = {
    {"boolean", 1, HOLO_INT, .type.kind = HOLO_LAKE_BOOLEAN},
    {"smallint", 2, HOLO_INT, .type.kind = HOLO_LAKE_SMALLINT},
    {"integer", 3, HOLO_INT, .type.kind = HOLO_LAKE_INTEGER},
    {"dropped", 0, .held = HOLO_INT},
    {"bigint", 40, HOLO_INT, .type.kind = HOLO_LAKE_BIGINT},
    {"real", 5, HOLO_FLOAT, .type.kind = HOLO_LAKE_REAL},
    {"double", 6, HOLO_FLOAT, .type.kind = HOLO_LAKE_DOUBLE},
    {"numeric", 7, HOLO_DECIMAL, .type.kind = HOLO_LAKE_NUMERIC},
    {"short", 8, HOLO_DECIMAL, .type = {HOLO_LAKE_NUMERIC, 9, .scale = 2}},
    {"medium", 9, HOLO_DECIMAL, .type = {HOLO_LAKE_NUMERIC, 18, .scale = 2}},
    {"long", 10, HOLO_DECIMAL, .type = {HOLO_LAKE_NUMERIC, 19, .scale = 2}},
    {"longest", 11, HOLO_DECIMAL, .type = {HOLO_LAKE_NUMERIC, 38, .scale = 2}},
    {"date", 12, HOLO_INT, .type.kind = HOLO_LAKE_DATE},
    {"time", 13, HOLO_INT, .type.kind = HOLO_LAKE_TIME},
    {"timestamp", 14, HOLO_INT, .type.kind = HOLO_LAKE_TIMESTAMPTZ},
    {"uuid", 15, HOLO_BYTES, .type.kind = HOLO_LAKE_UUID},
    {"text", 16, HOLO_BYTES, .type.kind = HOLO_LAKE_TEXT},
    {"bytea", 17, HOLO_BYTES, .type.kind = HOLO_LAKE_BYTEA},
    {"enum", 18, HOLO_INT, .type.kind = HOLO_LAKE_TEXT, .print = print_hashes},
};

#define COLUMNS ((uint32_t)(sizeof columns / sizeof *columns))

static int64_t clamp(int64_t value, int64_t least, int64_t greatest)
{
    return HOLO_MAX(HOLO_MIN(value, greatest), least);
}

static int64_t fit_integer(HoloLakeKind kind, int64_t value)
{
    switch (kind) {
    case HOLO_LAKE_BOOLEAN:
        return value & 1;
    case HOLO_LAKE_SMALLINT:
        return (int16_t)value;
    case HOLO_LAKE_INTEGER:
        return (int32_t)value;
    case HOLO_LAKE_DATE:
        return value == INT64_MIN   ? INT32_MIN
               : value == INT64_MAX ? INT32_MAX
                                    : clamp(value, -2451545, 2145031948);
    case HOLO_LAKE_TIME:
        return clamp(value, 0, DAY);
    case HOLO_LAKE_TIMESTAMPTZ:
        return value == INT64_MIN || value == INT64_MAX
                   ? value
                   : clamp(value, -2451545 * DAY, INT64_C(9223371331199999999));
    default:
        return value;
    }
}

/* Valid text, with characters of every length that end in the highest bytes. */
static HoloBytes to_text(HoloBytes bytes, HoloArena *arena)
{
    static const char *const characters[] = {
        "a",    "\xC3\xA9", "\xE2\x82\xAC",     "z",
        "\x7F", "\xDF\xBF", "\xF0\x9F\x98\x80", "\xF4\x8F\xBF\xBF"};
    size_t length = HOLO_MIN(bytes.length, 70);
    char *text = holo_alloc(arena, 4 * length + 1);
    char *end = text;
    for (size_t index = 0; index < length; index++)
        end = stpcpy(end, characters[bytes.data[index] & 7]);
    return (HoloBytes){text, (size_t)(end - text)};
}

/* Makes a drawn value one of the column's type. A rough column keeps what Parquet cannot hold. */
static HoloValue fit(HoloLakeType type, HoloType held, HoloValue value, bool is_rough,
                     HoloArena *arena)
{
    HoloWideDecimal wide;
    if (held == HOLO_INT) {
        value.integer = fit_integer(type.kind, value.integer);
    } else if (type.kind == HOLO_LAKE_REAL) {
        value.real = (float)value.real;
    } else if (type.kind == HOLO_LAKE_UUID) {
        uint64_t words[] = {holo_hash_bytes(value.bytes.data, value.bytes.length), 7};
        value.bytes = holo_bytes_copy(arena, words, sizeof words);
    } else if (type.kind == HOLO_LAKE_TEXT && !is_rough) {
        value.bytes = to_text(value.bytes, arena);
    } else if (type.precision != 0 && !is_rough && holo_decimal_widen(value.decimal, &wide)) {
        value.decimal = holo_decimal_from_units(wide.units % holo_powers_of_ten[type.precision],
                                                (unsigned)type.scale, arena);
    }
    return value;
}

static HoloVector draw(const HoloArchiveColumn *column, uint32_t rows, uint64_t *random,
                       HoloArena *arena)
{
    HoloType held = column->held;
    unsigned kinds = rows > 3 * HOLO_VECTOR_ROWS && held == HOLO_BYTES ? 4 : kinds_of(held);
    Shape shape = new_shape((unsigned)random_below(random, kinds), random_word(random));
    unsigned nulls = (unsigned)random_below(random, 2 * (uint64_t)NULL_PATTERNS);
    HoloVector vector = draw_column(held, shape, nulls < NULL_PATTERNS ? nulls : 0, rows, arena);
    bool is_rough = random_below(random, 5) == 0;
    for (uint32_t row = 0; row < rows; row++)
        holo_store_value(held, (void *)vector.values, row,
                         fit(column->type, held, holo_vector_value(&vector, row), is_rough, arena));
    return vector;
}

static void check_zone(const HoloVector *column, uint32_t first, uint32_t count, HoloZone zone)
{
    for (uint32_t row = first; row < first + count; row++) {
        bool is_null = holo_vector_is_null(column, row);
        HoloValue value = holo_vector_value(column, row);
        CHECK(is_null ? zone.has_nulls : zone.has_values);
        CHECK(is_null || !zone.has_bounds ||
              (holo_value_compare(column->type, NULL, zone.min, value) <= 0 &&
               holo_value_compare(column->type, NULL, value, zone.max) <= 0));
    }
}

static void check_summary(const HoloVector *column, const HoloColumnSummary *cold, HoloArena *arena)
{
    const HoloColumnSummary *hot = holo_segment_summary(
        holo_segment_open(&encode_in_memory(column, 1, 1, arena)->file, arena), 0);
    CHECK(cold->type == hot->type && cold->null_count == hot->null_count);
    CHECK(cold->zone.has_nulls == hot->zone.has_nulls);
    CHECK(cold->zone.has_values == hot->zone.has_values);
    CHECK(cold->zone.has_bounds == hot->zone.has_bounds);
    CHECK(!hot->zone.has_bounds || (is_same(hot->type, cold->zone.min, hot->zone.min, arena) &&
                                    is_same(hot->type, cold->zone.max, hot->zone.max, arena)));
}

static void check_values(const HoloVector *column, const HoloSegment *segment, uint32_t number,
                         HoloArena *arena)
{
    HoloColumnReader *reader = holo_column_reader_create(arena);
    holo_column_reader_open(reader, segment, number);
    for (uint32_t first = 0; first < column->count; first += HOLO_VECTOR_ROWS) {
        uint32_t index = first / HOLO_VECTOR_ROWS;
        HoloSelection rows;
        holo_select_all(&rows, HOLO_MIN(column->count - first, HOLO_VECTOR_ROWS));
        check_zone(column, first, rows.span, holo_column_reader_zone(reader, index));
        HoloVector read = holo_column_reader_read(reader, index, &rows, arena);
        read = holo_vector_flatten(&read, arena);
        for (uint32_t row = 0; row < rows.span; row++) {
            bool is_null = holo_vector_is_null(column, first + row);
            CHECK(holo_vector_is_null(&read, row) == is_null);
            CHECK(is_null || is_same(column->type, holo_vector_value(&read, row),
                                     holo_vector_value(column, first + row), arena));
        }
    }
    holo_column_reader_close(reader);
}

/* A bit for each source and encoding that the columns have had. */
static unsigned sources_seen;
static unsigned encodings_seen;

static void check_group(const HoloObject *object, HoloBytes bytes, const HoloVector *vectors,
                        HoloArena *arena)
{
    static const char *const encodings[] = {"plain", "dictionary", "delta", "split"};
    const HoloSegment *segment = holo_archive_segment(object, bytes, arena);
    HoloArchiveDirectory directory = holo_archive_read_directory(bytes, arena);
    CHECK(holo_segment_rows(segment) == vectors->count && holo_segment_columns(segment) == COLUMNS);
    for (uint32_t number = 0; number < COLUMNS; number++) {
        const HoloColumnSummary *summary = holo_segment_summary(segment, number);
        const HoloParquetStatistics *shown = &directory.fields[number].statistics;
        if (columns[number].field_id == 0) {
            CHECK(summary->null_count == vectors->count);
            continue;
        }
        check_summary(&vectors[number], summary, arena);
        check_values(&vectors[number], segment, number, arena);
        if (columns[number].type.kind == HOLO_LAKE_TEXT && shown->has_bounds)
            CHECK(holo_lake_is_text(shown->min) && holo_lake_is_text(shown->max));
        sources_seen |= 1U << directory.columns[number].source;
        for (unsigned encoding = 0; encoding < 4; encoding++)
            encodings_seen |= (strstr(summary->encoding, encodings[encoding]) != NULL) << encoding;
    }
}

static void check_showing(HoloBytes directory)
{
    HoloArchiveColumn changed[COLUMNS + 1];
    memcpy(changed, columns, sizeof columns);
    changed[COLUMNS] = (HoloArchiveColumn){"added", 41, HOLO_INT, .type.kind = HOLO_LAKE_INTEGER};
    changed[0].field_id = 0;
    changed[8].type.precision = 12;
    CHECK(holo_archive_shows(directory, changed, COLUMNS + 1));
    changed[COLUMNS].field_id = columns[0].field_id;
    CHECK(!holo_archive_shows(directory, changed, COLUMNS + 1));
    changed[COLUMNS] = (HoloArchiveColumn){"added", 41, .has_default = true};
    CHECK(!holo_archive_shows(directory, changed, COLUMNS + 1));
    CHECK(holo_archive_shows(directory, changed, COLUMNS));
    changed[14].type.kind = HOLO_LAKE_TIMESTAMP;
    CHECK(!holo_archive_shows(directory, changed, COLUMNS));
}

static void check_object(uint64_t seed, const uint32_t *row_counts)
{
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    HoloObject object = {temporary_bucket(), holo_print(&arena, "%u.parquet", (unsigned)seed),
                         .version = ""};
    HoloArchive *archive =
        holo_archive_begin(object.bucket, object.key, columns, COLUMNS, 1 + seed % 2, arena.memory);
    HoloVector vectors[GROUPS][COLUMNS];
    HoloBytes directories[GROUPS];
    for (int group = 0; group < GROUPS; group++) {
        for (uint32_t number = 0; number < COLUMNS; number++)
            vectors[group][number] = draw(&columns[number], row_counts[group], &seed, &arena);
        directories[group] = holo_archive_add(archive, vectors[group], row_counts[group], &arena);
    }
    object.size = holo_archive_finish(archive);

    const HoloParquetFile *file = holo_parquet_open(&object, &arena);
    CHECK(file->group_count == GROUPS && file->field_count == COLUMNS - 1);
    CHECK(file->fields[3].id == 40 && strcmp(file->fields[3].name, "bigint") == 0);
    for (int group = 0; group < GROUPS; group++) {
        CHECK(file->group_rows[group] == row_counts[group]);
        check_group(&object, directories[group], vectors[group], &arena);
    }
    check_showing(directories[0]);
    holo_memory_destroy(arena.memory);
}

typedef struct Damaged {
    HoloObject object;
    HoloBytes directory;
    const HoloVector *vectors;
    HoloArena *arena;
} Damaged;

static void read_damaged(void *argument)
{
    const Damaged *damaged = argument;
    const HoloSegment *segment =
        holo_archive_segment(&damaged->object, damaged->directory, damaged->arena);
    for (uint32_t number = 0; number < 2; number++)
        check_values(&damaged->vectors[number], segment, number, damaged->arena);
}

/* Any wrong byte, of a chunk or of a native copy, either raises an error or does no harm. */
static void check_damage(void)
{
    static const HoloArchiveColumn two[] = {{"bigint", 1, HOLO_INT, .type.kind = HOLO_LAKE_BIGINT},
                                            {"time", 2, HOLO_INT, .type.kind = HOLO_LAKE_TIME}};
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    HoloBytes words = holo_bytes_copy(&arena, (int64_t[]){5, DAY, 7}, 3 * sizeof(int64_t));
    HoloVector vector = {.type = HOLO_INT, .count = 3, .values = words.data};
    Damaged damaged = {{temporary_bucket(), "whole", .version = ""},
                       .vectors = (HoloVector[]){vector, vector},
                       &arena};
    HoloArchive *archive = holo_archive_begin(temporary_bucket(), "whole", two, 2, 1, arena.memory);
    damaged.directory = holo_archive_add(archive, damaged.vectors, 3, &arena);
    uint64_t used = holo_archive_size(archive);
    uint64_t size = damaged.object.size = holo_archive_finish(archive);
    char *bytes = holo_alloc(&arena, size);
    holo_object_read(&damaged.object, (HoloByteRange){0, size}, bytes);
    uint64_t refused = 0;
    for (uint64_t at = 0; at < used; at += 5) {
        damaged.object.key = holo_print(&arena, "damaged-%u", (unsigned)at);
        bytes[at] ^= 2;
        holo_bucket_put(temporary_bucket(), damaged.object.key, (HoloBytes){bytes, size});
        bytes[at] ^= 2;
        HoloStatus status;
        if (!holo_catch(read_damaged, &damaged, &status))
            refused +=
                status.code == HOLO_CORRUPT && strstr(status.message, damaged.object.key) != NULL;
    }
    CHECK(refused > used / 5 / 2);
    holo_memory_destroy(arena.memory);
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 12; seed++)
        check_object(
            seed, (uint32_t[]){1 + seed % 3, 121 + seed, seed % 4 == 0 ? 18000 : 2047 + seed % 3});
    CHECK(sources_seen == 7 && encodings_seen == 15);
    check_damage();
    return 0;
}
