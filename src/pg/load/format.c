#include "pg/load/format.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "mb/pg_wchar.h"
#include "pgtime.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "core/vector/decimal.h"
#include "pg/compat/load.h"

/* The session's time zone is tabulated from 1900 on, until this many of its changes. */
#define FIRST_ZONE_TIME INT64CONST(-2208988800)
#define MOST_ZONE_SPANS 384

static HoloCsvField describe_numeric(int32 typmod)
{
    if (typmod < (int32)VARHDRSZ)
        return (HoloCsvField){.type = HOLO_CSV_NUMERIC, .precision = -1};

    /* A negative scale reads as a large one here. */
    uint32 scale = (typmod - VARHDRSZ) & 0xFFFF;
    return (HoloCsvField){
        .type = scale <= HOLO_DECIMAL_MAX_SCALE ? HOLO_CSV_NUMERIC : HOLO_CSV_OTHER,
        .precision = (typmod - VARHDRSZ) >> 16,
        .scale = scale,
    };
}

static HoloCsvField describe_type(Oid type, int32 typmod)
{
    static const struct {
        Oid type;
        HoloCsvType parsed;
        int32 typmod_bias;
    } known[] = {
        {BOOLOID, HOLO_CSV_BOOL, 0},
        {INT2OID, HOLO_CSV_INT2, 0},
        {INT4OID, HOLO_CSV_INT4, 0},
        {INT8OID, HOLO_CSV_INT8, 0},
        {FLOAT4OID, HOLO_CSV_FLOAT4, 0},
        {FLOAT8OID, HOLO_CSV_FLOAT8, 0},
        {DATEOID, HOLO_CSV_DATE, 0},
        {TIMEOID, HOLO_CSV_TIME, 0},
        {TIMESTAMPOID, HOLO_CSV_TIMESTAMP, 0},
        {TIMESTAMPTZOID, HOLO_CSV_TIMESTAMPTZ, 0},
        {UUIDOID, HOLO_CSV_UUID, 0},
        {TEXTOID, HOLO_CSV_VARCHAR, 0},
        {VARCHAROID, HOLO_CSV_VARCHAR, VARHDRSZ},
        {BPCHAROID, HOLO_CSV_CHAR, VARHDRSZ},
        {BYTEAOID, HOLO_CSV_BYTEA, 0},
    };
    if (get_typtype(type) == TYPTYPE_DOMAIN && !DomainHasConstraints(type))
        type = getBaseTypeAndTypmod(type, &typmod);
    if (type == NUMERICOID)
        return describe_numeric(typmod);
    for (size_t index = 0; index < lengthof(known); index++)
        if (known[index].type == type)
            return (HoloCsvField){
                .type = known[index].parsed,
                .precision = Max(typmod - known[index].typmod_bias, -1),
            };
    return (HoloCsvField){.type = HOLO_CSV_OTHER};
}

