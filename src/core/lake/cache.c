/*
 * An entry's file has a label, a checksum for each block, and the blocks. A checksum is seeded by
 * its block's name and place, is never zero, and is written after its block. So processes that
 * write the same entry at once write the same bytes, and a crash leaves only misses.
 */
#include "core/lake/cache.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/lake/cache_space.h"
#include "core/lake/disk.h"
#include "core/base/traffic.h"

/* It is part of every checksum, so files of another version are misses. */
#define FORMAT_VERSION 1

#define BLOCKS_AT_ONCE 64
#define SECONDS_BETWEEN_TOUCHES 10

typedef struct Label {
    uint64_t size;
    uint64_t digest;
    uint64_t checksum;
} Label;

typedef struct OpenFile {
    HoloCacheName name;
    int descriptor;
    bool is_open;
    bool is_stale; /* so it is closed when its last user is through */
    uint32_t users;
    uint64_t last_use;
    Label label; /* as it was when the file was opened */
} OpenFile;

static struct {
    pthread_mutex_t lock;
    OpenFile slots[HOLO_CACHE_OPEN_FILES];
    uint64_t clock;
    _Atomic bool has_any;
} open_files = {.lock = PTHREAD_MUTEX_INITIALIZER};

HoloCacheSettings holo_cache;

static EVP_MD *sha256;

static void find_sha256(void)
{
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

HoloCacheName holo_cache_name(const char *const *strings, const void *data, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sha256);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool succeeded = context != NULL && EVP_DigestInit_ex(context, sha256, NULL);
    for (; succeeded && *strings != NULL; strings++)
        succeeded = EVP_DigestUpdate(context, *strings, strlen(*strings) + 1);
    uint8_t digest[EVP_MAX_MD_SIZE];
    succeeded = succeeded && EVP_DigestUpdate(context, data, length) &&
                EVP_DigestFinal_ex(context, digest, NULL);
    EVP_MD_CTX_free(context);
    if (!succeeded)
        holo_raise(HOLO_OUT_OF_MEMORY, "OpenSSL could not compute a SHA-256 digest");
    HoloCacheName name;
    memcpy(&name, digest, sizeof name);
    return name;
}

static uint64_t block_count(uint64_t size)
{
    return (size + HOLO_CACHE_BLOCK - 1) / HOLO_CACHE_BLOCK;
}

static uint64_t place_of_checksum(uint64_t block)
{
    return sizeof(Label) + block * sizeof(uint64_t);
}

static uint64_t place_of_byte(const HoloCacheEntry *entry, uint64_t offset)
{
    return place_of_checksum(block_count(entry->size)) + offset;
}

static size_t block_length(const HoloCacheEntry *entry, uint64_t block)
{
    return HOLO_MIN(HOLO_CACHE_BLOCK, entry->size - block * HOLO_CACHE_BLOCK);
}

static uint64_t block_checksum(const HoloCacheEntry *entry, uint64_t block, const void *data)
{
    uint64_t seed = holo_hash_word(entry->name.words[0] + FORMAT_VERSION) ^ entry->digest;
    return holo_checksum(data, block_length(entry, block), seed + block) | 1;
}

static uint64_t label_checksum(const HoloCacheEntry *entry, const Label *label)
{
    return holo_checksum(label, offsetof(Label, checksum), entry->name.words[1] + FORMAT_VERSION) |
           1;
}

static bool open_file(const HoloCacheEntry *entry, OpenFile *file)
{
    HoloCachePath path;
    *file = (OpenFile){.name = entry->name, .is_open = true, .is_stale = true, .users = 1};
    file->descriptor =
        open(holo_cache_path(entry->object, &entry->name, &path), O_RDONLY | O_NOATIME | O_CLOEXEC);
    if (file->descriptor < 0)
        return false;
    if (pread(file->descriptor, &file->label, sizeof(Label), 0) != sizeof(Label))
        file->label = (Label){0};
    /* Eviction goes by the time of the last change. */
    struct stat status;
    if (fstat(file->descriptor, &status) == 0 &&
        time(NULL) - status.st_mtim.tv_sec >= SECONDS_BETWEEN_TOUCHES)
        futimens(file->descriptor, NULL);
    return true;
}

