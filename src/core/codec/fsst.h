/*
 * FSST (Boncz, Neumann and Leis, VLDB 2020): each byte of compressed text is the code of a symbol
 * of up to eight bytes, or an escape that a literal byte follows.
 *
 * Code 254 always stands for the byte 0xFF, which no other symbol holds. So a literal never looks
 * like an escape, and a code's meaning depends only on the byte before it.
 */
#pragma once

#include "core/codec/stream.h"
#include "core/vector/value.h"

#define HOLO_FSST_SYMBOLS 254
#define HOLO_FSST_CODE_OF_FF 254
#define HOLO_FSST_ESCAPE 255

typedef struct HoloFsstEncoder HoloFsstEncoder;

/* Chooses symbols from a sample of the strings. */
HoloFsstEncoder *holo_fsst_train(const HoloBytes *strings, uint32_t count, HoloArena *arena);

/* The share of the sample's size that its codes took. */
double holo_fsst_ratio(const HoloFsstEncoder *encoder);

void holo_fsst_write_symbols(const HoloFsstEncoder *encoder, HoloOutput *output);

/* Appends the codes of the strings, end to end, and tells how many each one took. */
void holo_fsst_encode(HoloFsstEncoder *encoder, const HoloBytes *strings, uint32_t count,
                      HoloOutput *output, int64_t *lengths);

typedef struct HoloFsstDecoder {
    uint64_t symbols[256];
    uint8_t lengths[256];

    /* For AVX-512, made on first use: byte n of each symbol, and then a mask of its bytes. */
    bool has_planes;
    _Alignas(64) uint8_t planes[9][256];
} HoloFsstDecoder;

void holo_fsst_read_symbols(HoloFsstDecoder *decoder, HoloInput *input);

/* Replaces each string of codes by its text, in `arena`. */
void holo_fsst_decode(HoloFsstDecoder *decoder, HoloBytes *strings, uint32_t count,
                      HoloArena *arena);
