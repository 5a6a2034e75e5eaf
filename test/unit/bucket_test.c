/* Buckets under a folder, and the cache. test/tap/stores.pl has S3. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/base/print.h"
#include "core/lake/cache_space.h"
#include "core/lake/disk.h"
#include "core/lake/site.h"
#include "unit/check.h"

static char top[] = "/tmp/holo-bucket.XXXXXX";
static HoloArena arena;
static HoloBucket *bucket;
static uint64_t random_state = 1;

static const char *path_of(const char *name)
{
    return holo_print(&arena, "%s/%s", top, name);
}

static void look_up(HoloBucket *self, void *unused HOLO_UNUSED)
{
    const char *endpoint = holo_print(&arena, "file://%s/new/root", top);
    holo_bucket_configure(self, &(HoloSiteOptions){endpoint, "", "", "", "", "", "", "", 1});
}

static void put(void *key)
{
    holo_bucket_put(bucket, key, (HoloBytes){key, strlen(key)});
}

static void find(void *key)
{
    holo_bucket_find(bucket, key, &arena, &(HoloObject){0});
}

static void list(void *prefix)
{
    holo_bucket_list(bucket, prefix, &arena, &(HoloObject *){0});
}

static void delete_key(void *key)
{
    holo_bucket_delete(bucket, &(const char *){key}, 1);
}

static void take_url(void *url)
{
    holo_bucket_key(bucket, url, &arena);
}

static void read_byte(void *object)
{
    holo_object_read(object, (HoloByteRange){2, 1}, &(char){0});
}

static HoloCode failure_of(HoloTask task, const void *argument)
{
    HoloStatus status;
    return holo_catch(task, (void *)argument, &status) ? HOLO_OK : status.code;
}

static bool lists(const char *prefix, const char *expected)
{
    HoloObject *objects;
    const char *keys = "";
    for (size_t i = 0, count = holo_bucket_list(bucket, prefix, &arena, &objects); i < count; i++)
        keys = holo_print(&arena, "%s%s ", keys, objects[i].key);
    return strcmp(keys, expected) == 0;
}

static void test_objects(void)
{
    CHECK(lists("", ""));
    put("a/b/c");
    put("a/bc");
    put("a.b");
    CHECK(lists("", "a.b a/b/c a/bc ") && lists("a/b", "a/b/c a/bc ") && lists("a/b/", "a/b/c "));
    CHECK(lists("a.b/", "") && !holo_bucket_find(bucket, "a/b", &arena, &(HoloObject){0}));

    HoloObject object;
    char text[3] = {0};
    CHECK(holo_bucket_find(bucket, "a/bc", &arena, &object) && object.size == 4);
    holo_object_read(&object, (HoloByteRange){2, 2}, text);
    CHECK(strcmp(text, "bc") == 0);
    CHECK(failure_of(read_byte, &(HoloObject){bucket, "a/bc", 2, "", 0}) == HOLO_CORRUPT);
    CHECK(failure_of(read_byte, &(HoloObject){bucket, "a/bc", 9, "", 0}) == HOLO_CORRUPT);
    put("a/bc");
    CHECK(failure_of(read_byte, &object) == HOLO_CHANGED);
    delete_key("a/bc");
    delete_key("a/bc");
    CHECK(failure_of(read_byte, &object) == HOLO_NOT_FOUND);
    CHECK(strcmp(holo_bucket_key(bucket, holo_bucket_url(bucket, "k", &arena), &arena), "k") == 0);
}

static void test_confinement(void)
{
    CHECK(mkdir(path_of("outside"), 0700) == 0 && close(creat(path_of("outside/f"), 0600)) == 0);
    CHECK(symlink(path_of("outside"), path_of("new/root/folder")) == 0);
    CHECK(symlink(path_of("outside/f"), path_of("new/root/file")) == 0);
    const HoloTask tasks[] = {put, find, list, delete_key};
    const char *const keys[] = {
        "../../outside/f", "a/../../../outside/f", path_of("outside/f"), "a//b", "./a", ".."};
    for (size_t task = 0; task < sizeof tasks / sizeof *tasks; task++) {
        for (size_t key = 0; key < sizeof keys / sizeof *keys; key++)
            CHECK(failure_of(tasks[task], keys[key]) == HOLO_INVALID);
        CHECK(failure_of(tasks[task], "folder/f") == HOLO_DENIED);
    }
    CHECK(failure_of(find, "file") == HOLO_DENIED);
    CHECK(failure_of(take_url, path_of("new/root/../../outside/f")) == HOLO_DENIED);
    CHECK(failure_of(take_url, path_of("new/rooted")) == HOLO_DENIED);
    put("file");
    struct stat status;
    CHECK(stat(path_of("outside/f"), &status) == 0 && status.st_size == 0);
}

static void test_unfinished_uploads(void)
{
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){0});
    holo_upload_append(holo_upload_begin(bucket, "up/one", memory), (HoloBytes){"x", 1});
    holo_upload_begin(bucket, "up/two", memory);
    CHECK(lists("up/", ""));
    CHECK(holo_bucket_abort_uploads(bucket, "up/", 1000, NULL, NULL, &arena) == 0);
    CHECK(holo_bucket_abort_uploads(bucket, "up/o", 0, NULL, NULL, &arena) == 1);
    holo_memory_destroy(memory);
    CHECK(rmdir(path_of("new/root/up")) == 0);
}

static HoloCacheEntry entry_of(uint64_t object, uint64_t number, uint64_t size)
{
    return (HoloCacheEntry){{{object}}, {{number, object}}, size, 0};
}

static char *random_bytes(size_t size)
{
    char *bytes = holo_alloc(&arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)random_word(&random_state);
    return bytes;
}

/* A read succeeds just if its blocks were written, and are not the damaged one. */
static void test_sparse_entry(uint64_t number)
{
    enum {
        BLOCKS = 150,
        SIZE = BLOCKS * HOLO_CACHE_BLOCK - 77,
        HOLE = 5,
        DAMAGED = 140
    };
    const char *bytes = random_bytes(SIZE);
    char *copy = holo_alloc(&arena, SIZE);
    HoloCacheEntry entry = entry_of(1, number, SIZE);
    size_t second = (HOLE + 1) * HOLO_CACHE_BLOCK;
    CHECK(holo_cache_write(&entry, second, (HoloBytes){bytes + second, SIZE - second}));
    CHECK(holo_cache_write(&entry, 0, (HoloBytes){bytes, HOLE * HOLO_CACHE_BLOCK}));
    HoloCachePath path;
    int file = open(holo_cache_path(entry.object, &entry.name, &path), O_WRONLY);
    off_t place = lseek(file, 0, SEEK_END) - (off_t)(SIZE - DAMAGED * HOLO_CACHE_BLOCK);
    CHECK(pwrite(file, "damage", 6, place) == 6 && close(file) == 0);

    for (int round = 0; round < 400; round++) {
        uint64_t start = random_below(&random_state, SIZE);
        start -= round % 4 == 0 ? start % HOLO_CACHE_BLOCK : 0;
        uint64_t length = 1 + (random_below(&random_state, SIZE - start) >> round % 9);
        length = round % 7 == 0 ? SIZE - start : length;
        uint64_t first = start / HOLO_CACHE_BLOCK;
        uint64_t last = (start + length - 1) / HOLO_CACHE_BLOCK;
        bool is_written = first > HOLE || last < HOLE;
        CHECK(holo_cache_has(&entry, start, length) == is_written);
        bool is_hit = holo_cache_read(&entry, start, length, copy);
        CHECK(is_hit == (is_written && (first > DAMAGED || last < DAMAGED)));
        CHECK(!is_hit || memcmp(copy, bytes + start, length) == 0);
    }
    HoloCacheEntry other = entry;
    other.digest = 1;
    CHECK(!holo_cache_read(&other, 0, 1, copy) && !holo_cache_read_label(&other));
    CHECK(holo_cache_write_label(&entry) && holo_cache_read_label(&other) && other.digest == 0);
}

