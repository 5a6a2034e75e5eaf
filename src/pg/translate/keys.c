/* Grouping keys: values in a form whose bits are equal exactly when the values are. */
#include "pg/translate/translator.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "core/exec/join_filter.h"
#include "core/expr/key.h"
#include "pg/bridge/datum.h"
#include "pg/compat/expr.h"

/* Beside the values of HoloKeyForm. */
enum {
    AS_IS = -1,
    NO_KEY = -2,
};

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

static bool is_deterministic(Expr *expr)
{
    Oid collation = exprCollation((Node *)expr);
    return OidIsValid(collation) && holo_locale_of(collation).is_deterministic;
}

static int form_of(Expr *expr, Oid type)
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
        return AS_IS;
    case TEXTOID:
    case VARCHAROID:
        return is_deterministic(expr) ? AS_IS : NO_KEY;
    case BPCHAROID:
        return !is_deterministic(expr)      ? NO_KEY
               : column_modifier(expr) >= 0 ? AS_IS
                                            : HOLO_KEY_OF_PADDED;
    case FLOAT4OID:
    case FLOAT8OID:
        return HOLO_KEY_OF_FLOAT;
    case NUMERICOID:
        return is_one_small_scale(column_modifier(expr)) ? AS_IS : HOLO_KEY_OF_DECIMAL;
    case INTERVALOID:
        return HOLO_KEY_OF_INTERVAL;
    default:
        break;
    }
    Oid base = getBaseType(type);
    return base != type ? form_of(expr, base) : type_is_enum(type) ? AS_IS : NO_KEY;
}

bool holo_expr_can_group(Expr *expr)
{
    return form_of(expr, exprType((Node *)expr)) != NO_KEY;
}

bool holo_key_is_as_stored(Expr *expr)
{
    return form_of(expr, exprType((Node *)expr)) == AS_IS;
}

bool holo_key_is_word(Expr *expr)
{
    Oid type = exprType((Node *)expr);
    int form = form_of(expr, type);
    return form == HOLO_KEY_OF_FLOAT || (form == AS_IS && holo_datum_type(type).type != HOLO_BYTES);
}

const HoloExpr *holo_translate_join_key(HoloTranslator *translator, Expr *expr)
{
    const HoloExpr *key = holo_translate(translator, expr);
    int form = form_of(expr, exprType((Node *)expr));
    if (form != AS_IS)
        key = holo_expr_key(key, (HoloKeyForm)form, translator->arena);
    return key->type == HOLO_BYTES ? holo_expr_digest(key, translator->arena) : key;
}

const HoloExpr *holo_translate_key(HoloTranslator *translator, Expr *expr)
{
    const HoloExpr *value = holo_translate(translator, expr);
    int form = form_of(expr, exprType((Node *)expr));
    Assert(form != NO_KEY);
    if (form == AS_IS || (value->is_whole && !value->may_be_infinite))
        return value;
    return holo_expr_key(value, value->is_whole ? HOLO_KEY_OF_WHOLE : (HoloKeyForm)form,
                         translator->arena);
}
