#include "pg/store/deform.h"

#include "access/tupmacs.h"

#include "pg/store/reader.h"

/* What to do with one attribute of each tuple. */
typedef struct Step {
    int16 length;
    uint8 alignment;
    bool by_value;
    bool is_wanted;
    HoloDatumType type;
    const HoloValue *missing;
    void *elements;
    uint64 *nulls;
    bool has_nulls;
} Step;

struct HoloDeformer {
    const HoloTableColumn *columns;
    int column_count;
    Step *steps; /* up to the last wanted attribute */
    int step_count;

    /* In a tuple with no NULLs, the first wanted attribute or the first of no fixed place. */
    int first_step;
    uint32 first_offset;

    bool wants_ids;
    int64 *ids;
    HoloArena *arena;
    uint32 count;
};

static uint8 alignment_of(Form_pg_attribute attribute)
{
    return (uint8)att_align_nominal(1, attribute->attalign);
}

HoloDeformer *holo_deformer_create(TupleDesc descriptor, const HoloTableColumn *columns,
                                   int column_count)
{
    HoloDeformer *deformer = palloc0(sizeof *deformer);
    deformer->columns = columns;
    deformer->column_count = column_count;
    for (int i = 0; i < column_count; i++) {
        deformer->wants_ids |= columns[i].is_row_id;
        if (!columns[i].is_row_id)
            deformer->step_count = Max(deformer->step_count, (int)columns[i].stored + 1);
    }

    Step *steps = deformer->steps = palloc0(deformer->step_count * sizeof(Step));
    for (int i = 0; i < deformer->step_count; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        steps[i].length = attribute->attlen;
        steps[i].alignment = alignment_of(attribute);
        steps[i].by_value = attribute->attbyval;
    }
    for (const HoloTableColumn *column = columns; column < columns + column_count; column++) {
        if (column->is_row_id)
            continue;
        steps[column->stored].is_wanted = true;
        steps[column->stored].type = holo_column_type(TupleDescAttr(descriptor, column->stored));
        steps[column->stored].missing = column->missing;
    }
    for (const Step *step = steps;
         step < steps + deformer->step_count && !step->is_wanted && step->length > 0; step++) {
        deformer->first_step++;
        deformer->first_offset = TYPEALIGN(step->alignment, deformer->first_offset) + step->length;
    }
    return deformer;
}

void holo_deformer_start(HoloDeformer *deformer, uint32 capacity, HoloArena *arena)
{
    deformer->arena = arena;
    deformer->count = 0;
    if (deformer->wants_ids)
        deformer->ids = HOLO_ARRAY(arena, int64, capacity);
    for (Step *step = deformer->steps; step < deformer->steps + deformer->step_count; step++) {
        if (!step->is_wanted)
            continue;
        step->elements = holo_alloc(arena, capacity * holo_type_width(step->type.type));
        step->nulls = HOLO_ZEROS(arena, uint64, HOLO_VECTOR_WORDS);
        step->has_nulls = false;
    }
}

static void store_constant(Step *step, uint32 row, const HoloValue *value)
{
    HoloType type = step->type.type;
    holo_store_value(type, step->elements, row, value != NULL ? *value : holo_blank_value(type));
    if (value == NULL) {
        holo_set_bit(step->nulls, row);
        step->has_nulls = true;
    }
}

/* The commonest cases are handled in place, and must agree with holo_value_from_datum. */
static inline void store(HoloDeformer *deformer, Step *step, const char *data)
{
    HoloType type = step->type.type;
    uint32 row = deformer->count;
    if (type == HOLO_INT && step->length == sizeof(int64))
        ((int64 *)step->elements)[row] = *(const int64 *)data;
    else if (type == HOLO_INT && step->length == sizeof(int32))
        ((int64 *)step->elements)[row] = *(const int32 *)data;
    else if (type == HOLO_INT && step->length == sizeof(int16))
        ((int64 *)step->elements)[row] = *(const int16 *)data;
    else if (type == HOLO_BYTES && step->length == -1 && !VARATT_IS_EXTERNAL(data) &&
             !VARATT_IS_COMPRESSED(data))
        ((HoloBytes *)step->elements)[row] =
            holo_bytes_copy(deformer->arena, VARDATA_ANY(data), VARSIZE_ANY_EXHDR(data));
    else
        holo_store_value(type, step->elements, row,
                         holo_value_from_datum(step->type,
                                               fetch_att(data, step->by_value, step->length),
                                               deformer->arena));
}

void holo_deformer_add(HoloDeformer *deformer, HeapTupleHeader tuple, int64 row_id)
{
    const char *data = (const char *)tuple + tuple->t_hoff;
    const bits8 *present = tuple->t_infomask & HEAP_HASNULL ? tuple->t_bits : NULL;
    int stored = Min((int)HeapTupleHeaderGetNatts(tuple), deformer->step_count);
    int i = present == NULL ? deformer->first_step : 0;
    size_t offset = present == NULL ? deformer->first_offset : 0;

    for (; i < stored; i++) {
        Step *step = &deformer->steps[i];
        if (present != NULL && att_isnull(i, present)) {
            if (step->is_wanted)
                store_constant(step, deformer->count, NULL);
            continue;
        }

        /* A short varlena is not aligned, and padding is zero. */
        if (step->length != -1 || data[offset] == 0)
            offset = TYPEALIGN(step->alignment, offset);
        if (step->is_wanted)
            store(deformer, step, data + offset);
        offset = att_addlength_pointer(offset, step->length, data + offset);
    }
    for (; i < deformer->step_count; i++)
        if (deformer->steps[i].is_wanted)
            store_constant(&deformer->steps[i], deformer->count, deformer->steps[i].missing);

    if (deformer->wants_ids)
        deformer->ids[deformer->count] = row_id;
    deformer->count++;
}

void holo_deformer_finish(HoloDeformer *deformer, HoloVector *vectors)
{
    for (int i = 0; i < deformer->column_count; i++) {
        const HoloTableColumn *column = &deformer->columns[i];
        vectors[i] = (HoloVector){.type = column->type, .count = deformer->count};
        if (column->is_row_id) {
            vectors[i].ints = deformer->ids;
        } else {
            const Step *step = &deformer->steps[column->stored];
            vectors[i].values = step->elements;
            vectors[i].nulls = step->has_nulls ? step->nulls : NULL;
        }
        if (deformer->count > 0)
            holo_vector_measure(&vectors[i]);
    }
}