static int64 timestamp_of(pg_time_t time)
{
    return (time - (int64)(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY) * USECS_PER_SEC;
}

/* Local times within a day of a change may be skipped or repeated, so they get no span. */
static void describe_time_zone(HoloCsvFormat *format, HoloArena *arena)
{
    HoloCsvZoneSpan *spans = HOLO_ARRAY(arena, HoloCsvZoneSpan, MOST_ZONE_SPANS);
    format->zone_spans = spans;
    pg_time_t from = FIRST_ZONE_TIME;
    for (int changes = 1; changes > 0 && format->zone_span_count < MOST_ZONE_SPANS;) {
        pg_time_t change = 0;
        long offset;
        long next_offset;
        int is_summer;
        changes = pg_next_dst_boundary(&from, &offset, &is_summer, &change, &next_offset,
                                       &is_summer, session_timezone);
        if (changes >= 0)
            spans[format->zone_span_count++] = (HoloCsvZoneSpan){
                .from = timestamp_of(from + SECS_PER_DAY),
                .until = changes > 0 ? timestamp_of(change - SECS_PER_DAY) : PG_INT64_MAX,
                .offset = offset * USECS_PER_SEC,
            };
        from = change;
    }
}

static void describe_fields(CopyFromState copy, HoloArena *arena, HoloCsvFormat *format)
{
    HoloCsvField *fields = HOLO_ARRAY(arena, HoloCsvField, format->field_count);
    format->fields = fields;
    for (uint32 index = 0; index < format->field_count; index++) {
        int column = list_nth_int(copy->attnumlist, (int)index) - 1;
        Form_pg_attribute attribute = TupleDescAttr(copy->rel->rd_att, column);
        HoloCsvField *field = &fields[index];
        *field = describe_type(attribute->atttypid, attribute->atttypmod);
        if (field->type == HOLO_CSV_BYTEA && !format->is_binary)
            field->type = HOLO_CSV_OTHER;
        field->force_null = copy->opts.force_null_flags[column];
        field->force_not_null = copy->opts.force_notnull_flags[column];
        field->is_required = attribute->attnotnull;
        if (field->type == HOLO_CSV_TIMESTAMPTZ && !format->is_binary && format->zone_spans == NULL)
            describe_time_zone(format, arena);
    }
}

static HoloCsvCharset charset_of(int given)
{
    int stored = GetDatabaseEncoding();
    if (!PG_VALID_BE_ENCODING(given) ||
        (given != stored && given != PG_SQL_ASCII && stored != PG_SQL_ASCII))
        return HOLO_CSV_ASCII;
    if (given == PG_UTF8 || stored == PG_UTF8)
        return HOLO_CSV_UTF8;
    bool is_single_byte = pg_encoding_max_length(given) == 1 && pg_encoding_max_length(stored) == 1;
    return is_single_byte ? HOLO_CSV_SINGLE_BYTE : HOLO_CSV_ASCII;
}

static HoloBytes marker_of(const char *text)
{
    return (HoloBytes){text, text == NULL ? 0 : strlen(text)};
}

static bool is_usable(char special)
{
    return special != '\0' && special != '\r' && special != '\n' && !IS_HIGHBIT_SET(special);
}

/* The types' own functions take texts to be in the client's encoding, whatever the option says. */
static void describe_binary(CopyFromState copy, HoloArena *arena, HoloCsvFormat *format)
{
    *format = (HoloCsvFormat){
        .is_binary = true,
        .charset = charset_of(pg_get_client_encoding()),
        .stores_utf8 = GetDatabaseEncoding() == PG_UTF8,
        .field_count = list_length(copy->attnumlist),
    };
    describe_fields(copy, arena, format);
}

bool holo_describe_format(CopyFromState copy, HoloArena *arena, HoloCsvFormat *format)
{
    const CopyFormatOptions *options = &copy->opts;
    if (options->convert_selectively || copy->attnumlist == NIL)
        return false;
    if (options->binary) {
        describe_binary(copy, arena, format);
        return true;
    }

    /* In an encoding for clients only, a part of a character may look like a backslash. */
    if (!PG_VALID_BE_ENCODING(copy->file_encoding))
        return false;

    *format = (HoloCsvFormat){
        .is_csv = options->csv_mode,
        .delimiter = options->delim[0],
        .quote = *(options->csv_mode ? options->quote : "\\"),
        .escape = *(options->csv_mode ? options->escape : "\\"),
        .null_marker = marker_of(options->null_print),
        .default_marker = marker_of(holo_copy_default_marker(copy)),
        .charset = charset_of(copy->file_encoding),
        .stores_utf8 = GetDatabaseEncoding() == PG_UTF8,
        .z_is_utc = strcmp(GetConfigOption("timezone_abbreviations", false, false), "Default") == 0,
        .field_count = list_length(copy->attnumlist),
    };
    describe_fields(copy, arena, format);
    return is_usable(format->delimiter) && is_usable(format->quote) && is_usable(format->escape) &&
           format->escape != format->delimiter;
}
