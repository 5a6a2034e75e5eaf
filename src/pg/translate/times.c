/* Functions of dates, times and intervals. */
#include "pg/translate/functions.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "core/expr/number.h"
#include "core/expr/time_text.h"
#include "pg/compat/expr.h"
#include "pg/translate/locales.h"

static HoloTimeType time_type_of(Node *expr)
{
    Oid type = exprType(expr);
    return type == DATEOID          ? HOLO_DATE
           : type == TIMEOID        ? HOLO_TIME
           : type == TIMESTAMPTZOID ? HOLO_TIMESTAMPTZ
                                    : HOLO_TIMESTAMP;
}

/* Gives a node its options, with the session's zone if it needs one and names none. */
static const HoloExpr *with_options(HoloExpr *node, HoloTimeOptions options, HoloArena *arena)
{
    if (options.zone == NULL &&
        (options.from == HOLO_TIMESTAMPTZ || options.to == HOLO_TIMESTAMPTZ)) {
        options.zone = holo_time_zone_of(session_timezone);
        if (options.zone == NULL)
            return NULL;
    }
    node->prepared = memcpy(holo_alloc(arena, sizeof options), &options, sizeof options);
    return node;
}

static HoloTimeOptions options_for(const HoloBinding *binding, int argument)
{
    return (HoloTimeOptions){.argument = argument,
                             .from = time_type_of(list_nth(binding->arguments, argument)),
                             .to = time_type_of((Node *)binding->call)};
}

static const HoloExpr *bind_first(const HoloBinding *binding)
{
    return with_options(binding->node, options_for(binding, 0), binding->arena);
}

static bool read_unit(const HoloExpr *argument, HoloTimeUnit *unit)
{
    static const int codes[] = {
        [HOLO_MICROSECONDS] = DTK_MICROSEC,
        [HOLO_MILLISECONDS] = DTK_MILLISEC,
        [HOLO_SECONDS] = DTK_SECOND,
        [HOLO_MINUTES] = DTK_MINUTE,
        [HOLO_HOURS] = DTK_HOUR,
        [HOLO_DAYS] = DTK_DAY,
        [HOLO_WEEKS] = DTK_WEEK,
        [HOLO_MONTHS] = DTK_MONTH,
        [HOLO_QUARTERS] = DTK_QUARTER,
        [HOLO_YEARS] = DTK_YEAR,
        [HOLO_DECADES] = DTK_DECADE,
        [HOLO_CENTURIES] = DTK_CENTURY,
        [HOLO_MILLENNIA] = DTK_MILLENNIUM,
        [HOLO_DAY_OF_WEEK] = DTK_DOW,
        [HOLO_ISO_DAY_OF_WEEK] = DTK_ISODOW,
        [HOLO_DAY_OF_YEAR] = DTK_DOY,
        [HOLO_ISO_YEAR] = DTK_ISOYEAR,
        [HOLO_EPOCH] = DTK_EPOCH,
    };
    HoloValue name;
    if (!holo_expr_value(argument, &name))
        return false;
    char *lowered = downcase_truncate_identifier(name.bytes.data, (int)name.bytes.length, false);
    int code;
    int kind = DecodeUnits(0, lowered, &code);
    bool is_special = kind == UNKNOWN_FIELD;
    if (is_special)
        kind = DecodeSpecial(0, lowered, &code);
    for (*unit = 0; *unit < lengthof(codes); (*unit)++)
        if (codes[*unit] == code && kind == (*unit == HOLO_EPOCH ? RESERV : UNITS))
            return !is_special || *unit > HOLO_MILLENNIA;
    return false;
}

static const HoloTimeZone *fixed_zone(int64 offset, HoloArena *arena)
{
    HoloZonePeriod *period = HOLO_NEW(arena, HoloZonePeriod);
    HoloTimeZone *zone = HOLO_NEW(arena, HoloTimeZone);
    *period = (HoloZonePeriod){INT64_MIN, offset};
    *zone = (HoloTimeZone){HOLO_ORDINARY_TIMES, 1, period};
    return zone;
}

