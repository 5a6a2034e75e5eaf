/* The PostgreSQL types that the columns of other people's files are read as. */
#pragma once

#include "postgres.h"

#include "core/lake/types.h"

Oid holo_lake_type_oid(HoloLakeType type);
int32 holo_lake_type_modifier(HoloLakeType type);

/* The reverse. Returns false for a type that no file can be read as. */
bool holo_lake_type_for(Oid type, int32 modifier, HoloLakeType *found);

/* Sets holo_lake_parse. */
void holo_lake_types_init(void);
