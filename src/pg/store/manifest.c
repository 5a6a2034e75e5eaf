#include "pg/store/manifest.h"

#include "pg/store/store.h"

/* Where a blob's bytes lie. These numbers are stored. */
typedef enum Location {
    LOCATION_NONE = 0,
    LOCATION_PAGES = 1,
    LOCATION_LAKE = 2, /* its pages hold a stub */
} Location;

/* One description of the layout serves both directions: `out` is NULL when decoding. */
typedef struct Codec {
    HoloManifest *manifest;
    StringInfo out;
    const char *next;
    size_t left;
} Codec;

static void check(const Codec *codec, bool condition)
{
    if (!condition)
        holo_report_damage(codec->manifest->store->file.relation, "manifest",
                           codec->manifest->self.extents[0].start);
}

static void code_bytes(Codec *codec, void *data, size_t size)
{
    if (codec->out != NULL) {
        appendBinaryStringInfo(codec->out, data, (int)size);
        return;
    }
    check(codec, size <= codec->left);
    memcpy(data, codec->next, size);
    codec->next += size;
    codec->left -= size;
}

#define CODE(codec, field) code_bytes(codec, &(field), sizeof(field))

/* Codes an array's length. Returns the array, which is new when decoding. */
static void *code_array(Codec *codec, uint32 *count, void *array, size_t element_size)
{
    CODE(codec, *count);
    if (codec->out != NULL)
        return array;
    check(codec, *count <= codec->left);
    return palloc0(*count * element_size);
}

static HoloExtent *code_extents(Codec *codec, uint32 *count, HoloExtent *extents)
{
    extents = code_array(codec, count, extents, sizeof *extents);
    code_bytes(codec, extents, *count * sizeof *extents);
    return extents;
}

static void code_blob(Codec *codec, HoloBlob **field)
{
    uint8 location = *field == NULL      ? LOCATION_NONE
                     : (*field)->is_stub ? LOCATION_LAKE
                                         : LOCATION_PAGES;
    CODE(codec, location);
    if (location == LOCATION_NONE)
        return;
    HoloBlob blob = *field == NULL ? (HoloBlob){0} : **field;
    uint8 layout = blob.layout;
    CODE(codec, layout);
    blob.layout = layout;
    CODE(codec, blob.id);
    CODE(codec, blob.bytes.size);
    blob.extents = code_extents(codec, &blob.extent_count, blob.extents);
    blob.is_stub = location == LOCATION_LAKE;
    if (blob.is_stub)
        CODE(codec, blob.cold_bytes);
    if (codec->out != NULL)
        return;

    uint64 pages = 0;
    for (uint32 i = 0; i < blob.extent_count; i++)
        pages += blob.extents[i].count;
    check(codec, location <= LOCATION_LAKE && layout <= HOLO_LAYOUT_BOTH &&
                     pages == holo_blob_pages(blob.bytes.size));
    *field = holo_store_share_blob(codec->manifest, &blob);
    pfree(blob.extents);
}

static void code_run(Codec *codec, HoloRun *run)
{
    CODE(codec, run->xmin);
    CODE(codec, run->cmin);
    CODE(codec, run->is_frozen);
    CODE(codec, run->sort_hash);
    run->ranges = code_extents(codec, &run->range_count, run->ranges);

    run->parts = code_array(codec, &run->part_count, run->parts, sizeof *run->parts);
    for (HoloPart *part = run->parts; part < run->parts + run->part_count; part++) {
        CODE(codec, part->serial);
        CODE(codec, part->rows);
        CODE(codec, part->dead_rows);
        code_blob(codec, &part->data);
        code_blob(codec, &part->ids);
        code_blob(codec, &part->dead);
    }

    run->chunks = code_array(codec, &run->chunk_count, run->chunks, sizeof *run->chunks);
    for (uint32 i = 0; i < run->chunk_count; i++) {
        CODE(codec, run->chunks[i].first_id);
        code_blob(codec, &run->chunks[i].blob);
    }
}

/* Codes a list's length. When decoding, fills the list with zeroed elements. */
static void code_list(Codec *codec, List **list, size_t element_size)
{
    uint32 count = list_length(*list);
    char *elements = code_array(codec, &count, NULL, element_size);
    for (uint32 i = 0; codec->out == NULL && i < count; i++)
        *list = lappend(*list, elements + i * element_size);
}

static void code_manifest(Codec *codec)
{
    HoloManifest *manifest = codec->manifest;
    uint32 version = HOLO_FORMAT_VERSION;
    CODE(codec, version);
    check(codec, version == HOLO_FORMAT_VERSION);
    CODE(codec, manifest->epoch);
    CODE(codec, manifest->last_serial);
    CODE(codec, manifest->deaths);

    ListCell *cell;
    code_list(codec, &manifest->runs, sizeof(HoloRun));
    foreach (cell, manifest->runs)
        code_run(codec, lfirst(cell));

    code_list(codec, &manifest->retired, sizeof(HoloRetired));
    foreach (cell, manifest->retired) {
        HoloRetired *retired = lfirst(cell);
        CODE(codec, retired->epoch);
        CODE(codec, retired->is_manifest);
        code_blob(codec, &retired->blob);
    }
}

void holo_manifest_encode(const HoloManifest *manifest, StringInfo out)
{
    code_manifest(&(Codec){.manifest = unconstify(HoloManifest *, manifest), .out = out});
}

static void number_parts(HoloManifest *manifest)
{
    ListCell *cell;
    size_t count = 0;
    foreach (cell, manifest->runs)
        count += ((HoloRun *)lfirst(cell))->part_count;
    manifest->parts = palloc(count * sizeof(HoloPart *));
    foreach (cell, manifest->runs) {
        HoloRun *run = lfirst(cell);
        for (HoloPart *part = run->parts; part < run->parts + run->part_count; part++) {
            part->run = run;
            part->number = manifest->part_count++;
            manifest->parts[part->number] = part;
        }
    }
}

void holo_manifest_decode(HoloManifest *manifest, const char *data, size_t size)
{
    code_manifest(&(Codec){.manifest = manifest, .next = data, .left = size});
    number_parts(manifest);
}

List *holo_run_blob_fields(HoloRun *run)
{
    List *fields = NIL;
    for (HoloPart *part = run->parts; part < run->parts + run->part_count; part++) {
        fields = lappend(fields, &part->data);
        if (part->ids != NULL)
            fields = lappend(fields, &part->ids);
        if (part->dead != NULL)
            fields = lappend(fields, &part->dead);
    }
    for (uint32 i = 0; i < run->chunk_count; i++)
        fields = lappend(fields, &run->chunks[i].blob);
    return fields;
}

bool holo_run_has_cold_parts(const HoloRun *run)
{
    for (uint32 i = 0; i < run->part_count; i++)
        if (run->parts[i].data->is_stub)
            return true;
    return false;
}

static void *copy_of(const void *data, size_t size)
{
    return memcpy(palloc(size), data, size);
}

HoloRun *holo_run_copy(const HoloRun *run)
{
    HoloRun *copy = copy_of(run, sizeof *run);
    copy->parts = copy_of(run->parts, run->part_count * sizeof *run->parts);
    copy->chunks = copy_of(run->chunks, run->chunk_count * sizeof *run->chunks);
    return copy;
}
