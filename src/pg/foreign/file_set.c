#include "pg/foreign/file_set.h"

#include <math.h>

#include "common/string.h"
#include "miscadmin.h"

#include "pg/bridge/host.h"
#include "pg/cold/server.h"
#include "pg/foreign/kept.h"
#include "pg/foreign/paths.h"

static HoloArena *context_arena(void)
{
    HoloArena *arena = palloc(sizeof *arena);
    *arena = holo_arena(holo_context_memory(CurrentMemoryContext));
    return arena;
}

HoloBucket *holo_bucket_for(Oid server, Oid role)
{
    HoloServerId id = holo_server_id(server);
    return holo_server_bucket(&id, role);
}

static void report_missing(HoloBucket *bucket, const char *what, const char *path)
{
    ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FILE),
                    errmsg("there is no %s at \"%s\"", what,
                           holo_bucket_url(bucket, path, context_arena()))));
}

static bool is_folder(const char *path)
{
    return path[0] == '\0' || pg_str_endswith(path, "/");
}

/* Writers keep their own affairs, and unfinished files, under names that start with . or _. */
static bool is_hidden(const char *relative)
{
    for (const char *end; (end = strchr(relative, '/')) != NULL; relative = end + 1)
        if (strchr("._", relative[0]) != NULL && memchr(relative, '=', end - relative) == NULL)
            return true;
    return relative[0] == '\0' || relative[0] == '.' ||
           (relative[0] == '_' && !pg_str_endswith(relative, ".parquet"));
}

/* Hive and Athena give their files no suffix. An empty one of those only marks a folder. */
static bool looks_like_parquet(const HoloObject *object)
{
    const char *slash = strrchr(object->key, '/');
    const char *suffix = strrchr(slash != NULL ? slash : object->key, '.');
    return suffix == NULL ? object->size > 0
                          : pg_strcasecmp(suffix, ".parquet") == 0 ||
                                strcmp(suffix, ".parq") == 0 || strcmp(suffix, ".pq") == 0;
}

/* Such a folder also has files whose rows are deleted or not yet committed. */
static void refuse_other_tables(const char *path, const char *relative)
{
    if (strncmp(relative, "_delta_log/", strlen("_delta_log/")) == 0 ||
        strncmp(relative, ".hoodie/", strlen(".hoodie/")) == 0)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("\"%s\" holds a Delta Lake or Hudi table", path),
                        errhint("holo reads Parquet files and Iceberg tables.")));
    if (holo_format_of_path(relative) == HOLO_FORMAT_ICEBERG)
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" holds an Iceberg table, not just Parquet files", path),
                        errhint("Give the path of its current metadata file. For holo's own "
                                "tables, that is in holo.cold_tables.")));
}

/* The files under a folder, or those that match a glob. */
static void list_files(HoloFileSet *set, HoloBucket *bucket, const char *path, HoloArena *arena)
{
    size_t fixed = strcspn(path, "*?");
    bool is_glob = path[fixed] != '\0';
    HoloObject *objects;
    size_t count = holo_bucket_list(bucket, pnstrdup(path, fixed), arena, &objects);
    while (fixed > 0 && path[fixed - 1] != '/')
        fixed--;
    for (size_t i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        const char *relative = objects[i].key + fixed;
        if (!is_glob)
            refuse_other_tables(path, relative);
        if (!is_hidden(relative) &&
            (is_glob ? holo_glob_matches(path + fixed, relative) : looks_like_parquet(&objects[i])))
            objects[set->count++] = objects[i];
    }
    set->objects = objects;
}

static const HoloFileSet *parquet_files(HoloBucket *bucket, const char *path)
{
    HoloArena *arena = context_arena();
    HoloFileSet *set = HOLO_NEW(arena, HoloFileSet);
    HoloObject *object = HOLO_NEW(arena, HoloObject);
    if (strpbrk(path, "*?") != NULL) {
        list_files(set, bucket, is_folder(path) ? psprintf("%s**", path) : path, arena);
    } else if (!is_folder(path) && holo_bucket_find(bucket, path, arena, object)) {
        *set = (HoloFileSet){.objects = object, .count = 1};
    } else {
        list_files(set, bucket, holo_folder_of_path(path), arena);
        if (set->count == 0 && !is_folder(path))
            report_missing(bucket, "Parquet file", path);
    }
    return set;
}

static HoloFileSet *read_iceberg(const HoloObject *metadata, HoloArena *arena)
{
    HoloFileSet *set = HOLO_NEW(arena, HoloFileSet);
    set->iceberg = holo_iceberg_open(metadata->bucket, metadata->key, arena);
    set->count = holo_iceberg_files(set->iceberg, &set->iceberg_files);
    HoloObject *objects = HOLO_ARRAY(arena, HoloObject, set->count);
    for (size_t i = 0; i < set->count; i++)
        objects[i] = set->iceberg_files[i].object;
    set->objects = objects;
    return set;
}

static const HoloFileSet *iceberg_files(HoloBucket *bucket, const char *path)
{
    HoloArena *arena = context_arena();
    const char *key = holo_format_of_path(path) == HOLO_FORMAT_ICEBERG
                          ? path
                          : holo_iceberg_locate(bucket, path, arena);
    HoloObject metadata;
    if (key == NULL || !holo_bucket_find(bucket, key, arena, &metadata))
        report_missing(bucket, "Iceberg table", path);
    /* The same object might be misread as Parquet, so it is kept under a size that none has. */
    metadata.size = ~metadata.size;
    HoloKept *kept = holo_keep(&metadata);
    if (kept->value == NULL)
        kept->value = read_iceberg(&kept->object, &kept->arena);
    return kept->value;
}

const HoloFileSet *holo_files_at(HoloBucket *bucket, HoloFormat format, const char *path)
{
    return format == HOLO_FORMAT_ICEBERG ? iceberg_files(bucket, path)
                                         : parquet_files(bucket, path);
}

const HoloFileSet *holo_files_of(Relation foreign)
{
    HoloForeignTable table = holo_foreign_table(RelationGetRelid(foreign));
    return holo_files_at(holo_bucket_for(table.server, foreign->rd_rel->relowner), table.format,
                         holo_key_of_path(table.path));
}

HoloFormat holo_detect_format(HoloBucket *bucket, const char **path)
{
    HoloArena *arena = context_arena();
    if (strstr(*path, "://") != NULL)
        *path = holo_bucket_key(bucket, *path, arena);
    holo_check_path(*path);
    HoloFormat format = holo_format_of_path(*path);
    HoloObject object;
    if (format == HOLO_FORMAT_ICEBERG || strpbrk(*path, "*?") != NULL)
        return format;
    if (!is_folder(*path) && holo_bucket_find(bucket, *path, arena, &object))
        return HOLO_FORMAT_PARQUET;
    *path = holo_folder_of_path(*path);
    return holo_iceberg_locate(bucket, *path, arena) != NULL ? HOLO_FORMAT_ICEBERG
                                                             : HOLO_FORMAT_PARQUET;
}

double holo_file_set_rows(const HoloFileSet *set, const HoloParquetFile *const *opened,
                          size_t count)
{
    double total = 0;
    for (size_t i = 0; i < set->count; i++)
        total += (double)(set->iceberg != NULL ? set->iceberg_files[i].rows : set->objects[i].size);
    if (set->iceberg != NULL || count == 0)
        return total;
    double rows = 0;
    double bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += (double)opened[i]->object->size;
        for (uint32 group = 0; group < opened[i]->group_count; group++)
            rows += (double)opened[i]->group_rows[group];
    }
    return rint(rows * (total / bytes));
}
