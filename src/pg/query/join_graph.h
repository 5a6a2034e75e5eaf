/* The inputs of one join, what links them, and how many rows any set of them gives. */
#pragma once

#include "pg/query/arrange.h"

/* A bit for each input. */
typedef uint64 HoloInputSet;

static inline HoloInputSet holo_only(int input)
{
    return UINT64CONST(1) << input;
}

typedef struct HoloVertex {
    HoloStep *step;
    Bitmapset *columns;
    HoloInputSet needs;      /* the others that its own conditions read */
    HoloInputSet neighbours; /* that share a key with it */
    double rows;             /* if it is inner; otherwise what it multiplies the others' by */
    double key_distinct;     /* if it is not inner: of its keys, together; 0 for no keys */
} HoloVertex;

/* Columns of inner inputs, one of each at most, that are all equal. */
typedef struct HoloKeyClass {
    HoloInputSet inputs;
    Expr *members[64]; /* by input */
    double distinct[64];
    const OpExpr *test; /* one of the equalities */
} HoloKeyClass;

/* A condition that is in no class, or with no expression a correction. */
typedef struct HoloEdge {
    Expr *condition;
    HoloInputSet inputs;
    double selectivity;
    HoloInputSet sides[2]; /* of its operands, if it is an equality */
} HoloEdge;

typedef struct HoloJoinGraph {
    HoloVertex vertices[64];
    int count;
    HoloInputSet inner;
    List *classes;
    List *edges;
    List *corrections; /* of the estimates for composite keys, largest first */
} HoloJoinGraph;

HoloJoinGraph *holo_join_graph(const HoloStep *join, const HoloColumnFacts *facts);

double holo_rows_of(const HoloJoinGraph *graph, HoloInputSet set);

/* Whether joining two sets has a key. */
bool holo_share_key(const HoloJoinGraph *graph, HoloInputSet left, HoloInputSet right);

/* The conditions that joining two sets is the first to allow, keys included. */
List *holo_conditions_between(const HoloJoinGraph *graph, HoloInputSet left, HoloInputSet right);
