#include "pg/store/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "storage/fd.h"

#include "pg/compat/store.h"

#define DESCRIPTOR_COUNT 16

typedef struct Descriptor {
    uint64 identity; /* 0 if it is closed */
    uint32 file_number;
    int fd;
    int readers;
} Descriptor;

static Descriptor descriptors[DESCRIPTOR_COUNT];
static int next_victim;
static pthread_mutex_t descriptors_lock = PTHREAD_MUTEX_INITIALIZER;

void holo_file_init(HoloFile *file, Relation relation)
{
    static uint64 last_identity;
    for (int i = 0; last_identity == 0 && i < DESCRIPTOR_COUNT; i++)
        ReserveExternalFD();
    file->relation = relation;
    file->path = RelationUsesLocalBuffers(relation) ? NULL : holo_main_fork_path(relation);
    file->identity = ++last_identity;
}

static void close_descriptor(Descriptor *descriptor)
{
    if (descriptor->identity != 0)
        close(descriptor->fd);
    descriptor->identity = 0;
}

void holo_file_close(const HoloFile *file)
{
    pthread_mutex_lock(&descriptors_lock);
    for (int i = 0; i < DESCRIPTOR_COUNT; i++)
        if (descriptors[i].identity == file->identity)
            close_descriptor(&descriptors[i]);
    pthread_mutex_unlock(&descriptors_lock);
}

static int open_file(const HoloFile *file, uint32 file_number)
{
    char path[MAXPGPATH];
    if (file_number == 0)
        strlcpy(path, file->path, sizeof path);
    else
        snprintf(path, sizeof path, "%s.%u", file->path, file_number);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* NULL if the file cannot be opened, or every descriptor is in use. */
static Descriptor *find_descriptor(const HoloFile *file, uint32 file_number)
{
    for (int i = 0; i < DESCRIPTOR_COUNT; i++)
        if (descriptors[i].identity == file->identity && descriptors[i].file_number == file_number)
            return &descriptors[i];

    for (int i = 0; i < DESCRIPTOR_COUNT; i++) {
        Descriptor *victim = &descriptors[next_victim];
        next_victim = (next_victim + 1) % DESCRIPTOR_COUNT;
        if (victim->readers > 0)
            continue;
        close_descriptor(victim);
        int fd = open_file(file, file_number);
        if (fd < 0)
            return NULL;
        *victim = (Descriptor){file->identity, file_number, fd, 0};
        return victim;
    }
    return NULL;
}

bool holo_file_read(const HoloFile *file, BlockNumber block, uint32 page_count,
                    const struct iovec *pieces, int piece_count)
{
    if (file->path == NULL)
        return false;
    pthread_mutex_lock(&descriptors_lock);
    Descriptor *descriptor = find_descriptor(file, block / RELSEG_SIZE);
    if (descriptor != NULL)
        descriptor->readers++;
    pthread_mutex_unlock(&descriptors_lock);
    if (descriptor == NULL)
        return false;

    ssize_t got =
        preadv(descriptor->fd, pieces, piece_count, (off_t)(block % RELSEG_SIZE) * BLCKSZ);

    pthread_mutex_lock(&descriptors_lock);
    descriptor->readers--;
    pthread_mutex_unlock(&descriptors_lock);
    return got == (ssize_t)page_count * BLCKSZ;
}
