/* What one statement did to foreign tables, by whatever recursion or cascade. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

#include "pg/foreign/options.h"

typedef enum HoloChangeKind {
    HOLO_TABLE_CREATED,  /* any table */
    HOLO_TABLE_ALTERED,  /* a foreign table or a companion */
    HOLO_TABLE_ATTACHED, /* any table, or detached */
    HOLO_OPTIONS_ALTERED,
    HOLO_COLUMN_ADDED,
    HOLO_COLUMN_ALTERED,
    HOLO_COLUMN_DROPPED,
    HOLO_DEFAULT_SET,
    HOLO_CONSTRAINT_SET, /* of any table */
} HoloChangeKind;

typedef struct HoloChange {
    HoloChangeKind kind;
    Oid object; /* the table or the constraint */
    AttrNumber attnum;

    /* As they were before. */
    const char *name;
    bool was_not_null;
    HoloForeignTable options;
} HoloChange;

/* Logs nest, and each must stop, on an error too. */
typedef struct HoloChangeLog {
    struct HoloChangeLog *outer;
    MemoryContext context;
    List *changes;
} HoloChangeLog;

void holo_change_log_init(void);
void holo_start_change_log(HoloChangeLog *log);
void holo_stop_change_log(HoloChangeLog *log);
