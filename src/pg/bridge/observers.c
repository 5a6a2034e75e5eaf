#include "pg/bridge/observers.h"

#include "miscadmin.h"
#include "utils/varlena.h"

static bool is_observer(const char *library)
{
    const char *separator = last_dir_separator(library);
    const char *name = separator != NULL ? separator + 1 : library;
    size_t length = strcspn(name, ".");
    return (length == strlen("pg_stat_statements") &&
            strncmp(name, "pg_stat_statements", length) == 0) ||
           (length == strlen("auto_explain") && strncmp(name, "auto_explain", length) == 0);
}

/* holo itself is the first library that is not one, if those before it all are. */
bool holo_follows_only_observers(void)
{
    List *libraries;
    SplitDirectoriesString(pstrdup(shared_preload_libraries_string), ',', &libraries);
    ListCell *cell;
    foreach (cell, libraries)
        if (!is_observer(lfirst(cell)))
            return strstr(lfirst(cell), "holo") != NULL;
    return false;
}
