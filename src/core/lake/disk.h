/* Reading several pieces of a file with one system call, through io_uring where that is allowed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOLO_MOST_DISK_READS 4

typedef struct HoloDiskRead {
    uint64_t offset;
    size_t length;
    void *to;
} HoloDiskRead;

/* Returns whether all of them came whole. Safe on threads. */
bool holo_disk_read(int file, const HoloDiskRead *reads, unsigned count);

/* Makes this thread do as it would where io_uring is disabled. For tests. */
void holo_disk_avoid_ring(void);
