#include "pg/fixed/key.h"

#include "catalog/pg_opfamily_d.h"
#include "catalog/pg_type_d.h"
#include "lib/qunique.h"
#include "port/pg_bitutils.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#define ST_SORT sort_integers
#define ST_ELEMENT_TYPE Datum
#define ST_COMPARE(left, right) compare_integers(left, right)
#define ST_SCOPE static
#define ST_DEFINE

static inline int compare_integers(const void *left, const void *right)
{
    int64 first = DatumGetInt64(*(const Datum *)left);
    int64 second = DatumGetInt64(*(const Datum *)right);
    return (first > second) - (first < second);
}

#include "lib/sort_template.h"

typedef struct ColumnOrder {
    bool is_integer;
    bool is_descending;
    Oid collation;
    FmgrInfo compare;
} ColumnOrder;

typedef struct ListOrder {
    int width;
    ColumnOrder columns[INDEX_MAX_KEYS];
} ListOrder;

static int integer_width(Oid type)
{
    switch (type) {
    case INT2OID:
        return sizeof(int16);
    case INT4OID:
    case DATEOID:
        return sizeof(int32);
    default:
        return sizeof(int64);
    }
}

int holo_key_stored_width(Relation index, int column)
{
    switch (index_getprocid(index, (AttrNumber)(column + 1), BTORDER_PROC)) {
    case F_BTINT2CMP:
    case F_BTINT4CMP:
    case F_BTINT8CMP:
    case F_DATE_CMP:
    case F_TIMESTAMP_CMP:
    case F_TIMESTAMPTZ_CMP:
        return integer_width(index->rd_opcintype[column]);
    default:
        return 0;
    }
}

static RegProcedure comparison(Relation index, int column, Oid left, Oid right)
{
    RegProcedure function =
        get_opfamily_proc(index->rd_opfamily[column], left, right, BTORDER_PROC);
    if (!RegProcedureIsValid(function))
        elog(ERROR, "index \"%s\" cannot compare types %u and %u", RelationGetRelationName(index),
             left, right);
    return function;
}

void holo_key_set_type(HoloKey *key, int column, Oid type, MemoryContext context)
{
    HoloKeyColumn *to = &key->columns[column];
    if (to->type == type)
        return;
    Relation index = key->index;
    Oid stored = index->rd_opcintype[column];
    bool is_integer = type == INT2OID || type == INT4OID || type == INT8OID;
    bool is_alike =
        type == stored || (is_integer && index->rd_opfamily[column] == INTEGER_BTREE_FAM_OID);
    to->stored_width = is_alike ? holo_key_stored_width(index, column) : 0;
    to->width = to->stored_width > 0 ? integer_width(type) : 0;
    if (to->width == 0)
        fmgr_info_cxt(comparison(index, column, stored, type), &to->compare, context);
    to->type = type;
}

static int compare_elements(const void *left, const void *right, void *argument)
{
    ListOrder *list = argument;
    for (int i = 0; i < list->width; i++) {
        ColumnOrder *column = &list->columns[i];
        const Datum *first = (const Datum *)(column->is_descending ? right : left) + i;
        const Datum *second = (const Datum *)(column->is_descending ? left : right) + i;
        int order = column->is_integer ? compare_integers(first, second)
                                       : DatumGetInt32(FunctionCall2Coll(
                                             &column->compare, column->collation, *first, *second));
        if (order != 0)
            return order;
    }
    return 0;
}

static void describe_order(const HoloKey *key, int column, ColumnOrder *order)
{
    Oid type = key->columns[column].type;
    order->is_integer = key->columns[column].width > 0;
    order->is_descending = (key->index->rd_indoption[column] & INDOPTION_DESC) != 0;
    order->collation = key->index->rd_indcollation[column];
    if (!order->is_integer)
        fmgr_info(comparison(key->index, column, type, type), &order->compare);
}

int holo_key_sort_list(const HoloKey *key, uint32 columns, Datum *list, int length)
{
    ListOrder order = {.width = pg_popcount32(columns)};
    for (int place = 0; columns != 0; place++, columns &= columns - 1) {
        int column = pg_rightmost_one_pos32(columns);
        describe_order(key, column, &order.columns[place]);
        int width = key->columns[column].width;
        for (int i = place; width > 0 && i < length * order.width; i += order.width)
            list[i] = Int64GetDatum(holo_widen(list[i], width));
    }
    size_t size = order.width * sizeof *list;
    if (order.width == 1 && order.columns[0].is_integer && !order.columns[0].is_descending)
        sort_integers(list, length);
    else
        qsort_interruptible(list, length, size, compare_elements, &order);
    return (int)qunique_arg(list, length, size, compare_elements, &order);
}

static inline int compare_column(HoloKey *key, int column, IndexTuple entry)
{
    Relation index = key->index;
    HoloKeyColumn *sought = &key->columns[column];
    bool is_null;
    Datum stored = index_getattr(entry, column + 1, RelationGetDescr(index), &is_null);
    if (is_null)
        return (index->rd_indoption[column] & INDOPTION_NULLS_FIRST) != 0 ? -1 : 1;
    int order;
    if (sought->width > 0) {
        stored = Int64GetDatum(holo_widen(stored, sought->stored_width));
        order = compare_integers(&stored, &sought->value);
    } else {
        order = DatumGetInt32(FunctionCall2Coll(&sought->compare, index->rd_indcollation[column],
                                                stored, sought->value));
    }
    if ((index->rd_indoption[column] & INDOPTION_DESC) != 0)
        INVERT_COMPARE_RESULT(order);
    return order;
}

static inline int compare_columns(HoloKey *key, int count, IndexTuple entry)
{
    int order = 0;
    for (int i = 0; i < count && order == 0; i++)
        order = compare_column(key, i, entry);
    return order;
}

int holo_key_compare(HoloKey *key, IndexTuple entry)
{
    return compare_columns(key, key->count, entry);
}

/* The columns that a pivot lacks, and a TID that it lacks, are less than any value. */
int holo_key_compare_pivot(HoloKey *key, IndexTuple pivot)
{
    int kept = BTreeTupleGetNAtts(pivot, key->index);
    int order = compare_columns(key, Min(kept, key->count), pivot);
    if (order != 0)
        return order;
    bool may_split_matches =
        kept > key->count || (kept == key->count && BTreeTupleGetHeapTID(pivot) != NULL);
    return may_split_matches ? 0 : -1;
}
