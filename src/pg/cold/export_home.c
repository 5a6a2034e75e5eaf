/*
 * A home's data and delete files. Its objects are listed as they are, and the rows of theirs that
 * are gone get position deletes. Whatever else should show, such as the new version of an updated
 * row that still waits in the memtable, is copied to one more file, the tail.
 */
#include "pg/cold/export_files.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/base/threads.h"
#include "pg/bridge/host.h"
#include "pg/cold/stub.h"

/* A cold part that other readers can read where it lies. */
typedef struct Placed {
    const HoloStub *stub;
    const HoloViewPart *part;
    HoloPiece piece;
} Placed;

/* Writes one Parquet file. */
typedef struct Writer {
    MemoryContext context;
    MemoryContext caller;
    HoloArena arena;
    HoloExportedFile file;
    const char *url;
    HoloArchive *archive;
    HoloStage *stage;
    int column_count;
    HoloIcebergMetrics metrics;
} Writer;

static HoloBucket *bucket_of(const HoloSurvey *survey)
{
    return holo_server_bucket(&survey->home->place.server, survey->home->place.role);
}

static void begin_file(Writer *writer, const HoloSurvey *survey, const HoloArchiveColumn *columns,
                       int column_count)
{
    writer->context =
        AllocSetContextCreate(CurrentMemoryContext, "holo exported file", ALLOCSET_DEFAULT_SIZES);
    writer->caller = MemoryContextSwitchTo(writer->context);
    HoloMemory *memory = holo_context_memory(writer->context);
    bool is_tail = writer->file.kind == HOLO_FILE_TAIL;
    writer->arena = holo_arena(memory);
    writer->column_count = column_count;
    writer->file.key =
        holo_new_key(&survey->home->place, is_tail ? "data" : "deletes", InvalidOid, ".parquet");
    writer->url = holo_bucket_url(bucket_of(survey), writer->file.key, &writer->arena);
    writer->archive =
        holo_archive_begin(bucket_of(survey), writer->file.key, columns, column_count,
                           MyBackendType == B_BG_WORKER ? 1 : holo_worker_limit(), memory);
    HoloType *types = palloc(column_count * sizeof *types);
    for (int column = 0; column < column_count; column++)
        types[column] = columns[column].held;
    writer->stage = holo_stage_create(memory, types, column_count);
}

static void write_group(Writer *writer)
{
    uint32 rows = holo_stage_rows(writer->stage);
    if (rows == 0)
        return;
    HoloVector *columns = HOLO_ARRAY(&writer->arena, HoloVector, writer->column_count);
    for (int column = 0; column < writer->column_count; column++)
        columns[column] = holo_stage_column(writer->stage, column);
    HoloBytes directory = holo_archive_add(writer->archive, columns, rows, &writer->arena);
    holo_iceberg_measure(&writer->metrics, directory, &writer->arena);
    holo_stage_clear(writer->stage);
}

static void add_rows(void *context, const HoloVector *columns, uint32 rows)
{
    Writer *writer = context;
    if (holo_stage_is_full(writer->stage) ||
        holo_stage_rows(writer->stage) + rows > HOLO_SEGMENT_ROWS)
        write_group(writer);
    holo_stage_add_vectors(writer->stage, columns, rows);
}

/* `data_url` is that of the file whose rows it deletes, or NULL. */
static void finish_file(Writer *writer, HoloFileSet *files, const char *data_url)
{
    write_group(writer);
    HoloIcebergListed *listed = &writer->file.listed;
    listed->content = data_url != NULL ? HOLO_ICEBERG_POSITION_DELETES : HOLO_ICEBERG_DATA;
    listed->sequence = files->export->commit.sequence;
    listed->rows = writer->metrics.rows;
    listed->size = holo_archive_finish(writer->archive);
    if (data_url != NULL)
        holo_iceberg_describe_deletes(listed, writer->url, data_url, &writer->arena);
    else
        holo_iceberg_describe_data(listed, writer->url, &writer->metrics, &writer->arena);
    holo_files_add(files, &writer->file);
    MemoryContextSwitchTo(writer->caller);
    MemoryContextDelete(writer->context);
}

/* Collects positions a vector at a time. */
typedef struct Deletes {
    Writer writer;
    HoloValue url;
    int64 positions[HOLO_VECTOR_ROWS];
    uint32 count;
} Deletes;

static void flush_positions(Deletes *deletes)
{
    CHECK_FOR_INTERRUPTS();
    HoloVector columns[] = {
        {.type = HOLO_BYTES,
         .count = deletes->count,
         .is_constant = true,
         .bytes = &deletes->url.bytes},
        {.type = HOLO_INT, .count = deletes->count, .ints = deletes->positions},
    };
    if (deletes->count > 0)
        add_rows(&deletes->writer, columns, deletes->count);
    deletes->count = 0;
}

static void delete_range(Deletes *deletes, uint64 first, uint64 end)
{
    for (uint64 position = first; position < end; position++) {
        deletes->positions[deletes->count++] = (int64)position;
        if (deletes->count == HOLO_VECTOR_ROWS)
            flush_positions(deletes);
    }
}

