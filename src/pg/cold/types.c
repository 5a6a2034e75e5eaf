#include "pg/cold/types.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/vector/decimal.h"
#include "pg/bridge/datum.h"
#include "pg/cold/catalog.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* The bytes that are converted at a time. */
#define CONVERSION_STEP 1024

typedef struct Printer {
    HoloDatumType type;
    FmgrInfo output;
    bool reads_bytes; /* a text is its own text form */
} Printer;

/* Returns how many bytes it could convert. SQL_ASCII is taken for UTF-8 wherever it is that. */
static int convert_some(StringInfo out, const char *text, int length)
{
    int encoding = GetDatabaseEncoding();
    if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII) {
        int valid = pg_encoding_verifymbstr(PG_UTF8, text, length);
        appendBinaryStringInfo(out, text, valid);
        return valid;
    }
    Oid conversion = FindDefaultConversionProc(encoding, PG_UTF8);
    if (!OidIsValid(conversion))
        return 0;
    int room = length * MAX_CONVERSION_GROWTH + 1;
    enlargeStringInfo(out, room);
    int done =
        pg_do_encoding_conversion_buf(conversion, encoding, PG_UTF8, (unsigned char *)text, length,
                                      (unsigned char *)out->data + out->len, room, true);
    out->len += (int)strlen(out->data + out->len);
    return done;
}

static StringInfoData convert(const char *text, size_t length)
{
    StringInfoData out;
    initStringInfo(&out);
    for (const char *end = text + length; text < end;) {
        if (!IS_HIGHBIT_SET(*text)) {
            appendStringInfoCharMacro(&out, *text);
            text++;
            continue;
        }
        int done = convert_some(&out, text, (int)Min(end - text, CONVERSION_STEP));
        if (done == 0)
            appendStringInfoString(&out, REPLACEMENT_CHARACTER);
        text += done > 0 ? done : Min(pg_encoding_mblen(GetDatabaseEncoding(), text), end - text);
    }
    return out;
}

char *holo_to_utf8(const char *text)
{
    return convert(text, strlen(text)).data;
}

/* What other readers see must not depend on the session that wrote it. */
static int fix_output_settings(void)
{
    static const char *const settings[][2] = {
        {"DateStyle", "ISO, YMD"},     {"IntervalStyle", "iso_8601"},    {"TimeZone", "UTC"},
        {"extra_float_digits", "1"},   {"bytea_output", "hex"},          {"lc_monetary", "C"},
        {"search_path", "pg_catalog"}, {"quote_all_identifiers", "off"},
    };
    int level = NewGUCNestLevel();
    for (size_t index = 0; index < lengthof(settings); index++)
        holo_set_locally(settings[index][0], settings[index][1]);
    return level;
}

static HoloBytes print_value(Printer *printer, HoloValue value, HoloArena *scratch,
                             HoloArena *arena)
{
    HoloBytes text = value.bytes;
    if (!printer->reads_bytes) {
        Datum datum = holo_value_to_datum(printer->type, value, scratch);
        text.data = OutputFunctionCall(&printer->output, datum);
        text.length = strlen(text.data);
    }
    if (GetDatabaseEncoding() != PG_UTF8) {
        StringInfoData converted = convert(text.data, text.length);
        text = (HoloBytes){converted.data, (size_t)converted.len};
    }
    return holo_bytes_copy(arena, text.data, text.length);
}

static HoloVector print_values(const HoloArchiveColumn *column, const HoloVector *values,
                               HoloArena *arena)
{
    int level = fix_output_settings();
    HoloBytes *texts = HOLO_ARRAY(arena, HoloBytes, values->count);
    HoloArena scratch = holo_arena(arena->memory);
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo text forms", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    for (uint32 row = 0; row < values->count; row++) {
        CHECK_FOR_INTERRUPTS();
        texts[row] = print_value(column->context, holo_vector_value(values, row), &scratch, arena);
        holo_arena_reset(&scratch);
        MemoryContextReset(context);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    holo_arena_free(&scratch);
    AtEOXact_GUC(true, level);
    return (HoloVector){.type = HOLO_BYTES, .count = values->count, .bytes = texts};
}

