#include "pg/store/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include "storage/fd.h"

#define FILE_BYTES ((size_t)RELSEG_SIZE * BLCKSZ)

/* It bounds the backend's page tables, which take up to 2 MB for each file. */
#define MOST_MAPPINGS 32

typedef struct Mapping {
    uint64 identity; /* 0 if it is unused */
    uint32 file_number;
    char *start; /* NULL if the file could not be mapped */
} Mapping;

volatile sig_atomic_t holo_mapping_faults;

static Mapping mappings[MOST_MAPPINGS];
static uintptr_t system_page_size;
static struct sigaction other_handler;

/* The kernel reports a failed read of a mapped file by this signal, and then repeats the read. */
static void handle_bus_error(int signal_number, siginfo_t *info,
                             void *context pg_attribute_unused())
{
    int saved_errno = errno;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % system_page_size;
    bool is_mended = false;
    for (const Mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++)
        if (info->si_code > 0 && mapping->start != NULL &&
            (uintptr_t)page - (uintptr_t)mapping->start < FILE_BYTES)
            is_mended = mmap(page, system_page_size, PROT_READ,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    if (is_mended) {
        holo_mapping_faults++;
    } else {
        sigaction(signal_number, &other_handler, NULL);
        (void)raise(signal_number);
    }
    errno = saved_errno;
}

static void install_handler(void)
{
    struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
    system_page_size = sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &action, &other_handler);
}

/* The mapping covers all that the file may grow to. */
static char *map_file(const HoloFile *file, uint32 file_number)
{
    char path[MAXPGPATH];
    if (file_number == 0)
        strlcpy(path, file->path, sizeof path);
    else
        snprintf(path, sizeof path, "%s.%u", file->path, file_number);
    int descriptor = BasicOpenFile(path, O_RDONLY);
    if (descriptor < 0)
        return NULL;
    if (system_page_size == 0)
        install_handler();
    char *start = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, FILE_BYTES, MADV_RANDOM);
    return start;
}

static const Mapping *find_mapping(const HoloFile *file, uint32 file_number)
{
    Mapping *unused = NULL;
    for (Mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++) {
        if (mapping->identity == file->identity && mapping->file_number == file_number)
            return mapping;
        if (mapping->identity == 0)
            unused = mapping;
    }
    if (unused != NULL)
        *unused = (Mapping){file->identity, file_number, map_file(file, file_number)};
    return unused;
}

const char *holo_mapped_page(const HoloFile *file, BlockNumber block)
{
    if (file->path == NULL || holo_mapping_faults != 0)
        return NULL;
    const Mapping *mapping = find_mapping(file, block / RELSEG_SIZE);
    if (mapping == NULL || mapping->start == NULL)
        return NULL;
    char *page = mapping->start + (size_t)(block % RELSEG_SIZE) * BLCKSZ;

    /* If it is not cached, it comes in one read, and not in one for each of the system's pages. */
    madvise(page, BLCKSZ, MADV_WILLNEED);
    return page;
}

void holo_unmap_file(const HoloFile *file)
{
    for (Mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++) {
        if (mapping->identity != file->identity)
            continue;
        if (mapping->start != NULL)
            munmap(mapping->start, FILE_BYTES);
        *mapping = (Mapping){0};
    }
}
