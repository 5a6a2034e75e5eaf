#include "pg/load/router.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
#include "utils/typcache.h"

#include "core/base/bits.h"
#include "pg/compat/load.h"

#define NO_PARTITION (-1)

/* A table of the hierarchy. PostgreSQL has locked it, and routed a row through it. */
typedef struct Branch {
    /* Of a leaf. Its bin is NULL if the router cannot use the table. */
    HoloDestination destination;

    /* Of a partitioned table that the router can use; otherwise NULL. */
    struct Branch **children; /* NULL for those not yet known */
    Relation relation;
    PartitionKey key;
    PartitionDesc partitions;
    int fields[PARTITION_MAX_KEYS];
    HoloDatumType types[PARTITION_MAX_KEYS];
    int64 *bounds; /* if the key is one integer, in its usual order */
} Branch;

struct HoloRouter {
    HoloLoad *load;
    Branch *root;
    int known_leaves; /* of the executor's list */
    HoloArena datums;
    HoloRoutes routes;
};

static int field_named(const HoloLoad *load, const char *name)
{
    ListCell *cell;
    foreach (cell, load->copy->attnumlist) {
        Form_pg_attribute attribute = TupleDescAttr(load->copy->rel->rd_att, lfirst_int(cell) - 1);
        if (strcmp(NameStr(attribute->attname), name) == 0)
            return foreach_current_index(cell);
    }
    return -1;
}

static bool find_key_fields(const HoloLoad *load, Branch *branch)
{
    for (int part = 0; part < branch->key->partnatts; part++) {
        if (branch->key->partattrs[part] == InvalidAttrNumber)
            return false;
        Form_pg_attribute attribute =
            TupleDescAttr(branch->relation->rd_att, branch->key->partattrs[part] - 1);
        branch->fields[part] = field_named(load, NameStr(attribute->attname));
        branch->types[part] = holo_datum_type(attribute->atttypid);
        if (branch->fields[part] < 0)
            return false;
    }
    return true;
}

static bool has_integer_key(const Branch *branch)
{
    const PartitionKeyData *key = branch->key;
    return key->strategy != PARTITION_STRATEGY_HASH && key->partnatts == 1 &&
           branch->types->type == HOLO_INT &&
           lookup_type_cache(key->parttypid[0], TYPECACHE_BTREE_OPFAMILY)->btree_opf ==
               key->partopfamily[0];
}

/* A value that equals the stand-in for MAXVALUE is looked up the slow way. */
static void copy_integer_bounds(Branch *branch, HoloArena *arena)
{
    const PartitionBoundInfoData *info = branch->partitions->boundinfo;
    branch->bounds = HOLO_ARRAY(arena, int64, info->ndatums + 1);
    for (int bound = 0; bound < info->ndatums; bound++) {
        PartitionRangeDatumKind kind =
            info->kind != NULL ? info->kind[bound][0] : PARTITION_RANGE_DATUM_VALUE;
        branch->bounds[bound] =
            kind == PARTITION_RANGE_DATUM_MINVALUE ? PG_INT64_MIN
            : kind == PARTITION_RANGE_DATUM_MAXVALUE
                ? PG_INT64_MAX
                : holo_value_from_datum(*branch->types, info->datums[bound][0], arena).integer;
    }
}

/* The directory gives the partitions that PostgreSQL routes by, and keeps the table open. */
static Branch *create_parent(HoloLoad *load, Oid id)
{
    Branch *branch = HOLO_NEW(&load->arena, Branch);
    branch->relation = table_open(id, NoLock);
    branch->key = RelationGetPartitionKey(branch->relation);
    branch->partitions =
        PartitionDirectoryLookup(load->estate->es_partition_directory, branch->relation);
    table_close(branch->relation, NoLock);
    if (branch->partitions->nparts == 0 || !find_key_fields(load, branch))
        return branch;
    branch->children = HOLO_ZEROS(&load->arena, Branch *, branch->partitions->nparts);
    if (has_integer_key(branch))
        copy_integer_bounds(branch, &load->arena);
    return branch;
}

