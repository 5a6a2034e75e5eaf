/*
 * The records of a segment in rows. Each has a head of one size, with bits and packed numbers, and
 * then a tail, with sparse numbers and inline strings in the order of their columns.
 */
#pragma once

#include "core/codec/bitpack.h"
#include "core/segment/format.h"

/* A dictionary within both of these is small enough for lookups to keep decoded. */
#define HOLO_FEW_STRINGS 512
#define HOLO_FEW_STRING_BYTES 8192

typedef struct HoloField {
    uint64_t base;
    uint64_t step;
    uint64_t mask;
    uint32_t bit; /* of its number, in the head */
    uint32_t null_bit;
    uint8_t sparse_bytes;
    uint8_t flags;
    uint8_t type;
    bool is_constant; /* it takes no room, and its column's entry has the value */
} HoloField;

typedef struct HoloRecords {
    const HoloField *fields;
    uint32_t head_size;
    uint32_t record_size; /* of each; with ends, the least that one may have */
    bool has_ends;
    uint64_t ends_start; /* where each record ends, in 4 bytes, after a zero */
    uint64_t start;
    uint64_t size;
} HoloRecords;

/* Checks the stored fields and gives each its place. Of the rest, it sets `head_size`. */
HoloRecords holo_records_describe(const HoloStoredColumn *columns, const HoloStoredField *stored,
                                  uint32_t count, uint32_t rows, HoloArena *arena);

static inline bool holo_field_is_in_tail(const HoloField *field)
{
    return field->flags & (HOLO_FIELD_SPARSE | HOLO_FIELD_INLINE);
}

static inline bool holo_field_is_null(const HoloField *field, const uint8_t *record)
{
    return (field->flags & HOLO_FIELD_NULLABLE) &&
           (record[field->null_bit / 8] >> field->null_bit % 8 & 1);
}

/* For a field that is not sparse. */
static inline int64_t holo_field_word(const HoloField *field, const uint8_t *record)
{
    uint64_t number = holo_load_word(record + field->bit / 8) >> field->bit % 8;
    return (int64_t)(field->base + field->step * (number & field->mask));
}

/* What the word of an inline field means. */
static inline bool holo_word_is_code(int64_t word)
{
    return word & 1;
}

static inline uint64_t holo_word_half(int64_t word)
{
    return (uint64_t)word >> 1;
}

/* The word of a field that is not NULL. The tail moves past it, so an inline string ends there. */
static inline int64_t holo_field_take(const HoloField *field, const uint8_t *record,
                                      HoloInput *tail)
{
    int64_t word;
    if (field->flags & HOLO_FIELD_SPARSE) {
        uint64_t number = holo_load_word(holo_take_bytes(tail, field->sparse_bytes));
        word = (int64_t)(field->base + field->step * (number & field->mask));
    } else {
        word = holo_field_word(field, record);
    }
    if ((field->flags & HOLO_FIELD_INLINE) && !holo_word_is_code(word))
        holo_take_bytes(tail, holo_word_half(word));
    return word;
}

/* The string that holo_field_take has just passed. */
static inline HoloBytes holo_inline_entry(int64_t word, const uint8_t *end)
{
    return (HoloBytes){(const char *)end - holo_word_half(word), holo_word_half(word)};
}
