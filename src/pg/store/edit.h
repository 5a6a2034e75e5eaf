/*
 * Atomic, logged changes to pages, and the resource manager that replays them.
 *
 * heapam may lock any page of the file while it holds a lower one, and buffer locks have no
 * deadlock detection. So an edit locks its pages in block order, and no other code of holo holds
 * two at once. A page of the visibility map, which heapam leaves alone, is locked before any other.
 */
#pragma once

#include "postgres.h"

#include "storage/bufmgr.h"
#include "utils/rel.h"

#define HOLO_EDIT_PAGES 4

typedef struct HoloEditPage {
    Buffer buffer;
    bool is_borrowed;
    bool is_fresh;
    BlockNumber block; /* InvalidBlockNumber for a page of the visibility map */
    uint32 length;
    char patches[BLCKSZ + 64];
} HoloEditPage;

typedef struct HoloEdit {
    Relation relation;
    TransactionId conflict; /* standbys first cancel the snapshots that do not see this xid */
    bool is_locked;
    int page_count;
    HoloEditPage pages[HOLO_EDIT_PAGES];
} HoloEdit;

void holo_wal_init(void);

void holo_edit_begin(HoloEdit *edit, Relation relation);

/* Pins a block, unless the edit has it already. Read the page only after holo_edit_lock. */
Buffer holo_edit_add(HoloEdit *edit, BlockNumber block);

/* The same for a block of the table that the caller has pinned. The edit takes over that pin. */
Buffer holo_edit_take(HoloEdit *edit, Buffer buffer);

/* Pins the page of the visibility map that has a logical block's bits. An edit takes only one. */
Buffer holo_edit_add_visibility(HoloEdit *edit, BlockNumber logical);

void holo_edit_lock(HoloEdit *edit);

/* Begins an edit of one page that the caller has locked exclusively, and will release. */
void holo_edit_borrow(HoloEdit *edit, Relation relation, Buffer buffer);

/* Queues a write to `target`, which points into one of the pages. It shows only once committed. */
void holo_edit_write(HoloEdit *edit, const void *target, const void *data, size_t length);

/* The same, less the bytes at either end that the page has already. */
void holo_edit_change(HoloEdit *edit, const void *target, const void *data, size_t length);

#define HOLO_EDIT_SET(edit, field, value)                                                          \
    do {                                                                                           \
        __typeof__(field) new_value = (value);                                                     \
        holo_edit_write(edit, &(field), &new_value, sizeof new_value);                             \
    } while (0)

/* Queues the page's replacement by zeros under a new header. It must precede other writes. */
void holo_edit_format(HoloEdit *edit, Buffer buffer, LocationIndex lower, LocationIndex upper,
                      LocationIndex special);

/* Both release the pages. */
void holo_edit_commit(HoloEdit *edit);
void holo_edit_cancel(HoloEdit *edit);
