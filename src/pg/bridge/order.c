#include "pg/bridge/order.h"

#include <langinfo.h>

#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "core/base/error.h"
#include "core/vector/orders.h"
#include "pg/compat/expr.h"

static int compare_intervals(const void *unused pg_attribute_unused(), HoloBytes left,
                             HoloBytes right)
{
    __int128 left_span = holo_interval_span(holo_interval_of(left));
    __int128 right_span = holo_interval_span(holo_interval_of(right));
    return (left_span > right_span) - (left_span < right_span);
}

/* The context is the order of the text within the padding. */
static int compare_padded(const void *context, HoloBytes left, HoloBytes right)
{
    return holo_value_compare(HOLO_BYTES, context, (HoloValue){.bytes = holo_without_padding(left)},
                              (HoloValue){.bytes = holo_without_padding(right)});
}

static char *terminated_copy(char *to, HoloBytes text)
{
    memcpy(to, text.data, text.length);
    to[text.length] = '\0';
    return to;
}

static int compare_by_libc(const void *context, HoloBytes left, HoloBytes right)
{
    if (holo_bytes_equal(left, right))
        return 0;
    char on_stack[2048];
    size_t size = left.length + right.length + 2;
    char *room = size <= sizeof on_stack ? on_stack : malloc(size);
    if (room == NULL)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory on a request of %zu bytes", size);
    int order =
        strcoll_l(terminated_copy(room, left), terminated_copy(room + left.length + 1, right),
                  *(const locale_t *)context);
    if (room != on_stack)
        free(room);
    return order != 0 ? order : holo_bytes_compare(left, right);
}

#ifdef USE_ICU
static int compare_by_icu(const void *context, HoloBytes left, HoloBytes right)
{
    const struct pg_locale_struct *locale = context;
    if (holo_bytes_equal(left, right))
        return 0;
    UErrorCode status = U_ZERO_ERROR;
    int order = ucol_strcollUTF8(locale->info.icu.ucol, left.data, (int32_t)left.length, right.data,
                                 (int32_t)right.length, &status);
    if (U_FAILURE(status))
        holo_raise(HOLO_INTERNAL, "collation failed: %s", u_errorName(status));
    return order != 0 || !locale->deterministic ? order : holo_bytes_compare(left, right);
}
#endif

/* A copy of the database's locale, since the backend may switch its own while threads run. */
static const locale_t *database_locale(void)
{
    static locale_t copy;
    if (copy == (locale_t)0)
        copy = duplocale(LC_GLOBAL_LOCALE);
    if (copy == (locale_t)0)
        ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory")));
    return &copy;
}

/* With no collation rules, as in C.UTF-8 since glibc 2.35, strcoll is strcmp. */
static bool has_no_rules(locale_t locale)
{
#ifdef __GLIBC__
    union {
        const char *text;
        unsigned number;
    } rules = {.text = nl_langinfo_l(_NL_COLLATE_NRULES, locale)};
    return rules.number == 0;
#else
    return false;
#endif
}

static bool text_order(Oid collation, HoloOrder *order)
{
    if (!OidIsValid(collation))
        return false;
    HoloLocale locale = holo_locale_of(collation);
    if (locale.collate_is_c)
        return true;
    if (locale.provider == COLLPROVIDER_LIBC) {
        const locale_t *handle =
            locale.handle != NULL ? &locale.handle->info.lt : database_locale();
        if (!has_no_rules(*handle))
            *order = (HoloOrder){compare_by_libc, handle};
        return true;
    }
#ifdef USE_ICU
    if (locale.provider == COLLPROVIDER_ICU && GetDatabaseEncoding() == PG_UTF8) {
        *order = (HoloOrder){compare_by_icu, locale.handle};
        return true;
    }
#endif
    return false;
}

bool holo_order_of(Oid type, Oid collation, HoloOrder *order)
{
    *order = (HoloOrder){0};
    switch (lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc) {
    case F_BTBOOLCMP:
    case F_BTINT2CMP:
    case F_BTINT4CMP:
    case F_BTINT8CMP:
    case F_BTFLOAT4CMP:
    case F_BTFLOAT8CMP:
    case F_NUMERIC_CMP:
    case F_CASH_CMP:
    case F_DATE_CMP:
    case F_TIME_CMP:
    case F_TIMESTAMP_CMP:
    case F_TIMESTAMPTZ_CMP:
    case F_UUID_CMP:
    case F_BYTEACMP:
        return true;
    case F_INTERVAL_CMP:
        order->compare = compare_intervals;
        return true;
    case F_BTTEXTCMP:
        return text_order(collation, order);
    case F_BPCHARCMP: {
        HoloOrder *unpadded = palloc0(sizeof *unpadded);
        *order = (HoloOrder){compare_padded, unpadded};
        return text_order(collation, unpadded);
    }
    default:
        return false;
    }
}
