/* String functions and pattern matching. */
#include "pg/translate/functions.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "core/expr/json.h"
#include "core/expr/like.h"
#include "core/expr/regex.h"
#include "core/expr/text.h"
#include "pg/bridge/datum.h"
#include "pg/compat/expr.h"
#include "pg/translate/locales.h"

/* Bits of the table's variants for patterns. For regular expressions, the rest is their use. */
enum {
    NEGATED = 1,
    IGNORES_CASE = 1 << 8,
    PREFIX = 1 << 9,
};

static const HoloExpr *bind_text(const HoloBinding *binding)
{
    if (GetDatabaseEncoding() == PG_UTF8) {
        binding->node->variant |= HOLO_TEXT_UTF8;
        binding->node->reads_characters = true;
    }
    return binding->node;
}

/* For functions that fail only if their last argument is negative, or only if it is zero. */
static const HoloExpr *bind_substring(const HoloBinding *binding)
{
    binding->node->can_fail = binding->node->arguments[2]->range.min < 0;
    return bind_text(binding);
}

static const HoloExpr *bind_split_part(const HoloBinding *binding)
{
    HoloRange field = binding->node->arguments[2]->range;
    binding->node->can_fail = field.min <= 0 && field.max >= 0;
    return binding->node;
}

static const HoloExpr *bind_letter_case(const HoloBinding *binding)
{
    binding->node->reads_characters = true;
    binding->node->prepared = holo_case_map_of(binding->collation, binding->node->variant != 0);
    return binding->node->prepared != NULL ? binding->node : NULL;
}

static const HoloExpr *bind_capitalize(const HoloBinding *binding)
{
    const HoloCaseMap *map = holo_case_map_of(binding->collation, true);
    binding->node->variant = holo_locale_of(binding->collation).provider == COLLPROVIDER_ICU;
    binding->node->reads_characters = true;
    return map != NULL && map->is_usual_on_ascii ? binding->node : NULL;
}

static const HoloExpr *bind_like(const HoloBinding *binding)
{
    const HoloDatumType text_type = holo_datum_type(TEXTOID);
    HoloExpr *node = binding->node;
    HoloValue pattern;
    if (!holo_expr_value(node->arguments[1], &pattern))
        return NULL;
    HoloLikeOptions options = {.is_utf8 = GetDatabaseEncoding() == PG_UTF8,
                               .is_prefix = (node->variant & PREFIX) != 0};
    if ((node->variant & IGNORES_CASE) != 0) {
        node->reads_characters = true;
        options.lower = holo_case_map_of(binding->collation, false);
        if (options.lower == NULL)
            return NULL;
        Datum lowered = DirectFunctionCall1Coll(
            lower, binding->collation, holo_value_to_datum(text_type, pattern, binding->arena));
        pattern = holo_value_from_datum(text_type, lowered, binding->arena);
    }
    node->variant &= NEGATED;
    node->prepared = holo_like_compile(pattern.bytes, options, binding->arena);
    return node->prepared != NULL ? node : NULL;
}

static bool read_flags(const HoloExpr *argument, HoloRegexOptions *options)
{
    HoloValue flags;
    if (!holo_expr_value(argument, &flags))
        return false;
    for (size_t i = 0; i < flags.bytes.length; i++) {
        char flag = flags.bytes.data[i];
        if (flag == 'i' || flag == 'c')
            options->ignores_case = flag == 'i';
        else if (flag == 'g' && options->use == HOLO_REGEX_REPLACE)
            options->replaces_all = true;
        else
            return false;
    }
    return true;
}

/* The arguments are the text, the pattern, perhaps a replacement, and perhaps flags. */
static const HoloExpr *compile_regex(const HoloBinding *binding, int skipped_captures)
{
    HoloExpr *node = binding->node;
    HoloRegexOptions options = {.use = (HoloRegexUse)(node->variant & ~IGNORES_CASE),
                                .locale = holo_pattern_locale_of(binding->collation),
                                .skipped_captures = skipped_captures,
                                .ignores_case = (node->variant & IGNORES_CASE) != 0};
    uint32 next = 1;
    HoloValue pattern;
    HoloValue replacement = {0};
    if (!holo_expr_value(node->arguments[next++], &pattern) ||
        (options.use == HOLO_REGEX_REPLACE &&
         !holo_expr_value(node->arguments[next++], &replacement)) ||
        (next < node->argument_count && !read_flags(node->arguments[next], &options)))
        return NULL;
    options.replacement = replacement.bytes;
    node->reads_characters = true;

    MemoryContextCallback *cleanup = MemoryContextAllocZero(binding->context, sizeof *cleanup);
    cleanup->func = holo_regex_free_code;
    MemoryContextRegisterResetCallback(binding->context, cleanup);
    node->prepared = holo_regex_compile(pattern.bytes, options, binding->arena, &cleanup->arg);
    return node->prepared != NULL ? node : NULL;
}

