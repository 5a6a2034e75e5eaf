#include "pg/cold/export.h"

#include "utils/lsyscache.h"

#include "pg/cold/types.h"
#include "pg/compat/ops.h"

HoloArchiveColumn *holo_export_columns(Relation relation, const HoloHome *home)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    Oid root = holo_home_root(home);
    HoloArchiveColumn *columns = palloc(sizeof *columns * descriptor->natts);
    for (int index = 0; index < descriptor->natts; index++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, index);
        bool is_stored = !attribute->attisdropped && !HOLO_IS_VIRTUAL_COLUMN(attribute);
        int32 field_id = is_stored ? get_attnum(root, NameStr(attribute->attname)) : 0;

        /* A field id of 0 would lose the column's values. */
        if (is_stored && field_id <= 0)
            elog(ERROR, "table \"%s\" lacks column \"%s\" of \"%s\"", get_rel_name(root),
                 NameStr(attribute->attname), RelationGetRelationName(relation));
        columns[index] = holo_archive_column(attribute, field_id);
    }
    return columns;
}
