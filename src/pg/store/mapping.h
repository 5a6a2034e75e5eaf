/*
 * A table's files, mapped into the backend. A lookup by key reads a few bytes from each of some
 * pages, and through shared buffers or pread would pay for all of each.
 */
#pragma once

#include "postgres.h"

#include <signal.h>

#include "pg/store/file.h"

/*
 * How many reads of a mapping have failed. Such a read gives zeros, and nothing is mapped for the
 * backend afterwards. So whoever sees the count change must discard what was read, and read again.
 */
extern volatile sig_atomic_t holo_mapping_faults;

/*
 * A page as the file has it, which may be older than the buffers or half written; or NULL. It stays
 * mapped until the file is unmapped. On the backend's thread.
 */
const char *holo_mapped_page(const HoloFile *file, BlockNumber block);

void holo_unmap_file(const HoloFile *file);
