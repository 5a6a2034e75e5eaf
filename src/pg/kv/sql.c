#include "pg/kv/sql.h"

#include "access/detoast.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/resp/identity.h"
#include "pg/kv/transaction.h"

#define MOST_PLANS 1024
#define MOST_READ_MB 1024

/* Each role has its own, since under row-level security a change of role means planning anew. */
typedef struct KeptPlan {
    unsigned char digest[HOLO_KV_DIGEST_SIZE]; /* of the text, the parameters' types and the role */
    SPIPlanPtr plan;
} KeptPlan;

static HTAB *plans;

static void forget_plans(void)
{
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, plans);
    for (KeptPlan *kept; (kept = hash_seq_search(&scan)) != NULL;) {
        SPI_freeplan(kept->plan);
        hash_search(plans, kept->digest, HASH_REMOVE, NULL);
    }
}

static SPIPlanPtr obtain_plan(const HoloKvStatement *statement)
{
    if (plans == NULL) {
        HASHCTL shape = {.keysize = HOLO_KV_DIGEST_SIZE, .entrysize = sizeof(KeptPlan)};
        plans = hash_create("holo kv plans", 64, &shape, HASH_ELEM | HASH_BLOBS);
    }
    int count = statement->parameter_count;
    Oid *types = palloc((count + 1) * sizeof *types);
    for (int i = 0; i < count; i++)
        types[i] = statement->parameters[i].type;
    types[count] = GetUserId();
    unsigned char digest[HOLO_KV_DIGEST_SIZE];
    holo_kv_digest((HoloBytes){statement->text, strlen(statement->text) + 1},
                   (HoloBytes){(const char *)types, (count + 1) * sizeof *types}, digest);
    KeptPlan *kept = hash_search(plans, digest, HASH_FIND, NULL);
    if (kept != NULL)
        return kept->plan;

    if (hash_get_num_entries(plans) == MOST_PLANS)
        forget_plans();
    bool is_whole = statement->mode == HOLO_KV_READS_ALL || statement->mode == HOLO_KV_WRITES_ALL;
    SPIPlanPtr plan = SPI_prepare_cursor(
        statement->text, count, types, is_whole ? CURSOR_OPT_CUSTOM_PLAN : CURSOR_OPT_GENERIC_PLAN);
    SPI_keepplan(plan);
    kept = hash_search(plans, digest, HASH_ENTER, NULL);
    return kept->plan = plan;
}

static ParamListInfo make_parameters(const HoloKvStatement *statement)
{
    ParamListInfo list = makeParamList(statement->parameter_count);
    for (int i = 0; i < statement->parameter_count; i++) {
        const HoloKvParameter *given = &statement->parameters[i];
        list->params[i] = (ParamExternData){.value = given->value,
                                            .isnull = given->is_null,
                                            .pflags = PARAM_FLAG_CONST,
                                            .ptype = given->type};
    }
    return list;
}

static void allow_whole_scans(void)
{
    static const char *const names[] = {"enable_seqscan", "holo.enable_vectorized"};
    for (size_t i = 0; i < lengthof(names); i++)
        set_config_option(names[i], "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                          false);
}

static void give_rows(const HoloKvStatement *statement, const SPITupleTable *rows,
                      MemoryContext caller)
{
    Datum *values = palloc(rows->tupdesc->natts * sizeof *values);
    bool *nulls = palloc(rows->tupdesc->natts * sizeof *nulls);
    MemoryContextSwitchTo(caller);
    for (uint64 i = 0; i < rows->numvals; i++) {
        heap_deform_tuple(rows->vals[i], rows->tupdesc, values, nulls);
        statement->take(statement->context, values, nulls);
    }
}

uint64 holo_kv_sql(const HoloKvStatement *statement)
{
    MemoryContext caller = CurrentMemoryContext;
    HoloKvMode mode = statement->mode;
    bool writes = mode == HOLO_KV_WRITES || mode == HOLO_KV_WRITES_ALL;

    /* What a trigger sets must not reach the next command, nor may it wait for the commit. */
    int settings = NewGUCNestLevel();
    PushCopiedSnapshot(holo_kv_snapshot());
    if (writes)
        AfterTriggerSetState(&(ConstraintsSetStmt){.type = T_ConstraintsSetStmt});
    if (mode == HOLO_KV_READS_ALL || mode == HOLO_KV_WRITES_ALL)
        allow_whole_scans();

    SPI_connect();
    int result = SPI_execute_plan_with_paramlist(obtain_plan(statement), make_parameters(statement),
                                                 !writes, 0);
    if (result < 0)
        elog(ERROR, "could not run \"%s\": %s", statement->text, SPI_result_code_string(result));
    uint64 count = SPI_processed;
    if (statement->take != NULL)
        give_rows(statement, SPI_tuptable, caller);
    SPI_finish();
    PopActiveSnapshot();
    AtEOXact_GUC(false, settings);
    if (writes) {
        holo_kv_see_own_writes();
        holo_kv_see_commits();
    }
    return count;
}

void holo_kv_take_integer(void *context, const Datum *values,
                          const bool *nulls pg_attribute_unused())
{
    *(int64 *)context = DatumGetInt64(values[0]);
}

HoloKvParameter holo_kv_bytes_parameter(HoloBytes bytes)
{
    if (bytes.data == NULL)
        return (HoloKvParameter){.type = BYTEAOID, .is_null = true};
    bytea *value = palloc(VARHDRSZ + bytes.length);
    SET_VARSIZE(value, VARHDRSZ + bytes.length);
    memcpy(VARDATA(value), bytes.data, bytes.length);
    return (HoloKvParameter){.type = BYTEAOID, .value = PointerGetDatum(value)};
}

HoloBytes holo_kv_bytes_of(Datum value)
{
    if (MemoryContextMemAllocated(CurrentMemoryContext, false) >> 20 > MOST_READ_MB)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("a command cannot read more than %d MB", MOST_READ_MB)));
    const bytea *copy = DatumGetByteaPCopy(value);
    return (HoloBytes){VARDATA(copy), VARSIZE(copy) - VARHDRSZ};
}
