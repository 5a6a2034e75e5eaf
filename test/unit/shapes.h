/* Seeded columns of many shapes, and segments held in memory, for tests of the segment format. */
#pragma once

#include <math.h>

#include "core/segment/lookup.h"
#include "core/segment/writer.h"
#include "core/vector/decimal.h"
#include "unit/check.h"

/* The parameters of one column, and its state as its rows are drawn. */
typedef struct Shape {
    uint64_t random;
    uint64_t salt;
    unsigned kind;
    unsigned width;
    uint64_t step;
    uint64_t rarity;
    uint64_t previous;
} Shape;

#define INTEGER_KINDS 10
#define FLOAT_KINDS 7
#define DECIMAL_KINDS 5
#define STRING_KINDS 9

static inline unsigned kinds_of(HoloType type)
{
    static const unsigned kinds[] = {INTEGER_KINDS, FLOAT_KINDS, DECIMAL_KINDS, STRING_KINDS};
    return kinds[type];
}

static inline Shape new_shape(unsigned kind, uint64_t seed)
{
    static const uint64_t steps[] = {1, 1, 1, 2, 3, 100, 256, 1000000, UINT64_C(86400000000)};
    Shape shape = {.random = seed, .kind = kind};
    shape.salt = random_word(&shape.random);
    shape.width = (unsigned)random_below(&shape.random, 64) + 1;
    shape.step = steps[random_below(&shape.random, sizeof steps / sizeof *steps)];
    shape.rarity = UINT64_C(2) << random_below(&shape.random, 11);
    return shape;
}

static inline bool is_rare(Shape *shape)
{
    return random_below(&shape->random, shape->rarity) == 0;
}

static inline int64_t draw_integer(Shape *shape, unsigned kind)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MIN + 1, -1,       0,
                                       1,         INT64_MAX - 1, INT64_MAX};
    uint64_t word = random_word(&shape->random);
    uint64_t narrow = word >> (64 - shape->width);
    uint64_t base = (uint64_t)((int64_t)shape->salt >> shape->salt % 64);
    switch (kind) {
    case 0:
        return (int64_t)(base + narrow * shape->step);
    case 1:
        return (int64_t)base;
    case 2:
        return extremes[word % 7];
    case 3: /* runs */
        return (int64_t)(shape->previous = is_rare(shape) ? narrow : shape->previous);
    case 4: /* a walk upward */
        return (int64_t)(base +
                         (shape->previous += (word % 5 + is_rare(shape) * narrow)) * shape->step);
    case 5: /* one dominant value */
        return (int64_t)(is_rare(shape) ? narrow : base);
    case 6: /* outliers */
        return is_rare(shape) ? extremes[word % 7] : (int64_t)(word % 200 * shape->step) - 50;
    case 7: /* few distinct values */
        return (int64_t)holo_hash_word(word % (shape->rarity * 4) + shape->salt);
    case 8: /* new values among repeated ones */
        shape->previous += word % 3 == 0;
        return (int64_t)(word % 3 == 0 ? shape->previous : word % (shape->previous + 1));
    default: /* sorted, with runs */
        return (int64_t)(base + (shape->previous += is_rare(shape)) * shape->step);
    }
}

static inline int64_t draw_any_integer(Shape *shape)
{
    return draw_integer(shape, shape->salt / 64 % INTEGER_KINDS);
}

static inline HoloValue draw_float(Shape *shape)
{
    static const uint64_t specials[] = {
        0,
        UINT64_C(0x8000000000000000),
        UINT64_C(0x7FF0000000000000),
        UINT64_C(0xFFF0000000000000),
        UINT64_C(0x7FF8000000000000),
        UINT64_C(0xFFF8000000000000),
        UINT64_C(0x7FF0000000000001),
        UINT64_C(0x7FF4000020000000),
        1,
        UINT64_C(0x7FEFFFFFFFFFFFFF),
    };
    uint64_t word = random_word(&shape->random);
    double cents = (double)(draw_any_integer(shape) % 100000) / 100;
    double uniform = (double)(word >> 11) * 0x1p-53;
    switch (shape->kind) {
    case 0:
        return (HoloValue){.real = cents};
    case 1:
        return (HoloValue){.real = (float)cents};
    case 2:
        return (HoloValue){.real = uniform};
    case 3:
        return (HoloValue){.real = (float)(uniform - 0.5)};
    case 4:
        return (HoloValue){.integer = draw_any_integer(shape)};
    case 5:
        return is_rare(shape) ? (HoloValue){.integer = (int64_t)specials[word % 10]}
                              : (HoloValue){.real = cents};
    default:
        return is_rare(shape) ? (HoloValue){.integer = (int64_t)specials[word % 6]}
                              : (HoloValue){.real = (float)cents};
    }
}

