#include "core/base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/bits.h"
#include "core/base/error.h"

#define HUGE_PAGE ((size_t)2 << 20)
#define SMALLEST_BLOCK ((size_t)256)
#define LARGEST_BLOCK ((size_t)1 << 44)
#define SIZE_CLASSES (4 * 46)

/* Freed blocks that a process keeps, since faulting pages in costs more than most queries. */
#define SPARE_BYTES ((size_t)32 << 20)

#define FIRST_ARENA_BLOCK ((size_t)32 << 10)
#define LAST_ARENA_BLOCK ((size_t)4 << 20)

/* Under a tight limit, blocks stay small enough for their unused ends not to matter. */
#define ARENAS_PER_LIMIT 64

/* A query may hold this many times what it leaves free of a shared budget. */
#define HELD_PER_FREE 7

/* Spare blocks would hide overruns and stale pointers from the sanitizer. */
#if defined(__SANITIZE_ADDRESS__)
#define KEEPS_SPARES false
#else
#define KEEPS_SPARES true
#endif

typedef struct Block {
    _Alignas(64) struct Block *next;
    struct Block *previous;
    size_t size; /* of its class, with this header and the slack */
} Block;

#define BLOCK_OVERHEAD (sizeof(Block) + HOLO_READ_SLACK)

struct HoloMemory {
    pthread_mutex_t lock;
    HoloMemoryLimits limits;
    Block *blocks;
    HoloCleanup *cleanups;
    _Atomic size_t used;
    size_t peak;
};

typedef struct HoloArenaBlock {
    _Alignas(64) struct HoloArenaBlock *next;
    size_t size;
} HoloArenaBlock;

static struct {
    pthread_mutex_t lock;
    Block *by_class[SIZE_CLASSES];
    size_t bytes;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Four classes for each power of two, and whole huge pages unless the limit is tight. */
static size_t round_to_class(size_t size, size_t limit)
{
    size = HOLO_MAX(size, SMALLEST_BLOCK);
    size_t step = (size_t)1 << (holo_bit_width(size - 1) - 3);
    if (size > HUGE_PAGE && limit / ARENAS_PER_LIMIT >= HUGE_PAGE)
        step = HOLO_MAX(step, HUGE_PAGE);
    return (size + step - 1) & ~(step - 1);
}

static Block **spare_list(size_t class_size)
{
    unsigned width = 64 - (unsigned)__builtin_clzll(class_size);
    return &spares.by_class[4 * (size_t)width + ((class_size >> (width - 3)) & 3)];
}

static void *map_huge_pages(size_t size)
{
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)start & (HUGE_PAGE - 1);
    if (lead > 0)
        munmap(start, lead);
    munmap(start + lead + size, HUGE_PAGE - lead);
    madvise(start + lead, size, MADV_HUGEPAGE);
    return start + lead;
}

static void discard_block(Block *block)
{
    if (block->size >= HUGE_PAGE)
        munmap(block, block->size);
    else
        free(block);
}

/* With the lock held. The largest go first. */
static void trim_spares(size_t most)
{
    for (Block **list = spares.by_class + SIZE_CLASSES - 1; spares.bytes > most;) {
        Block *block = *list;
        if (block == NULL) {
            list--;
            continue;
        }
        *list = block->next;
        spares.bytes -= block->size;
        discard_block(block);
    }
}

/* Spare blocks stay within `room`, so that a limit bounds what the process holds. */
static Block *obtain_block(size_t size, size_t room)
{
    pthread_mutex_lock(&spares.lock);
    Block **list = spare_list(size);
    Block *block = *list;
    if (block != NULL) {
        *list = block->next;
        spares.bytes -= size;
    }
    trim_spares(room);
    pthread_mutex_unlock(&spares.lock);
    if (block == NULL)
        block = size >= HUGE_PAGE ? map_huge_pages(size) : aligned_alloc(64, size);
    return block;
}

static void release_block(Block *block)
{
    size_t size = block->size;
    pthread_mutex_lock(&spares.lock);
    /* Large blocks leave a part of the allowance to the small ones, which every query needs. */
    size_t allowance = size >= HUGE_PAGE ? SPARE_BYTES / 4 * 3 : SPARE_BYTES;
    bool kept = KEEPS_SPARES && spares.bytes + size <= allowance;
    if (kept) {
        Block **list = spare_list(size);
        block->next = *list;
        *list = block;
        spares.bytes += size;
    }
    pthread_mutex_unlock(&spares.lock);
    if (!kept)
        discard_block(block);
}

