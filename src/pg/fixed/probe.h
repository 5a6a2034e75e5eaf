/*
 * Finding a holo table's rows by the first columns of a B-tree, with no SQL and no executor.
 *
 * It has the visibility, predicate locks and statistics of an index scan, and checks no rights.
 * What a probe has learnt of its index and table is kept for the backend's next one.
 */
#pragma once

#include "postgres.h"

#include "access/sdir.h"
#include "access/stratnum.h"
#include "executor/tuptable.h"
#include "nodes/bitmapset.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#define HOLO_MOST_TERMS (INDEX_MAX_KEYS + 1)

typedef struct HoloProbe HoloProbe;

/* A comparison of a column with a value, which is neither NULL nor toasted. */
typedef struct HoloTerm {
    StrategyNumber strategy;
    Oid type; /* the right side of an operator in the column's family */
    Datum value;
} HoloTerm;

typedef struct HoloSearch {
    /* Equalities on one or more first columns, in order, and then any bounds on the next. */
    HoloTerm terms[HOLO_MOST_TERMS];
    int equal_count;
    int term_count;

    /*
     * The equalities whose bits are set take their values from a list, each element of which has a
     * value for each of them in turn. The probe sorts it.
     */
    uint32 listed;
    Datum *list;
    int list_length;

    ScanDirection direction;
} HoloSearch;

static inline bool holo_is_listed(const HoloSearch *search, int term)
{
    return term < search->equal_count && (search->listed >> term & 1) != 0;
}

void holo_probes_init(void);

/*
 * The table is locked, and the snapshot is a registered or active MVCC one. Rows have at least
 * `columns`, as for holo_slot_narrow. After an error the current memory context frees the probe.
 */
HoloProbe *holo_probe_begin(Relation table, Oid index, Snapshot snapshot, const Bitmapset *columns);

/* Starts a search, and ends the last. The search and its values must last until then. */
void holo_probe_search(HoloProbe *probe, HoloSearch *search);

/* The next row in the index's order, or NULL. Every row comes in the same slot. */
TupleTableSlot *holo_probe_next(HoloProbe *probe);

void holo_probe_end(HoloProbe *probe);