static OpenFile *find_open_file(HoloCacheName name)
{
    OpenFile *found = NULL;
    pthread_mutex_lock(&open_files.lock);
    for (OpenFile *slot = open_files.slots;
         found == NULL && slot < open_files.slots + HOLO_CACHE_OPEN_FILES; slot++)
        if (memcmp(&slot->name, &name, sizeof name) == 0 && slot->is_open && !slot->is_stale) {
            found = slot;
            found->users++;
            found->last_use = ++open_files.clock;
        }
    pthread_mutex_unlock(&open_files.lock);
    return found;
}

/* Moves a file to the slot that has been idle the longest, if any is idle. */
static OpenFile *keep_open(OpenFile *file)
{
    OpenFile *idlest = NULL;
    OpenFile displaced = {0};
    pthread_mutex_lock(&open_files.lock);
    for (OpenFile *slot = open_files.slots; slot < open_files.slots + HOLO_CACHE_OPEN_FILES; slot++)
        if (slot->users == 0 && (idlest == NULL || slot->last_use < idlest->last_use))
            idlest = slot;
    if (idlest != NULL) {
        displaced = *idlest;
        *idlest = *file;
        idlest->is_stale = false;
        idlest->last_use = ++open_files.clock;
        open_files.has_any = true;
    }
    pthread_mutex_unlock(&open_files.lock);
    if (displaced.is_open)
        close(displaced.descriptor);
    return idlest != NULL ? idlest : file;
}

/* NULL if there is no such file. The result may be `spare`. */
static OpenFile *acquire(const HoloCacheEntry *entry, OpenFile *spare)
{
    if (holo_cache.folder == NULL || holo_cache.size == 0)
        return NULL;
    OpenFile *file = find_open_file(entry->name);
    return file != NULL ? file : open_file(entry, spare) ? keep_open(spare) : NULL;
}

static void close_if_stale(OpenFile *file)
{
    if (file->is_open && file->is_stale && file->users == 0) {
        close(file->descriptor);
        *file = (OpenFile){0};
    }
}

/* After a miss the file is opened anew, since another may have taken its name. */
static bool release(OpenFile *file, bool was_hit)
{
    pthread_mutex_lock(&open_files.lock);
    file->users--;
    file->is_stale |= !was_hit;
    close_if_stale(file);
    pthread_mutex_unlock(&open_files.lock);
    return was_hit;
}

void holo_cache_close_files(void)
{
    if (!open_files.has_any)
        return;
    pthread_mutex_lock(&open_files.lock);
    for (int i = 0; i < HOLO_CACHE_OPEN_FILES; i++) {
        open_files.slots[i].is_stale = true;
        close_if_stale(&open_files.slots[i]);
    }
    open_files.has_any = false;
    pthread_mutex_unlock(&open_files.lock);
}

bool holo_cache_has(const HoloCacheEntry *entry, uint64_t offset, size_t length)
{
    OpenFile spare;
    OpenFile *file = acquire(entry, &spare);
    if (file == NULL)
        return false;
    bool has_all = true;
    uint64_t end = block_count(offset + length);
    for (uint64_t block = offset / HOLO_CACHE_BLOCK; has_all && block < end;
         block += BLOCKS_AT_ONCE) {
        uint64_t checksums[BLOCKS_AT_ONCE];
        size_t count = HOLO_MIN(end - block, BLOCKS_AT_ONCE);
        HoloDiskRead read = {place_of_checksum(block), count * sizeof *checksums, checksums};
        has_all = holo_disk_read(file->descriptor, &read, 1);
        for (size_t i = 0; has_all && i < count; i++)
            has_all = checksums[i] != 0;
    }
    return release(file, has_all);
}

