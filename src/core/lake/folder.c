/*
 * Objects as files under a local folder. A key is walked a part at a time, and no symbolic link is
 * followed on the way. A file is written under another name, and renamed once it is durable.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/print.h"
#include "core/base/threads.h"
#include "core/lake/site.h"
#include "core/base/traffic.h"

#define UNFINISHED ".holo-upload"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define VERSION_SIZE 96

static _Noreturn void fail(const char *verb, const HoloSite *site, const char *key, int error)
{
    if (error == ELOOP)
        holo_raise(HOLO_DENIED, "could not %s \"%s%s\": its path has a symbolic link", verb,
                   site->root_url, key);
    HoloCode code = error == ENOENT || error == ENOTDIR  ? HOLO_NOT_FOUND
                    : error == EACCES || error == EPERM  ? HOLO_DENIED
                    : error == ENOSPC || error == EDQUOT ? HOLO_DISK_FULL
                                                         : HOLO_IO_ERROR;
    char reason[100];
    holo_raise(code, "could not %s \"%s%s\": %s", verb, site->root_url, key,
               strerror_r(error, reason, sizeof reason));
}

/* The functions that give a descriptor give a negated errno on failure. */
static int open_at(int folder, const char *name, int flags)
{
    int file = openat(folder, name, flags, 0666);
    return file >= 0 ? file : -errno;
}

static bool is_absent(int result)
{
    return result == -ENOENT || result == -ENOTDIR;
}

static int open_child(int folder, const char *name, int flags, bool creates)
{
    int child = open_at(folder, name, flags);
    if (child == -ENOENT && creates) {
        if ((mkdirat(folder, name, 0777) != 0 && errno != EEXIST) || fsync(folder) != 0)
            return -errno;
        child = open_at(folder, name, flags);
    }
    struct stat status;
    if (child == -ENOTDIR && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISLNK(status.st_mode))
        return -ELOOP;
    return child;
}

/* Goes down each part of a path that a slash follows. It closes `folder`. */
static int descend(int folder, const char *path, int flags, bool creates)
{
    for (const char *end; folder >= 0 && (end = strchr(path, '/')) != NULL; path = end + 1) {
        char name[HOLO_LONGEST_KEY + 1];
        (void)snprintf(name, sizeof name, "%.*s", (int)(end - path), path);
        int child = open_child(folder, name, flags, creates);
        close(folder);
        folder = child;
    }
    return folder;
}

/* The root's own path is the superuser's, and may have links. */
static int open_root(const HoloSite *site, bool creates)
{
    const char *path = site->root_url + strlen(HOLO_FILE_SCHEME);
    int root = open_at(AT_FDCWD, path, FOLDER_FLAGS);
    if (root == -ENOENT && creates)
        root = descend(open_at(AT_FDCWD, "/", FOLDER_FLAGS), path + 1, FOLDER_FLAGS, true);
    return root;
}

static int open_parent(const HoloSite *site, const char *key, bool creates)
{
    return descend(open_root(site, creates), key, FOLDER_FLAGS | O_NOFOLLOW, creates);
}

static const char *last_part(const char *key)
{
    const char *slash = strrchr(key, '/');
    return slash != NULL ? slash + 1 : key;
}

