#include "core/lake/parquet_zones.h"

#include <math.h>

/* Whether a leaf's bounds were found in the order of the type that it is read as. */
static bool has_usable_order(const HoloParquetFooter *footer,
                             const HoloParquetConversion *conversion, bool is_legacy)
{
    const HoloParquetNode *leaf = conversion->leaf;
    HoloLakeKind kind = conversion->type.kind;
    bool has_words = holo_plain_has_words(leaf);
    bool is_decimal = leaf->logical == HOLO_LOGICAL_DECIMAL;
    if (leaf->has_unknown_annotation || leaf->logical == HOLO_LOGICAL_ALWAYS_NULL ||
        kind == HOLO_LAKE_JSONB || kind == HOLO_LAKE_INTERVAL ||
        (kind == HOLO_LAKE_NUMERIC && !has_words &&
         (!is_decimal || footer->misorders_decimal_bytes)))
        return false;
    if (is_legacy)
        return has_words && !leaf->is_unsigned;
    if (leaf->physical == HOLO_PARQUET_INT96)
        return leaf->order == HOLO_PARQUET_INT96_ORDER;

    /* For signed integers, the only order there has ever been goes without saying. */
    return leaf->order == HOLO_PARQUET_TYPE_ORDER ||
           (leaf->order == HOLO_PARQUET_NO_ORDER && has_words && !leaf->is_unsigned) ||
           (leaf->order == HOLO_PARQUET_IEEE_754_ORDER &&
            holo_lake_representation(conversion->type) == HOLO_FLOAT);
}

/* Parquet's bounds leave NaN out, and PostgreSQL sorts it last. A zero bound has either sign. */
static void adjust_float_bounds(HoloZone *zone, int64_t nan_count)
{
    zone->has_bounds = !isnan(zone->min.real) && !isnan(zone->max.real);
    zone->is_loose |= nan_count < 0 || zone->min.real == 0 || zone->max.real == 0;
    if (nan_count != 0)
        zone->max.real = NAN;
}

static void set_bounds(HoloZone *zone, const HoloParquetFooter *footer,
                       const HoloParquetConversion *conversion,
                       const HoloParquetStatistics *statistics, HoloArena *arena)
{
    HoloType type = holo_lake_representation(conversion->type);
    if (!zone->has_values || statistics->min.data == NULL || statistics->max.data == NULL ||
        !has_usable_order(footer, conversion, statistics->is_legacy) ||
        !holo_parquet_convert_bound(conversion, statistics->min, arena, &zone->min) ||
        !holo_parquet_convert_bound(conversion, statistics->max, arena, &zone->max))
        return;
    zone->has_bounds = holo_value_compare(type, NULL, zone->min, zone->max) <= 0;
    zone->is_loose |= !statistics->is_exact || type == HOLO_BYTES;
    if (zone->has_bounds && type == HOLO_FLOAT && conversion->leaf->physical > HOLO_PARQUET_INT64)
        adjust_float_bounds(zone, statistics->nan_count);
}

static bool is_whole_group(const HoloParquetSlice *slice)
{
    return slice->rows == slice->file->group_rows[slice->group];
}

/* Of the whole row group; negative if it is not known. */
static int64_t null_count_of(const HoloParquetSlice *slice)
{
    const HoloParquetNode *field = holo_parquet_slice_field(slice);
    int64_t rows = (int64_t)slice->file->group_rows[slice->group];
    int64_t count = holo_parquet_slice_chunk(slice)->statistics.null_count;
    if (holo_parquet_is_flat(field) && field->logical == HOLO_LOGICAL_ALWAYS_NULL)
        return rows;
    if (field->repetition != HOLO_PARQUET_OPTIONAL)
        return 0;
    return holo_parquet_is_flat(field) && count <= rows ? count : -1;
}

HoloZone holo_parquet_slice_zone(const HoloParquetSlice *slice, HoloArena *arena)
{
    const HoloParquetFooter *footer = holo_parquet_footer(slice->file);
    const HoloParquetNode *field = holo_parquet_slice_field(slice);
    int64_t null_count = null_count_of(slice);
    HoloZone zone = {.has_nulls = null_count != 0,
                     .has_values = null_count != (int64_t)slice->file->group_rows[slice->group],
                     .is_loose = !is_whole_group(slice)};
    if (zone.has_values && holo_parquet_is_flat(field) &&
        holo_parquet_field_fits(field, slice->type)) {
        HoloParquetConversion conversion = holo_parquet_conversion(footer, field, slice->type);
        set_bounds(&zone, footer, &conversion, &holo_parquet_slice_chunk(slice)->statistics, arena);
    }
    return zone;
}