static inline HoloDecimal draw_decimal(Shape *shape, HoloArena *arena)
{
    uint64_t word = random_word(&shape->random);
    int64_t units = draw_any_integer(shape);
    int64_t small = units % (HOLO_DECIMAL_MAX_UNITS + 1);
    unsigned scale = shape->width % (HOLO_DECIMAL_MAX_SCALE + 1);
    switch (shape->kind) {
    case 0:
        return holo_decimal(small, scale);
    case 1:
        return holo_decimal(small, word % 4);
    case 2:
        return is_rare(shape) ? HOLO_DECIMAL_NAN : holo_decimal(small, scale);
    case 3:
        return holo_decimal_from_units((__int128)units * (is_rare(shape) ? INT64_MAX : 1), scale,
                                       arena);
    default:
        return holo_decimal_from_units(((__int128)1 << 100) + units, scale, arena);
    }
}

static inline size_t add_words(char *to, size_t count, uint64_t *random)
{
    static const char *const words[] = {"index",           "/", "каталог", "?page=", "ab",
                                        "search/results/", " ", "x",       "\xFF",   "\xFE\xFF"};
    char *end = to;
    while (count-- > 0)
        end = stpcpy(end, words[random_below(random, 10)]);
    return (size_t)(end - to);
}

static inline size_t add_noise(char *to, size_t length, uint64_t *random)
{
    for (size_t index = 0; index < length; index++)
        to[index] = (char)random_word(random);
    return length;
}

/* Equal keys give equal strings. */
static inline size_t spell(const Shape *shape, uint64_t key, char *text)
{
    uint64_t random = key;
    size_t length = 0;
    switch (shape->kind) {
    case 0:
        return key % 3 == 0 ? 0 : add_noise(text, key % 4, &random);
    case 1:
        return add_noise(text, 16, &random);
    case 2:
        return (size_t)sprintf(text, "Customer#%09u", (unsigned)key);
    case 3: /* text with bytes that need escapes */
        length = add_words(text, key % 12, &random);
        length += add_noise(text + length, key % 5 == 0, &random);
        return length + add_words(text + length, key % 3, &random);
    case 4: /* long shared prefixes */
        random = shape->salt;
        length = add_noise(text, shape->width * 3, &random);
        return length + (size_t)sprintf(text + length, "%u", (unsigned)key);
    case 5: /* no upper bound fits */
        memset(text, 0xFF, 50);
        return key % 50;
    case 6: /* zeros, which look like padding */
        memset(text, 0, 40);
        text[key % 40] = (char)(key / 40 % 2);
        return key / 80 % 40;
    case 7: /* documents */
        for (size_t part = 0; part < 40; part++) {
            random = part % 7 == 0 ? key : part;
            length += add_words(text + length, 3, &random);
        }
        return length;
    default: /* a few long values among short ones */
        for (size_t parts = key % 97 == 1 ? 1200 : 1; parts > 0; parts--) {
            length += add_words(text + length, 3, &random);
            length += add_noise(text + length, 1, &random);
        }
        return length;
    }
}

static inline HoloValue draw_value(HoloType type, Shape *shape, HoloArena *arena)
{
    static char text[64000];
    switch (type) {
    case HOLO_INT:
        return (HoloValue){.integer = draw_integer(shape, shape->kind)};
    case HOLO_FLOAT:
        return draw_float(shape);
    case HOLO_DECIMAL:
        return (HoloValue){.decimal = draw_decimal(shape, arena)};
    default:
        return (HoloValue){.bytes = holo_bytes_copy(
                               arena, text, spell(shape, (uint64_t)draw_any_integer(shape), text))};
    }
}

#define NULL_PATTERNS 6

static inline bool draw_null(unsigned pattern, uint32_t row, Shape *shape)
{
    switch (pattern) {
    case 0:
        return false;
    case 1:
        return is_rare(shape);
    case 2:
        return !is_rare(shape);
    case 3:
        return row / 3000 % 2 == 0;
    case 4:
        return row == 0;
    default:
        return true;
    }
}

