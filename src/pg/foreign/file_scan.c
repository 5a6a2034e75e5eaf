#include "pg/foreign/file_scan.h"

#include "miscadmin.h"

#include "pg/foreign/estimate.h"
#include "pg/foreign/file_columns.h"
#include "pg/foreign/footers.h"

/* A round costs a few requests' delay, whatever its number of files. */
#define ROUND_GROWTH 8
#define LARGEST_ROUND 512

struct HoloFileScan {
    Relation foreign;
    const HoloFileSet *set;
    uint64 opened;
    size_t next_file;
    size_t round_size;
};

/* A table that is being built. */
typedef struct Round {
    const HoloFileSet *set;
    const HoloTableRequest *request;
    HoloArena *arena;
    HoloFileColumns *columns;
    HoloBuffer segments;
    uint32 segment_count;
} Round;

HoloFileScan *holo_file_scan_begin(Relation foreign)
{
    HoloFileScan *scan = palloc(sizeof *scan);
    *scan = (HoloFileScan){foreign, holo_files_of(foreign), .round_size = 1};
    return scan;
}

void holo_file_scan_rewind(HoloFileScan *scan)
{
    scan->next_file = 0;
    scan->round_size = 1;
}

void holo_file_scan_count(const HoloFileScan *scan, HoloFileCounts *sum)
{
    sum->listed += scan->set->count;
    sum->opened += scan->opened;
}

bool holo_file_scan_has_more(const HoloFileScan *scan)
{
    return scan->next_file < scan->set->count;
}

/* A segment's part of a file's bitmap, which has a spare word. NULL if no bit of it is set. */
static const uint64_t *hidden_rows(const uint64_t *deleted, uint64 first, uint32 rows,
                                   HoloArena *arena)
{
    uint64_t *hidden = NULL;
    unsigned shift = first % 64;
    for (size_t word = 0; deleted != NULL && word < holo_words(rows); word++) {
        const uint64_t *from = deleted + first / 64 + word;
        uint64_t bits = from[0] >> shift | (shift != 0 ? from[1] << (64 - shift) : 0);
        if (rows - word * 64 < 64)
            bits &= (UINT64_C(1) << (rows - word * 64)) - 1;
        if (bits != 0 && hidden == NULL)
            hidden = HOLO_ZEROS(arena, uint64_t, holo_words(rows) + HOLO_VECTOR_WORDS);
        if (bits != 0)
            hidden[word] = bits;
    }
    return hidden;
}

static HoloLakeColumn slice_column(HoloLakeColumn column, HoloParquetSlice rows, HoloArena *arena)
{
    if (column.source == HOLO_LAKE_CONSTANT) {
        column.summary.null_count = column.summary.zone.has_nulls ? rows.rows : 0;
        column.summary.is_null_count_exact = true;
        column.summary.encoding = "constant";
        return column;
    }
    column.parquet.group = rows.group;
    column.parquet.first_row = rows.first_row;
    column.parquet.rows = rows.rows;
    column.summary = holo_parquet_summary(&column.parquet, arena);
    column.summary.zone.has_bounds &= !column.is_recoded;
    return column;
}

static void add_segment(Round *round, const HoloLakeColumn *sources, HoloParquetSlice rows,
                        const uint64_t *hidden)
{
    uint32 count = (uint32)round->request->column_count;
    HoloLakeColumn *columns = HOLO_ARRAY(round->arena, HoloLakeColumn, count);
    for (uint32 i = 0; i < count; i++)
        columns[i] = slice_column(sources[i], rows, round->arena);
    size_t size = round->segment_count * sizeof(HoloTableSegment);
    HoloTableSegment *segments = holo_buffer_reserve(&round->segments, round->request->memory,
                                                     size + sizeof *segments, size);
    segments[round->segment_count++] = (HoloTableSegment){
        .segment = holo_lake_segment(rows.file->object, rows.rows, columns, count, round->arena),
        .hidden = hidden,
    };
}