static const HoloExpr *bind_regex(const HoloBinding *binding)
{
    return compile_regex(binding, 0);
}

static const HoloExpr *bind_match_element(const HoloBinding *binding)
{
    const Const *index = linitial(castNode(SubscriptingRef, binding->call)->refupperindexpr);
    return index->constisnull || DatumGetInt32(index->constvalue) < 1
               ? NULL
               : compile_regex(binding, DatumGetInt32(index->constvalue) - 1);
}

#define BYTES(name, kind, variant, traits)                                                         \
    {                                                                                              \
        F_##name, variant, traits, &holo_##kind##_kernel, NULL                                     \
    }
#define TEXT(name, kind, variant, traits)                                                          \
    {                                                                                              \
        F_##name, variant, HOLO_SIMPLE_TEXT | (traits), &holo_##kind##_kernel, bind_text           \
    }

#define SEARCH (HOLO_SIMPLE_TEXT | HOLO_DETERMINISTIC)
#define PATTERN (SEARCH | HOLO_CONSTANT_2ND)
#define REGEX_TRAITS (PATTERN | HOLO_CONSTANT_3RD | HOLO_CONSTANT_4TH | HOLO_UTF8)
#define LIKE(name, variant, traits)                                                                \
    {                                                                                              \
        F_##name, variant, PATTERN | (traits), &holo_like_kernel, bind_like                        \
    }
#define REGEX_TEST(name, variant)                                                                  \
    {                                                                                              \
        F_##name, variant, REGEX_TRAITS, &holo_regex_test_kernel, bind_regex                       \
    }
#define REGEX(name, use, traits)                                                                   \
    {                                                                                              \
        F_##name, use, REGEX_TRAITS | (traits), &holo_regex_kernel, bind_regex                     \
    }
