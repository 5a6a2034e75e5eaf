/*
 * PostgreSQL trusts a foreign table's constraints and partition bounds without looking at its rows.
 * For a writable one, holo looks.
 */
#pragma once

#include "pg/foreign/changes.h"

/* Raises an error if a row breaks a constraint or a bound that these changes may have added. */
void holo_check_foreign_rows(List *changes);