/* NULL for an unknown name, and for an abbreviation whose meaning has changed over time. */
static const HoloTimeZone *read_zone(const HoloExpr *argument, HoloArena *arena)
{
    HoloValue value;
    if (!holo_expr_value(argument, &value) || value.bytes.length >= TZ_STRLEN_MAX)
        return NULL;
    char *name = pnstrdup(value.bytes.data, value.bytes.length);
    int offset;
    int kind = holo_decode_abbreviation(
        downcase_truncate_identifier(name, (int)strlen(name), false), &offset);
    if (kind == TZ || kind == DTZ)
        return fixed_zone(offset * HOLO_SECOND, arena);
    pg_tz *zone = kind == UNKNOWN_FIELD ? pg_tzset(name) : NULL;
    return zone != NULL ? holo_time_zone_of(zone) : NULL;
}

static const HoloExpr *bind_at_time_zone(const HoloBinding *binding)
{
    HoloTimeOptions options = options_for(binding, 1);
    options.zone = read_zone(binding->node->arguments[0], binding->arena);
    return options.zone != NULL ? with_options(binding->node, options, binding->arena) : NULL;
}

static const HoloExpr *bind_truncate(const HoloBinding *binding)
{
    HoloExpr *node = binding->node;
    HoloTimeOptions options = options_for(binding, 1);
    if (!read_unit(node->arguments[0], &options.unit) || options.unit > HOLO_MILLENNIA)
        return NULL;
    if (node->argument_count > 2) {
        options.zone = read_zone(node->arguments[2], binding->arena);
        if (options.zone == NULL)
            return NULL;
    }
    node->can_fail = options.from == HOLO_TIMESTAMPTZ || options.unit > HOLO_DAYS;
    return with_options(node, options, binding->arena);
}

static bool has_field(Oid type, HoloTimeUnit unit)
{
    if (type == INTERVALOID)
        return unit <= HOLO_DAYS || unit == HOLO_MONTHS || unit == HOLO_YEARS;
    return type == DATEOID ? unit >= HOLO_DAYS : type != TIMEOID || unit < HOLO_DAYS;
}

static const HoloExpr *bind_extract(const HoloBinding *binding)
{
    HoloExpr *node = binding->node;
    HoloTimeOptions options = options_for(binding, 1);
    Oid type = exprType(lsecond(binding->arguments));
    if (!read_unit(node->arguments[0], &options.unit) ||
        (options.unit != HOLO_EPOCH && !has_field(type, options.unit)))
        return NULL;

    /* An infinity's field is NULL if it goes round, and otherwise infinite. */
    HoloTimeUnit unit = options.unit;
    node->is_whole =
        node->type == HOLO_DECIMAL && unit != HOLO_EPOCH && holo_digits_of_unit(unit) == 0;
    node->may_be_infinite = type == INTERVALOID || unit == HOLO_ISO_YEAR ||
                            (unit >= HOLO_YEARS && unit <= HOLO_MILLENNIA);
    return with_options(node, options, binding->arena);
}

static const HoloExpr *bind_bin(const HoloBinding *binding)
{
    const HoloRange ordinary = HOLO_ORDINARY_TIMES;
    HoloValue stride;
    HoloValue origin;
    if (!holo_expr_value(binding->node->arguments[0], &stride) ||
        !holo_expr_value(binding->node->arguments[2], &origin))
        return NULL;
    HoloInterval interval = holo_interval_of(stride.bytes);
    __int128 length = holo_interval_span(interval);
    if (interval.months != 0 || interval.days < 0 || interval.microseconds < 0 || length == 0 ||
        length > ordinary.max || origin.integer < -ordinary.max / 2 ||
        origin.integer > ordinary.max)
        return NULL;
    HoloTimeOptions options = {.argument = 1,
                               .from = HOLO_TIMESTAMP,
                               .to = HOLO_TIMESTAMP,
                               .stride = (int64)length,
                               .origin = origin.integer % (int64)length};
    return with_options(binding->node, options, binding->arena);
}

static const HoloExpr *bind_format(const HoloBinding *binding)
{
    HoloValue format;
    if (!holo_expr_value(binding->node->arguments[1], &format))
        return NULL;
    HoloTimeOptions options = options_for(binding, 0);
    options.format = holo_time_format_compile(format.bytes, binding->arena);
    return options.format != NULL ? with_options(binding->node, options, binding->arena) : NULL;
}

