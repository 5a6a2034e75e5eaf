/* How the B-tree's internals differ between versions of PostgreSQL. */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"

/* Locks the leaf for writing, and finishes any split on the way. */
static inline BTStack holo_btree_descend(Relation index, Relation table pg_attribute_unused(),
                                         BTScanInsert key, Buffer *leaf)
{
#if PG_VERSION_NUM >= 170000
    return _bt_search(index, table, key, leaf, BT_WRITE);
#elif PG_VERSION_NUM >= 160000
    return _bt_search(index, table, key, leaf, BT_WRITE, NULL);
#else
    return _bt_search(index, key, leaf, BT_WRITE, NULL);
#endif
}

static inline Buffer holo_btree_new_page(Relation index, Relation table pg_attribute_unused())
{
#if PG_VERSION_NUM >= 160000
    return _bt_allocbuf(index, table);
#else
    return _bt_getbuf(index, P_NEW, BT_WRITE);
#endif
}

/* Gives the parent a link to the page's new right sibling, and releases the page. */
static inline void holo_btree_finish_split(Relation index, Relation table pg_attribute_unused(),
                                           Buffer left, BTStack stack)
{
#if PG_VERSION_NUM >= 160000
    _bt_finish_split(index, table, left, stack);
#else
    _bt_finish_split(index, left, stack);
#endif
}