/* Parquet's decimals have up to 38 digits, and a scale within them. */
static HoloLakeType numeric_type(int32 typmod)
{
    HoloLakeType type = {.kind = HOLO_LAKE_NUMERIC};
    int precision = (typmod - VARHDRSZ) >> 16;
    int scale =
        (typmod - VARHDRSZ) & 0xFFFF; /* a negative one comes out above any precision here */
    if (typmod >= VARHDRSZ && precision <= HOLO_DECIMAL_MAX_SCALE && scale <= precision) {
        type.precision = (uint16)precision;
        type.scale = (int16)scale;
    }
    return type;
}

static HoloLakeType shown_type(Oid type, int32 typmod)
{
    static const struct {
        Oid type;
        HoloLakeKind kind;
    } kinds[] = {
        {BOOLOID, HOLO_LAKE_BOOLEAN},        {INT2OID, HOLO_LAKE_SMALLINT},
        {INT4OID, HOLO_LAKE_INTEGER},        {INT8OID, HOLO_LAKE_BIGINT},
        {FLOAT4OID, HOLO_LAKE_REAL},         {FLOAT8OID, HOLO_LAKE_DOUBLE},
        {DATEOID, HOLO_LAKE_DATE},           {TIMEOID, HOLO_LAKE_TIME},
        {TIMESTAMPOID, HOLO_LAKE_TIMESTAMP}, {TIMESTAMPTZOID, HOLO_LAKE_TIMESTAMPTZ},
        {UUIDOID, HOLO_LAKE_UUID},           {BYTEAOID, HOLO_LAKE_BYTEA},
    };
    if (type == NUMERICOID)
        return numeric_type(typmod);

    /* In another encoding, a jsonb's text may not tell its bytes. */
    if (type == JSONBOID && GetDatabaseEncoding() == PG_UTF8)
        return (HoloLakeType){.kind = HOLO_LAKE_JSONB};
    for (size_t index = 0; index < lengthof(kinds); index++)
        if (kinds[index].type == type)
            return (HoloLakeType){.kind = kinds[index].kind};
    return (HoloLakeType){.kind = HOLO_LAKE_TEXT};
}

static bool is_text(Oid type)
{
    return type == TEXTOID || type == VARCHAROID || type == BPCHAROID || type == JSONOID;
}

static Printer *make_printer(Oid type)
{
    Printer *printer = palloc0(sizeof *printer);
    Oid function;
    bool is_varlena;
    getTypeOutputInfo(type, &function, &is_varlena);
    fmgr_info(function, &printer->output);
    printer->type = holo_datum_type(type);
    printer->reads_bytes = is_text(type);
    return printer;
}

HoloArchiveColumn holo_archive_column(const FormData_pg_attribute *attribute, int32 field_id)
{
    if (field_id == 0)
        return (HoloArchiveColumn){.name = ""};
    int32 typmod = attribute->atttypmod;
    Oid type = getBaseTypeAndTypmod(attribute->atttypid, &typmod);
    HoloArchiveColumn column = {
        .field_id = field_id,
        .name = holo_to_utf8(NameStr(attribute->attname)),
        .held = holo_datum_type(type).type,
        .type = shown_type(type, typmod),
        .has_default = attribute->atthasmissing,
    };
    bool is_utf8_already = is_text(type) && GetDatabaseEncoding() == PG_UTF8;
    if (column.type.kind == HOLO_LAKE_JSONB ||
        (column.type.kind == HOLO_LAKE_TEXT && !is_utf8_already)) {
        column.print = print_values;
        column.context = make_printer(type);
    }
    return column;
}