static uint64_t measured;

static int measure(const char *path HOLO_UNUSED, const struct stat *status, int kind)
{
    measured += kind == FTW_F ? (uint64_t)status->st_size : 0;
    return 0;
}

static uint64_t cache_size(void)
{
    measured = 0;
    CHECK(ftw(holo_cache.folder, measure, 4) == 0);
    return measured;
}

static void test_bound(void)
{
    enum {
        SIZE = 30000,
        COUNT = 300
    };
    HoloBytes bytes = {random_bytes(SIZE), SIZE};
    holo_cache.size = 1 << 20;
    holo_cache_trim();
    for (uint64_t i = 0; i < COUNT; i++) {
        HoloCacheEntry entry = entry_of(10 + i % 7, i, SIZE);
        CHECK(holo_cache_write(&entry, 0, bytes) && holo_cache_has(&entry, 0, SIZE));
        CHECK(cache_size() <= holo_cache.size);
    }
    CHECK(cache_size() > holo_cache.size / 2);
    HoloCacheEntry last = entry_of(10 + (COUNT - 1) % 7, COUNT - 1, SIZE);
    holo_cache_forget(last.object);
    holo_cache_close_files();
    CHECK(!holo_cache_has(&last, 0, 1) && cache_size() > 0);
    holo_cache_clear();
    CHECK(cache_size() == 0 && holo_cache.state->used == 0);
}

static int remove_path(const char *path, const struct stat *status HOLO_UNUSED,
                       int kind HOLO_UNUSED, struct FTW *place HOLO_UNUSED)
{
    return remove(path);
}

int main(void)
{
    static HoloCacheState state;
    CHECK(mkdtemp(top) != NULL);
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    bucket = holo_bucket_create(look_up, NULL);
    holo_cache = (HoloCacheSettings){path_of("cache"), 16 << 20, &state, 0, NULL};
    test_objects();
    test_confinement();
    test_unfinished_uploads();
    test_sparse_entry(1);
    holo_disk_avoid_ring();
    test_sparse_entry(2);
    test_bound();
    CHECK(nftw(top, remove_path, 4, FTW_DEPTH | FTW_PHYS) == 0);
    return 0;
}
