#include "core/base/temp_file.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/base/host.h"
#include "core/base/threads.h"

/* The host is asked for an eighth more than is needed, up to this, so that threads seldom wait. */
#define MOST_GRANTED_AHEAD ((uint64_t)16 << 20)

void holo_temp_file_remove(HoloTempFile *file)
{
    if (file->handle != NULL)
        holo_host.remove_temp_file(file->handle);
    file->handle = NULL;
}

static void clean_up(HoloCleanup *cleanup)
{
    holo_temp_file_remove((HoloTempFile *)cleanup);
}

static void grant_room(void *argument)
{
    HoloTempFile *file = argument;
    if (file->handle == NULL) {
        file->handle = holo_host.create_temp_file(&file->descriptor);
        file->cleanup.run = clean_up;
        holo_memory_add_cleanup(file->memory, &file->cleanup);
    }
    uint64_t size = file->used;
    if (size <= file->granted)
        return;
    size += HOLO_MIN(size / 8, MOST_GRANTED_AHEAD);
    holo_host.extend_temp_file(file->handle, size);
    file->granted = size;
}

/* Returns how many bytes a call moved. */
static size_t checked(ssize_t result, const char *verb)
{
    if (result > 0 || (result < 0 && errno == EINTR))
        return (size_t)HOLO_MAX(result, 0);
    if (result == 0)
        errno = EIO;
    holo_raise(errno == ENOSPC || errno == EDQUOT ? HOLO_DISK_FULL : HOLO_IO_ERROR,
               "could not %s a temporary file: %s", verb, strerror(errno));
}

uint64_t holo_temp_file_append(HoloTempFile *file, const void *data, size_t size)
{
    uint64_t offset = atomic_fetch_add(&file->used, size);
    if (offset + size > file->granted)
        holo_host_call(grant_room, file);
    for (size_t done = 0; done < size;)
        done += checked(pwrite(file->descriptor, (const char *)data + done, size - done,
                               (off_t)(offset + done)),
                        "write to");
    return offset;
}

void holo_temp_file_read(const HoloTempFile *file, uint64_t offset, void *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done += checked(
            pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done)),
            "read from");
}