static inline HoloVector draw_column(HoloType type, Shape shape, unsigned null_pattern,
                                     uint32_t rows, HoloArena *arena)
{
    void *elements = holo_alloc(arena, holo_type_width(type) * rows);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, holo_words(rows));
    HoloVector column = {.type = type, .count = rows, .values = elements};
    for (uint32_t row = 0; row < rows; row++) {
        holo_store_value(type, elements, row, draw_value(type, &shape, arena));
        if (draw_null(null_pattern, row, &shape)) {
            holo_set_bit(nulls, row);
            column.nulls = nulls;
        }
    }
    return column;
}

/* At least one row, and about one in `sparsity`. */
static inline void draw_selection(HoloSelection *rows, uint32_t span, uint64_t sparsity,
                                  uint64_t *random)
{
    CHECK(span > 0 && sparsity > 0);
    holo_select_none(rows, span);
    holo_set_bit(rows->bits, random_below(random, span));
    for (uint32_t row = 0; row < span; row++)
        if (random_below(random, sparsity) == 0)
            holo_set_bit(rows->bits, row);
    holo_selection_recount(rows);
}

/* It counts what is read from it. */
typedef struct MemoryFile {
    HoloSegmentFile file;
    char *data;
    size_t reads;
    size_t bytes_read;
} MemoryFile;

static inline void read_memory(const HoloSegmentFile *self, uint64_t offset, size_t length,
                               void *to)
{
    MemoryFile *file = (MemoryFile *)self;
    CHECK(length > 0 && offset <= self->size && length <= self->size - offset);
    memcpy(to, file->data + offset, length);
    file->reads++;
    file->bytes_read += length;
}

static inline MemoryFile *encode_in_layout(HoloLayout layout, const HoloVector *columns,
                                           uint32_t count, int workers, HoloArena *arena)
{
    HoloSegmentImage image = holo_segment_encode_as(layout, columns, count, workers, arena);
    MemoryFile *file = HOLO_NEW(arena, MemoryFile);
    file->file.read = read_memory;
    file->data = holo_alloc(arena, image.size);
    for (uint32_t piece = 0; piece < image.piece_count; piece++) {
        memcpy(file->data + file->file.size, image.pieces[piece].data, image.pieces[piece].length);
        file->file.size += image.pieces[piece].length;
    }
    CHECK(file->file.size == image.size && image.rows == columns[0].count);
    return file;
}

static inline MemoryFile *encode_in_memory(const HoloVector *columns, uint32_t count, int workers,
                                           HoloArena *arena)
{
    return encode_in_layout(HOLO_LAYOUT_COLUMNS, columns, count, workers, arena);
}

/* Shows a MemoryFile in place, and counts what it shows. */
typedef struct MemoryViewer {
    HoloViewer viewer;
    const MemoryFile *file;
    size_t bytes_viewed;
} MemoryViewer;

static inline const uint8_t *view_memory(HoloViewer *self, uint64_t offset, size_t length,
                                         HoloArena *arena HOLO_UNUSED)
{
    MemoryViewer *viewer = (MemoryViewer *)self;
    uint64_t size = viewer->file->file.size;
    CHECK(length > 0 && offset <= size && length <= size - offset);
    viewer->bytes_viewed += length;
    return (const uint8_t *)viewer->file->data + offset;
}

static inline const void *address_in_memory(HoloViewer *self, uint64_t offset)
{
    const MemoryFile *file = ((MemoryViewer *)self)->file;
    return offset < file->file.size ? file->data + offset : NULL;
}

static inline MemoryViewer memory_viewer(const MemoryFile *file)
{
    return (MemoryViewer){.viewer = {view_memory, address_in_memory}, .file = file};
}

/* The same bits or bytes: 1.0 is not 1.00, nor is -0 the same as 0. */
static inline bool is_same(HoloType type, HoloValue left, HoloValue right, HoloArena *arena)
{
    if (type == HOLO_BYTES)
        return holo_bytes_equal(left.bytes, right.bytes);
    if (type == HOLO_DECIMAL && holo_decimal_tag(left.decimal) == HOLO_DECIMAL_BOXED)
        return holo_bytes_equal(holo_decimal_to_stored(left.decimal, arena),
                                holo_decimal_to_stored(right.decimal, arena));
    return left.integer == right.integer;
}

/* What vector.h promises of a range. */
static inline void check_vector_range(const HoloVector *vector)
{
    for (uint32_t row = 0; vector->has_range && row < (vector->is_constant ? 1 : vector->count);
         row++) {
        CHECK(vector->min <= vector->ints[row] && vector->ints[row] <= vector->max);
        CHECK(vector->type == HOLO_INT || (holo_decimal_is_small(vector->min) &&
                                           holo_decimal_tag(vector->ints[row] ^ vector->min) == 0));
    }
}
