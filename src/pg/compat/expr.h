/* What differs between PostgreSQL's versions for expressions and collations. */
#pragma once

#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/pg_locale.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 180000
#define F_REVERSE_TEXT F_REVERSE
#endif

/* A collation's library and handles. */
typedef struct HoloLocale {
    char provider; /* a COLLPROVIDER_ */
    bool is_deterministic;
    bool collate_is_c;
    bool ctype_is_c;
    pg_locale_t handle; /* NULL for C, and for the process's own locale */
} HoloLocale;

static inline HoloLocale holo_locale_of(Oid collation)
{
#if PG_VERSION_NUM >= 180000
    pg_locale_t handle = pg_newlocale_from_collation(collation);
    bool collate_is_c = handle->collate_is_c;
    bool ctype_is_c = handle->ctype_is_c;
#else
    bool collate_is_c = lc_collate_is_c(collation);
    bool ctype_is_c = lc_ctype_is_c(collation);
    pg_locale_t handle = collate_is_c && ctype_is_c ? NULL : pg_newlocale_from_collation(collation);
#endif
    if (handle == NULL)
        return (HoloLocale){COLLPROVIDER_LIBC, true, collate_is_c, ctype_is_c, NULL};
    return (HoloLocale){handle->provider, handle->deterministic, collate_is_c, ctype_is_c, handle};
}

/* Returns TZ, DTZ, DYNTZ or UNKNOWN_FIELD for a name in lower case. The offset is east of UTC. */
static inline int holo_decode_abbreviation(char *name, int *offset)
{
    pg_tz *zone;
#if PG_VERSION_NUM >= 160000
    int kind;
    DateTimeErrorExtra extra;
    return DecodeTimezoneAbbrev(0, name, &kind, offset, &zone, &extra) == 0 ? kind : DYNTZ;
#else
    return DecodeTimezoneAbbrev(0, name, offset, &zone);
#endif
}