static Branch *create_leaf(HoloLoad *load, ResultRelInfo *table)
{
    Branch *branch = HOLO_NEW(&load->arena, Branch);
    if (!holo_load_only_stages(load, table))
        return branch;
    TupleDesc description = RelationGetDescr(table->ri_RelationDesc);
    const TupleConversionMap *map = holo_root_to_partition_map(table, load->estate);
    int *sources = HOLO_ARRAY(&load->arena, int, description->natts);
    for (int column = 0; column < description->natts; column++) {
        Form_pg_attribute attribute = TupleDescAttr(description, column);
        int source = map != NULL ? map->attrMap->attnums[column] - 1 : column;
        sources[column] = attribute->attisdropped ? -1 : source;
        if (attribute->attnotnull && !TupleDescAttr(load->copy->rel->rd_att, source)->attnotnull)
            return branch;
    }
    branch->destination =
        (HoloDestination){.bin = holo_sink_bin(load->sink, table), .sources = sources};
    return branch;
}

/* A default partition holds less once a sibling is attached, which only its lock now prevents. */
static bool may_have_shrunk(const Branch *parent, int child)
{
    if (child != parent->partitions->boundinfo->default_index)
        return false;
    const PartitionDescData *now = RelationGetPartitionDesc(parent->relation, false);
    return now->nparts != parent->partitions->nparts ||
           memcmp(now->oids, parent->partitions->oids, sizeof(Oid) * now->nparts) != 0;
}

static int place_among(const PartitionDescData *partitions, Oid id)
{
    for (int child = 0; child < partitions->nparts; child++)
        if (partitions->oids[child] == id)
            return child;
    return NO_PARTITION;
}

static void learn_leaf(HoloRouter *router, ResultRelInfo *table)
{
    HoloLoad *load = router->load;
    Oid leaf = RelationGetRelid(table->ri_RelationDesc);
    List *path = lcons_oid(leaf, get_partition_ancestors(leaf));
    Branch *branch = router->root;
    for (int level = list_length(path) - 2; level >= 0 && branch->children != NULL; level--) {
        Oid id = list_nth_oid(path, level);
        int child = place_among(branch->partitions, id);
        if (child == NO_PARTITION || may_have_shrunk(branch, child))
            break;
        if (branch->children[child] == NULL)
            branch->children[child] =
                level > 0 ? create_parent(load, id) : create_leaf(load, table);
        branch = branch->children[child];
    }
    list_free(path);
}

HoloRouter *holo_router_create(HoloLoad *load)
{
    HoloRouter *router = HOLO_NEW(&load->arena, HoloRouter);
    router->load = load;
    router->root = create_parent(load, RelationGetRelid(load->copy->rel));
    router->datums = holo_arena(load->memory);
    return router;
}

static int find_by_integer(const Branch *branch, int64 value)
{
    const PartitionBoundInfoData *info = branch->partitions->boundinfo;
    const int64 *bound = branch->bounds;
    if (info->ndatums == 0 || value < *bound)
        return NO_PARTITION;
    for (int count = info->ndatums; count > 1; count -= count / 2)
        bound += bound[count / 2] <= value ? count / 2 : 0;
    if (info->strategy == PARTITION_STRATEGY_RANGE)
        return info->indexes[bound - branch->bounds + 1];
    return *bound == value ? info->indexes[bound - branch->bounds] : NO_PARTITION;
}

