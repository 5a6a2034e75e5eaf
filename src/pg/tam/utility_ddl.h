/* What the utility hook does around DDL. Each `prepare` may change the statement. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

/* CREATE TABLE, CREATE TABLE AS and CREATE MATERIALIZED VIEW. NULL if no step need follow. */
typedef struct HoloCreation HoloCreation;
HoloCreation *holo_prepare_table(CreateStmt *statement);
HoloCreation *holo_prepare_table_as(IntoClause *into);
void holo_finish_creation(const HoloCreation *creation);

/* ALTER TABLE and ALTER MATERIALIZED VIEW. NULL if no step need follow. */
typedef struct HoloAlteration HoloAlteration;
HoloAlteration *holo_prepare_alteration(AlterTableStmt *statement);
void holo_restore_options(const HoloAlteration *alteration);
void holo_finish_alteration(const HoloAlteration *alteration);

/*
 * The columns that one statement alters or drops, by whatever cascade. Watches nest, and each must
 * stop, on an error too.
 */
typedef struct HoloColumnWatch {
    struct HoloColumnWatch *outer;
    MemoryContext context;
    List *changes;
} HoloColumnWatch;

void holo_column_watch_init(void);
void holo_start_column_watch(HoloColumnWatch *watch);
void holo_stop_column_watch(HoloColumnWatch *watch);

/* Makes options follow the changes, or raises an error if one cannot. */
void holo_follow_columns(const HoloColumnWatch *watch);