static int open_object(const HoloSite *site, const char *key, struct stat *status)
{
    int folder = open_parent(site, key, false);
    if (folder < 0)
        return folder;
    /* Opening a named pipe would otherwise wait for its writer. */
    int file = open_at(folder, last_part(key), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (file >= 0 && (fstat(file, status) != 0 || !S_ISREG(status->st_mode))) {
        close(file);
        return -ENOENT;
    }
    return file;
}

/* Unlike the time of the last write, that of the last change cannot be set back. */
static const char *print_version(const struct stat *status, char *to)
{
    (void)snprintf(to, VERSION_SIZE, "%jx-%jx-%jx.%lx", (uintmax_t)status->st_ino,
                   (uintmax_t)status->st_size, (uintmax_t)status->st_ctim.tv_sec,
                   status->st_ctim.tv_nsec);
    return to;
}

static HoloObject describe(const char *key, const struct stat *status, HoloArena *arena)
{
    return (HoloObject){
        .key = key,
        .size = (uint64_t)status->st_size,
        .version = print_version(status, holo_alloc(arena, VERSION_SIZE)),
        .modified = status->st_mtim.tv_sec,
    };
}

static bool find_object(const HoloSite *site, const char *key, HoloArena *arena, HoloObject *object)
{
    struct stat status = {0};
    int file = open_object(site, key, &status);
    if (is_absent(file))
        return false;
    if (file < 0)
        fail("open", site, key, -file);
    close(file);
    *object = describe(key, &status, arena);
    return true;
}

static void read_object(const HoloSite *site, const HoloObject *object, HoloByteRange range,
                        void *to)
{
    struct stat status = {0};
    int file = open_object(site, object->key, &status);
    if (file < 0)
        fail("open", site, object->key, -file);
    uint64_t done = 0;
    ssize_t count = 1;
    while (done < range.length && (count = pread(file, (char *)to + done, range.length - done,
                                                 (off_t)(range.offset + done))) > 0)
        done += (uint64_t)count;
    int error = count < 0 || fstat(file, &status) != 0 ? errno : 0;
    close(file);
    if (error != 0)
        fail("read", site, object->key, error);
    holo_traffic.requests++;
    holo_traffic.bytes += done;

    char version[VERSION_SIZE];
    if (*object->version != '\0' && strcmp(object->version, print_version(&status, version)) != 0)
        holo_raise(HOLO_CHANGED, "object \"%s%s\" changed while it was being read", site->root_url,
                   object->key);
    if (done < range.length || (uint64_t)status.st_size != object->size)
        holo_raise(HOLO_CORRUPT, "object \"%s%s\" is damaged: it has %jd bytes, not %" PRIu64,
                   site->root_url, object->key, (intmax_t)status.st_size, object->size);
}

/* One folder is open at a time, so that depth costs neither descriptors nor stack. */
typedef struct Walk {
    const HoloSite *site;
    bool wants_unfinished;
    HoloArena *arena;
    HoloOutput *found;
    HoloOutput pending; /* prefixes */
    const char *prefix;
    DIR *folder;
} Walk;

static void note_file(Walk *walk, char *key, const struct stat *status)
{
    if (holo_ends_with(key, UNFINISHED) != walk->wants_unfinished)
        return;
    if (walk->wants_unfinished) {
        key[strlen(key) - strlen(UNFINISHED)] = '\0';
        HoloLeftover leftover = {.key = key, .began = status->st_mtim.tv_sec};
        holo_put_bytes(walk->found, &leftover, sizeof leftover);
    } else {
        HoloObject object = describe(key, status, walk->arena);
        holo_put_bytes(walk->found, &object, sizeof object);
    }
}

static void note_entry(Walk *walk, const char *name)
{
    const char *start = last_part(walk->prefix);
    if (!holo_starts_with(name, start) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return;
    struct stat status;
    if (fstatat(dirfd(walk->folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno != ENOENT)
            fail("list", walk->site, walk->prefix, errno);
        return;
    }
    char *key = holo_print(walk->arena, "%s%s%s", walk->prefix, name + strlen(start),
                           S_ISDIR(status.st_mode) ? "/" : "");
    if (strlen(key) > HOLO_LONGEST_KEY)
        fail("list", walk->site, walk->prefix, ENAMETOOLONG);
    if (S_ISDIR(status.st_mode))
        holo_put_bytes(&walk->pending, &key, sizeof key);
    else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        note_file(walk, key, &status); /* reading a link fails, where hiding it would lose rows */
}

static void note_entries(void *argument)
{
    Walk *walk = argument;
    for (;;) {
        holo_poll();
        errno = 0;
        const struct dirent *entry = readdir(walk->folder);
        if (entry == NULL)
            break;
        note_entry(walk, entry->d_name);
    }
    if (errno != 0)
        fail("list", walk->site, walk->prefix, errno);
}

static void visit_folder(Walk *walk)
{
    int folder = open_parent(walk->site, walk->prefix, false);
    if (is_absent(folder))
        return;
    if (folder < 0)
        fail("list", walk->site, walk->prefix, -folder);
    walk->folder = fdopendir(folder);
    if (walk->folder == NULL) {
        close(folder);
        fail("list", walk->site, walk->prefix, ENOMEM);
    }
    HoloStatus status;
    bool succeeded = holo_catch(note_entries, walk, &status);
    closedir(walk->folder);
    if (!succeeded)
        holo_reraise(&status);
}

static void walk_folders(Walk walk, const char *prefix)
{
    walk.pending = (HoloOutput){.memory = walk.arena->memory};
    holo_put_bytes(&walk.pending, &prefix, sizeof prefix);
    while (walk.pending.size > 0) {
        walk.pending.size -= sizeof prefix;
        memcpy(&walk.prefix, (char *)walk.pending.buffer.data + walk.pending.size, sizeof prefix);
        visit_folder(&walk);
    }
    holo_output_free(&walk.pending);
}

static void list_objects(const HoloSite *site, const char *prefix, HoloArena *arena,
                         HoloOutput *found)
{
    walk_folders((Walk){.site = site, .arena = arena, .found = found}, prefix);
}

static void list_leftovers(const HoloSite *site, const char *prefix, HoloArena *arena,
                           HoloOutput *found)
{
    walk_folders((Walk){.site = site, .wants_unfinished = true, .arena = arena, .found = found},
                 prefix);
}

static void remove_file(const HoloSite *site, const char *key)
{
    int folder = open_parent(site, key, false);
    int result = folder;
    if (folder >= 0) {
        result = unlinkat(folder, last_part(key), 0) == 0 ? 0 : -errno;
        close(folder);
    }
    if (result < 0 && !is_absent(result))
        fail("delete", site, key, -result);
}

static void remove_objects(const HoloSite *site, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        holo_poll();
        remove_file(site, keys[i]);
    }
}

static void discard(const HoloSite *site, const HoloLeftover *leftover)
{
    char key[HOLO_LONGEST_KEY + sizeof UNFINISHED];
    (void)snprintf(key, sizeof key, "%s" UNFINISHED, leftover->key);
    remove_file(site, key);
}

typedef struct FileUpload {
    HoloUpload upload;
    const char *key;
    const char *unfinished_name;
    int folder; /* negative once it is over */
    int file;
} FileUpload;

static void close_upload(FileUpload *upload)
{
    close(upload->file);
    close(upload->folder);
    upload->file = upload->folder = -1;
}

static void abandon_upload(HoloCleanup *self)
{
    FileUpload *upload = (FileUpload *)self;
    if (upload->folder < 0)
        return;
    unlinkat(upload->folder, upload->unfinished_name, 0);
    close_upload(upload);
}

static void append_to_upload(HoloUpload *self, HoloBytes data)
{
    FileUpload *upload = (FileUpload *)self;
    while (data.length > 0) {
        holo_poll();
        ssize_t count = write(upload->file, data.data, data.length);
        if (count < 0)
            fail("write", self->site, upload->key, errno);
        data = (HoloBytes){data.data + count, data.length - (size_t)count};
    }
}

static void finish_upload(HoloUpload *self)
{
    FileUpload *upload = (FileUpload *)self;
    int folder = upload->folder;
    if (fsync(upload->file) != 0 ||
        renameat(folder, upload->unfinished_name, folder, last_part(upload->key)) != 0 ||
        fsync(folder) != 0)
        fail("write", self->site, upload->key, errno);
    close_upload(upload);
}

static HoloUpload *begin_upload(const HoloSite *site, const char *key, HoloArena *arena)
{
    FileUpload *upload = HOLO_NEW(arena, FileUpload);
    upload->upload = (HoloUpload){{.run = abandon_upload}, site, append_to_upload, finish_upload};
    upload->key = key;
    upload->unfinished_name = holo_print(arena, "%s" UNFINISHED, last_part(key));
    upload->folder = open_parent(site, key, true);
    if (upload->folder < 0)
        fail("create", site, key, -upload->folder);
    unlinkat(upload->folder, upload->unfinished_name, 0);
    upload->file =
        open_at(upload->folder, upload->unfinished_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC);
    if (upload->file < 0) {
        close(upload->folder);
        fail("create", site, key, -upload->file);
    }
    return &upload->upload;
}

const HoloSiteMethods holo_folder_methods = {
    .find = find_object,
    .list = list_objects,
    .list_leftovers = list_leftovers,
    .discard = discard,
    .remove = remove_objects,
    .begin_upload = begin_upload,
    .read = read_object,
};
