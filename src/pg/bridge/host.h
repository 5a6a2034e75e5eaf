/* PostgreSQL as the core's host: errors, interrupts and memory. */
#pragma once

#include "postgres.h"

#include "core/base/memory.h"

/* Marks a symbol that PostgreSQL looks up by name. All others are hidden. */
#define HOLO_EXPORT __attribute__((visibility("default")))

/* Declares a function that SQL calls, in place of PG_FUNCTION_INFO_V1. */
#define HOLO_SQL_FUNCTION(name)                                                                    \
    extern HOLO_EXPORT Datum name(PG_FUNCTION_ARGS);                                               \
    extern HOLO_EXPORT const Pg_finfo_record *pg_finfo_##name(void);                               \
    PG_FUNCTION_INFO_V1(name)

void holo_host_init(void);

/* Finds a struct in shared memory, or makes it zeroed. For a shmem_startup_hook. */
void *holo_shared_struct(const char *name, size_t size);

/*
 * Memory that is freed when `context` is reset or deleted. The first counts toward the
 * server's and the role's budgets, and toward holo.max_memory with all else of the query whose
 * context is its parent. The second is for work whose size is bounded by design.
 */
HoloMemory *holo_query_memory(MemoryContext context);
HoloMemory *holo_context_memory(MemoryContext context);
