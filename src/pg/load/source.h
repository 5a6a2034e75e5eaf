/*
 * Reads a COPY's file, program or client ahead of PostgreSQL's parser, and gives that parser the
 * parts that it must see. The end of the input and any failure to read are left for it to find.
 */
#pragma once

#include "postgres.h"

#include "commands/copyfrom_internal.h"

#include "core/vector/value.h"

typedef struct HoloSource {
    CopyFromState copy;
    CopySource kind;
    bool is_exhausted;

    /* What the parser is to read next, and whether the source itself follows. */
    HoloBytes given;
    bool is_returned;
} HoloSource;

HoloSource holo_source(CopyFromState copy);

/* Takes back what the parser has read past the binary format's header. It lasts until a loan. */
HoloBytes holo_source_reclaim(HoloSource *source);

/* Waits for more input. Only a hint, since it cannot see into the buffers of stdio or TLS. */
bool holo_source_is_silent(const HoloSource *source, int milliseconds);

/* Stops short when it has caught up with the sender, but with `must_wait` reads at least a byte. */
size_t holo_source_read(HoloSource *source, char *to, size_t room, bool must_wait);

/* Whether the parser would read these whole lines of text with no look at what follows them. */
bool holo_source_can_lend(const HoloSource *source, HoloBytes lines);

/* Makes the lines the parser's next input; tells whether it has read exactly those. */
void holo_source_lend(HoloSource *source, HoloBytes lines);
bool holo_source_is_repaid(const HoloSource *source);

/* Leaves the rest of the input to the parser, starting with `unread`, which must last. */
void holo_source_return(HoloSource *source, StringInfo unread);

/* Call before each row that the parser reads, since an expression may have run another COPY. */
void holo_source_select(HoloSource *source);
