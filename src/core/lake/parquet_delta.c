#include "core/lake/parquet_delta.h"

#include "core/base/bits.h"
#include "core/base/simd.h"

/* One load holds a number of up to this many bits, wherever in its first byte it starts. */
#define WIDEST_IN_WORD 57

typedef struct Miniblock {
    const uint8_t *packed;
    unsigned bits;
    uint32_t count;
    uint64_t least_delta;
} Miniblock;

static void check(bool condition)
{
    holo_check_stored(condition, "delta encoding");
}

HOLO_INLINE uint64_t number_at(const uint8_t *from, size_t bit, bool is_wide)
{
    uint64_t number = holo_load_word(from + bit / 8) >> bit % 8;
    return is_wide ? number | (uint64_t)from[bit / 8 + 8] << 1 << (63 - bit % 8) : number;
}

/* Sums wrap around, as the specification asks. Returns the last. */
HOLO_INLINE uint64_t add_up(Miniblock block, bool is_wide, uint64_t value, size_t width,
                            uint8_t *out)
{
    uint64_t mask = block.bits == 64 ? UINT64_MAX : (UINT64_C(1) << block.bits) - 1;
    for (size_t i = 0; i < block.count; i++) {
        value += block.least_delta + (number_at(block.packed, i * block.bits, is_wide) & mask);
        memcpy(out + i * width, &value, width);
    }
    return value;
}

HOLO_INLINE uint64_t decode_miniblock_body(Miniblock block, uint64_t value, size_t width,
                                           uint8_t *out)
{
    if (block.bits > WIDEST_IN_WORD)
        return width == 8 ? add_up(block, true, value, 8, out) : add_up(block, true, value, 4, out);
    return width == 8 ? add_up(block, false, value, 8, out) : add_up(block, false, value, 4, out);
}
HOLO_DISPATCH(uint64_t, decode_miniblock,
              (Miniblock block, uint64_t value, size_t width, uint8_t *out),
              (block, value, width, out))

/* Returns how many integers the header announces. */
static uint64_t decode(HoloInput *input, uint32_t count, size_t width, uint8_t *out)
{
    uint64_t block_size = holo_take_varint(input);
    uint64_t miniblocks = holo_take_varint(input);
    uint64_t total = holo_take_varint(input);
    uint64_t value = (uint64_t)holo_take_signed(input);
    check(block_size - 1 < INT32_MAX && miniblocks - 1 < block_size &&
          block_size % (miniblocks * 8) == 0 && total >= count);
    uint64_t miniblock_size = block_size / miniblocks;
    memcpy(out, &value, width);
    for (uint32_t done = 1; done < count;) {
        Miniblock block = {.least_delta = (uint64_t)holo_take_signed(input)};
        const uint8_t *bits = holo_take_bytes(input, miniblocks);
        for (size_t i = 0; i < miniblocks && done < count; i++, done += block.count) {
            block.bits = bits[i];
            block.count = (uint32_t)HOLO_MIN(miniblock_size, count - done);
            /* Some writers do not pad their last miniblock. */
            size_t size = HOLO_MIN(miniblock_size / 8 * block.bits, holo_input_left(input));
            check(block.bits <= 64 && (uint64_t)block.count * block.bits <= size * 8);
            block.packed = holo_take_bytes(input, size);
            value = decode_miniblock(block, value, width, out + done * width);
        }
    }
    return total;
}

void holo_parquet_read_deltas(HoloInput input, uint32_t count, size_t width, void *out)
{
    decode(&input, count, width, out);
}

void holo_parquet_read_lengths(HoloInput *input, uint32_t count, uint32_t *out)
{
    check(decode(input, count, sizeof *out, (uint8_t *)out) == count);
}
