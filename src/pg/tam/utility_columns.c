/* Options name their columns, so they must follow them through renames and drops. */
#include "pg/tam/utility_ddl.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/bridge/options.h"
#include "pg/tam/options.h"

typedef struct ColumnChange {
    Oid relation;
    AttrNumber attnum;
    char *old_name;
} ColumnChange;

static object_access_hook_type next_hook;
static HoloColumnWatch *innermost;

/* The caches still show the column as it was. */
static void note_change(Oid relation, AttrNumber attnum)
{
    MemoryContext caller = MemoryContextSwitchTo(innermost->context);
    ColumnChange *change = palloc(sizeof *change);
    *change = (ColumnChange){relation, attnum, get_attname(relation, attnum, true)};
    if (change->old_name != NULL)
        innermost->changes = lappend(innermost->changes, change);
    MemoryContextSwitchTo(caller);
}

static void on_object_access(ObjectAccessType access, Oid class, Oid object, int part,
                             void *argument)
{
    if (next_hook != NULL)
        next_hook(access, class, object, part, argument);
    if ((access == OAT_POST_ALTER || access == OAT_DROP) && class == RelationRelationId &&
        part > 0 && innermost != NULL)
        note_change(object, (AttrNumber)part);
}

void holo_column_watch_init(void)
{
    next_hook = object_access_hook;
    object_access_hook = on_object_access;
}

void holo_start_column_watch(HoloColumnWatch *watch)
{
    *watch = (HoloColumnWatch){.outer = innermost, .context = CurrentMemoryContext};
    innermost = watch;
}

void holo_stop_column_watch(HoloColumnWatch *watch)
{
    innermost = watch->outer;
}

static void store_key(Oid relation, List *items)
{
    List *stored = holo_stored_options(relation);
    List *key = holo_one_option("clustering_key", holo_format_clustering_key(items));
    holo_store_options(relation, items != NIL ? holo_options_with(stored, key)
                                              : holo_options_without(stored, key));
}

/* `new_name` is NULL for a column that was dropped. */
static void follow_in_key(Oid relation, const char *old_name, char *new_name)
{
    List *items = holo_clustering_key(relation);
    HoloKeyItem *item = holo_find_key_item(items, old_name);
    if (item == NULL)
        return;

    item->column = new_name;
    if (new_name == NULL) {
        ereport(NOTICE, (errmsg("removing column \"%s\" from the clustering key of \"%s\"",
                                old_name, get_rel_name(relation))));
        items = list_delete_ptr(items, item);
    }
    store_key(relation, items);
}

static void follow_in_ttl(Oid relation, const char *old_name, const char *new_name)
{
    const char *column = holo_ttl_column(relation);
    if (column == NULL || strcmp(column, old_name) != 0)
        return;

    List *stored = holo_stored_options(relation);
    if (new_name != NULL) {
        List *renamed = holo_one_option("ttl_column", quote_identifier(new_name));
        holo_store_options(relation, holo_options_with(stored, renamed));
        return;
    }
    ereport(NOTICE, (errmsg("rows of \"%s\" no longer expire, since column \"%s\" is dropped",
                            get_rel_name(relation), old_name)));
    List *both = list_concat(holo_one_option("ttl_column", ""), holo_one_option("ttl", ""));
    holo_store_options(relation, holo_options_without(stored, both));
}

static void follow_change(const ColumnChange *change)
{
    Oid relation = change->relation;
    if (get_attnum(relation, change->old_name) != InvalidAttrNumber)
        return;

    char *new_name = get_attname(relation, change->attnum, true);
    if (new_name != NULL && get_attnum(relation, new_name) == InvalidAttrNumber)
        new_name = NULL;
    follow_in_key(relation, change->old_name, new_name);
    follow_in_ttl(relation, change->old_name, new_name);
}

void holo_follow_columns(const HoloColumnWatch *watch)
{
    ListCell *cell;
    foreach (cell, watch->changes)
        follow_change(lfirst(cell));
    foreach (cell, watch->changes)
        holo_check_columns(((ColumnChange *)lfirst(cell))->relation);
}
