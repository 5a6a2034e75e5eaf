/* How writers tell the background workers where there may be work. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* Cheap enough to call for each row written. */
void holo_note_write(Relation relation);

/* After that, for each page that joins the memtable, with the backlog that it makes. */
void holo_note_page(Relation relation, uint32 backlog);

/* For a table of this database that changed in another way, and for a new database. */
void holo_note_table(Oid relation);
void holo_note_database(Oid database);

void holo_wakeup_init(void);
