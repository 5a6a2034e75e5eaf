#include "pg/tam/handler.h"

#include <math.h>

#include "catalog/pg_am_d.h"
#include "optimizer/plancat.h"

#include "pg/bridge/host.h"
#include "pg/store/estimate.h"
#include "pg/store/vacuum.h"
#include "pg/store/visible.h"
#include "pg/tam/callbacks.h"
#include "pg/tam/slot.h"

/* As heap does, assume so many pages until the first VACUUM, for plans that outlive their table's
 * youth. */
#define YOUNG_TABLE_PAGES 10

static TableAmRoutine routine;

static void truncate_in_place(Relation relation)
{
    GetHeapamTableAmRoutine()->relation_nontransactional_truncate(relation);
    holo_store_forget(relation);
}

static Oid toast_access_method(Relation relation pg_attribute_unused())
{
    return HEAP_TABLE_AM_OID;
}

int32 holo_heap_row_size(Relation relation, int32 *widths)
{
    return get_rel_data_width(relation, widths) +
           (int32)(MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData));
}

static void estimate_size(Relation relation, int32 *widths, BlockNumber *pages, double *rows,
                          double *all_visible_share)
{
    HoloEstimate estimate = holo_estimate(relation);
    *pages = estimate.flushed_pages + estimate.memtable_pages;
    *rows = rint(estimate.flushed_rows + estimate.memtable_rows);
    *all_visible_share = holo_visible_share(relation);
    if (estimate.flushed_pages > 0 || *pages >= YOUNG_TABLE_PAGES ||
        relation->rd_rel->reltuples >= 0 || relation->rd_rel->relhassubclass)
        return;
    int32 rows_per_page = Max(1, (int32)HOLO_EMPTY_SPACE / holo_heap_row_size(relation, widths));
    *pages = YOUNG_TABLE_PAGES;
    *rows = YOUNG_TABLE_PAGES * rows_per_page;
}

void holo_storage_init(void)
{
    holo_wal_init();
    holo_stores_init();
    holo_slots_init();
    holo_guards_init();
    holo_prefetch_init();
    holo_mass_delete_init();
    holo_early_flush_init();

    /* Creating, copying and measuring the file, and TOAST, are as on heap. */
    routine = *GetHeapamTableAmRoutine();
    routine.slot_callbacks = holo_slot_callbacks;
    routine.relation_nontransactional_truncate = truncate_in_place;
    routine.relation_toast_am = toast_access_method;
    routine.relation_estimate_size = estimate_size;
    routine.relation_vacuum = holo_vacuum;
    holo_install_scans(&routine);
    holo_install_fetches(&routine);
    holo_install_writes(&routine);
    holo_install_block_scans(&routine);
    holo_install_analyze(&routine);
    holo_install_indexing(&routine);
    holo_install_rewrite(&routine);
}

bool holo_is_holo_relation(Relation relation)
{
    return relation->rd_tableam == &routine;
}

HOLO_SQL_FUNCTION(holo_handler);
Datum holo_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(&routine);
}
