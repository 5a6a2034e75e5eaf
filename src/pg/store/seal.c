#include "pg/store/seal.h"

#include "pg/compat/vacuum.h"
#include "pg/store/fault.h"

/* What a pruned page holds. */
typedef struct Survey {
    int cold_rows; /* that could be sealed */
    int hot_rows;
    int old_versions;     /* that some snapshot may still see */
    TransactionId newest; /* xmin of a cold row */
} Survey;

static Survey survey_page(Relation relation, Buffer buffer, TransactionId horizon)
{
    Survey survey = {0};
    OffsetNumber last = PageGetMaxOffsetNumber(BufferGetPage(buffer));
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        HeapTupleData tuple;
        if (!holo_page_tuple(relation, buffer, offset, &tuple))
            continue;
        HTSV_Result state = HeapTupleSatisfiesVacuum(&tuple, horizon, buffer);
        TransactionId xmin = HeapTupleHeaderGetXmin(tuple.t_data);
        if (state != HEAPTUPLE_LIVE && state != HEAPTUPLE_INSERT_IN_PROGRESS) {
            survey.old_versions++;
        } else if (state != HEAPTUPLE_LIVE || !TransactionIdPrecedes(xmin, horizon) ||
                   !holo_tuple_is_unlocked(tuple.t_data)) {
            survey.hot_rows++;
        } else {
            survey.cold_rows++;
            if (TransactionIdIsNormal(xmin) && TransactionIdFollows(xmin, survey.newest))
                survey.newest = xmin;
        }
    }
    return survey;
}

/* Nothing may ask for the fate of a sealed tuple's xmax, so that VACUUM can pass the page by. */
static void clear_lockers(HoloEdit *edit, Buffer buffer)
{
    OffsetNumber last = PageGetMaxOffsetNumber(BufferGetPage(buffer));
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        HeapTupleData tuple;
        if (!holo_page_tuple(edit->relation, buffer, offset, &tuple) ||
            HeapTupleHeaderGetRawXmax(tuple.t_data) == InvalidTransactionId)
            continue;
        HeapTupleHeader header = tuple.t_data;
        HOLO_EDIT_SET(edit, header->t_choice.t_heap.t_xmax, InvalidTransactionId);
        HOLO_EDIT_SET(edit, header->t_infomask,
                      (header->t_infomask & ~HEAP_XMAX_BITS) | HEAP_XMAX_INVALID);
        HOLO_EDIT_SET(edit, header->t_infomask2,
                      header->t_infomask2 & ~(HEAP_HOT_UPDATED | HEAP_KEYS_UPDATED));
    }
}

/* The free space is zeroed, since heap's records would otherwise differ there on a standby. */
void holo_close_page(Relation relation, Buffer buffer)
{
    static const char zeros[BLCKSZ];
    PageHeader header = (PageHeader)BufferGetPage(buffer);
    HoloEdit edit;
    holo_edit_borrow(&edit, relation, buffer);
    holo_edit_write(&edit, (char *)header + header->pd_lower, zeros,
                    header->pd_upper - header->pd_lower);
    HOLO_EDIT_SET(&edit, header->pd_upper, header->pd_lower);
    HOLO_EDIT_SET(&edit, header->pd_prune_xid, HOLO_CLOSED_MARK);
    holo_edit_commit(&edit);
}

bool holo_seal_page(Relation relation, Buffer buffer, TransactionId horizon)
{
    PageHeader header = (PageHeader)BufferGetPage(buffer);
    if (holo_page_is_sealed((Page)header))
        return true;
    if (holo_page_kind((Page)header) < HOLO_PAGE_EMPTY || PageIsNew((Page)header))
        holo_report_damage(relation, "memtable page", BufferGetBlockNumber(buffer));
    pgstat_update_heap_dead_tuples(relation, holo_prune(relation, buffer));
    holo_fault_after_step();

    Survey survey = survey_page(relation, buffer, horizon);
    if (survey.hot_rows > 0 || survey.old_versions > 0) {
        if (survey.cold_rows > 0 && survey.cold_rows >= survey.hot_rows)
            holo_close_page(relation, buffer);
        return false;
    }
    HoloEdit edit;
    holo_edit_borrow(&edit, relation, buffer);
    edit.conflict = survey.newest;
    clear_lockers(&edit, buffer);
    HOLO_EDIT_SET(&edit, header->pd_upper, header->pd_lower);
    HOLO_EDIT_SET(&edit, header->pd_prune_xid, HOLO_SEALED_MARK);
    holo_edit_commit(&edit);
    return true;
}
