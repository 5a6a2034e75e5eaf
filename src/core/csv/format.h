/* What the parser is told about a COPY. In the binary format, a "line" is a tuple. */
#pragma once

#include "core/vector/value.h"

/* The types whose usual spellings the parser converts. */
typedef enum HoloCsvType {
    HOLO_CSV_OTHER, /* only split */
    HOLO_CSV_BOOL,
    HOLO_CSV_INT2,
    HOLO_CSV_INT4,
    HOLO_CSV_INT8,
    HOLO_CSV_FLOAT4,
    HOLO_CSV_FLOAT8,
    HOLO_CSV_NUMERIC,
    HOLO_CSV_DATE,
    HOLO_CSV_TIME,
    HOLO_CSV_TIMESTAMP,
    HOLO_CSV_TIMESTAMPTZ,
    HOLO_CSV_UUID,
    HOLO_CSV_VARCHAR,
    HOLO_CSV_CHAR,
    HOLO_CSV_BYTEA, /* in the binary format only */
} HoloCsvType;

typedef struct HoloCsvField {
    HoloCsvType type;
    int32_t precision; /* the characters, digits or fractional digits allowed; -1 for any */
    uint32_t scale;    /* of a numeric that has a precision; at most HOLO_DECIMAL_MAX_SCALE */
    bool force_null;
    bool force_not_null;
    bool is_required; /* NULL is an error */
} HoloCsvField;

/* Which bytes may be stored as they come. NUL never may. */
typedef enum HoloCsvCharset {
    HOLO_CSV_ASCII,
    HOLO_CSV_UTF8,
    HOLO_CSV_SINGLE_BYTE,
} HoloCsvCharset;

/* Local times in [from, until) that have one offset from UTC. All are in microseconds. */
typedef struct HoloCsvZoneSpan {
    int64_t from;
    int64_t until;
    int64_t offset;
} HoloCsvZoneSpan;

typedef struct HoloCsvFormat {
    bool is_binary; /* if so, only the charset and the fields matter */
    bool is_csv;
    bool ends_in_crlf;

    /*
     * ASCII, and none is NUL, CR or LF. The delimiter differs from the other two, which the text
     * format sets to a backslash.
     */
    char delimiter;
    char quote;
    char escape;

    HoloBytes null_marker;
    HoloBytes default_marker; /* its data is NULL if there is none */

    HoloCsvCharset charset;
    bool stores_utf8; /* if not, each byte that is stored is a character */

    bool z_is_utc;
    uint32_t zone_span_count;
    const HoloCsvZoneSpan *zone_spans; /* of the session's time zone, in order, with gaps */

    uint32_t field_count; /* at least 1 */
    const HoloCsvField *fields;
} HoloCsvFormat;
