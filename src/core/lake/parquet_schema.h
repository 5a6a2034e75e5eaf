/* A Parquet file's schema: its tree, and the PostgreSQL types of its fields. */
#pragma once

#include "core/lake/thrift.h"
#include "core/lake/types.h"

#define HOLO_PARQUET_MAX_NODES 100000
#define HOLO_PARQUET_MAX_DEPTH 100
#define HOLO_PARQUET_MAX_PRECISION 1000

/* Nodes lie in depth-first order, so a group's first child follows it. */
typedef struct HoloParquetNode {
    const char *name;
    int32_t id;
    HoloParquetRepetition repetition;
    uint32_t child_count; /* 0 for a leaf */
    uint32_t size;        /* of its subtree, in nodes: so its sibling is this far on */
    uint32_t first_leaf;
    uint32_t leaf_count;

    /* The levels of an entry in which it is present, and of one in which it repeats. */
    uint8_t definition_level;
    uint8_t repetition_level;

    /* HOLO_LOGICAL_NONE for an annotation that is unknown, or does not suit the physical type. */
    HoloParquetLogical logical;
    bool has_unknown_annotation;

    HoloParquetPhysical physical;
    uint32_t width; /* of a plain value in bytes; 0 for booleans and byte arrays */
    HoloParquetOrder order;
    HoloParquetUnit unit;
    bool is_utc;
    bool is_unsigned;
    int integer_bits;
    int32_t precision;
    int32_t scale;
} HoloParquetNode;

typedef struct HoloParquetSchema {
    HoloParquetNode *root;
    HoloParquetNode **leaves; /* the root's leaf_count of them */
} HoloParquetSchema;

/* Reads a list of SchemaElement. */
HoloParquetSchema holo_parquet_read_schema(HoloThrift *in, HoloThriftType type, HoloArena *arena);

/* Whether each row has exactly one value of this top-level field, which may be NULL. */
static inline bool holo_parquet_is_flat(const HoloParquetNode *field)
{
    return field->child_count == 0 && field->repetition != HOLO_PARQUET_REPEATED;
}

/* For a group annotated as a list, its element: the repeated child or the only child of that. */
const HoloParquetNode *holo_parquet_list_element(const HoloParquetNode *list);

/* The type that holds a leaf's values best, and the one for a top-level field. */
HoloLakeType holo_parquet_leaf_type(const HoloParquetNode *leaf);
HoloLakeType holo_parquet_field_type(const HoloParquetNode *field);

/* Whether it can be read as a type: its own, or one that is wider. */
bool holo_parquet_field_fits(const HoloParquetNode *field, HoloLakeType type);
