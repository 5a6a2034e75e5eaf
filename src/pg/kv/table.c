#include "pg/kv/table.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"

#include "pg/compat/store.h"
#include "pg/fixed/probe.h"
#include "pg/kv/transaction.h"
#include "pg/store/direct.h"
#include "pg/tam/handler.h"
#include "pg/tam/slot.h"

/* Of a member's name, in the index kv_scores. */
#define INDEXED_NAME_LENGTH 512

#define ALL_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE)

typedef struct Table {
    Relation relation;
    bool is_plain;
    Oid primary_key_id;
    Oid scores_id;

    Oid role;
    AclMode rights; /* the role's, or none under row-level security */

    HoloProbe *probe;
    HoloSearch search;

    TupleTableSlot *new_row;
    Relation primary_key;
    Relation scores;
} Table;

static Table table;

static bool has_own_columns(TupleDesc descriptor)
{
    static const Oid types[HOLO_KV_COLUMNS] = {INT2OID, BYTEAOID,  BYTEAOID, CHAROID, INT8OID,
                                               INT8OID, FLOAT8OID, BYTEAOID, INT8OID, UUIDOID};
    for (int i = 0; i < HOLO_KV_COLUMNS; i++)
        if (i >= descriptor->natts || TupleDescAttr(descriptor, i)->atttypid != types[i])
            return false;
    return true;
}

static bool has_only_own_trigger(const TriggerDesc *triggers)
{
    return triggers == NULL || (triggers->numtriggers == 1 &&
                                strcmp(triggers->triggers[0].tgname, "include_in_dumps") == 0);
}

/* Whether that trigger has done its work, in a transaction that has committed. */
static bool is_included_in_dumps(void)
{
    static Oid included;
    Oid id = RelationGetRelid(table.relation);
    if (included != id && !TransactionIdIsValid(GetTopTransactionIdIfAny()) &&
        holo_kv_sql(&(HoloKvStatement){
            .text = "SELECT FROM pg_catalog.pg_extension WHERE $1 = ANY (extconfig)",
            HOLO_KV_PARAMETERS({OIDOID, ObjectIdGetDatum(id), false}),
        }) > 0)
        included = id;
    return included == id;
}

static bool is_plain(Relation relation)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    List *indexes = RelationGetIndexList(relation);
    table.primary_key_id = relation->rd_pkindex;
    table.scores_id = get_relname_relid("kv_scores", RelationGetNamespace(relation));
    return descriptor->natts == HOLO_KV_COLUMNS && relation->rd_rel->relchecks == 0 &&
           has_only_own_trigger(relation->trigdesc) && relation->rd_rules == NULL &&
           !relation->rd_rel->relhassubclass && !relation->rd_rel->relispartition &&
           list_length(indexes) == 2 && OidIsValid(table.primary_key_id) &&
           list_member_oid(indexes, table.scores_id);
}

/* Without the extension anyone might have made a table of that name, but not a holo table. */
bool holo_kv_table_exists(void)
{
    if (table.relation != NULL)
        return true;
    Relation relation =
        table_openrv_extended(makeRangeVar("holo", "kv", -1), AccessShareLock, true);
    if (relation == NULL)
        return false;
    if (!holo_is_holo_relation(relation) || !has_own_columns(RelationGetDescr(relation))) {
        table_close(relation, AccessShareLock);
        return false;
    }
    table.is_plain = is_plain(relation);
    table.relation = relation;
    return true;
}

void holo_kv_table_open(void)
{
    if (!holo_kv_table_exists())
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
                        errmsg("table holo.kv is missing or altered: run CREATE EXTENSION holo in "
                               "the database that holo.kv_database names")));
}

/* The stronger lock keeps out CREATE INDEX and CREATE TRIGGER, and shows any that have been run. */
static void prepare_writes(void)
{
    LockRelationOid(RelationGetRelid(table.relation), RowExclusiveLock);
    table.is_plain = is_plain(table.relation);
    MemoryContext previous = MemoryContextSwitchTo(CurTransactionContext);
    table.new_row = table_slot_create(table.relation, NULL);
    MemoryContextSwitchTo(previous);
}

bool holo_kv_table_is_direct(bool writes)
{
    holo_kv_table_open();
    if (table.role != GetUserId()) {
        Oid id = RelationGetRelid(table.relation);
        table.rights = check_enable_rls(id, InvalidOid, true) == RLS_ENABLED
                           ? ACL_NO_RIGHTS
                           : pg_class_aclmask(id, GetUserId(), ALL_RIGHTS, ACLMASK_ALL);
        table.role = GetUserId();
    }
    AclMode needed = writes ? ALL_RIGHTS : ACL_SELECT;
    if ((table.rights & needed) != needed || (writes && (XactReadOnly || !is_included_in_dumps())))
        return false;
    if (writes && table.new_row == NULL)
        prepare_writes();
    return table.is_plain;
}

static void begin_reads(void)
{
    MemoryContext previous = MemoryContextSwitchTo(CurTransactionContext);
    Bitmapset *columns = bms_add_range(NULL, HOLO_KV_TYPE + 1 - FirstLowInvalidHeapAttributeNumber,
                                       HOLO_KV_VALUE + 1 - FirstLowInvalidHeapAttributeNumber);
    table.probe =
        holo_probe_begin(table.relation, table.primary_key_id, holo_kv_snapshot(), columns);
    table.search = (HoloSearch){
        .terms = {{.strategy = BTEqualStrategyNumber, .type = INT8OID},
                  {.strategy = BTEqualStrategyNumber, .type = UUIDOID}},
        .equal_count = 2,
        .term_count = 2,
        .direction = ForwardScanDirection,
    };
    MemoryContextSwitchTo(previous);
}