/* Returns the new count. A refund adds the size's negative. */
static size_t add_to(_Atomic size_t *count, size_t size)
{
    return count != NULL ? atomic_fetch_add(count, size) + size : 0;
}

static void refund(HoloMemory *memory, size_t size)
{
    const HoloMemoryLimits *limits = &memory->limits;
    memory->used -= size;
    add_to(limits->own_used, -size);
    add_to(limits->role.used, -size);
    add_to(limits->total.used, -size);
    add_to(limits->gauge, -size);
}

static size_t room_under(size_t limit, size_t used)
{
    return limit > used ? limit - used : 0;
}

/* Returns whether the query, which now holds `held`, is still within the budget. */
static bool charge_budget(const HoloBudget *budget, size_t size, size_t held)
{
    size_t left = room_under(budget->limit, add_to(budget->used, size));
    return budget->used == NULL || held <= budget->assured || held <= HELD_PER_FREE * left;
}

static void charge(HoloMemory *memory, size_t size)
{
    const HoloMemoryLimits *limits = &memory->limits;
    size_t held = add_to(&memory->used, size);
    if (limits->own_used != NULL)
        held = add_to(limits->own_used, size);
    add_to(limits->gauge, size);
    bool fits_role = charge_budget(&limits->role, size, held);
    bool fits_total = charge_budget(&limits->total, size, held);
    HoloCode code = limits->own != 0 && held > limits->own + limits->overdraft
                        ? HOLO_QUERY_MEMORY_LIMIT
                    : !fits_role  ? HOLO_ROLE_MEMORY_LIMIT
                    : !fits_total ? HOLO_TOTAL_MEMORY_LIMIT
                                  : HOLO_OK;
    if (code != HOLO_OK) {
        refund(memory, size);
        holo_raise(code, "It holds %zu kB and needs %zu kB more.", (held - size) >> 10,
                   (size + 1023) >> 10);
    }
}

HoloMemory *holo_memory_create(HoloMemoryLimits limits)
{
    HoloMemory *memory = calloc(1, sizeof *memory);
    if (memory == NULL)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
    pthread_mutex_init(&memory->lock, NULL);
    memory->limits = limits;
    return memory;
}

void holo_memory_add_cleanup(HoloMemory *memory, HoloCleanup *cleanup)
{
    pthread_mutex_lock(&memory->lock);
    cleanup->next = memory->cleanups;
    memory->cleanups = cleanup;
    pthread_mutex_unlock(&memory->lock);
}

void holo_memory_destroy(HoloMemory *memory)
{
    for (HoloCleanup *cleanup = memory->cleanups; cleanup != NULL; cleanup = cleanup->next)
        cleanup->run(cleanup);
    for (Block *block = memory->blocks, *next; block != NULL; block = next) {
        next = block->next;
        release_block(block);
    }
    refund(memory, memory->used);
    pthread_mutex_destroy(&memory->lock);
    free(memory);
}

size_t holo_memory_used(const HoloMemory *memory)
{
    return memory->used;
}

size_t holo_memory_peak(const HoloMemory *memory)
{
    return memory->peak;
}

size_t holo_memory_limit(const HoloMemory *memory)
{
    const HoloMemoryLimits *limits = &memory->limits;
    size_t own = limits->own != 0 ? limits->own : SIZE_MAX;
    size_t role = limits->role.used != NULL ? limits->role.limit : SIZE_MAX;
    size_t total = limits->total.used != NULL ? limits->total.limit : SIZE_MAX;
    return HOLO_MIN(own, HOLO_MIN(role, total));
}

/* What is assured is left out, so that whatever can spill does so first. */
static size_t room_in_budget(const HoloBudget *budget, size_t held)
{
    if (budget->used == NULL)
        return SIZE_MAX;
    size_t left = room_under(budget->limit, *budget->used);
    return room_under(HELD_PER_FREE * left, held) / (HELD_PER_FREE + 1);
}

