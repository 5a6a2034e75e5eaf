/*
 * The tuples of COPY's binary format. Each input starts at the start of one. The header, the
 * trailer and any tuple with a wrong count or length are PostgreSQL's to read.
 */
#pragma once

#include "core/csv/parser.h"

/* The length of the whole tuples that the input starts with. */
size_t holo_csv_whole_tuples(const HoloCsvFormat *format, HoloBytes input);

/* A bound on how many there are. */
uint32_t holo_csv_most_tuples(const HoloCsvFormat *format, HoloBytes input);

/* Fills an empty block that has room for so many with their starts, texts and NULLs. */
void holo_csv_split_tuples(const HoloCsvFormat *format, HoloBytes input, HoloCsvBlock *block);
