/* Tells the core's parser about a COPY's options and columns. */
#pragma once

#include "postgres.h"

#include "commands/copy.h"

#include "core/csv/format.h"

/* Returns false if only PostgreSQL can parse this input. Leaves `ends_in_crlf` to the caller. */
bool holo_describe_format(CopyFromState copy, HoloArena *arena, HoloCsvFormat *format);
