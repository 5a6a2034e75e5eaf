#include "pg/upsert/forecast.h"

#include "pg/compat/upsert.h"
#include "pg/store/page.h"
#include "pg/tam/callbacks.h"

/* About as many bytes of line pointers as a leaf of integers has. */
#define ITEM_BYTES 1664

/* A key has at most so many entries whose rows are fetched. */
#define ENTRIES_PER_KEY 2
StaticAssertDecl(HOLO_UPSERT_BATCH <= HOLO_EXPECTED_FETCHES / ENTRIES_PER_KEY, "too many rows");

/*
 * A binary search in a buffer that is neither pinned nor locked, and so may hold anything. What it
 * reads only ever chooses what to prefetch, and never an address outside the buffer.
 */
typedef struct Guess {
    Page page; /* NULL for none */
    int64 key;
    uint32 low;
    uint32 high;
} Guess;

static IndexTuple guess_entry(Page page, uint32 offset)
{
    uint32 start = PageGetItemId(page, offset)->lp_off;
    return (IndexTuple)(page + Min(MAXALIGN_DOWN(start), BLCKSZ - 2 * sizeof(IndexTupleData)));
}

static uint32 middle_of(const Guess *guess)
{
    return (guess->low + guess->high) / 2;
}

static void start_guesses(const HoloSeeker *seeker, Guess *guesses, const BlockNumber *blocks,
                          int count)
{
    for (int i = 0; i < count; i++) {
        guesses[i].page =
            blocks[i] != InvalidBlockNumber ? holo_page_guess(seeker->index, blocks[i]) : NULL;
        if (guesses[i].page == NULL)
            continue;
        __builtin_prefetch(guesses[i].page + BLCKSZ - 1);
        for (int byte = 0; byte < ITEM_BYTES; byte += HOLO_CACHE_LINE)
            __builtin_prefetch(guesses[i].page + byte);
    }
    for (Guess *guess = guesses; guess < guesses + count; guess++) {
        guess->low = guess->high = P_FIRSTKEY;
        if (guess->page == NULL)
            continue;
        uint32 last = PageGetMaxOffsetNumber(guess->page);
        guess->high = Min(last, MaxIndexTuplesPerPage) + 1;
        __builtin_prefetch(guess_entry(guess->page, P_HIKEY));
        __builtin_prefetch(guess->page + ((PageHeader)guess->page)->pd_upper - 1, 1);
        __builtin_prefetch(guess_entry(guess->page, middle_of(guess)));
    }
}

static void guess_in_pages(const HoloSeeker *seeker, Guess *guesses, const BlockNumber *blocks,
                           int count)
{
    start_guesses(seeker, guesses, blocks, count);
    for (bool goes_on = seeker->is_integer; goes_on;) {
        goes_on = false;
        for (Guess *guess = guesses; guess < guesses + count; guess++) {
            if (guess->low >= guess->high)
                continue;
            uint32 middle = middle_of(guess);
            bool is_above =
                guess->key > holo_entry_integer(seeker, guess_entry(guess->page, middle));
            guess->low = is_above ? middle + 1 : guess->low;
            guess->high = is_above ? guess->high : middle;
            __builtin_prefetch(guess_entry(guess->page, middle_of(guess)));
            goes_on = true;
        }
    }
}

/* Returns how many TIDs it has added. */
static int guess_tids(const HoloSeeker *seeker, const Guess *guess, ItemPointerData *tids)
{
    int count = 0;
    for (int i = 0; guess->page != NULL && seeker->is_integer && i < ENTRIES_PER_KEY; i++) {
        IndexTuple entry = guess_entry(guess->page, guess->low + i);
        tids[count] = entry->t_tid;
        count += holo_entry_integer(seeker, entry) == guess->key &&
                 tids[count].ip_posid >= FirstOffsetNumber &&
                 tids[count].ip_posid <= HOLO_BLOCK_ROWS;
    }
    return count;
}

/* Moves each key from its inner page to a child. Keys in a row that share a page share its lock. */
static void step_down(HoloSeeker *seeker, TupleTableSlot **rows, BlockNumber *blocks, int count)
{
    Buffer buffer = InvalidBuffer;
    for (int i = 0; i < count; i++) {
        if (blocks[i] == InvalidBlockNumber)
            continue;
        if (!BufferIsValid(buffer) || BufferGetBlockNumber(buffer) != blocks[i])
            buffer = holo_seeker_move(seeker, buffer, blocks[i]);
        holo_seeker_aim(seeker, rows[i]);
        blocks[i] = holo_seeker_child(seeker, BufferGetPage(buffer));
    }
    if (BufferIsValid(buffer))
        _bt_relbuf(seeker->index, buffer);
}

void holo_forecast(HoloSeeker *seeker, Relation table, TupleTableSlot *old, TupleTableSlot **rows,
                   int count, ItemPointerData *places)
{
    Buffer root = holo_btree_root(seeker->index);
    BlockNumber start = BufferIsValid(root) ? BufferGetBlockNumber(root) : InvalidBlockNumber;
    uint32 levels = BufferIsValid(root) ? BTPageGetOpaque(BufferGetPage(root))->btpo_level : 0;
    if (BufferIsValid(root))
        _bt_relbuf(seeker->index, root);

    BlockNumber leaves[HOLO_UPSERT_BATCH];
    Guess guesses[HOLO_UPSERT_BATCH];
    for (int i = 0; i < count; i++) {
        leaves[i] = holo_seeker_aim(seeker, rows[i]) ? start : InvalidBlockNumber;
        guesses[i] = (Guess){.key = DatumGetInt64(seeker->key.columns[0].value)};
    }
    for (; levels > 0; levels--) {
        step_down(seeker, rows, leaves, count);
        guess_in_pages(seeker, guesses, leaves, count);
    }

    ItemPointerData tids[HOLO_EXPECTED_FETCHES];
    int found = 0;
    for (int i = 0; i < count; i++) {
        found += guess_tids(seeker, &guesses[i], tids + found);
        bool is_guessed = seeker->is_integer && guesses[i].page != NULL;
        places[i] = holo_tid(leaves[i], is_guessed ? guesses[i].low : MaxOffsetNumber);
        if (leaves[i] == InvalidBlockNumber)
            ItemPointerSetInvalid(&places[i]);
    }
    holo_expect_fetches(table, tids, found, old);
}