bool holo_parquet_is_constant(const HoloZone *zone, HoloType type)
{
    if (!zone->has_values)
        return true;

    /* The bounds of bytes are not checked, and those of floats do not tell the sign of zero. */
    return !zone->has_nulls && zone->has_bounds && (type == HOLO_INT || type == HOLO_DECIMAL) &&
           zone->min.integer == zone->max.integer;
}

static const char *encoding_name(uint32_t encodings)
{
    static const struct {
        HoloParquetEncoding encoding;
        const char *name;
    } names[] = {
        {HOLO_PARQUET_RLE_DICTIONARY, "parquet dictionary"},
        {HOLO_PARQUET_PLAIN_DICTIONARY, "parquet dictionary"},
        {HOLO_PARQUET_DELTA_BYTE_ARRAY, "parquet prefixes"},
        {HOLO_PARQUET_DELTA_LENGTH_BYTE_ARRAY, "parquet delta"},
        {HOLO_PARQUET_DELTA_BINARY_PACKED, "parquet delta"},
        {HOLO_PARQUET_BYTE_STREAM_SPLIT, "parquet split"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (encodings >> names[i].encoding & 1)
            return names[i].name;
    return "parquet plain";
}

/* The part of a group's amount that falls to its first rows. */
static uint64_t share_of(const HoloParquetSlice *slice, uint64_t amount, uint64_t rows)
{
    uint64_t group_rows = slice->file->group_rows[slice->group];
    return rows >= group_rows ? amount : (uint64_t)((unsigned __int128)amount * rows / group_rows);
}

HoloColumnSummary holo_parquet_summary(const HoloParquetSlice *slice, HoloArena *arena)
{
    const HoloParquetChunk *chunks = holo_parquet_slice_chunk(slice);
    int64_t null_count = null_count_of(slice);
    HoloColumnSummary summary = {
        .type = holo_lake_representation(slice->type),
        .zone = holo_parquet_slice_zone(slice, arena),
        .null_count = (uint32_t)share_of(slice, (uint64_t)HOLO_MAX(null_count, 0), slice->rows),
        .encoding = encoding_name(chunks->encodings),
    };
    summary.is_null_count_exact =
        null_count == 0 || !summary.zone.has_values || (null_count > 0 && is_whole_group(slice));
    int64_t distinct = chunks->statistics.distinct_count;
    summary.distinct_estimate =
        distinct > 0 ? (uint32_t)HOLO_MIN(distinct, slice->rows) : slice->rows - summary.null_count;
    for (uint32_t i = 0; i < holo_parquet_slice_field(slice)->leaf_count; i++) {
        summary.stored_bytes += share_of(slice, chunks[i].pages.length, slice->rows);
        summary.plain_bytes += share_of(slice, chunks[i].plain_size, slice->rows);
    }
    if (summary.type != HOLO_BYTES)
        summary.plain_bytes = (uint64_t)slice->rows * sizeof(int64_t);
    return summary;
}

/* Integers with equal bounds and no NULLs, as holo_parquet_is_constant would find at more cost. */
static bool is_plainly_constant(const HoloParquetSlice *slice)
{
    const HoloParquetNode *field = holo_parquet_slice_field(slice);
    const HoloParquetStatistics *statistics = &holo_parquet_slice_chunk(slice)->statistics;
    int64_t null_count = null_count_of(slice);
    return null_count == (int64_t)slice->file->group_rows[slice->group] ||
           (null_count == 0 && holo_parquet_is_flat(field) &&
            field->physical <= HOLO_PARQUET_INT64 && !field->is_unsigned &&
            holo_lake_representation(slice->type) == HOLO_INT && statistics->min.data != NULL &&
            statistics->max.data != NULL && holo_bytes_equal(statistics->min, statistics->max));
}

HoloByteRange holo_parquet_range(const HoloParquetSlice *slice)
{
    const HoloParquetChunk *chunks = holo_parquet_slice_chunk(slice);
    uint32_t count = holo_parquet_slice_field(slice)->leaf_count;
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (const HoloParquetChunk *chunk = chunks; chunk < chunks + count; chunk++) {
        if (chunk->refusal != NULL || slice->rows == 0 || is_plainly_constant(slice))
            return (HoloByteRange){0};
        start = HOLO_MIN(start, chunk->pages.offset);
        end = HOLO_MAX(end, chunk->pages.offset + chunk->pages.length);
    }
    /* holo's own files have the indexes of a chunk just after it. */
    const HoloByteRange indexes[] = {chunks->column_index, chunks->offset_index};
    for (size_t i = 0; i < sizeof indexes / sizeof *indexes; i++)
        if (indexes[i].offset == end && holo_parquet_is_within(slice->file->object, indexes[i]))
            end += indexes[i].length;

    /* The rows of a nested field lie in as many places as it has leaves. */
    if (count > 1)
        return (HoloByteRange){start, is_whole_group(slice) ? end - start : 0};
    uint64_t before = share_of(slice, end - start, slice->first_row);
    return (HoloByteRange){start + before,
                           share_of(slice, end - start, slice->first_row + slice->rows) - before};
}

typedef struct PageStatistics {
    HoloParquetStatistics statistics;
    bool is_all_null;
} PageStatistics;

static void read_page_list(HoloThrift *in, HoloThriftField field, PageStatistics *pages,
                           uint32_t count)
{
    HoloThriftType element;
    holo_check_stored(holo_thrift_list(in, field.type, &element) == count, "column index");
    for (PageStatistics *page = pages; page < pages + count; page++) {
        if (field.id == 1)
            page->is_all_null = holo_thrift_integer(in, element) == 1;
        else if (field.id == 2)
            page->statistics.min = holo_thrift_binary(in, element);
        else if (field.id == 3)
            page->statistics.max = holo_thrift_binary(in, element);
        else if (field.id == 5)
            page->statistics.null_count = holo_thrift_integer(in, element);
        else
            page->statistics.nan_count = holo_thrift_integer(in, element);
    }
}

static PageStatistics *read_column_index(HoloPager *pages, HoloArena *arena)
{
    const HoloParquetStatistics *whole = &pages->chunk->statistics;
    uint32_t count = holo_pager_found(pages);
    PageStatistics *found = HOLO_ARRAY(arena, PageStatistics, count);
    for (uint32_t i = 0; i < count; i++)
        found[i] = (PageStatistics){.statistics = {.null_count = whole->null_count == 0 ? 0 : -1,
                                                   .nan_count = whole->nan_count == 0 ? 0 : -1}};
    HoloInput view = holo_pager_view(pages, pages->chunk->column_index);
    HoloBytes index = holo_bytes_copy(arena, view.next, holo_input_left(&view));
    HoloThrift in = holo_thrift(index.data, index.length);
    for (HoloThriftField field = holo_thrift_enter(&in, HOLO_THRIFT_STRUCT);
         holo_thrift_next(&in, &field);)
        if ((field.id >= 1 && field.id <= 3) || field.id == 5 || field.id == 8)
            read_page_list(&in, field, found, count);
        else
            holo_thrift_skip(&in, field.type);
    holo_check_stored(!in.has_failed, "column index");
    return found;
}

const HoloZone *holo_parquet_page_zones(HoloParquetColumn *column, const HoloParquetFooter *footer,
                                        HoloArena *arena)
{
    HoloPager *pages = &column->pages;
    if (pages->chunk->column_index.length == 0 || pages->rows <= HOLO_VECTOR_ROWS ||
        !holo_pager_use_index(pages) || holo_pager_found(pages) == 1)
        return NULL;
    const PageStatistics *found = read_column_index(pages, arena);
    HoloZone *zones = HOLO_ARRAY(arena, HoloZone, holo_pager_found(pages));
    for (uint32_t i = 0; i < holo_pager_found(pages); i++) {
        HoloPagePlace place = holo_pager_place(pages, i);
        int64_t null_count = found[i].statistics.null_count;
        bool is_optional = pages->leaf->definition_level > 0;

        /* A writer that kept no statistics may mark every page as all NULL, but counts none. */
        bool is_all_null = is_optional && found[i].is_all_null &&
                           (uint64_t)null_count == place.end_row - place.first_row;
        zones[i] = (HoloZone){.has_nulls = is_optional && (null_count != 0 || found[i].is_all_null),
                              .has_values = !is_all_null,
                              .is_loose = true};
        if (!found[i].is_all_null)
            set_bounds(&zones[i], footer, &column->conversion, &found[i].statistics, arena);
    }
    return zones;
}

static HoloZone unite(HoloType type, HoloZone left, HoloZone right)
{
    left.has_nulls = right.has_nulls = left.has_nulls || right.has_nulls;
    if (!left.has_values || !right.has_values)
        return left.has_values ? left : right;
    left.has_bounds &= right.has_bounds;
    if (left.has_bounds && holo_value_compare(type, NULL, right.min, left.min) < 0)
        left.min = right.min;
    if (left.has_bounds && holo_value_compare(type, NULL, right.max, left.max) > 0)
        left.max = right.max;
    return left;
}

HoloZone holo_parquet_rows_zone(HoloParquetColumn *column, const HoloZone *page_zones,
                                uint64_t first_row, uint32_t rows)
{
    HoloType type = holo_lake_representation(column->conversion.type);
    uint32_t page = holo_pager_locate(&column->pages, first_row);
    HoloZone zone = page_zones[page];
    while (holo_pager_place(&column->pages, page).end_row < first_row + rows)
        zone = unite(type, zone, page_zones[++page]);
    return zone;
}
