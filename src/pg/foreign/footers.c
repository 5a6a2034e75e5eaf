#include "pg/foreign/footers.h"

#include "core/base/threads.h"
#include "pg/foreign/kept.h"

/* So many are fetched together, which the cache then holds until they are parsed. */
#define FOOTERS_AT_ONCE 256

static void parse_footer(void *missing, uint32_t index, int worker pg_attribute_unused())
{
    HoloKept *kept = ((HoloKept **)missing)[index];
    holo_poll();
    kept->value = (void *)holo_parquet_open(&kept->object, &kept->arena);
}

static void parse_footers(HoloKept **missing, uint32 count)
{
    HoloObjectRange tails[FOOTERS_AT_ONCE];
    for (uint32 i = 0; i < count; i++)
        tails[i] = (HoloObjectRange){&missing[i]->object, holo_parquet_tail(&missing[i]->object)};
    holo_objects_prefetch(tails, count);
    holo_run_each(Min(holo_worker_limit(), (int)count), count, parse_footer, (void *)missing);
}

static bool is_among(const HoloKept *kept, HoloKept *const *others, uint32 count)
{
    for (uint32 i = 0; kept->pins > 1 && i < count; i++)
        if (others[i] == kept)
            return true;
    return false;
}

const HoloParquetFile **holo_open_footers(const HoloObject *objects, size_t count)
{
    HoloKept **all = (HoloKept **)palloc(count * sizeof(HoloKept *));
    HoloKept *missing[FOOTERS_AT_ONCE];
    uint32 missing_count = 0;
    for (size_t i = 0; i < count; i++) {
        all[i] = holo_keep(&objects[i]);
        if (all[i]->value == NULL && !is_among(all[i], missing, missing_count))
            missing[missing_count++] = all[i];
        if (missing_count == FOOTERS_AT_ONCE || (missing_count > 0 && i + 1 == count)) {
            parse_footers(missing, missing_count);
            missing_count = 0;
        }
    }
    const HoloParquetFile **files =
        (const HoloParquetFile **)palloc(count * sizeof(HoloParquetFile *));
    for (size_t i = 0; i < count; i++)
        files[i] = all[i]->value;
    pfree((void *)all);
    return files;
}

static int find_by(const HoloParquetFile *file, const HoloForeignColumn *column,
                   int (*compare)(const char *, const char *))
{
    int seen = 0;
    for (uint32 field = 0; field < file->field_count; field++)
        if (compare(file->fields[field].name, column->name) == 0 && ++seen == column->occurrence)
            return (int)field;
    return -1;
}

int holo_find_field(const HoloParquetFile *file, const HoloForeignColumn *column)
{
    int field = find_by(file, column, strcmp);
    return field >= 0 || column->is_exact ? field : find_by(file, column, pg_strcasecmp);
}
