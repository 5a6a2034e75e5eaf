/* Datums to core values and back. */
#pragma once

#include "postgres.h"

#include "core/vector/vector.h"

/* How one PostgreSQL type is held in the core. A domain is held as its base type. */
typedef struct HoloDatumType {
    HoloType type;
    int16 length; /* typlen */
} HoloDatumType;

HoloDatumType holo_datum_type(Oid type);

/* Detoasts, and copies into the arena. Leaves nothing in the current memory context. */
HoloValue holo_value_from_datum(HoloDatumType type, Datum datum, HoloArena *arena);

/* A by-reference result is a new, aligned copy in the arena. */
Datum holo_value_to_datum(HoloDatumType type, HoloValue value, HoloArena *arena);

/* The same for each row of a vector in any form. */
void holo_vector_to_datums(HoloDatumType type, const HoloVector *vector, HoloArena *arena,
                           Datum *datums, bool *nulls);

/* A flat vector. Integers and decimals get a range. */
HoloVector holo_vector_from_datums(HoloDatumType type, const Datum *datums, const bool *nulls,
                                   uint32 count, HoloArena *arena);