static int find_by_datums(const Branch *branch, Datum *values, bool *nulls)
{
    PartitionKey key = branch->key;
    PartitionBoundInfo info = branch->partitions->boundinfo;
    if (key->strategy == PARTITION_STRATEGY_HASH)
        return info->indexes[compute_partition_hash_value(key->partnatts, key->partsupfunc,
                                                          key->partcollation, values, nulls) %
                             info->nindexes];
    if (memchr(nulls, true, key->partnatts) != NULL)
        return key->strategy == PARTITION_STRATEGY_LIST ? info->null_index : NO_PARTITION;
    bool is_equal;
    if (key->strategy == PARTITION_STRATEGY_RANGE)
        return info
            ->indexes[partition_range_datum_bsearch(key->partsupfunc, key->partcollation, info,
                                                    key->partnatts, values, &is_equal) +
                      1];
    int bound =
        partition_list_bsearch(key->partsupfunc, key->partcollation, info, *values, &is_equal);
    return bound >= 0 && is_equal ? info->indexes[bound] : NO_PARTITION;
}

static int find_child(HoloRouter *router, const Branch *branch, const HoloCsvBlock *block,
                      uint32 line)
{
    const HoloCsvColumn *first = &block->columns[branch->fields[0]];
    const int64 *integers = first->values;
    if (branch->bounds != NULL && !holo_bit(first->nulls, line) && integers[line] != PG_INT64_MAX)
        return find_by_integer(branch, integers[line]);

    Datum values[PARTITION_MAX_KEYS];
    bool nulls[PARTITION_MAX_KEYS];
    int part = 0;
    do {
        const HoloCsvColumn *parsed = &block->columns[branch->fields[part]];
        HoloVector column = {.type = parsed->type, .values = parsed->values};
        nulls[part] = holo_bit(parsed->nulls, line);
        values[part] = nulls[part]
                           ? 0
                           : holo_value_to_datum(branch->types[part],
                                                 holo_vector_value(&column, line), &router->datums);
    } while (++part < branch->key->partnatts);
    return find_by_datums(branch, values, nulls);
}

static HoloDestination *find_destination(HoloRouter *router, const HoloCsvBlock *block, uint32 line)
{
    Branch *branch = router->root;
    while (branch != NULL && branch->children != NULL) {
        int child = find_child(router, branch, block, line);
        if (child == NO_PARTITION)
            child = branch->partitions->boundinfo->default_index;
        branch = child == NO_PARTITION ? NULL : branch->children[child];
    }
    return branch != NULL && branch->destination.bin != NULL ? &branch->destination : NULL;
}

static void group_lines(HoloRoutes *routes, HoloDestination *const *by_line)
{
    uint16 *end = routes->places;
    for (uint32 number = 0; number < routes->count; number++) {
        end += routes->destinations[number]->count;
        routes->destinations[number]->places = end;
    }
    for (uint32 place = routes->line_count; place-- > 0;)
        *--by_line[place]->places = (uint16)place;
}

static void start_run(HoloRouter *router)
{
    HoloRoutes *routes = &router->routes;
    while (routes->count > 0)
        routes->destinations[--routes->count]->count = 0;
    routes->line_count = 0;
    holo_arena_reset(&router->datums);

    List *leaves = router->load->estate->es_tuple_routing_result_relations;
    while (router->known_leaves < list_length(leaves))
        learn_leaf(router, list_nth(leaves, router->known_leaves++));
}

const HoloRoutes *holo_route_lines(HoloRouter *router, const HoloCsvBlock *block, uint32 first,
                                   uint32 count)
{
    HoloRoutes *routes = &router->routes;
    HoloDestination *by_line[HOLO_VECTOR_ROWS];
    start_run(router);
    MemoryContext before = holo_load_start_row(router->load);
    while (routes->line_count < count) {
        HoloDestination *destination = find_destination(router, block, first + routes->line_count);
        if (destination == NULL ||
            (destination->count > 0 && destination->count == destination->room))
            break;
        if (destination->count++ == 0) {
            destination->room = holo_sink_room(destination->bin);
            routes->destinations[routes->count++] = destination;
        }
        by_line[routes->line_count++] = destination;
    }
    MemoryContextSwitchTo(before);
    group_lines(routes, by_line);
    return routes;
}