size_t holo_memory_room(const HoloMemory *memory)
{
    const HoloMemoryLimits *limits = &memory->limits;
    size_t held = limits->own_used != NULL ? *limits->own_used : memory->used;
    size_t own = room_under(limits->own != 0 ? limits->own : SIZE_MAX, held);
    size_t role = room_in_budget(&limits->role, held);
    size_t total = room_in_budget(&limits->total, held);
    return HOLO_MIN(own, HOLO_MIN(role, total));
}

void *holo_block_alloc(HoloMemory *memory, size_t size)
{
    if (size > LARGEST_BLOCK)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory on a request of %zu bytes", size);
    size_t class_size = round_to_class(size + BLOCK_OVERHEAD, holo_memory_limit(memory));
    charge(memory, class_size);
    Block *block = obtain_block(class_size, holo_memory_room(memory));
    if (block == NULL) {
        refund(memory, class_size);
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory on a request of %zu bytes", size);
    }

    pthread_mutex_lock(&memory->lock);
    *block = (Block){.next = memory->blocks, .size = class_size};
    if (block->next != NULL)
        block->next->previous = block;
    memory->blocks = block;
    size_t used = memory->used;
    memory->peak = HOLO_MAX(memory->peak, used);
    pthread_mutex_unlock(&memory->lock);
    return block + 1;
}

void holo_block_free(HoloMemory *memory, void *data)
{
    if (data == NULL)
        return;
    Block *block = (Block *)data - 1;
    pthread_mutex_lock(&memory->lock);
    *(block->previous != NULL ? &block->previous->next : &memory->blocks) = block->next;
    if (block->next != NULL)
        block->next->previous = block->previous;
    pthread_mutex_unlock(&memory->lock);
    refund(memory, block->size);
    release_block(block);
}

static size_t block_capacity(const void *data)
{
    return ((const Block *)data - 1)->size - BLOCK_OVERHEAD;
}

void *holo_buffer_reserve(HoloBuffer *buffer, HoloMemory *memory, size_t size, size_t keep)
{
    if (buffer->data != NULL && size <= buffer->capacity)
        return buffer->data;
    void *data = holo_block_alloc(memory, HOLO_MAX(size, buffer->capacity * 2));
    if (buffer->data != NULL)
        memcpy(data, buffer->data, keep);
    holo_block_free(memory, buffer->data);
    *buffer = (HoloBuffer){data, block_capacity(data)};
    return data;
}

void holo_buffer_free(HoloBuffer *buffer, HoloMemory *memory)
{
    holo_block_free(memory, buffer->data);
    *buffer = (HoloBuffer){0};
}

static void use_arena_block(HoloArena *arena, HoloArenaBlock *block)
{
    block->next = arena->blocks;
    arena->blocks = block;
    arena->size += block->size;
    arena->next = (char *)(block + 1);
    arena->end = (char *)block + block->size - BLOCK_OVERHEAD;
}

void holo_arena_grow(HoloArena *arena, size_t size)
{
    /* Each block is larger than all before it, so a reset arena soon needs only its newest. */
    size_t usual = (size_t)1 << holo_bit_width(arena->size);
    size_t largest =
        HOLO_MIN(LAST_ARENA_BLOCK, holo_memory_limit(arena->memory) / ARENAS_PER_LIMIT);
    usual = HOLO_MAX(HOLO_MIN(usual, largest), FIRST_ARENA_BLOCK);
    size_t needed = HOLO_MIN(size, LARGEST_BLOCK) + sizeof(HoloArenaBlock) + 1;
    HoloArenaBlock *block =
        holo_block_alloc(arena->memory, HOLO_MAX(needed, usual - BLOCK_OVERHEAD));
    block->size = block_capacity(block) + BLOCK_OVERHEAD;
    use_arena_block(arena, block);
}

void holo_arena_free(HoloArena *arena)
{
    for (HoloArenaBlock *block = arena->blocks, *next; block != NULL; block = next) {
        next = block->next;
        holo_block_free(arena->memory, block);
    }
    *arena = holo_arena(arena->memory);
}

void holo_arena_reset(HoloArena *arena)
{
    HoloArenaBlock *newest = arena->blocks;
    bool keeps_newest = KEEPS_SPARES && newest != NULL && newest->size <= LAST_ARENA_BLOCK;
    if (keeps_newest)
        arena->blocks = newest->next;
    holo_arena_free(arena);
    if (keeps_newest)
        use_arena_block(arena, newest);
}
