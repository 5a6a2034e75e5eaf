/* Grouping keys: values in a form whose bits are equal exactly when the values are. */
#include "pg/translate/translator.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "core/exec/join_filter.h"
#include "pg/bridge/datum.h"
#include "pg/compat/expr.h"
#include "pg/translate/elements.h"

/* Other expressions' type modifiers are not all enforced. */
static int32 column_modifier(Expr *expr)
{
    return IsA(expr, Var) ? ((Var *)expr)->vartypmod : -1;
}

static bool is_one_small_scale(int32 modifier)
{
    const int max_precision = 16;
    int precision = (modifier - VARHDRSZ) >> 16;
    int scale = (modifier - VARHDRSZ) & 0xFFFF;
    return modifier >= VARHDRSZ && precision <= max_precision && scale <= precision;
}

static bool is_deterministic(Oid collation)
{
    return OidIsValid(collation) && holo_locale_of(collation).is_deterministic;
}

HoloKeyForm holo_key_form_of(Oid type, int32 modifier, Oid collation)
{
    switch (type) {
    case BOOLOID:
    case CHAROID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case OIDOID:
    case MONEYOID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
    case UUIDOID:
    case BYTEAOID:
    case MACADDROID:
        return HOLO_KEY_AS_IS;
    case TEXTOID:
    case VARCHAROID:
        return is_deterministic(collation) ? HOLO_KEY_AS_IS : HOLO_NO_KEY;
    case BPCHAROID:
        return !is_deterministic(collation) ? HOLO_NO_KEY
               : modifier >= 0              ? HOLO_KEY_AS_IS
                                            : HOLO_KEY_OF_PADDED;
    case FLOAT4OID:
    case FLOAT8OID:
        return HOLO_KEY_OF_FLOAT;
    case NUMERICOID:
        return is_one_small_scale(modifier) ? HOLO_KEY_AS_IS : HOLO_KEY_OF_DECIMAL;
    case INTERVALOID:
        return HOLO_KEY_OF_INTERVAL;
    case JSONBOID:
        return HOLO_KEY_OF_JSON;
    default:
        break;
    }
    Oid base = getBaseType(type);
    if (base != type)
        return holo_key_form_of(base, modifier, collation);
    HoloElements elements;
    if (holo_elements_of(type, collation, &elements))
        return elements.form != HOLO_NO_KEY ? HOLO_KEY_OF_ARRAY : HOLO_NO_KEY;
    return type_is_enum(type) ? HOLO_KEY_AS_IS : HOLO_NO_KEY;
}

static HoloKeyForm form_of(Expr *expr)
{
    return holo_key_form_of(exprType((Node *)expr), column_modifier(expr),
                            exprCollation((Node *)expr));
}

static const HoloExpr *key_of(HoloTranslator *translator, Expr *expr, const HoloExpr *value,
                              HoloKeyForm form)
{
    HoloElements *elements = HOLO_NEW(translator->arena, HoloElements);
    if (form == HOLO_KEY_OF_ARRAY)
        holo_elements_of(exprType((Node *)expr), exprCollation((Node *)expr), elements);
    return holo_expr_key(value, form, elements, translator->arena);
}

bool holo_expr_can_group(Expr *expr)
{
    return form_of(expr) != HOLO_NO_KEY;
}

bool holo_key_is_as_stored(Expr *expr)
{
    return form_of(expr) == HOLO_KEY_AS_IS;
}

bool holo_key_is_word(Expr *expr)
{
    Oid type = exprType((Node *)expr);
    HoloKeyForm form = form_of(expr);
    return form == HOLO_KEY_OF_FLOAT ||
           (form == HOLO_KEY_AS_IS && holo_datum_type(type).type != HOLO_BYTES);
}

const HoloExpr *holo_translate_join_key(HoloTranslator *translator, Expr *expr)
{
    const HoloExpr *key = holo_translate(translator, expr);
    HoloKeyForm form = form_of(expr);
    if (form != HOLO_KEY_AS_IS)
        key = key_of(translator, expr, key, form);
    return key->type == HOLO_BYTES ? holo_expr_digest(key, translator->arena) : key;
}

const HoloExpr *holo_translate_key(HoloTranslator *translator, Expr *expr)
{
    const HoloExpr *value = holo_translate(translator, expr);
    HoloKeyForm form = form_of(expr);
    Assert(form != HOLO_NO_KEY);
    if (form == HOLO_KEY_AS_IS || (value->is_whole && !value->may_be_infinite))
        return value;
    return key_of(translator, expr, value, value->is_whole ? HOLO_KEY_OF_WHOLE : form);
}