/* Whole blocks go straight to their place. One that is wanted in part goes through a buffer. */
static bool read_blocks(const HoloCacheEntry *entry, int file, uint64_t start, uint64_t end,
                        char *to)
{
    uint64_t first = start / HOLO_CACHE_BLOCK;
    size_t count = block_count(end) - first;
    uint64_t checksums[BLOCKS_AT_ONCE];
    char *places[BLOCKS_AT_ONCE];
    _Alignas(64) char edges[2][HOLO_CACHE_BLOCK];
    HoloDiskRead reads[HOLO_MOST_DISK_READS] = {
        {place_of_checksum(first), count * sizeof *checksums, checksums}};
    HoloDiskRead *last = reads;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = (first + i) * HOLO_CACHE_BLOCK;
        size_t length = block_length(entry, first + i);
        bool is_whole = offset >= start && offset + length <= end;
        places[i] = is_whole ? to + (offset - start) : edges[i > 0];
        if (i > 0 && (char *)last->to + last->length == places[i])
            last->length += length;
        else
            *++last = (HoloDiskRead){place_of_byte(entry, offset), length, places[i]};
    }
    if (!holo_disk_read(file, reads, (unsigned)(last - reads) + 1))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (checksums[i] != block_checksum(entry, first + i, places[i]))
            return false;
        uint64_t offset = (first + i) * HOLO_CACHE_BLOCK;
        uint64_t from = HOLO_MAX(offset, start);
        if (places[i] == edges[i > 0])
            memcpy(to + (from - start), places[i] + (from - offset),
                   HOLO_MIN(offset + HOLO_CACHE_BLOCK, end) - from);
    }
    return true;
}

bool holo_cache_read(const HoloCacheEntry *entry, uint64_t offset, size_t length, void *to)
{
    OpenFile spare;
    OpenFile *file = acquire(entry, &spare);
    if (file == NULL)
        return false;
    bool is_hit = length <= entry->size && offset <= entry->size - length;
    for (uint64_t start = offset, end; is_hit && start < offset + length; start = end) {
        end = (start / HOLO_CACHE_BLOCK + BLOCKS_AT_ONCE) * HOLO_CACHE_BLOCK;
        end = HOLO_MIN(end, offset + length);
        is_hit = read_blocks(entry, file->descriptor, start, end, (char *)to + (start - offset));
    }
    if (is_hit) {
        holo_traffic.cache_hits++;
        holo_traffic.cache_bytes += length;
    }
    return release(file, is_hit);
}

static bool write_at(int file, const void *data, size_t length, uint64_t place)
{
    return pwrite(file, data, length, (off_t)place) == (ssize_t)length;
}

bool holo_cache_write(const HoloCacheEntry *entry, uint64_t offset, HoloBytes data)
{
    int file = holo_cache_open_to_write(entry, place_of_byte(entry, offset + data.length));
    if (file < 0)
        return false;
    bool is_kept = write_at(file, data.data, data.length, place_of_byte(entry, offset));
    uint64_t first = offset / HOLO_CACHE_BLOCK;
    uint64_t total = block_count(data.length);
    for (uint64_t done = 0; is_kept && done < total; done += BLOCKS_AT_ONCE) {
        uint64_t checksums[BLOCKS_AT_ONCE];
        size_t count = HOLO_MIN(total - done, BLOCKS_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            checksums[i] =
                block_checksum(entry, first + done + i, data.data + (done + i) * HOLO_CACHE_BLOCK);
        is_kept =
            write_at(file, checksums, count * sizeof *checksums, place_of_checksum(first + done));
    }
    return close(file) == 0 && is_kept;
}

bool holo_cache_write_label(const HoloCacheEntry *entry)
{
    int file = holo_cache_open_to_write(entry, sizeof(Label));
    if (file < 0)
        return false;
    Label label = {.size = entry->size, .digest = entry->digest};
    label.checksum = label_checksum(entry, &label);
    bool is_kept = write_at(file, &label, sizeof label, 0);
    return close(file) == 0 && is_kept;
}

bool holo_cache_read_label(HoloCacheEntry *entry)
{
    OpenFile spare;
    OpenFile *file = acquire(entry, &spare);
    if (file == NULL)
        return false;
    bool is_sound = file->label.checksum == label_checksum(entry, &file->label);
    if (is_sound) {
        entry->size = file->label.size;
        entry->digest = file->label.digest;
    }
    return release(file, is_sound);
}
