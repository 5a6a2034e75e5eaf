#include "pg/fixed/probe.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/compat/fixed.h"
#include "pg/fixed/leaf.h"
#include "pg/tam/callbacks.h"
#include "pg/tam/slot.h"

#define MOST_SPARES 64

/* Keys whose leaves are fetched from memory together. */
#define BATCH_KEYS 16

/* Inner pages are copied only for an index that has been asked for more keys than this. */
#define KEYS_BEFORE_COPYING 8

struct HoloProbe {
    /* These outlast a statement. */
    MemoryContext context;
    dlist_node link;
    Oid table_id;
    Oid index_id;
    bool is_stale;
    uint64 keys_sought;
    TupleTableSlot *slot;
    HoloBranches branches;

    Relation table;
    Snapshot snapshot;
    MemoryContext caller_context;
    uint64 invalidations; /* when it began */

    HoloSearch *search;
    int list_width;
    int key_count;
    int next_key;
    bool reads_leaves;

    /* The matches of some keys come first, and then the scan for one more. */
    int next_match;
    bool entry_is_dead; /* so far */
    bool must_scan;
    bool is_scanning;
    IndexScanDesc scan;

    HoloKey key;
    HoloMatches matches;
};

/* Probes that are not in use, the latest first. */
static dlist_head spares = DLIST_STATIC_INIT(spares);
static int spare_count;
static int spare_branches;
static bool has_stale_spares;
static uint64 invalidations;

static void invalidate(Datum argument pg_attribute_unused(), Oid relid)
{
    invalidations++;
    dlist_iter iterator;
    dlist_foreach (iterator, &spares) {
        HoloProbe *probe = dlist_container(HoloProbe, link, iterator.cur);
        probe->is_stale |=
            !OidIsValid(relid) || relid == probe->table_id || relid == probe->index_id;
        has_stale_spares |= probe->is_stale;
    }
}

void holo_probes_init(void)
{
    CacheRegisterRelcacheCallback(invalidate, 0);
}

static HoloProbe *create_probe(Relation table, Oid index)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo probe", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    HoloProbe *probe = palloc0(sizeof *probe);
    probe->context = probe->branches.context = context;
    probe->table_id = RelationGetRelid(table);
    probe->index_id = index;
    probe->slot = MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(table)),
                                           table_slot_callbacks(table));
    MemoryContextSwitchTo(previous);
    return probe;
}

static void destroy_probe(HoloProbe *probe)
{
    ExecDropSingleTupleTableSlot(probe->slot);
    MemoryContextDelete(probe->context);
}

static HoloProbe *take_spare(HoloProbe *probe)
{
    dlist_delete(&probe->link);
    spare_count--;
    spare_branches -= probe->branches.count;
    MemoryContextSetParent(probe->context, CurrentMemoryContext);
    return probe;
}

static void keep_spare(HoloProbe *probe)
{
    MemoryContextSetParent(probe->context, TopMemoryContext);
    dlist_push_head(&spares, &probe->link);
    spare_count++;
    spare_branches += probe->branches.count;
    while (spare_count > MOST_SPARES || spare_branches > HOLO_MOST_BRANCHES)
        destroy_probe(take_spare(dlist_tail_element(HoloProbe, link, &spares)));
}

static void destroy_stale_spares(void)
{
    dlist_mutable_iter iterator;
    dlist_foreach_modify (iterator, &spares) {
        HoloProbe *probe = dlist_container(HoloProbe, link, iterator.cur);
        if (probe->is_stale)
            destroy_probe(take_spare(probe));
    }
    has_stale_spares = false;
}

static HoloProbe *obtain_probe(Relation table, Oid index)
{
    if (has_stale_spares)
        destroy_stale_spares();
    dlist_iter iterator;
    dlist_foreach (iterator, &spares) {
        HoloProbe *probe = dlist_container(HoloProbe, link, iterator.cur);
        if (probe->index_id == index)
            return take_spare(probe);
    }
    return create_probe(table, index);
}

