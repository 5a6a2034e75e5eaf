#include "pg/cold/age.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_type_d.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"

#include "pg/bridge/options.h"
#include "pg/store/reader.h"

static HoloAgeColumn if_time(AttrNumber attnum, Oid type)
{
    type = getBaseType(type);
    return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID
               ? (HoloAgeColumn){attnum, type}
               : (HoloAgeColumn){0};
}

HoloAgeColumn holo_age_column(Relation relation)
{
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) {
        PartitionKey key = RelationGetPartitionKey(relation);

        /* An expression has no number, and its bounds serve as well as a column's. */
        return key->strategy == PARTITION_STRATEGY_RANGE
                   ? if_time(key->partattrs[0] != 0 ? key->partattrs[0] : -1, key->parttypid[0])
                   : (HoloAgeColumn){0};
    }
    HoloOptions options;
    holo_options_of(relation, &options);
    if (options.cluster_count == 0)
        return (HoloAgeColumn){0};
    AttrNumber attnum = options.cluster[0].attnum;
    return if_time(attnum, TupleDescAttr(RelationGetDescr(relation), attnum - 1)->atttypid);
}

static int64 time_value(Oid type, Datum datum)
{
    return type == DATEOID ? DatumGetDateADT(datum) : DatumGetInt64(datum);
}

int64 holo_time_as(Oid type, TimestampTz instant)
{
    if (type == TIMESTAMPTZOID)
        return instant;
    PGFunction cast = type == DATEOID ? timestamptz_date : timestamptz_timestamp;
    return time_value(type, DirectFunctionCall1(cast, TimestampTzGetDatum(instant)));
}

TimestampTz holo_time_ago(const Interval *interval)
{
    return DatumGetTimestampTz(DirectFunctionCall2(
        timestamptz_mi_interval, TimestampTzGetDatum(GetCurrentStatementStartTimestamp()),
        PointerGetDatum(interval)));
}

HoloZone holo_part_times(const HoloPart *part, HoloAgeColumn column)
{
    const HoloSegment *segment = column.attnum != InvalidAttrNumber
                                     ? holo_part_column(part, column.attnum - 1, HOLO_INT)
                                     : NULL;
    return segment != NULL ? holo_segment_summary(segment, column.attnum - 1)->zone : (HoloZone){0};
}

bool holo_part_is_before(const HoloPart *part, HoloAgeColumn column, int64 cutoff)
{
    HoloZone times = holo_part_times(part, column);
    return times.has_bounds && !times.has_nulls && times.max.integer < cutoff;
}

static int64 bound_at(PartitionBoundInfo bounds, int index, Oid type)
{
    PartitionRangeDatumKind kind = bounds->kind[index][0];
    return kind == PARTITION_RANGE_DATUM_MINVALUE   ? PG_INT64_MIN
           : kind == PARTITION_RANGE_DATUM_MAXVALUE ? PG_INT64_MAX
                                                    : time_value(type, bounds->datums[index][0]);
}

/* Further key columns let a partition hold rows at its upper bound itself. */
List *holo_time_ranges(Oid table)
{
    Relation parent = relation_open(table, NoLock);
    Oid type = holo_age_column(parent).type;
    bool is_inclusive = RelationGetPartitionKey(parent)->partnatts > 1;
    PartitionDesc partitions = RelationGetPartitionDesc(parent, true);
    PartitionBoundInfo bounds = partitions->boundinfo;
    List *ranges = NIL;
    for (int i = 1; bounds != NULL && i < bounds->ndatums; i++) {
        if (bounds->indexes[i] < 0)
            continue;
        HoloTimeRange *range = palloc(sizeof *range);
        *range = (HoloTimeRange){partitions->oids[bounds->indexes[i]],
                                 bound_at(bounds, i - 1, type), bound_at(bounds, i, type)};
        range->upper += is_inclusive && range->upper < PG_INT64_MAX;
        ranges = lappend(ranges, range);
    }
    relation_close(parent, NoLock);
    return ranges;
}
