/* The times by which policies go. Values are dates, timestamps or timestamptz, as integers. */
#pragma once

#include "postgres.h"

#include "datatype/timestamp.h"
#include "utils/rel.h"

#include "pg/store/manifest.h"

typedef struct HoloAgeColumn {
    AttrNumber attnum; /* InvalidAttrNumber if the table has none */
    Oid type;
} HoloAgeColumn;

/* The first column of a range partition key or of a clustering key, if it holds times. */
HoloAgeColumn holo_age_column(Relation relation);

/* An instant as a value of a time type, in the current time zone. A date is rounded down. */
int64 holo_time_as(Oid type, TimestampTz instant);

/* The instant that long before the statement began. */
TimestampTz holo_time_ago(const Interval *interval);

/* A part's zone in that column. It has no bounds if the part is older than the column. */
HoloZone holo_part_times(const HoloPart *part, HoloAgeColumn column);
bool holo_part_is_before(const HoloPart *part, HoloAgeColumn column, int64 cutoff);

/* MINVALUE and MAXVALUE are the extreme integers. */
typedef struct HoloTimeRange {
    Oid partition;
    int64 lower;
    int64 upper;
} HoloTimeRange;

/* The partitions, in order and without the default one, of a table that has an age column. */
List *holo_time_ranges(Oid table);
