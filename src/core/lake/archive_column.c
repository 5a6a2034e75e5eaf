#include "core/lake/archive_column.h"

#include "core/base/threads.h"
#include "core/lake/parquet_decimal.h"
#include "core/segment/bounds.h"
#include "core/segment/directory.h"
#include "core/segment/writer.h"
#include "core/vector/decimal.h"
#include "core/vector/orders.h"

/* PostgreSQL's parser recurses, so it may refuse a jsonb that was built a level at a time. */
#define JSON_MAX_DEPTH 200

/* The values that are not NULL, as Parquet has them. */
typedef struct Shown {
    HoloVector values;
    bool is_exact;   /* reading them gives the column's values back */
    uint64_t *unfit; /* those that have no likeness in Parquet, and show as NULL; or NULL */
} Shown;

static void mark_unfit(Shown *shown, uint32_t index, HoloArena *arena)
{
    if (shown->unfit == NULL)
        shown->unfit = HOLO_ZEROS(arena, uint64_t, holo_words(shown->values.count));
    holo_set_bit(shown->unfit, index);
    shown->is_exact = false;
}

static HoloVector without(const HoloVector *values, const uint64_t *unwanted, HoloArena *arena)
{
    if (unwanted == NULL)
        return *values;
    uint32_t *rows = HOLO_ARRAY(arena, uint32_t, values->count);
    uint32_t count = 0;
    for (uint32_t row = 0; row < values->count; row++) {
        rows[count] = row;
        count += !holo_bit(unwanted, row);
    }
    return holo_parquet_gather(values, rows, count, arena);
}

/* The infinities become the type's extremes, as DuckDB has them. */
static Shown show_instants(const HoloVector *values, int64_t epoch, int64_t infinity,
                           HoloArena *arena)
{
    int64_t *shifted = HOLO_ARRAY(arena, int64_t, values->count);
    Shown shown = {{.type = HOLO_INT, .count = values->count, .ints = shifted}, .is_exact = true};
    for (uint32_t index = 0; index < values->count; index++) {
        int64_t value = values->ints[index];
        bool fits = value > -infinity && value < infinity - epoch;
        shifted[index] = fits                ? value + epoch
                         : value < 0         ? -infinity
                         : value == infinity ? infinity
                                             : infinity - 1;
        shown.is_exact &= fits || value == infinity || value == -infinity - 1;
    }
    return shown;
}

static Shown show_times(const HoloVector *values, HoloArena *arena)
{
    int64_t *times = HOLO_ARRAY(arena, int64_t, values->count);
    Shown shown = {{.type = HOLO_INT, .count = values->count, .ints = times}, .is_exact = true};
    for (uint32_t index = 0; index < values->count; index++) {
        times[index] = HOLO_MIN(values->ints[index], HOLO_DAY_MICROSECONDS - 1);
        shown.is_exact &= times[index] == values->ints[index];
    }
    return shown;
}

static Shown show_numerics_as_text(const HoloVector *values, HoloArena *arena)
{
    HoloBytes *texts = HOLO_ARRAY(arena, HoloBytes, values->count);
    for (uint32_t index = 0; index < values->count; index++) {
        holo_poll();
        texts[index] = holo_parquet_decimal_text(values->decimals[index], arena);
    }
    return (Shown){{.type = HOLO_BYTES, .count = values->count, .bytes = texts}, .is_exact = true};
}

static HoloBytes big_endian(__int128 units, uint32_t length, HoloArena *arena)
{
    char *bytes = holo_alloc_aligned(arena, length, 1);
    for (uint32_t index = 0; index < length; index++)
        bytes[index] = (char)(units >> 8 * (length - 1 - index));
    return (HoloBytes){bytes, length};
}

static Shown show_decimals(const HoloVector *values, HoloLakeType type, HoloArena *arena)
{
    bool is_long = holo_parquet_physical_of(type) == HOLO_PARQUET_FIXED_BYTES;
    HoloType held = is_long ? HOLO_BYTES : HOLO_INT;
    uint32_t length = holo_parquet_fixed_length(type);
    __int128 limit = holo_powers_of_ten[type.precision];
    void *elements = holo_alloc(arena, holo_type_width(held) * values->count);
    Shown shown = {{.type = held, .count = values->count, .values = elements}, .is_exact = true};
    for (uint32_t index = 0; index < values->count; index++) {
        HoloWideDecimal wide = {0};
        if (!holo_decimal_widen(values->decimals[index], &wide) || wide.scale != type.scale ||
            wide.units >= limit || wide.units <= -limit)
            mark_unfit(&shown, index, arena);
        holo_store_value(held, elements, index,
                         is_long ? (HoloValue){.bytes = big_endian(wide.units, length, arena)}
                                 : (HoloValue){.integer = (int64_t)wide.units});
    }
    return shown;
}

