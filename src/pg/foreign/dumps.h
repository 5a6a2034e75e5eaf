/*
 * pg_dump --include-foreign-data would dump a writable table's rows beside its companion's. pg_dump
 * is known by how it begins: in a read-only transaction, it locks each table that it will dump.
 */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"
#include "utils/rel.h"

void holo_note_dumped_tables(const LockStmt *statement);

/* Raises an error if this transaction is dumping the companion. */
void holo_refuse_second_dump(Relation foreign, Relation companion);
