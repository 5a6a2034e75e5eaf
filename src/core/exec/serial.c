#include "core/exec/serial.h"

typedef struct Serial {
    HoloOperator self;
    HoloOperator *source;
    int lane;

    /* For numbering. */
    HoloExprList outputs;
    uint32_t number_count;
    int64_t last_number;
    HoloChunk chunk;
    HoloVectorBatch batch;
} Serial;

static void open_serial(HoloOperator *self)
{
    holo_open(((Serial *)self)->source);
    self->lanes = 1;
}

static HoloChunk *next_serial(HoloOperator *self, int lane HOLO_UNUSED)
{
    Serial *serial = (Serial *)self;
    for (; serial->lane < serial->source->lanes; serial->lane++) {
        HoloChunk *chunk = holo_next(serial->source, serial->lane);
        if (chunk != NULL)
            return chunk;
    }
    return NULL;
}

static bool advance_serial(HoloOperator *self)
{
    ((Serial *)self)->lane = 0;
    return holo_advance(((Serial *)self)->source);
}

HoloOperator *holo_serial_operator(HoloOperator *source)
{
    Serial *serial = HOLO_NEW(holo_worker_arena(source->run, 0), Serial);
    serial->self = (HoloOperator){
        .open = open_serial, .next = next_serial, .advance = advance_serial, .run = source->run};
    serial->source = source;
    return &serial->self;
}

static HoloChunk *next_numbered(HoloOperator *self, int lane)
{
    Serial *serial = (Serial *)self;
    HoloChunk *input = next_serial(self, lane);
    if (input == NULL)
        return NULL;
    uint32_t count = input->rows.count;
    uint32_t width = serial->outputs.count;
    int64_t *numbers = HOLO_ARRAY(input->arena, int64_t, count);
    for (uint32_t row = 0; row < count; row++)
        numbers[row] = serial->last_number + row + 1;
    serial->last_number += count;

    HoloVector *columns = HOLO_ARRAY(input->arena, HoloVector, width + serial->number_count);
    memcpy(columns, holo_chunk_evaluate(input, serial->outputs), width * sizeof *columns);
    for (uint32_t i = 0; i < serial->number_count; i++)
        columns[width + i] = (HoloVector){.type = HOLO_INT, .count = count, .ints = numbers};
    serial->batch = holo_vector_batch(columns, count);
    holo_chunk_begin(&serial->chunk, &serial->batch.batch);
    return &serial->chunk;
}

HoloOperator *holo_row_number_operator(HoloOperator *source, HoloExprList outputs, uint32_t count)
{
    Serial *serial = (Serial *)holo_serial_operator(source);
    serial->self.next = next_numbered;
    serial->outputs = outputs;
    serial->number_count = count;
    serial->chunk.evaluator = holo_evaluator_create(holo_worker_arena(source->run, 0));
    return &serial->self;
}