static const HoloExpr *bind_print(const HoloBinding *binding)
{
    HoloTimeOptions options = options_for(binding, 0);
    options.format = holo_iso_time_format(options.from, binding->arena);
    return with_options(binding->node, options, binding->arena);
}

const HoloFunction *holo_time_printer(Oid type)
{
    static const HoloFunction print = {.kernel = &holo_format_time_kernel, .bind = bind_print};
    bool has_date = type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
    return type == TIMEOID || (has_date && DateStyle == USE_ISO_DATES) ? &print : NULL;
}

const HoloFunction *holo_time_parser(Oid type)
{
    static const HoloFunction parsers[] = {
        {InvalidOid, HOLO_DATE, HOLO_CAN_FAIL, &holo_parse_time_kernel, NULL},
        {InvalidOid, HOLO_TIMESTAMP, HOLO_CAN_FAIL, &holo_parse_time_kernel, NULL},
        {InvalidOid, HOLO_TIMESTAMPTZ, HOLO_CAN_FAIL, &holo_parse_time_kernel, bind_first},
    };
    return type == DATEOID          ? &parsers[0]
           : type == TIMESTAMPOID   ? &parsers[1]
           : type == TIMESTAMPTZOID ? &parsers[2]
                                    : NULL;
}

/* A conversion for a comparison, which never fails. */
typedef struct Promotion {
    HoloFallback fallback;
    HoloTimeType from;
    HoloTimeType to;
} Promotion;

/* What is out of range lies between the finite values and an infinity. */
static int64 promote_value(const Promotion *promotion, int64 value)
{
    int overflow = 0;
    int64 promoted = promotion->from == HOLO_TIMESTAMP
                         ? timestamp2timestamptz_opt_overflow(value, &overflow)
                     : promotion->to == HOLO_TIMESTAMP
                         ? date2timestamp_opt_overflow((DateADT)value, &overflow)
                         : date2timestamptz_opt_overflow((DateADT)value, &overflow);
    return overflow > 0 ? DT_NOEND - 1 : overflow < 0 ? DT_NOBEGIN + 1 : promoted;
}

static HoloVector promote_rows(HoloFallback *self, const HoloVector *arguments, uint32 count,
                               HoloArena *arena)
{
    int64_t *promoted = HOLO_ARRAY(arena, int64_t, count);
    for (uint32 row = 0; row < count; row++)
        promoted[row] = promote_value((Promotion *)self, holo_vector_value(arguments, row).integer);
    return (HoloVector){.type = HOLO_INT, .count = count, .ints = promoted};
}

const HoloExpr *holo_bind_mixed_times(const HoloBinding *binding)
{
    HoloTimeType left = time_type_of(linitial(binding->arguments));
    HoloTimeType right = time_type_of(lsecond(binding->arguments));
    const HoloExpr **lesser = &binding->node->arguments[left < right ? 0 : 1];
    Promotion *promotion = HOLO_NEW(binding->arena, Promotion);
    *promotion = (Promotion){{.call = promote_rows}, Min(left, right), Max(left, right)};

    HoloValue value;
    if (holo_expr_value(*lesser, &value)) {
        value.integer = promote_value(promotion, value.integer);
        *lesser = holo_expr_constant(HOLO_INT, &value, binding->arena);
        return binding->node;
    }
    HoloExpr *promoted = holo_expr_create(HOLO_EXPR_CALL, HOLO_INT, lesser, 1, binding->arena);
    promoted->kernel = &holo_convert_time_kernel;
    promoted->fallback = &promotion->fallback;
    HoloTimeOptions options = {.from = promotion->from, .to = promotion->to};
    if (with_options(promoted, options, binding->arena) == NULL)
        return NULL;
    *lesser = holo_expr_finish(promoted);
    return binding->node;
}

#define CAST(name, traits)                                                                         \
    {                                                                                              \
        F_##name, 0, traits, &holo_convert_time_kernel, bind_first                                 \
    }
#define ARITHMETIC(name, operation, kind, bind)                                                    \
    {                                                                                              \
        F_##name, operation, HOLO_CAN_FAIL, &holo_##kind##_kernel, bind                            \
    }
