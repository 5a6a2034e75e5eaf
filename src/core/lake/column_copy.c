#include "core/lake/column_copy.h"

#include "core/base/hash.h"
#include "core/base/threads.h"
#include "core/segment/format.h"
#include "core/segment/writer.h"

/* Raise it when the same Parquet bytes come to be read as other values. */
#define COPY_VERSION 1

/* A slot of HoloCacheState.uses. Slices that share a slot just forget each other. */
typedef union Uses {
    uint64_t word;
    struct {
        uint64_t tag : 28;
        uint64_t weight : 4;
        uint64_t clock : 32; /* the megabytes that had been decoded before its last use */
    };
} Uses;

typedef struct Transcoding {
    HoloColumnCopy *copy;
    HoloParquetReader *reader; /* NULL for one of its own */
    bool keeps_image;
    bool is_saved;
} Transcoding;

/* Returns false if the values take too much memory. */
static bool stage_slice(const HoloParquetSlice *slice, HoloParquetReader *given, HoloStage *stage,
                        HoloArena *arena)
{
    HoloParquetReader *reader = given != NULL ? given : holo_parquet_reader_create(arena);
    HoloArena scratch = holo_arena(arena->memory);
    holo_parquet_reader_open(reader, slice);
    for (uint32_t index = 0; index < holo_vector_count(slice->rows); index++) {
        holo_poll();
        if (holo_stage_is_full(stage))
            return false;
        HoloSelection rows;
        holo_select_all(&rows, holo_vector_span(slice->rows, index));
        HoloVector vector = holo_parquet_reader_read(reader, index, &rows, &scratch);
        holo_stage_add_vectors(stage, &vector, rows.count);
        holo_arena_reset(&scratch);
    }
    if (given == NULL)
        holo_parquet_reader_close(reader);
    return true;
}

static void transcode(void *argument, HoloArena *arena)
{
    Transcoding *transcoding = argument;
    HoloColumnCopy *copy = transcoding->copy;
    HoloType type = holo_lake_representation(copy->slice->type);
    HoloStage *stage = holo_stage_create(arena->memory, &type, 1);
    holo_objects_prefetch(
        &(HoloObjectRange){copy->slice->file->object, holo_parquet_range(copy->slice)}, 1);
    if (!stage_slice(copy->slice, transcoding->reader, stage, arena))
        return;
    HoloVector column = holo_stage_column(stage, 0);
    HoloSegmentImage image = holo_segment_encode(&column, 1, 1, arena);
    HoloOutput joined = {.memory = arena->memory};
    HoloOutput *output = transcoding->keeps_image ? &copy->image : &joined;
    for (uint32_t i = 0; i < image.piece_count; i++)
        holo_put_bytes(output, image.pieces[i].data, image.pieces[i].length);

    HoloBytes bytes = {output->buffer.data, output->size};
    copy->entry.size = bytes.length;
    copy->entry.digest = holo_checksum(bytes.data, bytes.length, 0);
    transcoding->is_saved =
        holo_cache_write(&copy->entry, 0, bytes) && holo_cache_write_label(&copy->entry);
}

/* Its reader has come to rely on its layout, so the same copy is made again. */
static void restore(HoloColumnCopy *copy)
{
    uint64_t digest = copy->entry.digest;
    holo_with_scratch(transcode, &(Transcoding){.copy = copy, .keeps_image = true});
    if (copy->image.size != copy->file.size || copy->entry.digest != digest)
        holo_raise(HOLO_CHANGED,
                   "the cache lost a column of \"%s\" that another build of holo had put there",
                   copy->slice->file->object->key);
}

static void read_copy(const HoloSegmentFile *file, uint64_t offset, size_t length, void *to)
{
    HoloColumnCopy *copy = HOLO_CONTAINER(file, HoloColumnCopy, file);
    holo_check_segment(length <= file->size && offset <= file->size - length);
    if (copy->image.size == 0 && holo_cache_read(&copy->entry, offset, length, to))
        return;
    if (copy->image.size == 0)
        restore(copy);
    memcpy(to, (const char *)copy->image.buffer.data + offset, length);
}

