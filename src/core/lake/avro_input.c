#include "core/lake/avro_input.h"

#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/bits.h"
#include "core/base/threads.h"

#define TOO_SMALL SIZE_MAX

static void check(bool condition)
{
    holo_check_stored(condition, "compressed data");
}

static size_t try_inflate(HoloBytes input, void *to, size_t room, int window_bits)
{
    z_stream stream = {.next_in = (const Bytef *)input.data,
                       .avail_in = (uInt)input.length,
                       .next_out = to,
                       .avail_out = (uInt)room};
    if (inflateInit2(&stream, window_bits) != Z_OK)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
    int result = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    check(result == Z_STREAM_END || (result == Z_BUF_ERROR && stream.avail_out == 0));
    return result == Z_STREAM_END ? stream.total_out : TOO_SMALL;
}

/* A big-endian CRC of the contents follows them. */
static size_t try_snappy(HoloBytes input, void *to, size_t room)
{
    uint32_t crc;
    check(input.length >= sizeof crc);
    size_t length = input.length - sizeof crc;
    snappy_status status = snappy_uncompress(input.data, length, to, &room);
    if (status == SNAPPY_BUFFER_TOO_SMALL)
        return TOO_SMALL;
    memcpy(&crc, input.data + length, sizeof crc);
    check(status == SNAPPY_OK && crc32_z(0, to, room) == __builtin_bswap32(crc));
    return room;
}

static size_t try_zstd(HoloBytes input, void *to, size_t room)
{
    size_t size = ZSTD_decompress(to, room, input.data, input.length);
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall)
        return TOO_SMALL;
    check(!ZSTD_isError(size));
    return size;
}

static _Noreturn void refuse_size(void)
{
    holo_raise(HOLO_LIMIT_EXCEEDED, "it holds more than %zu MB in one piece",
               HOLO_METADATA_MAX_BYTES >> 20);
}

/* The size is not always stated, so the room doubles until it is enough. */
HoloBytes holo_avro_decompress(HoloAvroCodec codec, HoloBytes input, HoloBuffer *buffer,
                               HoloMemory *memory)
{
    if (input.length > HOLO_METADATA_MAX_BYTES)
        refuse_size();
    if (codec == HOLO_AVRO_NULL)
        return input;
    for (size_t room = 8 * input.length + 64;; room *= 2) {
        holo_poll();
        room = HOLO_MIN(room, HOLO_METADATA_MAX_BYTES);
        void *to = holo_buffer_reserve(buffer, memory, room, 0);
        size_t size = codec == HOLO_AVRO_SNAPPY ? try_snappy(input, to, room)
                      : codec == HOLO_AVRO_ZSTD ? try_zstd(input, to, room)
                      : codec == HOLO_AVRO_GZIP ? try_inflate(input, to, room, MAX_WBITS + 16)
                                                : try_inflate(input, to, room, -MAX_WBITS);
        if (size != TOO_SMALL)
            return (HoloBytes){to, size};
        if (room == HOLO_METADATA_MAX_BYTES)
            refuse_size();
    }
}

typedef struct Document {
    json_t *json;
    void (*read)(void *argument, const json_t *json);
    void *argument;
} Document;

static void read_document(void *argument)
{
    const Document *document = argument;
    document->read(document->argument, document->json);
}

void holo_with_json(HoloBytes text, void (*read)(void *argument, const json_t *json),
                    void *argument)
{
    if (text.length > HOLO_METADATA_MAX_BYTES)
        refuse_size();
    json_error_t error;
    Document document = {json_loadb(text.data, text.length, 0, &error), read, argument};
    if (document.json == NULL)
        holo_raise(HOLO_CORRUPT, "invalid JSON at byte %d", error.position);
    HoloStatus status;
    bool succeeded = holo_catch(read_document, &document, &status);
    json_decref(document.json);
    if (!succeeded)
        holo_reraise(&status);
}

const char *holo_json_string(const json_t *object, const char *name, const char *otherwise)
{
    const json_t *member = json_object_get(object, name);
    return json_is_string(member) ? json_string_value(member) : otherwise;
}

int64_t holo_json_integer(const json_t *object, const char *name, int64_t otherwise)
{
    const json_t *member = json_object_get(object, name);
    return json_is_integer(member) ? json_integer_value(member) : otherwise;
}
