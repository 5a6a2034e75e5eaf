#include "pg/cold/export_survey.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "core/vector/decimal.h"
#include "pg/bridge/host.h"
#include "pg/store/batches.h"
#include "pg/store/reader.h"
#include "pg/store/scan.h"

static void describe_columns(HoloSurvey *survey)
{
    TupleDesc descriptor = RelationGetDescr(survey->relation);
    survey->columns = holo_export_columns(survey->relation, survey->home);
    survey->kept = palloc(descriptor->natts * sizeof *survey->kept);
    survey->sources = palloc(descriptor->natts * sizeof *survey->sources);
    for (int index = 0; index < descriptor->natts; index++) {
        const HoloArchiveColumn *column = &survey->columns[index];
        if (column->field_id == 0)
            continue;
        survey->kept[survey->kept_count] = *column;
        survey->sources[survey->kept_count++] =
            holo_table_column(descriptor, (AttrNumber)(index + 1), &survey->arena);
        const int32 facts[] = {column->field_id, column->type.kind, column->type.precision,
                               column->type.scale, column->has_default};
        survey->shape = holo_sign_text(HOLO_SIGN(survey->shape, facts), column->name);
    }
}

void holo_survey_read_memtable(HoloSurvey *survey, HoloRowsVisitor visitor, void *context)
{
    if (survey->view.memtable.count == 0)
        return;
    HoloArena scratch = holo_arena(survey->arena.memory);
    HoloBatches *batches =
        holo_batches_open(&survey->view, survey->sources, survey->kept_count, scratch.memory);
    for (HoloBatch *batch; (batch = holo_batches_next(batches)) != NULL;) {
        CHECK_FOR_INTERRUPTS();
        HoloSelection all;
        holo_select_all(&all, batch->count);
        HoloVector *vectors = HOLO_ARRAY(&scratch, HoloVector, survey->kept_count);
        for (int column = 0; column < survey->kept_count; column++) {
            HoloVector vector = batch->read(batch, column, &all, &scratch);
            vectors[column] = holo_vector_flatten(&vector, &scratch);
        }
        visitor(context, vectors, batch->count);
        holo_arena_reset(&scratch);
    }
    holo_batches_close(batches);
    holo_arena_free(&scratch);
}

/* A column that is newer than the part gets no reader. */
static HoloColumnReader **open_readers(const HoloSurvey *survey, const HoloPart *part,
                                       HoloArena *arena)
{
    HoloColumnReader **readers = HOLO_ZEROS(arena, HoloColumnReader *, survey->kept_count);
    HoloColumnReader *first = NULL;
    for (int column = 0; column < survey->kept_count; column++) {
        const HoloTableColumn *source = &survey->sources[column];
        const HoloSegment *segment = holo_part_column(part, source->stored, source->type);
        if (segment == NULL)
            continue;
        readers[column] = holo_column_reader_join(&first, arena);
        holo_column_reader_open(readers[column], segment, source->stored);
    }
    return readers;
}

void holo_survey_read_part(HoloSurvey *survey, const HoloViewPart *part, HoloRowsVisitor visitor,
                           void *context)
{
    HoloArena arena = holo_arena(survey->arena.memory);
    HoloArena scratch = holo_arena(survey->arena.memory);
    HoloColumnReader **readers = open_readers(survey, part->part, &arena);
    HoloVector *vectors = HOLO_ARRAY(&arena, HoloVector, survey->kept_count);
    for (uint32 index = 0; index < holo_part_vectors(part->part); index++) {
        CHECK_FOR_INTERRUPTS();
        HoloSelection rows;
        holo_part_select(part->part, index, part->hidden, &rows);
        if (rows.count == 0)
            continue;
        for (int column = 0; column < survey->kept_count; column++) {
            const HoloTableColumn *source = &survey->sources[column];
            HoloVector vector =
                readers[column] != NULL
                    ? holo_column_reader_read(readers[column], index, &rows, &scratch)
                    : holo_vector_constant(source->type, source->missing, rows.count, &scratch);
            vectors[column] = holo_vector_flatten(&vector, &scratch);
        }
        visitor(context, vectors, rows.count);
        holo_arena_reset(&scratch);
    }
    for (int column = 0; column < survey->kept_count; column++)
        if (readers[column] != NULL)
            holo_column_reader_close(readers[column]);
    holo_arena_free(&scratch);
    holo_arena_free(&arena);
}