/* A cast without a function can put any bytes into a text. */
static Shown show_text(const HoloVector *values, HoloArena *arena)
{
    Shown shown = {*values, .is_exact = true};
    for (uint32_t index = 0; index < values->count; index++)
        if (!holo_lake_is_text(values->bytes[index]))
            mark_unfit(&shown, index, arena);
    return shown;
}

typedef struct Printing {
    const HoloArchiveColumn *column;
    HoloVector values;
    HoloBytes *texts;
    HoloArena *arena;
} Printing;

static void print_on_host(void *argument)
{
    Printing *printing = argument;
    HoloVector texts =
        printing->column->print(printing->column, &printing->values, printing->arena);
    memcpy(printing->texts, texts.bytes, texts.count * sizeof *texts.bytes);
}

static HoloVector print(const HoloArchiveColumn *column, const HoloVector *values, HoloArena *arena)
{
    HoloDistinct distinct = holo_parquet_distinct(values, arena);
    HoloBytes *texts = HOLO_ARRAY(arena, HoloBytes, distinct.count);
    for (uint32_t first = 0; first < distinct.count; first += HOLO_VECTOR_ROWS) {
        uint32_t count = HOLO_MIN(distinct.count - first, HOLO_VECTOR_ROWS);
        Printing printing = {column,
                             holo_parquet_gather(values, distinct.first_rows + first, count, arena),
                             texts + first, arena};
        holo_host_call(print_on_host, &printing);
    }
    HoloVector entries = {.type = HOLO_BYTES, .count = distinct.count, .bytes = texts};
    return holo_parquet_gather(&entries, distinct.codes, values->count, arena);
}

static bool is_shallow(HoloBytes json)
{
    int depth = 0;
    bool is_quoted = false;
    for (size_t index = 0; index < json.length && depth <= JSON_MAX_DEPTH; index++) {
        char byte = json.data[index];
        index += byte == '\\';
        is_quoted ^= byte == '"';
        if (!is_quoted)
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
    }
    return depth <= JSON_MAX_DEPTH;
}

static bool comes_back(HoloLakeKind kind, const HoloVector *values, uint32_t index, HoloBytes text)
{
    if (kind == HOLO_LAKE_JSONB)
        return text.length <= JSON_MAX_DEPTH || is_shallow(text);
    return values->type == HOLO_BYTES && holo_bytes_equal(values->bytes[index], text);
}

static Shown show_printed(const HoloArchiveColumn *column, const HoloVector *values,
                          HoloArena *arena)
{
    HoloVector texts = print(column, values, arena);
    Shown shown = show_text(&texts, arena);
    for (uint32_t index = 0; index < values->count && shown.is_exact; index++)
        shown.is_exact = comes_back(column->type.kind, values, index, texts.bytes[index]);
    return shown;
}

static Shown show(const HoloArchiveColumn *column, const HoloVector *values, HoloArena *arena)
{
    if (column->print != NULL)
        return show_printed(column, values, arena);
    switch (column->type.kind) {
    case HOLO_LAKE_DATE:
        return show_instants(values, HOLO_PARQUET_EPOCH_DAYS, INT32_MAX, arena);
    case HOLO_LAKE_TIMESTAMP:
    case HOLO_LAKE_TIMESTAMPTZ:
        return show_instants(values, HOLO_PARQUET_EPOCH_DAYS * HOLO_DAY_MICROSECONDS, INT64_MAX,
                             arena);
    case HOLO_LAKE_TIME:
        return show_times(values, arena);
    case HOLO_LAKE_NUMERIC:
        return column->type.precision == 0 ? show_numerics_as_text(values, arena)
                                           : show_decimals(values, column->type, arena);
    case HOLO_LAKE_TEXT:
        return show_text(values, arena);
    default:
        return (Shown){*values, .is_exact = true};
    }
}

