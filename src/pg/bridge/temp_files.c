/*
 * PostgreSQL places a file, counts it toward temp_file_limit, and removes it after an error or a
 * crash. It may close its own descriptor at any time, so threads get another.
 */
#include "postgres.h"

#include "pg/bridge/temp_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "commands/tablespace.h"
#include "lib/ilist.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "core/base/host.h"
#include "core/exec/spill.h"

typedef struct TempFile {
    dlist_node link;
    ResourceOwner owner; /* NULL once that has closed `file` */
    File file;
    int descriptor;
} TempFile;

static dlist_head files = DLIST_STATIC_INIT(files);

static void *create_file(int *descriptor)
{
    PrepareTempTablespaces();
    File file = OpenTemporaryFile(false);
    TempFile *temp = MemoryContextAlloc(TopMemoryContext, sizeof *temp);
    ReserveExternalFD();
    *descriptor = open(FilePathName(file), O_RDWR | O_CLOEXEC);
    if (*descriptor < 0) {
        int cause = errno;
        ReleaseExternalFD();
        pfree(temp);
        errno = cause;
        ereport(ERROR, (errcode_for_file_access(),
                        errmsg("could not open temporary file \"%s\": %m", FilePathName(file))));
    }
    *temp = (TempFile){.owner = CurrentResourceOwner, .file = file, .descriptor = *descriptor};
    dlist_push_head(&files, &temp->link);
    return temp;
}

/* PostgreSQL counts a file up to the last byte written through it. */
static void extend_file(void *handle, uint64_t size)
{
    const TempFile *temp = handle;
    char zero = 0;
    if (temp->owner == NULL)
        elog(ERROR, "temporary file was closed while in use");
    if (FileWrite(temp->file, &zero, 1, (off_t)size - 1, WAIT_EVENT_BUFFILE_WRITE) != 1)
        ereport(ERROR,
                (errcode_for_file_access(),
                 errmsg("could not write to temporary file \"%s\": %m", FilePathName(temp->file))));
}

static void remove_file(void *handle)
{
    TempFile *temp = handle;
    dlist_delete(&temp->link);
    close(temp->descriptor);
    ReleaseExternalFD();
    if (temp->owner != NULL)
        FileClose(temp->file);
    pfree(temp);
}

/* After an error, a query's resources may be released either before or after its memory. */
static void note_release(ResourceReleasePhase phase pg_attribute_unused(),
                         bool is_commit pg_attribute_unused(),
                         bool is_top_level pg_attribute_unused(),
                         void *argument pg_attribute_unused())
{
    dlist_iter each;
    dlist_foreach (each, &files) {
        TempFile *temp = dlist_container(TempFile, link, each.cur);
        if (temp->owner == CurrentResourceOwner)
            temp->owner = NULL;
    }
}

void holo_temp_files_init(void)
{
    holo_host.create_temp_file = create_file;
    holo_host.extend_temp_file = extend_file;
    holo_host.remove_temp_file = remove_file;
    RegisterResourceReleaseCallback(note_release, NULL);
    DefineCustomBoolVariable("holo.debug_spill", "Makes each step of a query spill, for tests.",
                             NULL, &holo_spill_is_forced, false, PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL,
                             NULL, NULL);
}
