#include "core/segment/directory.h"

#include "core/base/hash.h"
#include "core/codec/bloom.h"
#include "core/codec/stream.h"
#include "core/vector/decimal.h"

/* One read of this much brings the whole directory of most tables. */
#define FIRST_READ 4096

static bool is_unboxed(HoloDecimal value)
{
    return holo_decimal_is_small(value) || value == HOLO_DECIMAL_NAN;
}

void holo_zone_set_words(HoloZone *zone, HoloType type, unsigned flags, int64_t min, int64_t max)
{
    zone->has_bounds = flags & HOLO_HAS_BOUNDS;
    zone->min.integer = min;
    zone->max.integer = max;
    if (type == HOLO_DECIMAL)
        holo_check_segment(is_unboxed(min) && is_unboxed(max));
    if (type == HOLO_DECIMAL && (flags & HOLO_HAS_RANGE))
        holo_check_segment(holo_decimal_is_small(min) && holo_decimal_tag(min ^ max) == 0);
    if (type == HOLO_INT || (flags & HOLO_HAS_RANGE))
        holo_check_segment(type != HOLO_FLOAT && (flags & HOLO_HAS_RANGE) && min <= max);
}

void holo_zone_set_text(HoloZone *zone, const HoloStoredTextBounds *bounds)
{
    if (bounds->max.length == HOLO_UNBOUNDED_TEXT)
        return;
    holo_check_segment(HOLO_MAX(bounds->min.length, bounds->max.length) <=
                       sizeof bounds->min.bytes);
    zone->has_bounds = true;
    zone->min.bytes = (HoloBytes){bounds->min.bytes, bounds->min.length};
    zone->max.bytes = (HoloBytes){bounds->max.bytes, bounds->max.length};
}

HoloDecimal holo_unusual_decimal(int64_t tag, HoloBytes box, HoloArena *arena)
{
    if (tag == HOLO_DECIMAL_BOXED)
        return holo_decimal_from_stored(box, arena);
    holo_check_segment(tag == HOLO_DECIMAL_NAN);
    return HOLO_DECIMAL_NAN;
}

static const char *name_encodings(HoloEncodings encodings, HoloArena *arena)
{
    static const char names[HOLO_ENCODING_COUNT][12] = {
        [HOLO_DICTIONARY] = "dictionary",
        [HOLO_ALP] = "alp",
        [HOLO_RUNS] = "rle",
        [HOLO_DELTA] = "delta",
        [HOLO_PATCHED] = "sparse",
        [HOLO_COUNTED] = "counted",
        [HOLO_PACKED] = "bitpack",
        [HOLO_PREFIXES] = "prefix",
        [HOLO_FSST] = "fsst",
        [HOLO_ZSTD] = "zstd",
        [HOLO_RECORDS] = "row",
    };
    char text[sizeof names];
    char *end = text;
    for (unsigned encoding = 0; encoding < HOLO_ENCODING_COUNT; encoding++)
        if (encodings & HOLO_USES(encoding)) {
            end = stpcpy(end, names[encoding]);
            *end++ = '+';
        }
    if (end == text)
        return "constant";
    end[-1] = '\0';
    return holo_bytes_copy(arena, text, (size_t)(end - text)).data;
}

static void check_column(const HoloStoredColumn *stored, uint32_t rows)
{
    const uint32_t *sizes = stored->part_sizes;
    size_t vectors = holo_column_is_constant(stored, rows) ? 0 : holo_vector_count(rows);
    holo_check_segment(stored->type <= HOLO_BYTES && stored->null_count <= rows &&
                       stored->string_count <= rows);
    holo_check_segment(sizes[HOLO_PART_VECTORS] == vectors * sizeof(HoloStoredVector));
    holo_check_segment(sizes[HOLO_PART_TEXT_BOUNDS] == 0 ||
                       sizes[HOLO_PART_TEXT_BOUNDS] == vectors * sizeof(HoloStoredTextBounds));
    holo_check_segment(sizes[HOLO_PART_WORDS] % sizeof(int64_t) == 0 &&
                       sizes[HOLO_PART_WORDS] <= rows * sizeof(int64_t));
}

