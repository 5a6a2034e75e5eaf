/* Options of new tables, and what a new partition takes from its parent. */
#include "pg/tam/utility_ddl.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "utils/lsyscache.h"

#include "pg/compat/ops.h"
#include "pg/tam/options.h"

struct HoloCreation {
    Oid namespace;
    const char *name;
    List *options;
};

static bool is_holo(const char *method)
{
    return strcmp(method != NULL ? method : default_table_access_method, "holo") == 0;
}

static HoloCreation *plan_creation(const RangeVar *table, const char *method, List *options)
{
    if (options == NIL)
        return NULL;
    if (!is_holo(method))
        holo_refuse_options(options, table->relname);
    holo_check_options(options);

    Oid namespace = RangeVarGetCreationNamespace(table);
    if (OidIsValid(get_relname_relid(table->relname, namespace)))
        return NULL;
    HoloCreation *creation = palloc(sizeof *creation);
    *creation = (HoloCreation){.namespace = namespace, .name = table->relname, .options = options};
    return creation;
}

/* The parent of a partition that is yet to be created, if it is holo's. */
static Oid holo_parent_of(const CreateStmt *statement)
{
    const RangeVar *table = statement->relation;
    if (statement->partbound == NULL ||
        OidIsValid(get_relname_relid(table->relname, RangeVarGetCreationNamespace(table))))
        return InvalidOid;

    /* PostgreSQL is about to take the same lock. */
    Oid parent = RangeVarGetRelidExtended(linitial(statement->inhRelations), AccessExclusiveLock,
                                          RVR_MISSING_OK, RangeVarCallbackOwnsRelation, NULL);
    return holo_manages(parent) ? parent : InvalidOid;
}

HoloCreation *holo_prepare_table(CreateStmt *statement)
{
    List *options = holo_take_options(&statement->options);
    Oid parent = holo_parent_of(statement);
    bool partitioned = statement->partspec != NULL;

    if (statement->accessMethod == NULL && (OidIsValid(parent) || (partitioned && options != NIL)))
        statement->accessMethod = "holo";
    const char *method = statement->accessMethod;
    if (method != NULL && is_holo(method)) {
        options = holo_options_with(holo_stored_options(parent), options);
        if (partitioned)
            options = holo_parent_options(options);
        if (partitioned && !HOLO_PARENTS_HAVE_ACCESS_METHOD)
            statement->accessMethod = NULL;
    }
    return plan_creation(statement->relation, method, options);
}

HoloCreation *holo_prepare_table_as(IntoClause *into)
{
    return plan_creation(into->rel, into->accessMethod, holo_take_options(&into->options));
}

void holo_finish_creation(const HoloCreation *creation)
{
    /* Plain EXPLAIN creates nothing, and IF NOT EXISTS may have found another session's table. */
    Oid id = get_relname_relid(creation->name, creation->namespace);
    Relation relation = OidIsValid(id) ? try_relation_open(id, AccessShareLock) : NULL;
    if (relation == NULL)
        return;
    bool is_new = relation->rd_createSubid != InvalidSubTransactionId;
    relation_close(relation, AccessShareLock);

    if (is_new) {
        holo_store_options(id, creation->options);
        holo_check_columns(id);
    }
}