static void add_rows(Round *round, size_t index, const HoloParquetFile *file,
                     const uint64_t *deleted)
{
    const HoloLakeColumn *sources = holo_file_sources(round->columns, index, file);
    uint64 position = 0;
    for (uint32 group = 0; group < file->group_count; group++) {
        HoloParquetSlice rows = {.file = file, .group = group};
        for (; rows.first_row < file->group_rows[group]; rows.first_row += rows.rows) {
            CHECK_FOR_INTERRUPTS();
            rows.rows = (uint32)Min(file->group_rows[group] - rows.first_row, HOLO_SEGMENT_ROWS);
            add_segment(round, sources, rows,
                        hidden_rows(deleted, position, rows.rows, round->arena));
            position += rows.rows;
        }
    }
}

static void add_open_file(Round *round, size_t index, const HoloParquetFile *file)
{
    const HoloFileSet *set = round->set;
    HoloArena scratch = holo_arena(round->request->memory);
    add_rows(round, index, file,
             set->iceberg != NULL
                 ? holo_iceberg_deleted(set->iceberg, &set->iceberg_files[index], file, &scratch)
                 : NULL);
    holo_arena_free(&scratch);
}

/* Returns false unless a manifest tells all that the scan wants of the file, as for count(*). */
static bool add_from_manifest(Round *round, size_t index)
{
    const HoloFileSet *set = round->set;
    if (set->iceberg == NULL || !holo_file_is_constant(round->columns, index) ||
        holo_iceberg_has_deletes(set->iceberg, &set->iceberg_files[index]))
        return false;
    HoloParquetFile unopened = {.object = &set->objects[index],
                                .group_rows = &set->iceberg_files[index].rows,
                                .group_count = 1};
    add_rows(round, index, &unopened, NULL);
    return true;
}

static HoloBatch *no_rows(HoloTable *table pg_attribute_unused())
{
    return NULL;
}

static void add_matching_files(HoloFileScan *scan, Round *round, size_t most)
{
    size_t *indexes = HOLO_ARRAY(round->arena, size_t, most);
    HoloObject *objects = HOLO_ARRAY(round->arena, HoloObject, most);
    bool is_first = scan->next_file == 0;
    size_t count = 0;
    for (; count < most && holo_file_scan_has_more(scan); scan->next_file++) {
        CHECK_FOR_INTERRUPTS();
        indexes[count] = scan->next_file;
        objects[count] = scan->set->objects[scan->next_file];
        count += holo_file_may_match(round->columns, scan->next_file, round->request->conditions) &&
                 !add_from_manifest(round, scan->next_file);
    }
    const HoloParquetFile **files = holo_open_footers(objects, count);
    for (size_t i = 0; i < count; i++)
        add_open_file(round, indexes[i], files[i]);
    scan->opened += count;
    if (is_first && (count > 0 || scan->set->count == 0 || scan->set->iceberg != NULL))
        holo_remember_foreign_rows(RelationGetRelid(scan->foreign),
                                   holo_file_set_rows(scan->set, files, count));
}

HoloTable *holo_file_scan_next(HoloFileScan *scan, const HoloTableRequest *request)
{
    Round round = {.set = scan->set, .request = request, .arena = palloc(sizeof(HoloArena))};
    *round.arena = holo_arena(request->memory);
    round.columns = holo_file_columns(scan->foreign, scan->set, request->attnums,
                                      request->column_count, round.arena);
    add_matching_files(scan, &round, request->allows_rounds ? scan->round_size : scan->set->count);
    scan->round_size = Min(scan->round_size * ROUND_GROWTH, LARGEST_ROUND);

    HoloTable *table = HOLO_NEW(round.arena, HoloTable);
    *table = (HoloTable){
        .columns = holo_file_table_columns(round.columns),
        .segments = round.segments.data,
        .segment_count = round.segment_count,
        .next_rows = no_rows,
    };
    return table;
}