static void open_column(HoloSegmentColumn *column, const HoloStoredColumn *stored, uint32_t rows,
                        uint64_t start, HoloArena *arena)
{
    check_column(stored, rows);
    column->stored = stored;
    column->part_starts[0] = start;
    for (int part = 0; part < HOLO_PART_COUNT; part++)
        column->part_starts[part + 1] = column->part_starts[part] + stored->part_sizes[part];

    HoloType type = (HoloType)stored->type;
    HoloZone zone = {.has_nulls = stored->null_count > 0, .has_values = stored->null_count < rows};
    if (zone.has_values && type == HOLO_BYTES)
        holo_zone_set_text(&zone, &stored->text);
    else if (zone.has_values)
        holo_zone_set_words(&zone, type, stored->flags, stored->min, stored->max);
    column->summary = (HoloColumnSummary){
        .type = type,
        .zone = zone,
        .null_count = stored->null_count,
        .is_null_count_exact = true,
        .distinct_estimate = stored->distinct_estimate,
        .stored_bytes = column->part_starts[HOLO_PART_COUNT] - start + sizeof *stored,
        .plain_bytes = stored->plain_bytes,
        .encoding = name_encodings(stored->encodings, arena),
    };
}

static const HoloStoredHeader *read_directory(const HoloSegmentFile *file, uint64_t start,
                                              HoloArena *arena)
{
    holo_check_segment(file->size - start >= sizeof(HoloStoredHeader));
    union {
        HoloStoredHeader header;
        char bytes[FIRST_READ];
    } first;
    size_t first_size = HOLO_MIN(file->size - start, sizeof first);
    file->read(file, start, first_size, &first);
    holo_check_segment(first.header.magic == HOLO_SEGMENT_MAGIC);
    if (first.header.version != HOLO_SEGMENT_VERSION)
        holo_raise(HOLO_CORRUPT,
                   "column segment has format version %u, but this holo reads only %d",
                   first.header.version, HOLO_SEGMENT_VERSION);
    size_t size = holo_directory_size(&first.header);
    holo_check_segment(size <= file->size - start && first.header.rows >= 1 &&
                       first.header.rows <= HOLO_SEGMENT_ROWS);
    holo_check_segment(first.header.layout >= HOLO_LAYOUT_COLUMNS &&
                       first.header.layout <= HOLO_LAYOUT_BOTH);

    char *directory = memcpy(holo_alloc(arena, size), &first, HOLO_MIN(size, first_size));
    if (size > first_size)
        file->read(file, start + first_size, size - first_size, directory + first_size);
    return (const HoloStoredHeader *)directory;
}

/* The records take the rest of the file. */
static void open_records(HoloSegment *segment, const HoloStoredColumn *stored, HoloArena *arena)
{
    uint32_t count = segment->column_count;
    const HoloStoredField *fields = (const HoloStoredField *)(stored + count);
    const HoloStoredRecords *sizes = (const HoloStoredRecords *)(fields + count);
    HoloRecords *records = &segment->records;
    *records = holo_records_describe(stored, fields, count, segment->rows, arena);
    records->has_ends = sizes->has_ends;
    records->record_size = records->has_ends ? records->head_size : sizes->record_size;
    records->ends_start = segment->end;
    records->start =
        segment->end + (records->has_ends ? (segment->rows + 1) * sizeof(uint32_t) : 0);
    holo_check_segment(records->start <= segment->file->size);
    records->size = segment->file->size - records->start;
    holo_check_segment(records->record_size >= records->head_size && records->size <= UINT32_MAX &&
                       records->size >= (uint64_t)segment->rows * records->record_size);
    for (uint32_t index = 0; index < count; index++)
        segment->columns[index].summary.stored_bytes += fields[index].record_bytes;
}

