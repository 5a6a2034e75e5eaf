/*
 * Reading Thrift's compact protocol:
 *
 *     for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);)
 *
 * and in the loop, read or skip each field's value. A value of another type than the one asked for
 * is skipped and reads as zero, as Thrift prescribes. Nothing raises: input that is damaged or cut
 * short sets `has_failed`, and reads as zeros from there on.
 */
#pragma once

#include "core/codec/stream.h"
#include "core/lake/parquet_format.h"
#include "core/vector/value.h"

typedef struct HoloThrift {
    HoloInput input;
    bool has_failed;
} HoloThrift;

typedef struct HoloThriftField {
    int id;
    HoloThriftType type; /* HOLO_THRIFT_STOP once there are no more */
} HoloThriftField;

static inline HoloThrift holo_thrift(const void *data, size_t length)
{
    return (HoloThrift){.input = holo_input(data, length)};
}

HoloThriftField holo_thrift_enter(HoloThrift *in, HoloThriftType type);
bool holo_thrift_next(HoloThrift *in, HoloThriftField *field);
void holo_thrift_skip(HoloThrift *in, HoloThriftType type);

/* The first takes an integer of any width. The second also fails past 32 bits. */
int64_t holo_thrift_integer(HoloThrift *in, HoloThriftType type);
int32_t holo_thrift_int32(HoloThrift *in, HoloThriftType type);

/* A field's value. A boolean in a list is an I8 to holo_thrift_list, and 1 stands for true. */
bool holo_thrift_boolean(HoloThrift *in, HoloThriftType type);

/* It points into the input. */
HoloBytes holo_thrift_binary(HoloThrift *in, HoloThriftType type);

/* Returns the number of elements, which is at most the number of bytes left. */
uint32_t holo_thrift_list(HoloThrift *in, HoloThriftType type, HoloThriftType *element);

/* For a union whose members hold nothing of interest: the id of the one that is set, or 0. */
int holo_thrift_choice(HoloThrift *in, HoloThriftType type);
