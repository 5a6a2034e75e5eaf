/* What one of holo's plan nodes does, in PostgreSQL's expressions. */
#pragma once

#include "postgres.h"

#include "access/tupdesc.h"
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

/* The names that EXPLAIN shows. */
#define HOLO_SCAN_NODE "HoloScan"
#define HOLO_AGGREGATE_NODE "HoloAggregate"
#define HOLO_TOP_N_NODE "HoloTopN"
#define HOLO_SORT_NODE "HoloSort"

/* The fields of an IntList in HoloSpec.sort_keys. */
typedef enum HoloSortField {
    HOLO_SORT_OUTPUT,
    HOLO_SORT_DESCENDING,
    HOLO_SORT_NULLS_FIRST,
} HoloSortField;

typedef struct HoloSpec {
    Oid relation; /* whose columns all Vars name, whatever their varno */
    List *leaves; /* the OIDs of the tables that hold its rows */
    List *guards; /* conditions with no Vars: unless they hold, nothing is read or computed */
    List *conditions;

    bool is_grouped;
    List *keys;
    List *having;

    List *outputs;
    bool has_row_ids; /* as one more output */

    List *sort_keys;
    Expr *limit;
    Expr *offset;

    Oid user; /* who started the node, which no plan records; another may fetch its rows */

    /* No plan records these either. */
    bool is_input;   /* of a region, which reads it whole */
    List *join_keys; /* as further outputs */
    List *attnums;   /* if the source is a region's step: those of its columns, in order */
} HoloSpec;

/* As nodes, which PostgreSQL can copy with a plan. */
List *holo_spec_to_list(const HoloSpec *spec);
HoloSpec holo_spec_from_list(const List *list);

/* A Var for each of a table's columns that these expressions read, in the table's order. */
List *holo_columns_read(Node *exprs, Index varno, TupleDesc descriptor);

/* Tells the planner of the parameters and dependencies of expressions that a node keeps to itself.
 */
void holo_declare_exprs(PlannerInfo *root, CustomScan *scan, List *exprs);

/* All its expressions. */
List *holo_spec_exprs(const HoloSpec *spec);