static uint64 sign_value(uint64 signature, const HoloVector *vector, uint32 row, HoloArena *scratch)
{
    if (holo_vector_is_null(vector, row))
        return holo_hash_word(signature + 1);
    HoloValue value = holo_vector_value(vector, row);
    if (vector->type == HOLO_DECIMAL)
        value.bytes = holo_decimal_to_stored(value.decimal, scratch);
    else if (vector->type != HOLO_BYTES)
        return HOLO_SIGN(signature, value.integer);
    return holo_checksum(value.bytes.data, value.bytes.length, signature);
}

/* Row ids are reused, so the memtable is known by its values. */
static void sign_rows(void *context, const HoloVector *columns, uint32 rows)
{
    HoloSurvey *survey = context;
    HoloPiece *piece = &survey->pieces[survey->piece_count - 1];
    HoloArena scratch = holo_arena(survey->arena.memory);
    for (uint32 row = 0; row < rows; row++)
        for (int column = 0; column < survey->kept_count; column++)
            piece->id = (int64)sign_value((uint64)piece->id, &columns[column], row, &scratch);
    piece->rows += rows;
    holo_arena_free(&scratch);
}

static int64 count_visible(const HoloViewPart *part)
{
    int64 count = 0;
    for (uint32 index = 0; index < holo_part_vectors(part->part); index++) {
        HoloSelection rows;
        holo_part_select(part->part, index, part->hidden, &rows);
        count += rows.count;
    }
    return count;
}

/* A part's rows only ever go, so their number tells which they are. */
static void list_pieces(HoloSurvey *survey)
{
    const HoloView *view = &survey->view;
    survey->piece_count = (int)view->part_count + 1;
    survey->pieces = palloc0(survey->piece_count * sizeof *survey->pieces);
    for (uint32 index = 0; index < view->part_count; index++) {
        CHECK_FOR_INTERRUPTS();
        const HoloBlob *data = view->parts[index].part->data;
        if (data->is_stub || survey->home->is_whole)
            survey->pieces[index] = (HoloPiece){(int64)holo_hash_bytes(&data->id, sizeof data->id),
                                                count_visible(&view->parts[index])};
    }
    if (survey->home->is_whole)
        holo_survey_read_memtable(survey, sign_rows, survey);
    survey->signature = survey->shape;
    for (int index = 0; index < survey->piece_count; index++)
        if (survey->pieces[index].rows > 0)
            HOLO_SIGN(survey->signature, survey->pieces[index]);
}

HoloSurvey *holo_survey_open(const HoloHome *home, Snapshot snapshot)
{
    HoloSurvey *survey = palloc0(sizeof *survey);
    survey->home = home;
    survey->relation = table_open(home->relation, NoLock);
    survey->arena = holo_arena(holo_context_memory(CurrentMemoryContext));
    holo_view_open(&survey->view, holo_manifest_acquire(survey->relation), snapshot);
    describe_columns(survey);
    list_pieces(survey);
    return survey;
}

Datum holo_survey_array(const HoloSurvey *survey, bool of_rows)
{
    Datum *elements = palloc(survey->piece_count * sizeof *elements);
    for (int index = 0; index < survey->piece_count; index++)
        elements[index] =
            Int64GetDatum(of_rows ? survey->pieces[index].rows : survey->pieces[index].id);
    return PointerGetDatum(construct_array(elements, survey->piece_count, INT8OID, sizeof(int64),
                                           true, TYPALIGN_DOUBLE));
}

void holo_survey_close(HoloSurvey *survey)
{
    holo_view_close(&survey->view);
    table_close(survey->relation, NoLock);
    holo_arena_free(&survey->arena);
}