#define MATCHING_OPERATORS(type)                                                                   \
    LIKE(type##LIKE, 0, 0), LIKE(type##NLIKE, NEGATED, 0),                                         \
        LIKE(type##ICLIKE, IGNORES_CASE, HOLO_UTF8),                                               \
        LIKE(type##ICNLIKE, IGNORES_CASE | NEGATED, HOLO_UTF8),                                    \
        REGEX_TEST(type##REGEXEQ, HOLO_REGEX_MATCHES),                                             \
        REGEX_TEST(type##REGEXNE, HOLO_REGEX_DOES_NOT_MATCH),                                      \
        REGEX_TEST(type##ICREGEXEQ, HOLO_REGEX_MATCHES | IGNORES_CASE),                            \
        REGEX_TEST(type##ICREGEXNE, HOLO_REGEX_DOES_NOT_MATCH | IGNORES_CASE)
#define LENGTHS(type, variant)                                                                     \
    TEXT(LENGTH_##type, length, variant, 0), TEXT(CHAR_LENGTH_##type, length, variant, 0),         \
        TEXT(CHARACTER_LENGTH_##type, length, variant, 0),                                         \
        BYTES(OCTET_LENGTH_##type, length, 0, 0)
#define TRIMS(name, ends) TEXT(name##_TEXT, trim, ends, 0), TEXT(name##_TEXT_TEXT, trim, ends, 0)
#define SUBSTRINGS(name)                                                                           \
    TEXT(name##_TEXT_INT4, substring, 0, 0),                                                       \
    {                                                                                              \
        F_##name##_TEXT_INT4_INT4, 0, HOLO_SIMPLE_TEXT, &holo_substring_kernel, bind_substring     \
    }

const HoloFunction holo_string_functions[] = {
    MATCHING_OPERATORS(TEXT),
    MATCHING_OPERATORS(BPCHAR),
    LIKE(STARTS_WITH, PREFIX, 0),
    REGEX_TEST(REGEXP_LIKE_TEXT_TEXT, HOLO_REGEX_MATCHES),
    REGEX_TEST(REGEXP_LIKE_TEXT_TEXT_TEXT, HOLO_REGEX_MATCHES),
    REGEX(REGEXP_REPLACE_TEXT_TEXT_TEXT, HOLO_REGEX_REPLACE, HOLO_CAN_FAIL),
    REGEX(REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT, HOLO_REGEX_REPLACE, HOLO_CAN_FAIL),
    REGEX(SUBSTRING_TEXT_TEXT, HOLO_REGEX_FIRST_CAPTURE, 0),
    REGEX(REGEXP_SUBSTR_TEXT_TEXT, HOLO_REGEX_FIRST_MATCH, 0),
    REGEX(REGEXP_COUNT_TEXT_TEXT, HOLO_REGEX_COUNT, 0),

    LENGTHS(TEXT, 0),
    LENGTHS(BPCHAR, HOLO_TEXT_PADDED),
    BYTES(LENGTH_BYTEA, length, 0, 0),
    BYTES(OCTET_LENGTH_BYTEA, length, 0, 0),
    SUBSTRINGS(SUBSTR),
    SUBSTRINGS(SUBSTRING),
    TEXT(LEFT, substring, HOLO_TEXT_START, 0),
    TEXT(RIGHT, substring, HOLO_TEXT_END, 0),
    TRIMS(LTRIM, HOLO_TEXT_START),
    TRIMS(RTRIM, HOLO_TEXT_END),
    TRIMS(BTRIM, HOLO_TEXT_START | HOLO_TEXT_END),
    TEXT(LPAD_TEXT_INT4_TEXT, pad, HOLO_TEXT_START, HOLO_CAN_FAIL),
    TEXT(RPAD_TEXT_INT4_TEXT, pad, HOLO_TEXT_END, HOLO_CAN_FAIL),
    TEXT(REVERSE_TEXT, reverse, 0, 0),
    TEXT(ASCII, ascii, 0, 0),
    TEXT(TRANSLATE, translate, 0, HOLO_CAN_FAIL),
    BYTES(REPEAT, repeat, 0, HOLO_CAN_FAIL),
    TEXT(STRPOS, position, 0, SEARCH),
    TEXT(POSITION_TEXT_TEXT, position, 0, SEARCH),
    BYTES(REPLACE, replace, 0, SEARCH | HOLO_CAN_FAIL),
    {F_SPLIT_PART, 0, SEARCH, &holo_split_part_kernel, bind_split_part},
    {F_LOWER_TEXT, false, HOLO_UTF8 | HOLO_DETERMINISTIC, &holo_letter_case_kernel,
     bind_letter_case},
    {F_UPPER_TEXT, true, HOLO_UTF8 | HOLO_DETERMINISTIC, &holo_letter_case_kernel,
     bind_letter_case},
    {F_INITCAP, 0, HOLO_UTF8 | HOLO_DETERMINISTIC, &holo_capitalize_kernel, bind_capitalize},
    BYTES(MD5_TEXT, md5, 0, 0),
    BYTES(MD5_BYTEA, md5, 0, 0),
    BYTES(TEXTCAT, join, 0, HOLO_CAN_FAIL),
    BYTES(CONCAT, concat, 0, HOLO_PRINTABLE | HOLO_CAN_FAIL),
    BYTES(CONCAT_WS, concat, HOLO_TEXT_SEPARATED, HOLO_PRINTABLE | HOLO_CAN_FAIL),

    BYTES(TEXT_BOOL, print_boolean, 0, 0),
    BYTES(TEXT_BPCHAR, trim, HOLO_TEXT_END, 0),
    TEXT(VARCHAR_VARCHAR_INT4_BOOL, fit_length, 0, HOLO_CAN_FAIL),
    TEXT(BPCHAR_BPCHAR_INT4_BOOL, fit_length, HOLO_TEXT_PADDED, HOLO_CAN_FAIL),
    {.oid = InvalidOid},
};

const HoloFunction *holo_match_element_function(void)
{
    static const HoloFunction element = {F_REGEXP_MATCH_TEXT_TEXT, HOLO_REGEX_FIRST_CAPTURE,
                                         REGEX_TRAITS, &holo_regex_kernel, bind_match_element};
    return &element;
}

static bool is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool is_text(Oid type)
{
    return type == TEXTOID || type == VARCHAROID || type == BPCHAROID || type == UNKNOWNOID;
}

bool holo_is_printable(Oid type)
{
    return is_integer(type) || is_text(type) || type == NUMERICOID;
}

static const HoloFunction *parser_for(Oid type)
{
    static const HoloFunction number = {.traits = HOLO_CAN_FAIL,
                                        .kernel = &holo_parse_number_kernel};
    static const HoloFunction single = {
        .variant = sizeof(float), .traits = HOLO_CAN_FAIL, .kernel = &holo_parse_number_kernel};
    static const HoloFunction boolean = {.traits = HOLO_CAN_FAIL,
                                         .kernel = &holo_parse_boolean_kernel};
    static const HoloFunction uuid = {.traits = HOLO_CAN_FAIL, .kernel = &holo_parse_uuid_kernel};
    return is_integer(type) || type == NUMERICOID || type == FLOAT8OID ? &number
           : type == FLOAT4OID                                         ? &single
           : type == BOOLOID                                           ? &boolean
           : type == UUIDOID                                           ? &uuid
                                                                       : holo_time_parser(type);
}

const HoloFunction *holo_text_cast_for(const CoerceViaIO *cast)
{
    static const HoloFunction print = {.kernel = &holo_join_kernel};
    static const HoloFunction print_uuid = {.kernel = &holo_print_uuid_kernel};
    static const HoloFunction print_json = {.kernel = &holo_json_print_kernel};
    Oid source = exprType((Node *)cast->arg);
    if (is_text(source))
        return parser_for(cast->resulttype);
    if (!is_text(cast->resulttype))
        return NULL;
    return holo_is_printable(source) ? &print
           : source == UUIDOID       ? &print_uuid
           : source == JSONBOID      ? &print_json
                                     : holo_time_printer(source);
}
