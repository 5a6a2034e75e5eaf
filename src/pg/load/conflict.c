#include "pg/load/conflict.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "pgstat.h"
#include "utils/snapmgr.h"

#include "pg/compat/load.h"
#include "pg/load/tree_merge.h"

static HoloConflictAction parse_action(DefElem *option)
{
    const char *value = defGetString(option);
    if (pg_strcasecmp(value, "update") == 0)
        return HOLO_CONFLICT_UPDATES;
    if (pg_strcasecmp(value, "ignore") != 0)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("COPY ON_CONFLICT \"%s\" not recognized", value),
                        errhint("Use 'update' or 'ignore'.")));
    return HOLO_CONFLICT_IGNORES;
}

HoloConflictAction holo_take_conflict_option(List **options)
{
    HoloConflictAction action = HOLO_CONFLICT_FAILS;
    ListCell *cell;
    foreach (cell, *options) {
        DefElem *option = lfirst(cell);
        if (strcmp(option->defname, "on_conflict") != 0)
            continue;
        if (action != HOLO_CONFLICT_FAILS)
            errorConflictingDefElem(option, NULL);
        action = parse_action(option);
        *options = foreach_delete_current(*options, cell);
    }
    return action;
}

/* Those of foreign keys that refer to the table do nothing while keys stay as they are. */
static bool has_watchful_trigger(const TriggerDesc *triggers)
{
    for (int number = 0; triggers != NULL && number < triggers->numtriggers; number++)
        if (RI_FKey_trigger_type(triggers->triggers[number].tgfoid) != RI_TRIGGER_PK)
            return true;
    return false;
}

static bool has_one_simple_key(Relation table)
{
    int constraints = 0;
    bool are_simple = true;
    ListCell *cell;
    foreach (cell, RelationGetIndexList(table)) {
        Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
        const FormData_pg_index *definition = index->rd_index;
        if (definition->indisunique || definition->indisexclusion) {
            constraints++;
            are_simple &= definition->indimmediate && definition->indisvalid &&
                          holo_tree_can_merge(index, BuildIndexInfo(index));
        }
        index_close(index, NoLock);
    }
    return constraints == 1 && are_simple;
}

static bool can_guess_of_one(Relation table)
{
    char kind = table->rd_rel->relkind;
    return !has_watchful_trigger(table->trigdesc) &&
           (kind == RELKIND_PARTITIONED_TABLE ||
            (kind == RELKIND_RELATION && has_one_simple_key(table)));
}

bool holo_can_guess_keys_are_new(Relation table)
{
    if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
        return can_guess_of_one(table);
    List *members = find_all_inheritors(RelationGetRelid(table), RowExclusiveLock, NULL);
    bool can_guess = true;
    for (int number = 0; can_guess && number < list_length(members); number++) {
        Relation member = table_open(list_nth_oid(members, number), NoLock);
        can_guess = can_guess_of_one(member);
        table_close(member, NoLock);
    }
    return can_guess;
}

uint64 holo_upsert_rows(CopyFromState copy, HoloConflictAction action,
                        TupleTableSlot *(*next)(void *context), void *context)
{
    return holo_upsert_stream(&(HoloUpsertStream){
        .table = copy->rel,
        .updates = action == HOLO_CONFLICT_UPDATES,
        .columns = copy->attnumlist,
        .next = next,
        .context = context,
    });
}

typedef struct Reader {
    CopyFromState copy;
    ExprContext *context;
    ExprState *filter;
    bool is_at_a_line;
    int64 given;
    int64 excluded;
} Reader;

/* The statement's own triggers run before the first line and after the last. */
static void name_line(void *argument)
{
    const Reader *reader = argument;
    if (reader->is_at_a_line)
        CopyFromErrorCallback(reader->copy);
}

static bool parse_row(Reader *reader, TupleTableSlot *slot)
{
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(reader->context);
    ExecClearTuple(slot);
    reader->is_at_a_line = true;
    MemoryContext before = MemoryContextSwitchTo(reader->context->ecxt_per_tuple_memory);
    reader->is_at_a_line =
        NextCopyFrom(reader->copy, reader->context, slot->tts_values, slot->tts_isnull);
    MemoryContextSwitchTo(before);
    return reader->is_at_a_line;
}

static TupleTableSlot *read_row(void *argument)
{
    Reader *reader = argument;
    TupleTableSlot *slot = reader->context->ecxt_scantuple;
    while (parse_row(reader, slot)) {
        if (holo_copy_skip_row(reader->copy))
            continue;
        ExecStoreVirtualTuple(slot);
        if (ExecQual(reader->filter, reader->context)) {
            pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, ++reader->given);
            return slot;
        }
        pgstat_progress_update_param(PROGRESS_COPY_TUPLES_EXCLUDED, ++reader->excluded);
    }
    holo_copy_report_skipped(reader->copy);
    return NULL;
}

uint64 holo_upsert_input(CopyFromState copy, HoloConflictAction action)
{
    Reader reader = {
        .copy = copy,
        .context = CreateStandaloneExprContext(),
        .filter = ExecInitQual((List *)copy->whereClause, NULL),
    };
    reader.context->ecxt_scantuple = MakeSingleTupleTableSlot(copy->rel->rd_att, &TTSOpsVirtual);
    ErrorContextCallback context = {error_context_stack, name_line, &reader};
    error_context_stack = &context;
    uint64 processed = holo_upsert_rows(copy, action, read_row, &reader);
    error_context_stack = context.previous;
    ExecDropSingleTupleTableSlot(reader.context->ecxt_scantuple);
    FreeExprContext(reader.context, true);
    return processed;
}

void holo_take_row_back(Relation table, ItemPointerData tid)
{
    simple_table_tuple_delete(table, &tid, SnapshotSelf);
    if (table->pgstat_info != NULL && table->pgstat_info->trans != NULL) {
        table->pgstat_info->trans->tuples_inserted--;
        table->pgstat_info->trans->tuples_deleted--;
    }
}
