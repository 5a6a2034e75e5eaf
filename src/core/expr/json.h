/* Kernels for jsonb. Each takes the arguments of PostgreSQL's operator or function. */
#pragma once

#include "core/expr/node.h"
#include "core/vector/document.h"

/* What nests deeper is left to PostgreSQL, which watches its stack. */
#define HOLO_JSON_MOST_DEPTH 100

#define HOLO_JSON_AS_TEXT 1

/* The operators -> and #>, or with that variant ->> and #>>. */
extern const HoloKernel holo_json_step_kernel;
extern const HoloKernel holo_json_path_kernel;

/* Its arguments are the subscripts, and then the document. */
extern const HoloKernel holo_json_subscript_kernel;

/* To a number, as holo_number_cast_kernel; to a boolean; and to text. */
extern const HoloKernel holo_json_number_kernel;
extern const HoloKernel holo_json_boolean_kernel;
extern const HoloKernel holo_json_print_kernel;

extern const HoloKernel holo_json_type_kernel;
extern const HoloKernel holo_json_length_kernel;

/* Its variant is the argument that must contain the other. */
extern const HoloKernel holo_json_contains_kernel;

typedef enum HoloJsonKeys {
    HOLO_ONE_KEY,
    HOLO_ANY_KEY,
    HOLO_ALL_KEYS,
} HoloJsonKeys;

/* The operators ?, ?| and ?&, by those variants. */
extern const HoloKernel holo_json_exists_kernel;

/* As jsonb_out would. False if it is left to PostgreSQL. */
bool holo_print_json(HoloJson item, HoloArena *arena, HoloBytes *text);
