/* Budgeted memory. Every allocation raises when it fails, and none returns NULL. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* This many bytes past the end of any allocation may be read, but not written. */
#define HOLO_READ_SLACK 64

/* Owns the blocks of one query or load, and frees them together. Safe on threads. */
typedef struct HoloMemory HoloMemory;

/* Memory that queries share. Each leaves some of it free for the others. */
typedef struct HoloBudget {
    _Atomic size_t *used; /* NULL for no budget */
    size_t limit;
    size_t assured; /* what a query may hold even if others have taken everything */
} HoloBudget;

typedef struct HoloMemoryLimits {
    size_t own;               /* 0 for none */
    size_t overdraft;         /* past `own`, for what cannot spill */
    _Atomic size_t *own_used; /* if others count toward `own` too; otherwise NULL */
    HoloBudget role;
    HoloBudget total;
    _Atomic size_t *gauge; /* a further count, with no limit; or NULL */
} HoloMemoryLimits;

HoloMemory *holo_memory_create(HoloMemoryLimits limits);
void holo_memory_destroy(HoloMemory *memory);
size_t holo_memory_used(const HoloMemory *memory);
size_t holo_memory_peak(const HoloMemory *memory);

/* Frees something other than memory. It must not raise. */
typedef struct HoloCleanup {
    void (*run)(struct HoloCleanup *self);
    struct HoloCleanup *next;
} HoloCleanup;

/* Runs `cleanup` when the memory is destroyed, before its blocks go. It must last until then. */
void holo_memory_add_cleanup(HoloMemory *memory, HoloCleanup *cleanup);

/* The least of its limits; SIZE_MAX if it has no limit. */
size_t holo_memory_limit(const HoloMemory *memory);

/* How much more it should take just now. What cannot spill may get more than that. */
size_t holo_memory_room(const HoloMemory *memory);

/* A block is 64-byte aligned and not zeroed. Freeing NULL does nothing. */
void *holo_block_alloc(HoloMemory *memory, size_t size);
void holo_block_free(HoloMemory *memory, void *block);

/* A block that is reused for contents of varying size. Starts zeroed. */
typedef struct HoloBuffer {
    void *data;
    size_t capacity;
} HoloBuffer;

/* Makes room for `size` bytes and keeps the first `keep` of them. Returns the data. */
void *holo_buffer_reserve(HoloBuffer *buffer, HoloMemory *memory, size_t size, size_t keep);
void holo_buffer_free(HoloBuffer *buffer, HoloMemory *memory);

/* A bump allocator for one thread at a time. */
typedef struct HoloArena {
    HoloMemory *memory;
    char *next;
    char *end;
    struct HoloArenaBlock *blocks;
    size_t size; /* of all its blocks */
} HoloArena;

static inline HoloArena holo_arena(HoloMemory *memory)
{
    return (HoloArena){.memory = memory};
}

/* Forgets the contents, and keeps a block of moderate size for reuse. */
void holo_arena_reset(HoloArena *arena);
void holo_arena_free(HoloArena *arena);
void holo_arena_grow(HoloArena *arena, size_t size);

/* `alignment` is a power of two up to 64. */
static inline void *holo_alloc_aligned(HoloArena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (__builtin_expect(padding + size >= (uintptr_t)arena->end - (uintptr_t)arena->next, 0)) {
        holo_arena_grow(arena, size);
        padding = 0;
    }
    char *start = arena->next + padding;
    arena->next = start + size;
    return start;
}

/* Arrays start on a cache line, and smaller things on 16 bytes. */
static inline void *holo_alloc(HoloArena *arena, size_t size)
{
    return holo_alloc_aligned(arena, size, size >= 256 ? 64 : 16);
}

static inline void *holo_alloc_zero(HoloArena *arena, size_t size)
{
    return memset(holo_alloc(arena, size), 0, size);
}

/* One zeroed struct; an array that is not zeroed; an array that is. */
#define HOLO_NEW(arena, Type) ((Type *)holo_alloc_zero(arena, sizeof(Type)))
#define HOLO_ARRAY(arena, Type, count) ((Type *)holo_alloc(arena, sizeof(Type) * (size_t)(count)))
#define HOLO_ZEROS(arena, Type, count)                                                             \
    ((Type *)holo_alloc_zero(arena, sizeof(Type) * (size_t)(count)))
