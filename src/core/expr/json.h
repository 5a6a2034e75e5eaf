/* Fields of jsonb objects, read from PostgreSQL's stored form. */
#pragma once

#include "core/expr/node.h"

#define HOLO_JSON_AS_TEXT 1

/* The operator ->, or with that variant ->>. */
extern const HoloKernel holo_json_field_kernel;
