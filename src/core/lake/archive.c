#include "core/lake/archive.h"

#include "core/base/threads.h"
#include "core/lake/archive_directory.h"

struct HoloArchive {
    HoloArena arena; /* in which it lies */
    HoloUpload *upload;
    uint64_t size;
    int workers;
    const HoloArchiveColumn *columns;
    uint32_t column_count;
    HoloParquetColumn *fields; /* one for each column */
    HoloParquetFooter footer;  /* of those that are not dropped */
    HoloOutput groups;
};

/* The row group that is being written. */
typedef struct Group {
    HoloArchive *archive;
    const HoloVector *vectors;
    uint32_t rows;
    HoloArena *arenas; /* one for each column */
    HoloArchivedColumn *columns;
} Group;

static HoloBytes bytes_of(const HoloOutput *output)
{
    return output->size > 0 ? (HoloBytes){output->buffer.data, output->size} : holo_empty_bytes;
}

static void append(HoloArchive *archive, HoloBytes bytes)
{
    holo_upload_append(archive->upload, bytes);
    archive->size += bytes.length;
}

static void describe_fields(HoloArchive *archive)
{
    HoloParquetColumn *kept = HOLO_ARRAY(&archive->arena, HoloParquetColumn, archive->column_count);
    archive->fields = HOLO_ARRAY(&archive->arena, HoloParquetColumn, archive->column_count);
    archive->footer.columns = kept;
    for (uint32_t index = 0; index < archive->column_count; index++) {
        const HoloArchiveColumn *column = &archive->columns[index];
        archive->fields[index] =
            (HoloParquetColumn){column->name, column->field_id, column->type, column->is_required};
        if (column->field_id != 0)
            kept[archive->footer.column_count++] = archive->fields[index];
    }
}

HoloArchive *holo_archive_begin(HoloBucket *bucket, const char *key,
                                const HoloArchiveColumn *columns, uint32_t column_count,
                                int workers, HoloMemory *memory)
{
    HoloArena arena = holo_arena(memory);
    HoloArchive *archive = HOLO_NEW(&arena, HoloArchive);
    *archive = (HoloArchive){.arena = arena,
                             .upload = holo_upload_begin(bucket, key, memory),
                             .workers = workers,
                             .columns = columns,
                             .column_count = column_count,
                             .groups = {.memory = memory}};
    describe_fields(archive);
    append(archive, holo_bytes_copy(&archive->arena, HOLO_PARQUET_MAGIC, 4));
    return archive;
}

static void encode_column(void *argument, uint32_t index, HOLO_UNUSED int worker)
{
    Group *group = argument;
    const HoloArchive *archive = group->archive;
    group->arenas[index] = holo_arena(archive->arena.memory);
    group->columns[index] = holo_archive_encode(&archive->columns[index], &archive->fields[index],
                                                &group->vectors[index], &group->arenas[index]);
}

static void upload(HoloArchive *archive, HoloArchivedColumn *column, HoloLakeSource source,
                   HoloBytes bytes)
{
    if (column->source == source) {
        column->own = (HoloByteRange){archive->size, bytes.length};
        column->checksum = holo_lake_checksum(bytes);
    }
    append(archive, bytes);
}

static void upload_group(Group *group)
{
    HoloArchive *archive = group->archive;
    HoloArchivedColumn *end = group->columns + archive->column_count;
    for (HoloArchivedColumn *column = group->columns; column < end; column++) {
        if (column->chunk == NULL)
            continue;
        holo_parquet_place(column->chunk, archive->size);
        upload(archive, column, HOLO_LAKE_PARQUET, bytes_of(&column->chunk->bytes));
    }
    for (HoloArchivedColumn *column = group->columns; column < end; column++)
        if (column->source == HOLO_LAKE_NATIVE)
            upload(archive, column, HOLO_LAKE_NATIVE, column->native);
}

/* Adds the group to the file's footer, and returns a footer of it alone. */
static HoloParquetFooter describe_group(const Group *group, HoloArena *scratch)
{
    HoloArchive *archive = group->archive;
    HoloParquetChunk **chunks = HOLO_ARRAY(scratch, HoloParquetChunk *, archive->column_count);
    uint32_t count = 0;
    for (uint32_t index = 0; index < archive->column_count; index++)
        if (group->columns[index].chunk != NULL)
            chunks[count++] = group->columns[index].chunk;
    size_t start = archive->groups.size;
    holo_parquet_put_group(&archive->groups, chunks, count, group->rows);
    archive->footer.group_count++;
    archive->footer.rows += group->rows;
    HoloBytes added = {bytes_of(&archive->groups).data + start, archive->groups.size - start};
    return (HoloParquetFooter){archive->footer.columns, count, added, 1, group->rows};
}

static HoloBytes make_directory(const Group *group, const HoloParquetFooter *alone,
                                HoloArena *arena)
{
    HoloOutput footer = {.memory = arena->memory};
    HoloOutput directory = {.memory = arena->memory};
    holo_parquet_put_footer(&footer, alone);
    holo_archive_put_directory(&directory, group->columns, group->archive->column_count,
                               group->rows, bytes_of(&footer));
    HoloBytes result = holo_bytes_copy(arena, directory.buffer.data, directory.size);
    holo_output_free(&footer);
    holo_output_free(&directory);
    return result;
}

HoloBytes holo_archive_add(HoloArchive *archive, const HoloVector *columns, uint32_t rows,
                           HoloArena *arena)
{
    if (rows < 1 || rows > HOLO_SEGMENT_ROWS)
        holo_raise(HOLO_INTERNAL, "a row group cannot hold %u rows", rows);
    uint32_t count = archive->column_count;
    HoloArena scratch = holo_arena(archive->arena.memory);
    Group group = {archive, columns, rows, HOLO_ARRAY(&scratch, HoloArena, count),
                   HOLO_ARRAY(&scratch, HoloArchivedColumn, count)};
    if (archive->workers > 1 && count > 1)
        holo_run_each(archive->workers, count, encode_column, &group);
    else
        for (uint32_t index = 0; index < count; index++)
            encode_column(&group, index, 0);
    upload_group(&group);
    HoloParquetFooter alone = describe_group(&group, &scratch);
    HoloBytes directory = make_directory(&group, &alone, arena);

    for (uint32_t index = 0; index < count; index++) {
        if (group.columns[index].chunk != NULL)
            holo_output_free(&group.columns[index].chunk->bytes);
        holo_arena_free(&group.arenas[index]);
    }
    holo_arena_free(&scratch);
    return directory;
}

uint64_t holo_archive_size(const HoloArchive *archive)
{
    return archive->size;
}

uint64_t holo_archive_finish(HoloArchive *archive)
{
    HoloOutput tail = {.memory = archive->arena.memory};
    archive->footer.groups = bytes_of(&archive->groups);
    holo_parquet_put_footer(&tail, &archive->footer);
    uint32_t length = (uint32_t)tail.size;
    holo_put_bytes(&tail, &length, sizeof length);
    holo_put_bytes(&tail, HOLO_PARQUET_MAGIC, 4);
    append(archive, bytes_of(&tail));
    holo_upload_finish(archive->upload);
    holo_output_free(&tail);
    holo_output_free(&archive->groups);
    return archive->size;
}
