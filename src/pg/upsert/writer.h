/* What ON CONFLICT and MERGE share: a table's state in a statement, and the writing of its rows. */
#pragma once

#include "postgres.h"

#include "pg/store/row.h"
#include "pg/upsert/seeker.h"

typedef struct HoloWriter {
    ModifyTableState *modify;
    EState *estate;
    ResultRelInfo *table;
    Relation relation;

    int probed; /* the number of the index that `seeker` is for, or -1 */
    HoloSeeker seeker;

    /* The attributes that an update may change, of all indexes and of the unique ones. */
    Bitmapset *changing_indexed;
    Bitmapset *changing_keys;
    bool indexes_whole_row; /* then every update changes what is indexed */
    LockTupleMode lock;

    TupleTableSlot *old; /* it has only the attributes that the statement needs */
} HoloWriter;

/* Whether a table's rows can be written with no more than what is here. Opens its indexes. */
bool holo_writer_suits(ModifyTableState *modify, ResultRelInfo *table);

/* Attributes are numbered as by pull_varattnos. All is allocated in the current context. */
void holo_writer_init(HoloWriter *writer, ModifyTableState *modify, ResultRelInfo *table,
                      int probed);

/* The attributes of the stored row that expressions of the plan read. */
Bitmapset *holo_attributes_read(Node *expressions);

/* The attributes that an update leaves alone if it sets these attribute numbers. */
Bitmapset *holo_attributes_kept(Relation relation, List *set);

/* Makes `old`, with these attributes and those that the writer itself needs. */
void holo_writer_need(HoloWriter *writer, const Bitmapset *attributes);

/* Tests the policies or a view's conditions of one kind. */
void holo_writer_check_option(const HoloWriter *writer, WCOKind kind, TupleTableSlot *row);

/*
 * Computes generated columns, and raises an error if a policy or constraint fails. Returns false if
 * the row does not belong in this partition.
 */
bool holo_writer_prepare(const HoloWriter *writer, TupleTableSlot *row, CmdType command);

/*
 * Replaces the row in `old`, with all that follows: indexes, triggers and the count. `is_locked` is
 * as in HoloUpdate. Returns false, having done nothing, if that takes heapam.
 */
bool holo_writer_update(HoloWriter *writer, const HoloRow *row, TupleTableSlot *new,
                        bool is_locked);

/* The same through the access method, for a row that this transaction has locked. */
void holo_writer_update_locked(HoloWriter *writer, const HoloRow *row, TupleTableSlot *new);

/* Adds a stored row to the indexes but the probed one. Returns those to be checked again later. */
List *holo_writer_index_others(const HoloWriter *writer, TupleTableSlot *row, bool is_update);

/* Counts a row that is stored and indexed, and queues its triggers. `old` is NULL for an insert. */
void holo_writer_announce(const HoloWriter *writer, const HoloRow *old, TupleTableSlot *new,
                          List *rechecks);