#define SHIFTS(type)                                                                               \
    ARITHMETIC(type##_PL_INTERVAL, HOLO_ADD, shift_time, bind_first),                              \
        ARITHMETIC(type##_MI_INTERVAL, HOLO_SUBTRACT, shift_time, bind_first)
#define NAMED(name, traits, kind, bind)                                                            \
    {                                                                                              \
        F_##name, 0, HOLO_CONSTANT_1ST | HOLO_CONSTANT_3RD | (traits), &holo_##kind##_kernel, bind \
    }
#define FIELDS(type, kind)                                                                         \
    NAMED(EXTRACT_TEXT_##type, 0, kind, bind_extract),                                             \
        NAMED(DATE_PART_TEXT_##type, 0, kind, bind_extract)
#define FORMAT(type)                                                                               \
    {                                                                                              \
        F_TO_CHAR_##type##_TEXT, 0, HOLO_CONSTANT_2ND, &holo_format_time_kernel, bind_format       \
    }
#define TIMESTAMP_FUNCTIONS(type)                                                                  \
    SHIFTS(type), FIELDS(type, extract), FORMAT(type), CAST(DATE_##type, 0), CAST(TIME_##type, 0), \
        CAST(type##_DATE, HOLO_CAN_FAIL), ARITHMETIC(AGE_##type##_##type, 0, age, bind_first),     \
        ARITHMETIC(type##_MI, HOLO_MODULO, time_difference, NULL),                                 \
        NAMED(DATE_TRUNC_TEXT_##type, 0, truncate_time, bind_truncate),                            \
        NAMED(DATE_BIN_INTERVAL_##type##_##type, HOLO_CAN_FAIL, bin_time, bind_bin),               \
        NAMED(TIMEZONE_TEXT_##type, HOLO_CAN_FAIL, convert_time, bind_at_time_zone)

const HoloFunction holo_time_functions[] = {
    TIMESTAMP_FUNCTIONS(TIMESTAMP),
    TIMESTAMP_FUNCTIONS(TIMESTAMPTZ),
    NAMED(DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 0, truncate_time, bind_truncate),
    CAST(TIMESTAMP_TIMESTAMPTZ, HOLO_CAN_FAIL),
    CAST(TIMESTAMPTZ_TIMESTAMP, HOLO_CAN_FAIL),
    ARITHMETIC(TO_TIMESTAMP_FLOAT8, 0, from_epoch, NULL),

    SHIFTS(DATE),
    ARITHMETIC(MAKE_DATE, 0, make_date, NULL),
    ARITHMETIC(DATETIME_PL, HOLO_ADD, date_and_time, NULL),
    NAMED(EXTRACT_TEXT_DATE, 0, extract, bind_extract),
    ARITHMETIC(DATE_PLI, HOLO_ADD, day_arithmetic, NULL),
    ARITHMETIC(DATE_MII, HOLO_SUBTRACT, day_arithmetic, NULL),
    ARITHMETIC(DATE_MI, HOLO_SUBTRACT, day_arithmetic, NULL),

    FIELDS(TIME, extract),
    ARITHMETIC(TIME_PL_INTERVAL, HOLO_ADD, shift_clock, NULL),
    ARITHMETIC(TIME_MI_INTERVAL, HOLO_SUBTRACT, shift_clock, NULL),
    ARITHMETIC(TIME_MI_TIME, HOLO_SUBTRACT, time_difference, NULL),

    FIELDS(INTERVAL, extract_interval),
    ARITHMETIC(INTERVAL_PL, HOLO_ADD, interval, NULL),
    ARITHMETIC(INTERVAL_MI, HOLO_SUBTRACT, interval, NULL),
    ARITHMETIC(INTERVAL_UM, HOLO_NEGATE, interval, NULL),
    ARITHMETIC(INTERVAL_MUL, HOLO_MULTIPLY, interval, NULL),
    ARITHMETIC(MUL_D_INTERVAL, HOLO_MULTIPLY, interval, NULL),
    ARITHMETIC(INTERVAL_DIV, HOLO_DIVIDE, interval, NULL),
    {.oid = InvalidOid},
};
