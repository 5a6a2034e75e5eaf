#include "pg/fixed/partition.h"

#include "access/attmap.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "parser/parsetree.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"

#include "pg/compat/fixed.h"
#include "pg/fixed/key.h"
#include "pg/fixed/match.h"
#include "pg/fixed/operand.h"

#define NO_PARTITION (-1)

bool holo_ends_in_holo_partition(Relation table, bool if_partitioned)
{
    PartitionDesc partitions = RelationGetPartitionDesc(table, true);
    if (partitions->nparts == 0)
        return false;
    HeapTuple tuple =
        SearchSysCache1(RELOID, ObjectIdGetDatum(partitions->oids[partitions->nparts - 1]));
    if (!HeapTupleIsValid(tuple))
        return false;
    Form_pg_class form = (Form_pg_class)GETSTRUCT(tuple);
    char kind = form->relkind;
    Oid method = form->relam;
    ReleaseSysCache(tuple);
    if (kind == RELKIND_PARTITIONED_TABLE)
        return if_partitioned;
    return kind == RELKIND_RELATION && method != HEAP_TABLE_AM_OID &&
           method == get_table_am_oid("holo", true);
}

static bool is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* Bounds compare only with their own type, so an integer of another width is converted. */
static bool convert_value(Datum *value, Oid from, Oid to)
{
    if (from == to)
        return true;
    if (!is_integer(from) || !is_integer(to))
        return false;
    int64 integer = holo_widen(*value, get_typlen(from));
    *value = Int64GetDatum(integer);
    return holo_widen(*value, get_typlen(to)) == integer;
}

static bool value_in_clause(PlannerInfo *root, PartitionKey key, int column, Expr *clause,
                            Datum *value)
{
    Expr *comparison = holo_as_comparison(clause);
    if (comparison == NULL || !IsA(comparison, OpExpr))
        return false;
    HoloComparison parts = holo_comparison_parts(comparison);
    int equal =
        key->strategy == PARTITION_STRATEGY_HASH ? HTEqualStrategyNumber : BTEqualStrategyNumber;
    NullableDatum operand;
    if (parts.column != key->partattrs[column] ||
        (OidIsValid(key->partcollation[column]) && parts.collation != key->partcollation[column]) ||
        get_op_opfamily_strategy(parts.operator, key->partopfamily[column]) != equal ||
        !holo_planned_value(parts.operand, root->glob->boundParams, &operand) || operand.isnull)
        return false;
    Oid left;
    Oid right;
    op_input_types(parts.operator, & left, &right);
    *value = operand.value;
    return left == key->partopcintype[column] && convert_value(value, right, left);
}

static bool find_value(PlannerInfo *root, PartitionKey key, int column, List *clauses, Datum *value)
{
    ListCell *cell;
    foreach (cell, clauses)
        if (value_in_clause(root, key, column, lfirst(cell), value))
            return true;
    return false;
}

static int search_bounds(PartitionKey key, PartitionBoundInfo bounds, Datum *values)
{
    bool is_equal;
    if (key->strategy == PARTITION_STRATEGY_HASH) {
        bool nulls[PARTITION_MAX_KEYS] = {0};
        return bounds->indexes[compute_partition_hash_value(key->partnatts, key->partsupfunc,
                                                            key->partcollation, values, nulls) %
                               bounds->nindexes];
    }
    if (key->strategy == PARTITION_STRATEGY_RANGE)
        return bounds
            ->indexes[1 + partition_range_datum_bsearch(key->partsupfunc, key->partcollation,
                                                        bounds, key->partnatts, values, &is_equal)];
    int position =
        partition_list_bsearch(key->partsupfunc, key->partcollation, bounds, values[0], &is_equal);
    return position >= 0 && is_equal ? bounds->indexes[position] : NO_PARTITION;
}

static Oid choose_partition(PlannerInfo *root, Relation table, List *clauses)
{
    PartitionKey key = RelationGetPartitionKey(table);
    Datum values[PARTITION_MAX_KEYS];
    for (int i = 0; i < key->partnatts; i++)
        if (!find_value(root, key, i, clauses, &values[i]))
            return InvalidOid;

    /* The directory keeps the bounds alive, should a comparison bring in an invalidation. */
    PartitionDirectory directory = CreatePartitionDirectory(CurrentMemoryContext, true);
    PartitionDesc partitions = PartitionDirectoryLookup(directory, table);
    int chosen = NO_PARTITION;
    if (partitions->nparts > 0) {
        chosen = search_bounds(key, partitions->boundinfo, values);
        if (chosen == NO_PARTITION)
            chosen = partitions->boundinfo->default_index;
    }
    Oid partition = chosen == NO_PARTITION ? InvalidOid : partitions->oids[chosen];
    DestroyPartitionDirectory(directory);
    return partition;
}

/* The entry that it replaces moves to the end, where the first to move keeps the rights to check.
 */
static void take_first_place(Query *query, Relation partition)
{
    RangeTblEntry *parent = rt_fetch(HOLO_FIXED_TABLE, query->rtable);
    RangeTblEntry *entry = memcpy(makeNode(RangeTblEntry), parent, sizeof *parent);
    entry->relid = RelationGetRelid(partition);
    entry->relkind = partition->rd_rel->relkind;
    entry->inh = false;
    holo_waive_permissions(entry);
    query->rtable = lappend(list_copy(query->rtable), parent);
    linitial(query->rtable) = entry;
}

static Relation open_partition(PlannerInfo *root, Relation table, List *clauses)
{
    Oid chosen = choose_partition(root, table, clauses);
    LOCKMODE lock = rt_fetch(HOLO_FIXED_TABLE, root->parse->rtable)->rellockmode;
    Relation partition = OidIsValid(chosen) ? try_table_open(chosen, lock) : NULL;
    if (partition == NULL ||
        holo_same_columns(RelationGetDescr(table), RelationGetDescr(partition)))
        return partition;
    table_close(partition, NoLock);
    return NULL;
}

Relation holo_descend_partitions(PlannerInfo *root, Relation table, List *clauses)
{
    Relation partition = open_partition(root, table, clauses);
    if (partition == NULL)
        return NULL;
    take_first_place(root->parse, partition);
    if (partition->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
        return partition;
    Relation leaf = holo_descend_partitions(root, partition, clauses);
    table_close(partition, NoLock);
    return leaf;
}