static HoloSegment *open_at(const HoloSegmentFile *file, uint64_t start, HoloArena *arena)
{
    const HoloStoredHeader *header = read_directory(file, start, arena);
    const HoloStoredColumn *stored = (const HoloStoredColumn *)(header + 1);
    HoloSegment *segment =
        holo_alloc(arena, sizeof *segment + header->column_count * sizeof(HoloSegmentColumn));
    *segment = (HoloSegment){
        .file = file,
        .rows = header->rows,
        .column_count = header->column_count,
        .layout = (HoloLayout)header->layout,
        .end = start + holo_directory_size(header),
    };
    for (uint32_t index = 0; index < header->column_count; index++) {
        open_column(&segment->columns[index], &stored[index], header->rows, segment->end, arena);
        segment->end = segment->columns[index].part_starts[HOLO_PART_COUNT];
        holo_check_segment(segment->end <= file->size);
    }
    if (segment->layout == HOLO_LAYOUT_ROWS)
        open_records(segment, stored, arena);
    return segment;
}

HoloSegment *holo_segment_open(const HoloSegmentFile *file, HoloArena *arena)
{
    return open_at(file, 0, arena);
}

HoloSegment *holo_segment_open_rows(const HoloSegment *segment, HoloArena *arena)
{
    HoloSegment *copy = open_at(segment->file, segment->end, arena);
    holo_check_segment(copy->layout == HOLO_LAYOUT_ROWS && copy->rows == segment->rows &&
                       copy->column_count == segment->column_count);
    for (uint32_t index = 0; index < copy->column_count; index++)
        holo_check_segment(copy->columns[index].summary.type ==
                           segment->columns[index].summary.type);
    return copy;
}

HoloLayout holo_segment_layout(const HoloSegment *segment)
{
    return segment->layout;
}

HoloSegment *holo_segment_define(const HoloSegmentMethods *methods, void *context, uint32_t rows,
                                 uint32_t column_count, HoloArena *arena)
{
    HoloSegment *segment =
        holo_alloc_zero(arena, sizeof *segment + column_count * sizeof(HoloSegmentColumn));
    *segment = (HoloSegment){
        .methods = methods,
        .context = context,
        .rows = rows,
        .column_count = column_count,
        .layout = HOLO_LAYOUT_COLUMNS,
    };
    return segment;
}

void holo_segment_set_summary(HoloSegment *segment, uint32_t column, HoloColumnSummary summary)
{
    segment->columns[column].summary = summary;
}

bool holo_segment_is_remote(const HoloSegment *segment)
{
    return segment->methods != NULL;
}

bool holo_segment_is_near(const HoloSegment *segment, uint32_t column)
{
    return segment->methods == NULL || segment->methods->is_near(segment->context, column);
}

void holo_segment_prefetch(const HoloSegment *segment, const uint32_t *columns, uint32_t count)
{
    if (segment->methods != NULL)
        segment->methods->prefetch(segment->context, columns, count);
}

uint32_t holo_segment_rows(const HoloSegment *segment)
{
    return segment->rows;
}

uint32_t holo_segment_columns(const HoloSegment *segment)
{
    return segment->column_count;
}

const HoloColumnSummary *holo_segment_summary(const HoloSegment *segment, uint32_t column)
{
    return &segment->columns[column].summary;
}

bool holo_segment_may_contain(const HoloSegment *segment, uint32_t column, HoloValue value)
{
    if (segment->methods != NULL)
        return segment->methods->may_contain(segment->context, column, value);
    const HoloSegmentColumn *entry = &segment->columns[column];
    uint32_t words = entry->stored->part_sizes[HOLO_PART_BLOOM] / sizeof(uint64_t);
    if (words == 0)
        return entry->summary.zone.has_values;
    uint64_t hash = entry->summary.type == HOLO_BYTES
                        ? holo_hash_bytes(value.bytes.data, value.bytes.length)
                        : holo_hash_word((uint64_t)value.integer);
    uint64_t word;
    uint64_t offset =
        entry->part_starts[HOLO_PART_BLOOM] + holo_bloom_word(hash, words) * sizeof word;
    segment->file->read(segment->file, offset, sizeof word, &word);
    return (holo_bloom_bits(hash) & ~word) == 0;
}
