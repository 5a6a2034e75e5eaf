/* What holo needs of the buffer manager's insides. */
#pragma once

#include "postgres.h"

#include "storage/buf_internals.h"

/* ReadRecentBuffer counts no use, so the clock would evict the very pages that are most used. */
static inline void holo_buffer_count_use(Buffer buffer)
{
    if (BufferIsLocal(buffer))
        return;
    BufferDesc *descriptor = GetBufferDescriptor(buffer - 1);
    uint32 state = pg_atomic_read_u32(&descriptor->state);
    if (!(state & BM_LOCKED) && BUF_STATE_GET_USAGECOUNT(state) < BM_MAX_USAGE_COUNT)
        pg_atomic_compare_exchange_u32(&descriptor->state, &state, state + BUF_USAGECOUNT_ONE);
}

/* Has the CPU fetch what pinning and locking a shared buffer will change. */
static inline void holo_buffer_prefetch(Buffer buffer)
{
    __builtin_prefetch(GetBufferDescriptor(buffer - 1), 1);
}