/* The rows between the parts are those of row groups that no part refers to any more. */
static void delete_hidden(Deletes *deletes, const Placed *parts, int count)
{
    uint64 next = 0;
    for (const Placed *placed = parts; placed < parts + count; placed++) {
        uint64 first = placed->stub->first_row;
        uint32 rows = placed->part->part->rows;
        delete_range(deletes, next, first);
        if (placed->part->hidden != NULL) {
            HOLO_FOR_EACH_BIT (row, placed->part->hidden, holo_words(rows))
                delete_range(deletes, first + row, first + Min(row + 1, rows));
        }
        next = first + rows;
    }
    delete_range(deletes, next, parts->stub->object_rows);
    flush_positions(deletes);
}

static uint64 visible_rows(const Placed *parts, int count)
{
    uint64 visible = 0;
    for (int index = 0; index < count; index++)
        visible += parts[index].piece.rows;
    return visible;
}

static void export_deletes(HoloFileSet *files, HoloSurvey *survey, const char *url,
                           const Placed *parts, int count)
{
    uint64 visible = visible_rows(parts, count);
    uint64 signature = holo_sign_text(visible + 1, url);
    if (visible == parts->stub->object_rows || holo_files_keep(files, signature))
        return;
    Deletes *deletes = palloc0(sizeof *deletes);
    deletes->writer.file = (HoloExportedFile){HOLO_FILE_DELETES, .signature = signature};
    deletes->url.bytes = holo_bytes_copy(&survey->arena, url, strlen(url));
    begin_file(&deletes->writer, survey, holo_iceberg_delete_columns,
               lengthof(holo_iceberg_delete_columns));
    delete_hidden(deletes, parts, count);
    finish_file(&deletes->writer, files, url);
    pfree(deletes);
}

/* `parts` are those of one object, in order. */
static void export_object(HoloFileSet *files, HoloSurvey *survey, const Placed *parts, int count)
{
    const HoloStub *stub = parts->stub;
    const char *url = holo_bucket_url(bucket_of(survey), stub->object.key, &survey->arena);
    HoloExportedFile file = {
        HOLO_FILE_PARTS,
        holo_sign_text(0, url),
        stub->object.key,
        {HOLO_ICEBERG_DATA, files->export->commit.sequence, stub->object_rows,
         .size = stub->object.size},
    };
    if (!holo_files_keep(files, file.signature)) {
        HoloIcebergMetrics metrics = {0};
        for (int index = 0; index < count; index++)
            holo_iceberg_measure(&metrics, parts[index].stub->directory, &survey->arena);
        holo_iceberg_describe_data(&file.listed, url, &metrics, &survey->arena);
        holo_files_add(files, &file);
    }
    export_deletes(files, survey, url, parts, count);
}

/* `pieces` has their numbers. The last piece is the memtable. */
static void export_tail(HoloFileSet *files, HoloSurvey *survey, List *pieces)
{
    uint64 signature = survey->shape;
    ListCell *cell;
    foreach (cell, pieces)
        HOLO_SIGN(signature, survey->pieces[lfirst_int(cell)]);
    if (pieces == NIL || survey->kept_count == 0 || holo_files_keep(files, signature))
        return;
    Writer writer = {.file = {HOLO_FILE_TAIL, .signature = signature}};
    begin_file(&writer, survey, survey->kept, survey->kept_count);
    foreach (cell, pieces)
        if (lfirst_int(cell) == survey->piece_count - 1)
            holo_survey_read_memtable(survey, add_rows, &writer);
        else
            holo_survey_read_part(survey, &survey->view.parts[lfirst_int(cell)], add_rows, &writer);
    finish_file(&writer, files, NULL);
}

/* The stub of a piece that other readers can read where it lies, or NULL. */
static const HoloStub *readable_stub(const HoloSurvey *survey, int piece)
{
    if (piece == survey->piece_count - 1 || !survey->view.parts[piece].part->data->is_stub)
        return NULL;
    const HoloStub *stub = holo_blob_stub(survey->view.parts[piece].part->data);
    bool shows = holo_same_server(&stub->server, &survey->home->place.server) &&
                 holo_archive_shows(stub->directory, survey->columns,
                                    RelationGetNumberOfAttributes(survey->relation));
    return shows ? stub : NULL;
}

static int compare_places(const void *left, const void *right)
{
    const HoloStub *one = ((const Placed *)left)->stub;
    const HoloStub *other = ((const Placed *)right)->stub;
    int order = strcmp(one->object.key, other->object.key);
    return order != 0 ? order
                      : (one->first_row > other->first_row) - (one->first_row < other->first_row);
}

void holo_export_home(HoloFileSet *files, HoloSurvey *survey)
{
    Placed *placed = palloc(survey->piece_count * sizeof *placed);
    int count = 0;
    List *tail = NIL;
    for (int piece = 0; piece < survey->piece_count; piece++) {
        CHECK_FOR_INTERRUPTS();
        const HoloStub *stub = readable_stub(survey, piece);
        if (stub != NULL)
            placed[count++] = (Placed){stub, &survey->view.parts[piece], survey->pieces[piece]};
        else if (survey->pieces[piece].rows > 0)
            tail = lappend_int(tail, piece);
    }
    qsort(placed, count, sizeof *placed, compare_places);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               strcmp(placed[end].stub->object.key, placed[first].stub->object.key) == 0)
            end++;
        /* The survey's signature omits empty pieces, so nothing would tell when such an object
         * goes. */
        if (visible_rows(placed + first, end - first) > 0)
            export_object(files, survey, placed + first, end - first);
    }
    export_tail(files, survey, tail);
}