static bool is_cache_on(void)
{
    return holo_cache.folder != NULL && holo_cache.size > 0;
}

static HoloCacheEntry name_copy(const HoloParquetSlice *slice, const HoloObjectNames *names)
{
    /* Footers that are kept elsewhere number row groups in their own way, so the range counts. */
    HoloByteRange range = holo_parquet_range(slice);
    HoloLakeType type = slice->type;
    const uint64_t what[] = {
        COPY_VERSION,   HOLO_SEGMENT_VERSION, holo_cache.flavor, range.offset, range.length,
        slice->group,   slice->field,         slice->first_row,  slice->rows,  type.kind,
        type.precision, (uint64_t)type.scale, type.is_array,
    };
    return holo_object_entry(names, "copy", what, sizeof what);
}

bool holo_copy_find(HoloColumnCopy *copy, const HoloParquetSlice *slice)
{
    holo_output_free(&copy->image);
    copy->image.memory = copy->memory;
    copy->slice = NULL;
    if (!is_cache_on() || holo_parquet_range(slice).offset == 0)
        return false;
    const HoloObject *object = slice->file->object;
    const HoloSite *site = holo_bucket_site(object->bucket);
    HoloObjectNames names = holo_object_names(site, object);
    copy->slice = slice;
    copy->entry = name_copy(slice, &names);
    if (!holo_cache_read_label(&copy->entry) || !holo_may_use_cache(site, &names))
        return false;
    copy->file = (HoloSegmentFile){copy->entry.size, read_copy};
    return true;
}

/* A copy is of no use if so much is read between two uses that the cache would have dropped it. */
static bool is_due(const HoloCacheEntry *entry, HoloUse use, uint64_t bytes)
{
    HoloCacheState *state = holo_cache.state;
    _Atomic uint64_t *slot = &state->uses[entry->name.words[0] % HOLO_CACHE_USE_SLOTS];
    Uses before = {.word = *slot};
    Uses now = {.tag = entry->name.words[1], .clock = state->bytes_decoded >> 20};
    bool is_recent =
        before.tag == now.tag && (uint32_t)(now.clock - before.clock) <= holo_cache.size >> 21;
    if (is_recent && before.weight >= HOLO_USE_SCAN) {
        *slot = 0;
        return true;
    }
    now.weight = (is_recent ? before.weight : 0) + use;
    *slot = now.word;
    if (use == HOLO_USE_SCAN)
        state->bytes_decoded += bytes;
    return false;
}

static void run_transcoding(void *transcoding)
{
    holo_with_scratch(transcode, transcoding);
}

/* A query that does not read a bad row must not fail for it. */
static bool is_about_rows(const HoloStatus *status)
{
    HoloCode code = status->code;
    return status->is_data_error || code == HOLO_CORRUPT || code == HOLO_UNSUPPORTED ||
           code == HOLO_INVALID || code == HOLO_LIMIT_EXCEEDED || code == HOLO_TIME_OUT_OF_RANGE;
}

bool holo_copy_consider(HoloColumnCopy *copy, HoloUse use, const HoloColumnSummary *summary,
                        HoloParquetReader *reader)
{
    if (copy->slice == NULL || use == HOLO_USE_AGAIN || summary->plain_bytes > HOLO_STAGE_BYTES ||
        summary->stored_bytes > holo_cache.size / 4 ||
        !is_due(&copy->entry, use, summary->stored_bytes))
        return false;
    Transcoding transcoding = {.copy = copy, .reader = reader};
    HoloStatus status;
    if (!holo_catch(run_transcoding, &transcoding, &status) && !is_about_rows(&status))
        holo_reraise(&status);
    copy->file = (HoloSegmentFile){copy->entry.size, read_copy};
    return transcoding.is_saved;
}
