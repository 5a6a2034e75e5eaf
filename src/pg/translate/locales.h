/* What collations and time zones mean, as tables for threads. A backend keeps them for good. */
#pragma once

#include "postgres.h"

#include "pgtime.h"

#include "core/expr/calendar.h"
#include "core/expr/pattern.h"

/* For a UTF-8 database. NULL if the language changes case by context too often. */
HoloCaseMap *holo_case_map_of(Oid collation, bool is_upper);
HoloPatternLocale *holo_pattern_locale_of(Oid collation);

/* NULL for a zone with leap seconds. */
const HoloTimeZone *holo_time_zone_of(pg_tz *zone);
