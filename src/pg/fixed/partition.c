#include "pg/fixed/partition.h"

#include "access/htup_details.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"

#include "pg/fixed/clause.h"
#include "pg/fixed/key.h"
#include "pg/fixed/operand.h"

#define NO_PARTITION (-1)

typedef struct Router {
    PartitionKey key;
    PartitionDesc partitions;
    List *clauses;
    ParamListInfo parameters;
    Datum values[PARTITION_MAX_KEYS];

    /* The one column, if any, that takes its values from a list. */
    int list_column;
    int list_clause;
    Oid list_type;
} Router;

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

/* The type that the clause sets a column of the partition key equal to, or else InvalidOid. */
static Oid equated_type(PartitionKey key, int column, const Expr *comparison)
{
    HoloComparison parts = holo_comparison_parts(comparison);
    int equal =
        key->strategy == PARTITION_STRATEGY_HASH ? HTEqualStrategyNumber : BTEqualStrategyNumber;
    if (parts.column != key->partattrs[column] ||
        (OidIsValid(key->partcollation[column]) && parts.collation != key->partcollation[column]) ||
        get_op_opfamily_strategy(parts.operator, key->partopfamily[column]) != equal)
        return InvalidOid;
    Oid left;
    Oid right;
    op_input_types(parts.operator, & left, &right);
    return left == key->partopcintype[column] ? right : InvalidOid;
}

/* False unless the value is known, and can be compared with the bounds. */
static bool set_value(Router *router, int column, const Expr *operand, Oid type)
{
    NullableDatum value;
    if (!holo_planned_value(operand, router->parameters, &value) || value.isnull)
        return false;
    router->values[column] = value.value;
    return convert_value(&router->values[column], type, router->key->partopcintype[column]);
}

static bool find_clause(Router *router, int column)
{
    ListCell *cell;
    foreach (cell, router->clauses) {
        Expr *comparison = holo_as_comparison(lfirst(cell));
        Oid type = comparison == NULL ? InvalidOid : equated_type(router->key, column, comparison);
        if (!OidIsValid(type))
            continue;
        if (IsA(comparison, OpExpr))
            return set_value(router, column, holo_comparison_parts(comparison).operand, type);
        if (!OidIsValid(router->list_type)) {
            router->list_column = column;
            router->list_clause = foreach_current_index(cell);
            router->list_type = type;
            return true;
        }
    }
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

static int choose_partition(Router *router)
{
    PartitionBoundInfo bounds = router->partitions->boundinfo;
    int chosen = search_bounds(router->key, bounds, router->values);
    return chosen == NO_PARTITION ? bounds->default_index : chosen;
}

static HoloShare *make_share(const Router *router, int partition, List *clauses)
{
    HoloShare *share = palloc(sizeof *share);
    *share = (HoloShare){router->partitions->oids[partition], clauses};
    return share;
}

/* NIL if they are not known. */
static List *operands_of(const Router *router, Expr *list)
{
    if (holo_is_plain_array(list))
        return ((ArrayExpr *)list)->elements;
    NullableDatum array;
    if (!holo_planned_value(list, router->parameters, &array) || array.isnull)
        return NIL;
    Datum *values;
    bool *nulls;
    int count =
        holo_array_elements(PointerGetDatum(PG_DETOAST_DATUM_COPY(array.value)), &values, &nulls);
    Const *model = makeNullConst(get_base_element_type(exprType((Node *)list)), -1,
                                 exprCollation((Node *)list));
    List *operands = NIL;
    for (int i = 0; i < count; i++)
        if (!nulls[i])
            operands =
                lappend(operands, makeConst(model->consttype, -1, model->constcollid,
                                            model->constlen, values[i], false, model->constbyval));
    return operands;
}

static List *share_list(Router *router)
{
    Expr *comparison = list_nth(router->clauses, router->list_clause);
    List **operands = palloc0(router->partitions->nparts * sizeof(List *));
    ListCell *cell;
    foreach (cell, operands_of(router, holo_comparison_parts(comparison).operand)) {
        if (!set_value(router, router->list_column, lfirst(cell), router->list_type))
            return NIL;
        int chosen = choose_partition(router);
        if (chosen != NO_PARTITION)
            operands[chosen] = lappend(operands[chosen], lfirst(cell));
    }
    List *shares = NIL;
    for (int i = 0; i < router->partitions->nparts; i++) {
        if (operands[i] == NIL)
            continue;
        List *clauses = list_copy(router->clauses);
        lfirst(list_nth_cell(clauses, router->list_clause)) =
            holo_list_comparison(comparison, operands[i]);
        shares = lappend(shares, make_share(router, i, clauses));
    }
    return shares;
}

static List *share(Router *router)
{
    if (router->partitions->nparts == 0)
        return NIL;
    if (OidIsValid(router->list_type))
        return share_list(router);
    int chosen = choose_partition(router);
    return chosen == NO_PARTITION ? NIL : list_make1(make_share(router, chosen, router->clauses));
}

List *holo_share_among_partitions(Relation table, List *clauses, ParamListInfo parameters)
{
    Router router = {
        .key = RelationGetPartitionKey(table), .clauses = clauses, .parameters = parameters};
    for (int i = 0; i < router.key->partnatts; i++)
        if (!find_clause(&router, i))
            return NIL;

    /* The directory keeps the bounds alive, should a comparison bring in an invalidation. */
    PartitionDirectory directory = CreatePartitionDirectory(CurrentMemoryContext, true);
    router.partitions = PartitionDirectoryLookup(directory, table);
    List *shares = share(&router);
    DestroyPartitionDirectory(directory);
    return shares;
}
