/* What COPY does with a row once it is parsed: WHERE, routing, generated columns, constraints. */
#pragma once

#include "postgres.h"

#include "executor/execPartition.h"

#include "pg/load/sink.h"

typedef struct HoloLoad {
    CopyFromState copy;
    EState *estate;
    ModifyTableState *modify;
    ResultRelInfo *root;
    PartitionTupleRouting *routing;
    ExprState *filter;

    HoloMemory *memory;
    HoloArena arena;
    HoloCrew *crew;
    int workers;
    HoloSink *sink;

    /* The current row. `values` has those columns in the core's form that `is_converted` names. */
    TupleTableSlot *slot;
    HoloValue *values;
    bool *nulls;
    HoloArena row_arena;

    uint64 processed;
    uint64 excluded;
} HoloLoad;

/* They fire the statement's triggers. In between, errors carry COPY's context. */
void holo_load_begin(HoloLoad *load, CopyFromState copy, HoloConflictAction on_conflict);
void holo_load_end(HoloLoad *load);

/* Whether nothing but NOT NULL, and routing, stands between a parsed row and this table's stage. */
bool holo_load_only_stages(HoloLoad *load, ResultRelInfo *table);

/* Forgets the last row, and switches to the memory for the next. Returns the context it left. */
MemoryContext holo_load_start_row(HoloLoad *load);

/* Takes the row whose values are in the slot's arrays. `is_converted` may be NULL. */
void holo_load_take_row(HoloLoad *load, const bool *is_converted);

/* Takes a row from PostgreSQL's parser. Returns false at the end of the input. */
bool holo_load_parse_row(HoloLoad *load);

void holo_load_count_rows(HoloLoad *load, uint32 count);
