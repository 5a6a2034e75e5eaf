#include "core/exec/gate.h"

#include "core/base/threads.h"
#include "core/exec/steps.h"

typedef struct Witness {
    HoloRelay relay;
    bool is_open;
    _Atomic bool has_rows;
    HoloChunk **held; /* for each lane */
} Witness;

static void hold_first_chunk(void *argument, uint32_t lane, int worker HOLO_UNUSED)
{
    Witness *witness = argument;
    witness->held[lane] = holo_next(witness->relay.source, (int)lane);
    if (witness->held[lane] != NULL)
        witness->has_rows = true;
}

static void open_witness(HoloOperator *self)
{
    Witness *witness = (Witness *)self;
    if (witness->is_open)
        return;
    witness->is_open = true;
    holo_relay_open(self);
    do
        holo_run_each(self->lanes, (uint32_t)self->lanes, hold_first_chunk, witness);
    while (!witness->has_rows && holo_relay_advance(self));
    if (!witness->has_rows)
        self->lanes = 0;
}

static HoloChunk *next_of_witness(HoloOperator *self, int lane)
{
    Witness *witness = (Witness *)self;
    HoloChunk *held = witness->held[lane];
    witness->held[lane] = NULL;
    return held != NULL ? held : holo_next(witness->relay.source, lane);
}

static bool advance_witness(HoloOperator *self)
{
    return ((Witness *)self)->has_rows && holo_relay_advance(self);
}

HoloOperator *holo_witness_operator(HoloOperator *source)
{
    Witness *witness = holo_relay_create(sizeof *witness, source, next_of_witness);
    witness->relay.self.open = open_witness;
    witness->relay.self.advance = advance_witness;
    witness->relay.self.is_plain = false;
    witness->held =
        HOLO_ZEROS(holo_worker_arena(source->run, 0), HoloChunk *, source->run->workers);
    return &witness->relay.self;
}

typedef struct Gate {
    HoloRelay relay;
    Witness *witness;
} Gate;

static void open_gate(HoloOperator *self)
{
    Witness *witness = ((Gate *)self)->witness;
    holo_open(&witness->relay.self);
    if (witness->has_rows)
        holo_relay_open(self);
}

static HoloChunk *next_of_gate(HoloOperator *self, int lane)
{
    return holo_next(((Gate *)self)->relay.source, lane);
}

static bool advance_gate(HoloOperator *self)
{
    return ((Gate *)self)->witness->has_rows && holo_relay_advance(self);
}

HoloOperator *holo_gate_operator(HoloOperator *source, HoloOperator *witness)
{
    Gate *gate = holo_relay_create(sizeof *gate, source, next_of_gate);
    gate->relay.self.open = open_gate;
    gate->relay.self.advance = advance_gate;
    gate->relay.self.is_plain = false;
    gate->witness = (Witness *)witness;
    return &gate->relay.self;
}
