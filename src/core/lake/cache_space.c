/*
 * Writers add to a shared count before a file grows. The one that finds the cache full measures all
 * the files, and deletes the least recently used. A sparse file counts with its holes.
 */
#include "core/lake/cache_space.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/codec/stream.h"

#define DISK_BLOCK 4096
#define NAME_LENGTH 32
#define NAME_FORMAT "%016" PRIx64 "%016" PRIx64

/* Trimming goes this far below the limit, so that it is rare. */
#define SLACK_FRACTION 8

typedef struct File {
    uint64_t last_use;
    int64_t size;
    char path[2 * NAME_LENGTH + 2];
} File;

typedef struct Census {
    DIR *root;
    HoloOutput files;
    int64_t size;
} Census;

static int64_t space_for(int64_t size)
{
    return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

const char *holo_cache_path(HoloCacheName object, const HoloCacheName *name, HoloCachePath *path)
{
    int length = snprintf(path->text, sizeof path->text, "%.2000s/" NAME_FORMAT, holo_cache.folder,
                          object.words[0], object.words[1]);
    if (name != NULL)
        (void)snprintf(path->text + length, sizeof path->text - (size_t)length, "/" NAME_FORMAT,
                       name->words[0], name->words[1]);
    return path->text;
}

static DIR *open_folder(int parent, const char *name)
{
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (folder == NULL && descriptor >= 0)
        close(descriptor);
    return folder;
}

/* Names that the cache would not have made are left alone. */
static const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        if (strlen(entry->d_name) == NAME_LENGTH &&
            strspn(entry->d_name, "0123456789abcdef") == NAME_LENGTH)
            return entry->d_name;
    return NULL;
}

static void remove_folder(int parent, const char *name)
{
    DIR *folder = open_folder(parent, name);
    if (folder == NULL)
        return;
    for (const char *file; (file = next_name(folder)) != NULL;)
        unlinkat(dirfd(folder), file, 0);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

typedef struct Visit {
    Census *census;
    const char *name;
    DIR *folder;
} Visit;

static void count_files(void *argument)
{
    const Visit *visit = argument;
    for (const char *name; (name = next_name(visit->folder)) != NULL;) {
        struct stat status;
        if (fstatat(dirfd(visit->folder), name, &status, 0) != 0)
            continue;
        File file = {
            .last_use =
                (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec,
            .size = space_for(status.st_size),
        };
        (void)snprintf(file.path, sizeof file.path, "%.32s/%.32s", visit->name, name);
        holo_put_bytes(&visit->census->files, &file, sizeof file);
        visit->census->size += file.size;
    }
}

static int compare_last_uses(const void *left_file, const void *right_file)
{
    uint64_t left = ((const File *)left_file)->last_use;
    uint64_t right = ((const File *)right_file)->last_use;
    return (left > right) - (left < right);
}

static bool take_census(Census *census)
{
    for (const char *name; (name = next_name(census->root)) != NULL;) {
        Visit visit = {census, name, open_folder(dirfd(census->root), name)};
        if (visit.folder == NULL)
            continue;
        size_t before = census->files.size;
        HoloStatus status;
        bool succeeded = holo_catch(count_files, &visit, &status);
        closedir(visit.folder);
        if (!succeeded)
            return false;
        if (census->files.size > before || unlinkat(dirfd(census->root), name, AT_REMOVEDIR) != 0)
            census->size += DISK_BLOCK;
    }
    return true;
}

static void evict(Census *census, int64_t target)
{
    File *files = census->files.buffer.data;
    size_t count = census->files.size / sizeof *files;
    if (count > 0)
        qsort(files, count, sizeof *files, compare_last_uses);
    for (size_t i = 0; i < count && census->size > target; i++) {
        unlinkat(dirfd(census->root), files[i].path, 0);
        census->size -= files[i].size;
        files[i].path[NAME_LENGTH] = '\0';
        if (unlinkat(dirfd(census->root), files[i].path, AT_REMOVEDIR) == 0)
            census->size -= DISK_BLOCK;
    }
}

static void create_memory(void *census)
{
    ((Census *)census)->files.memory = holo_memory_create((HoloMemoryLimits){0});
}

/* Does nothing while another is at it, but waits for the first census. */
static void make_room(int64_t wanted)
{
    Census census = {.root = open_folder(AT_FDCWD, holo_cache.folder)};
    HoloStatus status;
    if (census.root == NULL)
        return;
    if (flock(dirfd(census.root), LOCK_EX | (holo_cache.state->is_measured ? LOCK_NB : 0)) == 0 &&
        holo_catch(create_memory, &census, &status)) {
        int64_t limit = (int64_t)holo_cache.size;
        int64_t before = holo_cache.state->used;
        if (take_census(&census)) {
            int64_t target = limit - limit / SLACK_FRACTION - wanted;
            evict(&census, census.size > target ? target : census.size);
            holo_cache.state->used += census.size - before;
            holo_cache.state->is_measured = true;
        }
        holo_memory_destroy(census.files.memory);
    }
    closedir(census.root);
}

static bool try_reserve(int64_t size)
{
    HoloCacheState *state = holo_cache.state;
    int64_t used = state->used;
    while (state->is_measured && used + size <= (int64_t)holo_cache.size)
        if (atomic_compare_exchange_weak(&state->used, &used, used + size))
            return true;
    return false;
}

static bool reserve(int64_t size)
{
    if (try_reserve(size))
        return true;
    mkdir(holo_cache.folder, 0777);
    make_room(size);
    return try_reserve(size);
}

int holo_cache_open_to_write(const HoloCacheEntry *entry, uint64_t end)
{
    if (holo_cache.folder == NULL || end > holo_cache.size / 2)
        return -1;
    HoloCachePath path;
    HoloCachePath folder;
    holo_cache_path(entry->object, &entry->name, &path);
    struct stat status;
    int file = open(path.text, O_WRONLY | O_CLOEXEC);
    int64_t growth = space_for((int64_t)end);
    if (file >= 0 && fstat(file, &status) == 0)
        growth -= space_for(status.st_size);
    /* The folder may be new too. The next census gives back what was too much. */
    if (growth > 0 && !reserve(growth + (file < 0 ? DISK_BLOCK : 0))) {
        if (file >= 0)
            close(file);
        return -1;
    }
    if (file < 0)
        file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file >= 0)
        return file;
    mkdir(holo_cache.folder, 0777);
    mkdir(holo_cache_path(entry->object, NULL, &folder), 0777);
    return open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

void holo_cache_forget(HoloCacheName object)
{
    HoloCachePath path;
    if (holo_cache.folder != NULL)
        remove_folder(AT_FDCWD, holo_cache_path(object, NULL, &path));
}

void holo_cache_clear(void)
{
    for (size_t i = 0; i < HOLO_CACHE_USE_SLOTS; i++)
        atomic_store_explicit(&holo_cache.state->uses[i], 0, memory_order_relaxed);
    DIR *root = open_folder(AT_FDCWD, holo_cache.folder);
    if (root == NULL)
        return;
    for (const char *name; (name = next_name(root)) != NULL;)
        remove_folder(dirfd(root), name);
    closedir(root);
    make_room(0);
}

void holo_cache_trim(void)
{
    const HoloCacheState *state = holo_cache.state;
    if (holo_cache.folder != NULL &&
        (!state->is_measured || state->used > (int64_t)holo_cache.size))
        make_room(0);
}
