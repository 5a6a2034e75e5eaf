/* A temporary file of the host's, which any thread may append to and read. */
#pragma once

#include "core/base/memory.h"

typedef struct HoloTempFile {
    HoloCleanup cleanup;
    HoloMemory *memory;
    void *handle; /* the host's; NULL until the first write */
    int descriptor;
    _Atomic uint64_t used;
    _Atomic uint64_t granted; /* the size that the host has counted */
} HoloTempFile;

/* It costs nothing until it is written. It must last as long as `memory`, which removes it. */
static inline HoloTempFile holo_temp_file(HoloMemory *memory)
{
    return (HoloTempFile){.memory = memory};
}

/* Returns where the bytes went. */
uint64_t holo_temp_file_append(HoloTempFile *file, const void *data, size_t size);
void holo_temp_file_read(const HoloTempFile *file, uint64_t offset, void *data, size_t size);

/* Removes it early, for good. Host's thread only. */
void holo_temp_file_remove(HoloTempFile *file);