void holo_kv_table_read(HoloKvRow *row, bool wants_value)
{
    if (table.probe == NULL)
        begin_reads();
    table.search.terms[0].value = Int64GetDatum(row->id.slot);
    table.search.terms[1].value = PointerGetDatum(row->id.id);
    holo_probe_search(table.probe, &table.search);
    TupleTableSlot *slot = holo_probe_next(table.probe);
    if (slot == NULL)
        return;
    slot_getsomeattrs(slot, wants_value ? HOLO_KV_VALUE + 1 : HOLO_KV_VALUE);
    holo_kv_decode_row(row, slot->tts_values, slot->tts_isnull, wants_value);
    row->tid = slot->tts_tid;
    row->xmin = holo_slot_xmin(slot);

    /* Our own pin would keep the page from being pruned. */
    ExecClearTuple(slot);
}

static void index_score(const HoloKvRow *row)
{
    if (table.scores == NULL)
        table.scores = index_open(table.scores_id, RowExclusiveLock);
    HoloBytes name = {row->field.data, Min(row->field.length, INDEXED_NAME_LENGTH)};
    Datum values[] = {Int64GetDatum(row->id.slot), Float8GetDatum(row->score),
                      holo_kv_bytes_parameter(name).value};
    bool nulls[lengthof(values)] = {0};
    index_insert(table.scores, values, nulls, &table.new_row->tts_tid, table.relation,
                 UNIQUE_CHECK_NO, false, NULL);
}

/* A new version needs no test of uniqueness: whoever wants its key meets the old one. */
static void index_row(const HoloKvRow *row)
{
    if (table.primary_key == NULL)
        table.primary_key = index_open(table.primary_key_id, RowExclusiveLock);
    Datum values[] = {Int64GetDatum(row->id.slot), PointerGetDatum(row->id.id)};
    bool nulls[lengthof(values)] = {0};
    IndexUniqueCheck check = row->is_stored ? UNIQUE_CHECK_NO : UNIQUE_CHECK_PARTIAL;
    bool is_unique = index_insert(table.primary_key, values, nulls, &table.new_row->tts_tid,
                                  table.relation, check, row->is_stored, NULL);
    if (!row->is_stored && !is_unique)
        holo_kv_raise_conflict();
    if (holo_kv_has_score(row))
        index_score(row);
}

static void fill_new_row(const HoloKvRow *row)
{
    HoloKvParameter columns[HOLO_KV_COLUMNS];
    holo_kv_encode_row(row, columns);
    ExecClearTuple(table.new_row);
    for (int i = 0; i < HOLO_KV_COLUMNS; i++) {
        table.new_row->tts_values[i] = columns[i].value;
        table.new_row->tts_isnull[i] = columns[i].is_null;
    }
    ExecStoreVirtualTuple(table.new_row);
}

static bool update_directly(const HoloKvRow *row, CommandId command)
{
    if (!holo_may_write_directly(table.relation))
        return false;
    HoloRow old;
    holo_row_locate(table.relation, &row->tid, &old);
    HoloUpdate update = {
        .tuple = ExecFetchSlotHeapTuple(table.new_row, true, NULL),
        .command = command,
        .keys = HOLO_KEYS_SAME,
        .keeps_indexed_columns = old.place == HOLO_OPEN && !holo_kv_has_score(row),
    };
    bool is_done = old.place != HOLO_NOWHERE && holo_direct_update(&old, &update);
    holo_row_release(&old);
    if (is_done)
        holo_slot_set_tid(table.new_row, update.tuple->t_self);
    if (is_done && !update.is_hot)
        index_row(row);
    return is_done;
}

static TM_Result put_row(HoloKvRow *row, CommandId command)
{
    fill_new_row(row);
    if (row->is_stored && update_directly(row, command))
        return TM_Ok;
    HoloUpdateIndexes needs_entries = HOLO_UPDATE_ALL_INDEXES;
    TM_Result result = TM_Ok;
    TM_FailureData failure;
    LockTupleMode mode;
    if (row->is_stored)
        result = table_tuple_update(table.relation, &row->tid, table.new_row, command,
                                    holo_kv_snapshot(), InvalidSnapshot, true, &failure, &mode,
                                    &needs_entries);
    else
        table_tuple_insert(table.relation, table.new_row, command, 0, NULL);
    if (result == TM_Ok && needs_entries == HOLO_UPDATE_ALL_INDEXES)
        index_row(row);
    return result;
}

void holo_kv_table_write(HoloKvRow *row)
{
    CommandId command = GetCurrentCommandId(true);
    TM_FailureData failure;
    TM_Result result =
        row->type != HOLO_KV_NONE
            ? put_row(row, command)
            : table_tuple_delete(table.relation, &row->tid, command, holo_kv_snapshot(),
                                 InvalidSnapshot, true, &failure, false);
    if (result != TM_Ok)
        holo_kv_raise_conflict();
    row->tid = table.new_row->tts_tid;
}

void holo_kv_table_end_reads(void)
{
    if (table.probe != NULL)
        holo_probe_end(table.probe);
    table.probe = NULL;
}

void holo_kv_table_close(void)
{
    holo_kv_table_end_reads();
    if (table.new_row != NULL)
        ExecDropSingleTupleTableSlot(table.new_row);
    if (table.primary_key != NULL)
        index_close(table.primary_key, NoLock);
    if (table.scores != NULL)
        index_close(table.scores, NoLock);
    if (table.relation != NULL)
        table_close(table.relation, NoLock);
    holo_kv_table_forget();
}

void holo_kv_table_forget(void)
{
    table = (Table){0};
}