HoloProbe *holo_probe_begin(Relation table, Oid index, Snapshot snapshot, const Bitmapset *columns)
{
    Assert(IsMVCCSnapshot(snapshot));
    Relation opened = index_open(index, AccessShareLock);
    if (ReindexIsProcessingIndex(index))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot access index \"%s\" while it is being reindexed",
                               RelationGetRelationName(opened))));
    HoloProbe *probe = obtain_probe(table, index);
    probe->key.index = opened;
    probe->table = table;
    probe->snapshot = snapshot;
    probe->caller_context = CurrentMemoryContext;
    probe->invalidations = invalidations;
    holo_slot_narrow(probe->slot, columns);
    return probe;
}

static void end_scan(HoloProbe *probe)
{
    if (probe->scan != NULL)
        index_endscan(probe->scan);
    probe->scan = NULL;
}

void holo_probe_end(HoloProbe *probe)
{
    end_scan(probe);
    ExecClearTuple(probe->slot);
    index_close(probe->key.index, NoLock);
    if (probe->invalidations == invalidations)
        keep_spare(probe);
    else
        destroy_probe(probe);
}

void holo_probe_search(HoloProbe *probe, HoloSearch *search)
{
    HoloKey *key = &probe->key;
    key->count = search->equal_count;
    for (int i = 0; i < key->count; i++) {
        holo_key_set_type(key, i, search->terms[i].type, probe->context);
        if (!holo_is_listed(search, i))
            holo_key_set_value(key, i, search->terms[i].value);
    }
    if (probe->scan != NULL && probe->scan->numberOfKeys != search->term_count)
        end_scan(probe);
    probe->search = search;
    probe->list_width = pg_popcount32(search->listed);
    probe->key_count = search->listed == 0 ? 1
                                           : holo_key_sort_list(key, search->listed, search->list,
                                                                search->list_length);
    probe->keys_sought += probe->key_count;
    probe->reads_leaves = search->term_count == search->equal_count &&
                          probe->keys_sought > KEYS_BEFORE_COPYING &&
                          RelationNeedsWAL(key->index) && !holo_snapshots_expire();
    probe->next_key = probe->next_match = probe->matches.count = 0;
    probe->must_scan = probe->is_scanning = false;
}

/* Keys are numbered in the order in which their rows are wanted. */
static void choose_key(HoloProbe *probe, int number)
{
    const HoloSearch *search = probe->search;
    if (ScanDirectionIsBackward(search->direction))
        number = probe->key_count - 1 - number;
    int place = number * probe->list_width;
    for (uint32 columns = search->listed; columns != 0; columns &= columns - 1)
        probe->key.columns[pg_rightmost_one_pos32(columns)].value = search->list[place++];
}

static void reverse_matches(HoloMatches *matches, int from)
{
    for (int left = from, right = matches->count - 1; left < right; left++, right--) {
        ItemPointerData tid = matches->tids[left];
        HoloListing listing = matches->listings[left];
        matches->tids[left] = matches->tids[right];
        matches->listings[left] = matches->listings[right];
        matches->tids[right] = tid;
        matches->listings[right] = listing;
    }
}

/* If it fails, the next key is left to an index scan, and every route may be gone. */
static bool read_leaf(HoloProbe *probe, HoloRoute route)
{
    int from = probe->matches.count;
    choose_key(probe, probe->next_key);
    HoloLeafOutcome outcome =
        holo_leaf_gather(route, &probe->key, probe->snapshot, &probe->matches);
    if (outcome == HOLO_LEAF_ASTRAY)
        holo_branches_refresh(&probe->branches, &probe->key);
    if (outcome != HOLO_LEAF_READ)
        return false;
    if (ScanDirectionIsBackward(probe->search->direction))
        reverse_matches(&probe->matches, from);
    pgstat_count_index_scan(probe->key.index);
    probe->next_key++;
    return true;
}