/* The rows that show as NULL. */
static const uint64_t *shown_nulls(const HoloVector *column, const uint64_t *unfit,
                                   HoloArena *arena)
{
    if (unfit == NULL)
        return column->nulls;
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, holo_words(column->count));
    for (uint32_t row = 0, index = 0; row < column->count; row++)
        if (holo_vector_is_null(column, row) || holo_bit(unfit, index++))
            holo_set_bit(nulls, row);
    return nulls;
}

/* These two return whether the zone's minimum is exactly every value. */
static bool summarize_words(HoloColumnSummary *summary, const HoloVector *values)
{
    HoloWordBounds all = {0};
    for (uint32_t first = 0; first < values->count; first += HOLO_VECTOR_ROWS) {
        HoloWordBounds bounds = holo_bound_words(values->type, values->ints + first,
                                                 HOLO_MIN(values->count - first, HOLO_VECTOR_ROWS));
        all = first == 0 ? bounds : holo_merge_bounds(values->type, all, bounds);
    }
    summary->plain_bytes = values->count * sizeof(int64_t);
    if (all.flags & HOLO_HAS_BOUNDS)
        holo_zone_set_words(&summary->zone, values->type, all.flags, all.min, all.max);
    return all.flags & HOLO_IS_UNIFORM;
}

static bool summarize_bytes(HoloColumnSummary *summary, const HoloVector *values, HoloArena *arena)
{
    for (uint32_t index = 0; index < values->count; index++)
        summary->plain_bytes += values->bytes[index].length;
    HoloParquetStatistics exact =
        holo_parquet_measure((HoloLakeType){.kind = HOLO_LAKE_BYTEA}, values, arena);
    HoloStoredTextBounds *bounds = HOLO_NEW(arena, HoloStoredTextBounds);
    *bounds = holo_store_text_bounds(exact.min, exact.max);
    holo_zone_set_text(&summary->zone, bounds);
    return summary->zone.has_bounds &&
           holo_bytes_equal(summary->zone.min.bytes, summary->zone.max.bytes);
}

/* Returns whether the summary tells every row's value. */
static bool summarize(HoloColumnSummary *summary, const HoloVector *values, uint32_t rows,
                      HoloArena *arena)
{
    summary->null_count = rows - values->count;
    summary->zone = (HoloZone){.has_nulls = values->count<rows, .has_values = values->count> 0};
    if (values->count == 0)
        return true;
    bool is_uniform = values->type == HOLO_BYTES ? summarize_bytes(summary, values, arena)
                                                 : summarize_words(summary, values);
    return is_uniform && values->count == rows;
}

static HoloBytes encode_native(const HoloVector *values, HoloArena *arena)
{
    HoloArena scratch = holo_arena(arena->memory);
    HoloSegmentImage image = holo_segment_encode(values, 1, 1, &scratch);
    char *joined = holo_alloc(arena, image.size);
    char *next = joined;
    for (uint32_t piece = 0; piece < image.piece_count; piece++)
        next = mempcpy(next, image.pieces[piece].data, image.pieces[piece].length);
    holo_arena_free(&scratch);
    return (HoloBytes){joined, image.size};
}

HoloArchivedColumn holo_archive_encode(const HoloArchiveColumn *column,
                                       const HoloParquetColumn *field, const HoloVector *values,
                                       HoloArena *arena)
{
    HoloArchivedColumn archived = {column, HOLO_LAKE_CONSTANT, .summary.type = values->type};
    if (column->field_id == 0) {
        summarize(&archived.summary, &(HoloVector){0}, values->count, arena);
        return archived;
    }
    HoloVector present = without(values, values->nulls, arena);
    Shown shown = show(column, &present, arena);
    HoloVector fit = without(&shown.values, shown.unfit, arena);
    archived.chunk = holo_parquet_encode(field, &fit, shown_nulls(values, shown.unfit, arena),
                                         values->count, arena);
    archived.summary.distinct_estimate = archived.chunk->distinct_estimate;
    if (!summarize(&archived.summary, &present, values->count, arena))
        archived.source = shown.is_exact ? HOLO_LAKE_PARQUET : HOLO_LAKE_NATIVE;
    if (archived.source == HOLO_LAKE_NATIVE)
        archived.native = encode_native(values, arena);
    return archived;
}
