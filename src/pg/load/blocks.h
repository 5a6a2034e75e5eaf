/* Turns the blocks that the core has parsed into a COPY's rows. */
#pragma once

#include "core/csv/parser.h"
#include "pg/load/router.h"
#include "pg/load/source.h"

typedef struct HoloBlockTaker {
    HoloLoad *load;
    HoloSource *source;
    const HoloCsvFormat *format;
    int *column_of;         /* by field */
    HoloDatumType *type_of; /* by field */
    bool has_other_types;   /* that the core never converts */
    bool *is_converted;     /* by column, for the current row */
    uint64 lines_split;     /* how many PostgreSQL's parser was spared */

    /* One is set if finished lines need nothing more, and so can be staged many at a time. */
    HoloBin *bin;
    HoloRouter *router;
    HoloVector *vectors;                       /* by column */
    uint64 (*vector_nulls)[HOLO_VECTOR_WORDS]; /* by field */
} HoloBlockTaker;

void holo_block_taker_init(HoloBlockTaker *taker, HoloLoad *load, HoloSource *source,
                           const HoloCsvFormat *format);

/* Returns how much of the input it took. If that is not all, the rest is for PostgreSQL's parser.
 */
size_t holo_take_block(HoloBlockTaker *taker, HoloBytes input, const HoloCsvBlock *block);

/* Has PostgreSQL parse a line, and the header before it. False if it needs the rest as well. */
bool holo_take_unparsed(HoloBlockTaker *taker, HoloBytes lines);
