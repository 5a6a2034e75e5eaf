/* Reading a table's files past the buffer manager, from any thread. */
#pragma once

#include "postgres.h"

#include <sys/uio.h>

#include "utils/rel.h"

typedef struct HoloFile {
    Relation relation; /* for the backend's thread, while it has the table open */
    char *path;        /* NULL for a temporary table, whose pages are seldom on disk */
    uint64 identity;
} HoloFile;

/* The path lies in the current memory context. */
void holo_file_init(HoloFile *file, Relation relation);

/* Closes its descriptors. No thread may be reading it. */
void holo_file_close(const HoloFile *file);

/*
 * Reads pages, which must lie within one multiple of RELSEG_SIZE. Returns false on any failure.
 * What the file holds may be older than the buffers, or half written.
 */
bool holo_file_read(const HoloFile *file, BlockNumber block, uint32 page_count,
                    const struct iovec *pieces, int piece_count);
