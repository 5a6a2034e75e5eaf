#define ZLIB_CONST
#include <zlib.h>

#include "core/base/hash.h"
#include "core/base/threads.h"
#include "core/lake/avro.h"

#define BLOCK_BYTES ((size_t)256 << 10)

static HoloBytes deflate_block(const HoloOutput *block, HoloBuffer *buffer)
{
    size_t room = compressBound(block->size);
    z_stream stream = {.next_in = block->buffer.data,
                       .avail_in = (uInt)block->size,
                       .next_out = holo_buffer_reserve(buffer, block->memory, room, 0),
                       .avail_out = (uInt)room};
    int result =
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    if (result == Z_OK) {
        result = deflate(&stream, Z_FINISH);
        deflateEnd(&stream);
    }
    if (result != Z_STREAM_END)
        holo_raise(HOLO_OUT_OF_MEMORY, "zlib failed: %s", zError(result));
    return (HoloBytes){buffer->data, stream.total_out};
}

static void put_header(HoloOutput *file, const char *const properties[][2])
{
    int64_t count = 0;
    while (properties[count][0] != NULL)
        count++;
    holo_put_bytes(file, HOLO_AVRO_MAGIC, strlen(HOLO_AVRO_MAGIC));
    holo_put_signed(file, count + 1);
    holo_avro_put_string(file, "avro.codec");
    holo_avro_put_string(file, "deflate");
    for (int64_t index = 0; index < count; index++) {
        holo_avro_put_string(file, properties[index][0]);
        holo_avro_put_string(file, properties[index][1]);
    }
    holo_put_signed(file, 0);
}

HoloBytes holo_avro_file(const char *const properties[][2], const HoloBytes *objects, size_t count,
                         HoloArena *arena)
{
    HoloOutput file = {.memory = arena->memory};
    HoloOutput block = {.memory = arena->memory};
    HoloBuffer compressed = {0};
    put_header(&file, properties);

    /* The marker only has to be unlikely in the blocks. */
    uint64_t sync[] = {holo_checksum(file.buffer.data, file.size, count),
                       holo_checksum(file.buffer.data, file.size, ~count)};
    holo_put_bytes(&file, sync, HOLO_AVRO_SYNC_BYTES);
    for (size_t next = 0; next < count;) {
        holo_poll();
        size_t first = next;
        for (block.size = 0; next < count && block.size < BLOCK_BYTES; next++)
            holo_put_bytes(&block, objects[next].data, objects[next].length);
        holo_put_signed(&file, (int64_t)(next - first));
        holo_avro_put_bytes(&file, deflate_block(&block, &compressed));
        holo_put_bytes(&file, sync, HOLO_AVRO_SYNC_BYTES);
    }
    holo_buffer_free(&compressed, arena->memory);
    holo_output_free(&block);
    return holo_output_keep(&file, arena);
}
