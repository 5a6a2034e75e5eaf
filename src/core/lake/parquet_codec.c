#include "core/lake/parquet_codec.h"

#include <brotli/decode.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include "core/lake/parquet_format.h"

/* zlib's code for the largest window, in a gzip or a zlib container. */
#define ZLIB_ANY_CONTAINER (15 + 32)

static _Noreturn void run_out_of_memory(void)
{
    holo_raise(HOLO_OUT_OF_MEMORY, "out of memory for decompression");
}

static bool copy(HoloInput from, uint8_t *to, size_t size)
{
    if (holo_input_left(&from) != size)
        return false;
    memcpy(to, from.next, size);
    return true;
}

static bool from_snappy(HoloInput from, uint8_t *to, size_t size)
{
    size_t made = size;
    return snappy_uncompress((const char *)from.next, holo_input_left(&from), (char *)to, &made) ==
               SNAPPY_OK &&
           made == size;
}

/* A page may hold several members. */
static bool from_gzip(HoloInput from, uint8_t *to, size_t size)
{
    z_stream stream = {.next_in = from.next,
                       .avail_in = (uInt)holo_input_left(&from),
                       .next_out = to,
                       .avail_out = (uInt)size};
    int result = inflateInit2(&stream, ZLIB_ANY_CONTAINER);
    while (result == Z_OK) {
        result = inflate(&stream, Z_FINISH);
        if (result == Z_STREAM_END && stream.avail_out > 0)
            result = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (result == Z_MEM_ERROR)
        run_out_of_memory();
    return result == Z_STREAM_END;
}

static bool from_brotli(HoloInput from, uint8_t *to, size_t size)
{
    size_t made = size;
    return BrotliDecoderDecompress(holo_input_left(&from), from.next, &made, to) ==
               BROTLI_DECODER_RESULT_SUCCESS &&
           made == size;
}

static bool from_lz4(HoloInput from, uint8_t *to, size_t size)
{
    return LZ4_decompress_safe((const char *)from.next, (char *)to, (int)holo_input_left(&from),
                               (int)size) == (int)size;
}

static uint32_t take_big_endian(HoloInput *from)
{
    uint32_t word;
    memcpy(&word, holo_take_bytes(from, sizeof word), sizeof word);
    return __builtin_bswap32(word);
}

/* Each frame has its plain size, and then blocks, each after its stored size, that add up to it. */
static bool from_hadoop_frames(HoloInput from, uint8_t *to, size_t size)
{
    while (holo_input_left(&from) > sizeof(uint32_t)) {
        size_t left = take_big_endian(&from);
        if (left > size)
            return false;
        size -= left;
        while (left > 0) {
            if (holo_input_left(&from) < sizeof(uint32_t))
                return false;
            size_t stored = take_big_endian(&from);
            if (stored > holo_input_left(&from))
                return false;
            int made = LZ4_decompress_safe((const char *)holo_take_bytes(&from, stored), (char *)to,
                                           (int)stored, (int)left);
            if (made <= 0)
                return false;
            to += made;
            left -= (size_t)made;
        }
    }
    return size == 0;
}

/* Writers disagreed on whether this codec has Hadoop's frames. */
static bool from_old_lz4(HoloInput from, uint8_t *to, size_t size)
{
    return from_hadoop_frames(from, to, size) || from_lz4(from, to, size);
}

static bool from_zstd(HoloInput from, uint8_t *to, size_t size)
{
    /* It takes about 100 kB, and lives as long as its thread: that is, as the process. */
    static _Thread_local ZSTD_DCtx *context;
    if (context == NULL)
        context = ZSTD_createDCtx();
    if (context == NULL)
        run_out_of_memory();
    return ZSTD_decompressDCtx(context, to, size, from.next, holo_input_left(&from)) == size;
}

static const struct Codec {
    bool (*decompress)(HoloInput from, uint8_t *to, size_t size);
    uint32_t most_growth; /* that its format allows */
} codecs[] = {
    [HOLO_PARQUET_UNCOMPRESSED] = {copy, 1},
    [HOLO_PARQUET_SNAPPY] = {from_snappy, 22},
    [HOLO_PARQUET_GZIP] = {from_gzip, 1032},
    [HOLO_PARQUET_BROTLI] = {from_brotli, UINT32_MAX},
    [HOLO_PARQUET_LZ4_HADOOP] = {from_old_lz4, 255},
    [HOLO_PARQUET_ZSTD] = {from_zstd, 1 << 15},
    [HOLO_PARQUET_LZ4_RAW] = {from_lz4, 255},
};

void holo_parquet_check_codec(int codec, HoloInput from, size_t size)
{
    if (codec == HOLO_PARQUET_LZO)
        holo_raise(HOLO_UNSUPPORTED, "unsupported compression LZO");
    if ((size_t)codec >= sizeof codecs / sizeof *codecs)
        holo_raise(HOLO_UNSUPPORTED, "unsupported compression number %d", codec);
    holo_check_stored(size <= holo_input_left(&from) * codecs[codec].most_growth, "page header");
}

void holo_parquet_decompress(int codec, HoloInput from, uint8_t *to, size_t size)
{
    /* Some writers leave out the compressed form of nothing. */
    holo_check_stored(size == 0 || codecs[codec].decompress(from, to, size), "compressed page");
}
