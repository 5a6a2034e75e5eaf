#include "pg/foreign/changes.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_inherits.h"
#include "utils/syscache.h"

#include "pg/foreign/companion.h"

static object_access_hook_type next_hook;
static HoloChangeLog *innermost;

static HoloChange *note(HoloChangeKind kind, Oid object, int attnum)
{
    HoloChange *change = palloc(sizeof *change);
    *change = (HoloChange){.kind = kind, .object = object, .attnum = (AttrNumber)attnum};
    innermost->changes = lappend(innermost->changes, change);
    return change;
}

/* The caches still show a column that is altered or dropped as it was. */
static void note_column(HoloChangeKind kind, Oid relation, int attnum)
{
    HeapTuple row = SearchSysCacheAttNum(relation, (AttrNumber)attnum);
    if (!HeapTupleIsValid(row))
        return;
    const FormData_pg_attribute *column = (Form_pg_attribute)GETSTRUCT(row);
    HoloChange *change = note(kind, relation, attnum);
    change->name = pstrdup(NameStr(column->attname));
    change->was_not_null = column->attnotnull;
    ReleaseSysCache(row);
}

static void note_relation(ObjectAccessType access, Oid relation, int attnum)
{
    if (attnum == 0 && access == OAT_POST_CREATE) {
        note(HOLO_TABLE_CREATED, relation, 0);
    } else if (attnum == 0 && access == OAT_POST_ALTER) {
        if (holo_is_foreign_table(relation) || OidIsValid(holo_foreign_table_of(relation)))
            note(HOLO_TABLE_ALTERED, relation, 0);
    } else if (attnum > 0 && holo_is_foreign_table(relation)) {
        if (access == OAT_POST_CREATE)
            note(HOLO_COLUMN_ADDED, relation, attnum);
        else
            note_column(access == OAT_DROP ? HOLO_COLUMN_DROPPED : HOLO_COLUMN_ALTERED, relation,
                        attnum);
    }
}

static void note_access(ObjectAccessType access, Oid class, Oid object, int part)
{
    if (class == RelationRelationId)
        note_relation(access, object, part);
    else if (access == OAT_DROP)
        return;
    else if (class == ConstraintRelationId)
        note(HOLO_CONSTRAINT_SET, object, 0);
    else if (class == InheritsRelationId)
        note(HOLO_TABLE_ATTACHED, object, 0);
    else if (class == AttrDefaultRelationId && holo_is_foreign_table(object))
        note(HOLO_DEFAULT_SET, object, part);
    else if (class == ForeignTableRelationId && holo_is_foreign_table(object))
        note(HOLO_OPTIONS_ALTERED, object, 0)->options = holo_foreign_table(object);
}

static void on_object_access(ObjectAccessType access, Oid class, Oid object, int part,
                             void *argument)
{
    if (next_hook != NULL)
        next_hook(access, class, object, part, argument);
    if (innermost == NULL ||
        (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP))
        return;
    MemoryContext caller = MemoryContextSwitchTo(innermost->context);
    note_access(access, class, object, part);
    MemoryContextSwitchTo(caller);
}

void holo_change_log_init(void)
{
    next_hook = object_access_hook;
    object_access_hook = on_object_access;
}

void holo_start_change_log(HoloChangeLog *log)
{
    *log = (HoloChangeLog){.outer = innermost, .context = CurrentMemoryContext};
    innermost = log;
}

void holo_stop_change_log(HoloChangeLog *log)
{
    innermost = log->outer;
}