static void read_leaves(HoloProbe *probe)
{
    HoloRoute routes[BATCH_KEYS];
    int count = Min(probe->key_count - probe->next_key, BATCH_KEYS);
    for (int i = 0; i < count; i++) {
        choose_key(probe, probe->next_key + i);
        routes[i] = holo_branches_route(&probe->branches, &probe->key);
        __builtin_prefetch(routes[i].leaf);
    }
    for (int i = 0; i < count; i++)
        holo_leaf_prefetch_page(routes[i]);
    for (int i = 0; i < count; i++)
        holo_leaf_prefetch_entry(routes[i]);
    probe->next_match = probe->matches.count = 0;
    probe->entry_is_dead = true;
    for (int i = 0; i < count && !probe->must_scan; i++) {
        if (probe->matches.count > HOLO_MOST_MATCHES / 2)
            break;
        probe->must_scan = !read_leaf(probe, routes[i]);
    }
    holo_expect_fetches(probe->table, probe->matches.tids,
                        Min(probe->matches.count, HOLO_EXPECTED_FETCHES), probe->slot);
}

/* An entry with a list of TIDs is dead once the last of them proves to be. */
static void note_fate(HoloProbe *probe, int match, bool is_dead)
{
    const HoloListing *listing = &probe->matches.listings[match];
    probe->entry_is_dead &= is_dead;
    if (match + 1 < probe->matches.count && listing[1].offset == listing->offset &&
        listing[1].leaf == listing->leaf && listing[1].lsn == listing->lsn)
        return;
    if (probe->entry_is_dead && !TransactionStartedDuringRecovery())
        holo_leaf_kill(probe->key.index, *listing);
    probe->entry_is_dead = true;
}

static bool fetch_match(HoloProbe *probe)
{
    int match = probe->next_match++;
    bool is_dead;
    bool found = holo_fetch_chain(probe->table, &probe->matches.tids[match], probe->snapshot,
                                  probe->slot, false, &is_dead);
    pgstat_count_index_tuples(probe->key.index, 1);
    if (found)
        pgstat_count_heap_fetch(probe->key.index);
    note_fate(probe, match, !found && is_dead);
    return found;
}

static void fill_scan_key(const HoloProbe *probe, int number, ScanKey key)
{
    Relation index = probe->key.index;
    const HoloTerm *term = &probe->search->terms[number];
    int column = Min(number, probe->key.count);
    Oid operator= get_opfamily_member(index->rd_opfamily[column], index->rd_opcintype[column],
                                      term->type, (int16)term->strategy);
    ScanKeyEntryInitialize(key, 0, (AttrNumber)(column + 1), term->strategy, term->type,
                           index->rd_indcollation[column], get_opcode(operator),
                           column < probe->key.count ? probe->key.columns[column].value
                                                     : term->value);
}

static void start_scan(HoloProbe *probe)
{
    MemoryContext previous = MemoryContextSwitchTo(probe->caller_context);
    choose_key(probe, probe->next_key++);
    ScanKeyData keys[HOLO_MOST_TERMS];
    int count = probe->search->term_count;
    for (int i = 0; i < count; i++)
        fill_scan_key(probe, i, &keys[i]);
    if (probe->scan == NULL)
        probe->scan = holo_begin_keyed_scan(probe->table, probe->key.index, probe->snapshot, count);
    index_rescan(probe->scan, keys, count, NULL, 0);
    probe->must_scan = false;
    probe->is_scanning = true;
    MemoryContextSwitchTo(previous);
}

static bool continue_scan(HoloProbe *probe)
{
    MemoryContext previous = MemoryContextSwitchTo(probe->caller_context);
    probe->is_scanning = index_getnext_slot(probe->scan, probe->search->direction, probe->slot);
    MemoryContextSwitchTo(previous);
    return probe->is_scanning;
}

TupleTableSlot *holo_probe_next(HoloProbe *probe)
{
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        if (probe->next_match < probe->matches.count) {
            if (fetch_match(probe))
                return probe->slot;
        } else if (probe->is_scanning) {
            if (continue_scan(probe))
                return probe->slot;
        } else if (probe->next_key == probe->key_count) {
            return NULL;
        } else if (probe->must_scan || !probe->reads_leaves) {
            start_scan(probe);
        } else {
            read_leaves(probe);
        }
    }
}
