#include "pg/upsert/join_key.h"

#include "utils/lsyscache.h"

#include "pg/upsert/forecast.h"
#include "pg/upsert/read_ahead.h"

typedef struct JoinKey {
    HoloSeeker seeker;
    Relation table;
    TupleTableSlot *old;
} JoinKey;

static Node *without_relabel(Node *node)
{
    return IsA(node, RelabelType) ? (Node *)((RelabelType *)node)->arg : node;
}

/* The outer row's column that a loop passes to its inner side as `value`, or 0. */
static AttrNumber outer_column(const NestLoop *loop, const Node *value)
{
    if (!IsA(value, Param) || ((const Param *)value)->paramkind != PARAM_EXEC)
        return InvalidAttrNumber;
    ListCell *cell;
    foreach (cell, loop->nestParams)
        if (lfirst_node(NestLoopParam, cell)->paramno == ((const Param *)value)->paramid)
            return lfirst_node(NestLoopParam, cell)->paramval->varattno;
    return InvalidAttrNumber;
}

/* Returns false unless the conditions compare each column of the key with one of the outer row. */
static bool bind_key(HoloSeeker *seeker, const NestLoop *loop, List *conditions)
{
    if (list_length(conditions) != seeker->key.count)
        return false;
    for (int i = 0; i < seeker->key.count; i++) {
        const OpExpr *condition = list_nth(conditions, i);
        if (!IsA(condition, OpExpr))
            return false;
        const Var *stored = (Var *)without_relabel(linitial(condition->args));
        AttrNumber column = outer_column(loop, without_relabel(lsecond(condition->args)));
        if (!IsA(stored, Var) || stored->varattno != i + 1 || column == InvalidAttrNumber)
            return false;
        Oid left;
        Oid right;
        op_input_types(condition->opno, &left, &right);
        holo_seeker_bind(seeker, i, column, right);
    }
    return true;
}

static void probe(void *context, TupleTableSlot **rows, int count)
{
    JoinKey *key = context;
    ItemPointerData places[HOLO_UPSERT_BATCH];
    holo_forecast(&key->seeker, key->table, key->old, rows, count, places);
}

void holo_probe_ahead_of_join(PlanState *join, const ResultRelInfo *table, TupleTableSlot *old)
{
    if (!IsA(join, NestLoopState) || !IsA(innerPlanState(join), IndexScanState))
        return;
    const IndexScan *scan = (IndexScan *)innerPlanState(join)->plan;
    for (int i = 0; i < table->ri_NumIndices; i++) {
        Relation index = table->ri_IndexRelationDescs[i];
        if (RelationGetRelid(index) != scan->indexid ||
            !holo_can_seek(index, table->ri_IndexRelationInfo[i]))
            continue;
        JoinKey *key = palloc(sizeof *key);
        key->table = table->ri_RelationDesc;
        key->old = old;
        holo_seeker_init(&key->seeker, index);
        if (bind_key(&key->seeker, (NestLoop *)join->plan, scan->indexqual))
            holo_read_ahead(join, probe, key);
    }
}
