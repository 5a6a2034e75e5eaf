#include "core/base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Well above the kernel's default, which is at most 3 ms. */
#define PATIENT_SLICE_NANOSECONDS 10000000

/* The kernel's struct sched_attr, whose header cannot be included beside the C library's. */
typedef struct Scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice;
    uint64_t deadline;
    uint64_t period;
} Scheduling;

/* Copies the rest of the file's first line that starts with `prefix`; nothing if there is none. */
static void read_line(const char *path, const char *prefix, char *rest, size_t size)
{
    rest[0] = '\0';
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return;
    char line[PATH_MAX];
    size_t skip = strlen(prefix);
    while (rest[0] == '\0' && fgets(line, sizeof line, file) != NULL)
        if (strncmp(line, prefix, skip) == 0)
            (void)snprintf(rest, size, "%.*s", (int)strcspn(line + skip, "\n"), line + skip);
    (void)fclose(file);
}

/* A limit is "max", a number, or a quota and its period. */
static double read_limit(const char *group, const char *name)
{
    char path[2 * PATH_MAX];
    char text[64];
    (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
    read_line(path, "", text, sizeof text);
    char *end;
    double quota = strtod(text, &end);
    double period = strtod(end, NULL);
    return quota <= 0 ? INFINITY : period > 0 ? quota / period : quota;
}

/* The lowest limit from this process's control group up to the root. */
static double control_group_limit(const char *name)
{
    char group[PATH_MAX];
    read_line("/proc/self/cgroup", "0::", group, sizeof group);
    double limit = read_limit(group, name);
    for (char *slash = strrchr(group, '/'); slash != NULL; slash = strrchr(group, '/')) {
        *slash = '\0';
        limit = fmin(limit, read_limit(group, name));
    }
    return limit;
}

int holo_machine_cores(void)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return (int)fmin(cores, ceil(control_group_limit("cpu.max")));
}

uint64_t holo_machine_memory(void)
{
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double version_1 = read_limit("/memory", "memory.limit_in_bytes");
    return (uint64_t)fmin(physical, fmin(version_1, control_group_limit("memory.max")));
}

/* The scheduler preempts a thread for one that has asked for a shorter slice. 0 is the default. */
void holo_machine_set_patient(bool is_patient)
{
    Scheduling scheduling;
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) != 0)
        return;
    scheduling.slice = is_patient ? PATIENT_SLICE_NANOSECONDS : 0;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
