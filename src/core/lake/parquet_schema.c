#include "core/lake/parquet_schema.h"

#include "core/base/bits.h"

#define NO_PHYSICAL (-1)

typedef struct Tree {
    HoloParquetNode *next;
    const HoloParquetNode *end;
    HoloParquetNode **leaves;
    uint32_t leaf_count;
} Tree;

static void check(bool condition)
{
    holo_check_stored(condition, "schema");
}

static void read_parameter(HoloThrift *in, HoloThriftField field, HoloParquetNode *node)
{
    bool is_time = node->logical == HOLO_LOGICAL_TIME || node->logical == HOLO_LOGICAL_TIMESTAMP;
    if (node->logical == HOLO_LOGICAL_DECIMAL && field.id == 1)
        node->scale = holo_thrift_int32(in, field.type);
    else if (node->logical == HOLO_LOGICAL_DECIMAL && field.id == 2)
        node->precision = holo_thrift_int32(in, field.type);
    else if (is_time && field.id == 1)
        node->is_utc = holo_thrift_boolean(in, field.type);
    else if (is_time && field.id == 2)
        node->unit = (HoloParquetUnit)holo_thrift_choice(in, field.type);
    else if (node->logical == HOLO_LOGICAL_INTEGER && field.id == 1)
        node->integer_bits = holo_thrift_int32(in, field.type);
    else if (node->logical == HOLO_LOGICAL_INTEGER && field.id == 2)
        node->is_unsigned = !holo_thrift_boolean(in, field.type);
    else
        holo_thrift_skip(in, field.type);
}

static void read_logical_type(HoloThrift *in, HoloThriftType type, HoloParquetNode *node)
{
    for (HoloThriftField kind = holo_thrift_enter(in, type); holo_thrift_next(in, &kind);) {
        node->logical = (HoloParquetLogical)kind.id;
        for (HoloThriftField field = holo_thrift_enter(in, kind.type);
             holo_thrift_next(in, &field);)
            read_parameter(in, field, node);
    }
}

static void apply_converted_type(HoloParquetNode *node, int converted)
{
    static const HoloParquetLogical logical[] = {
        [HOLO_CONVERTED_UTF8] = HOLO_LOGICAL_STRING,
        [HOLO_CONVERTED_MAP] = HOLO_LOGICAL_MAP,
        [HOLO_CONVERTED_MAP_KEY_VALUE] = HOLO_LOGICAL_MAP,
        [HOLO_CONVERTED_LIST] = HOLO_LOGICAL_LIST,
        [HOLO_CONVERTED_ENUM] = HOLO_LOGICAL_ENUM,
        [HOLO_CONVERTED_DECIMAL] = HOLO_LOGICAL_DECIMAL,
        [HOLO_CONVERTED_DATE] = HOLO_LOGICAL_DATE,
        [HOLO_CONVERTED_TIME_MILLIS] = HOLO_LOGICAL_TIME,
        [HOLO_CONVERTED_TIME_MICROS] = HOLO_LOGICAL_TIME,
        [HOLO_CONVERTED_TIMESTAMP_MILLIS] = HOLO_LOGICAL_TIMESTAMP,
        [HOLO_CONVERTED_TIMESTAMP_MICROS] = HOLO_LOGICAL_TIMESTAMP,
        [HOLO_CONVERTED_JSON] = HOLO_LOGICAL_JSON,
        [HOLO_CONVERTED_BSON] = HOLO_LOGICAL_BSON,
        [HOLO_CONVERTED_INTERVAL] = HOLO_LOGICAL_INTERVAL,
    };
    if (converted >= HOLO_CONVERTED_UINT_8 && converted <= HOLO_CONVERTED_INT_64) {
        node->logical = HOLO_LOGICAL_INTEGER;
        node->is_unsigned = converted < HOLO_CONVERTED_INT_8;
        node->integer_bits = 8 << (converted - HOLO_CONVERTED_UINT_8) % 4;
    } else if (converted >= 0 && converted <= HOLO_CONVERTED_INTERVAL) {
        node->logical = logical[converted];
        node->is_utc = true;
        node->unit =
            converted == HOLO_CONVERTED_TIME_MILLIS || converted == HOLO_CONVERTED_TIMESTAMP_MILLIS
                ? HOLO_PARQUET_MILLIS
                : HOLO_PARQUET_MICROS;
    } else {
        node->has_unknown_annotation = converted != HOLO_CONVERTED_NONE;
    }
}

static void set_physical_type(HoloParquetNode *node, int physical, int32_t length)
{
    static const uint32_t widths[HOLO_PARQUET_FIXED_BYTES + 1] = {
        [HOLO_PARQUET_INT32] = 4, [HOLO_PARQUET_INT64] = 8,  [HOLO_PARQUET_INT96] = 12,
        [HOLO_PARQUET_FLOAT] = 4, [HOLO_PARQUET_DOUBLE] = 8,
    };
    check(physical >= 0 && physical <= HOLO_PARQUET_FIXED_BYTES);
    check(physical != HOLO_PARQUET_FIXED_BYTES || length > 0);
    node->physical = (HoloParquetPhysical)physical;
    node->width = physical == HOLO_PARQUET_FIXED_BYTES ? (uint32_t)length : widths[physical];
}

static void read_node(HoloThrift *in, HoloThriftType type, bool is_root, HoloParquetNode *node,
                      HoloArena *arena)
{
    int32_t numbers[10] = {[1] = NO_PHYSICAL, [6] = HOLO_CONVERTED_NONE};
    HoloBytes name = holo_empty_bytes;
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);) {
        if (field.id == 4)
            name = holo_thrift_binary(in, field.type);
        else if (field.id == 10)
            read_logical_type(in, field.type, node);
        else if (field.id >= 1 && field.id <= 9)
            numbers[field.id] = holo_thrift_int32(in, field.type);
        else
            holo_thrift_skip(in, field.type);
    }
    check(!in->has_failed && numbers[5] >= 0 && (uint32_t)numbers[3] <= HOLO_PARQUET_REPEATED);
    check(holo_lake_is_text(name));
    node->name = memcpy(holo_alloc_zero(arena, name.length + 1), name.data, name.length);
    node->repetition = is_root ? HOLO_PARQUET_REQUIRED : (HoloParquetRepetition)numbers[3];
    node->child_count = (uint32_t)numbers[5];
    node->id = numbers[9];
    if (node->logical == HOLO_LOGICAL_NONE) {
        apply_converted_type(node, numbers[6]);
        node->scale = numbers[7];
        node->precision = numbers[8];
    }
    if (node->child_count == 0 && !is_root)
        set_physical_type(node, numbers[1], numbers[2]);
}

static bool group_suits_annotation(const HoloParquetNode *group)
{
    const HoloParquetNode *child = group + 1;
    if (group->child_count != 1 || child->repetition != HOLO_PARQUET_REPEATED)
        return false;
    return group->logical == HOLO_LOGICAL_LIST ||
           (group->logical == HOLO_LOGICAL_MAP && child->child_count - 1 < 2);
}

static bool leaf_suits_annotation(const HoloParquetNode *leaf)
{
    bool is_int32 = leaf->physical == HOLO_PARQUET_INT32;
    bool is_int64 = leaf->physical == HOLO_PARQUET_INT64;
    bool is_fixed = leaf->physical == HOLO_PARQUET_FIXED_BYTES;
    bool is_bytes = is_fixed || leaf->physical == HOLO_PARQUET_BYTE_ARRAY;
    bool has_unit = leaf->unit >= HOLO_PARQUET_MILLIS && leaf->unit <= HOLO_PARQUET_NANOS;
    switch (leaf->logical) {
    case HOLO_LOGICAL_NONE:
    case HOLO_LOGICAL_ALWAYS_NULL:
        return true;
    case HOLO_LOGICAL_STRING:
    case HOLO_LOGICAL_ENUM:
    case HOLO_LOGICAL_JSON:
    case HOLO_LOGICAL_BSON:
        return is_bytes;
    case HOLO_LOGICAL_DECIMAL:
        /* Read as a plain integer, it would be a wrong number. */
        check(leaf->scale >= 0 && leaf->scale <= leaf->precision && leaf->precision > 0);
        if (leaf->precision > HOLO_PARQUET_MAX_PRECISION)
            holo_raise(HOLO_LIMIT_EXCEEDED, "a decimal of more than %d digits",
                       HOLO_PARQUET_MAX_PRECISION);
        return is_int32 || is_int64 || is_bytes;
    case HOLO_LOGICAL_DATE:
        return is_int32;
    case HOLO_LOGICAL_TIME:
        return has_unit && (is_int32 || is_int64);
    case HOLO_LOGICAL_TIMESTAMP:
        return has_unit && is_int64;
    case HOLO_LOGICAL_INTEGER:
        return is_int32 || is_int64;
    case HOLO_LOGICAL_INTERVAL:
        return is_fixed && leaf->width == 12;
    case HOLO_LOGICAL_UUID:
        return is_fixed && leaf->width == 16;
    case HOLO_LOGICAL_FLOAT16:
        return is_fixed && leaf->width == 2;
    default:
        return false;
    }
}

static void link_children(Tree *tree, HoloParquetNode *group, int depth)
{
    if (depth >= HOLO_PARQUET_MAX_DEPTH)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a schema of more than %d levels", HOLO_PARQUET_MAX_DEPTH);
    for (uint32_t i = 0; i < group->child_count; i++) {
        check(tree->next < tree->end);
        HoloParquetNode *node = tree->next++;
        node->definition_level =
            group->definition_level + (node->repetition != HOLO_PARQUET_REQUIRED);
        node->repetition_level =
            group->repetition_level + (node->repetition == HOLO_PARQUET_REPEATED);
        node->first_leaf = tree->leaf_count;
        if (node->child_count == 0)
            tree->leaves[tree->leaf_count++] = node;
        else
            link_children(tree, node, depth + 1);
        node->leaf_count = tree->leaf_count - node->first_leaf;
        node->size = (uint32_t)(tree->next - node);
        if (!(node->child_count == 0 ? leaf_suits_annotation : group_suits_annotation)(node)) {
            node->logical = HOLO_LOGICAL_NONE;
            node->is_unsigned = false;
            node->has_unknown_annotation = true;
        }
    }
}

HoloParquetSchema holo_parquet_read_schema(HoloThrift *in, HoloThriftType type, HoloArena *arena)
{
    HoloThriftType element;
    uint32_t count = holo_thrift_list(in, type, &element);
    check(count > 0);
    if (count > HOLO_PARQUET_MAX_NODES)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a schema of more than %d fields", HOLO_PARQUET_MAX_NODES);
    HoloParquetNode *nodes = HOLO_ZEROS(arena, HoloParquetNode, count);
    for (uint32_t i = 0; i < count; i++)
        read_node(in, element, i == 0, &nodes[i], arena);
    Tree tree = {nodes + 1, nodes + count, HOLO_ARRAY(arena, HoloParquetNode *, count), 0};
    link_children(&tree, nodes, 0);
    check(tree.next == tree.end);
    nodes->leaf_count = tree.leaf_count;
    return (HoloParquetSchema){nodes, tree.leaves};
}

static bool is_tuple_of(const char *name, const char *list_name)
{
    size_t length = strlen(list_name);
    return strncmp(name, list_name, length) == 0 && strcmp(name + length, "_tuple") == 0;
}

/* By the backward-compatibility rules of the specification's LogicalTypes.md. */
const HoloParquetNode *holo_parquet_list_element(const HoloParquetNode *list)
{
    const HoloParquetNode *repeated = list + 1;
    bool is_wrapper =
        repeated->child_count == 1 && repeated[1].repetition != HOLO_PARQUET_REPEATED &&
        strcmp(repeated->name, "array") != 0 && !is_tuple_of(repeated->name, list->name);
    return is_wrapper ? repeated + 1 : repeated;
}

static HoloLakeKind integer_kind(const HoloParquetNode *leaf)
{
    int bits = (int)leaf->width * 8;
    if (leaf->logical == HOLO_LOGICAL_INTEGER && leaf->integer_bits > 0)
        bits = HOLO_MIN(bits, leaf->integer_bits);
    bits += leaf->is_unsigned;
    return bits <= 16   ? HOLO_LAKE_SMALLINT
           : bits <= 32 ? HOLO_LAKE_INTEGER
           : bits <= 64 ? HOLO_LAKE_BIGINT
                        : HOLO_LAKE_NUMERIC;
}

static HoloLakeKind leaf_kind(const HoloParquetNode *leaf)
{
    switch (leaf->logical) {
    case HOLO_LOGICAL_STRING:
    case HOLO_LOGICAL_ENUM:
    case HOLO_LOGICAL_ALWAYS_NULL:
        return HOLO_LAKE_TEXT;
    case HOLO_LOGICAL_JSON:
        return HOLO_LAKE_JSONB;
    case HOLO_LOGICAL_DECIMAL:
        return HOLO_LAKE_NUMERIC;
    case HOLO_LOGICAL_DATE:
        return HOLO_LAKE_DATE;
    case HOLO_LOGICAL_TIME:
        return HOLO_LAKE_TIME;
    case HOLO_LOGICAL_TIMESTAMP:
        return leaf->is_utc ? HOLO_LAKE_TIMESTAMPTZ : HOLO_LAKE_TIMESTAMP;
    case HOLO_LOGICAL_INTERVAL:
        return HOLO_LAKE_INTERVAL;
    case HOLO_LOGICAL_UUID:
        return HOLO_LAKE_UUID;
    case HOLO_LOGICAL_FLOAT16:
        return HOLO_LAKE_REAL;
    default:
        break;
    }
    switch (leaf->physical) {
    case HOLO_PARQUET_BOOLEAN:
        return HOLO_LAKE_BOOLEAN;
    case HOLO_PARQUET_INT32:
    case HOLO_PARQUET_INT64:
        return integer_kind(leaf);
    case HOLO_PARQUET_INT96:
        return HOLO_LAKE_TIMESTAMP;
    case HOLO_PARQUET_FLOAT:
        return HOLO_LAKE_REAL;
    case HOLO_PARQUET_DOUBLE:
        return HOLO_LAKE_DOUBLE;
    default:
        return HOLO_LAKE_BYTEA;
    }
}

HoloLakeType holo_parquet_leaf_type(const HoloParquetNode *leaf)
{
    const uint16_t digits_of_uint64 = 20;
    HoloLakeType type = {.kind = leaf_kind(leaf)};
    if (leaf->logical == HOLO_LOGICAL_DECIMAL) {
        type.precision = (uint16_t)leaf->precision;
        type.scale = (int16_t)leaf->scale;
    } else if (type.kind == HOLO_LAKE_NUMERIC) {
        type.precision = digits_of_uint64;
    }
    return type;
}

/* The leaf of a list of scalars; NULL for any other field. */
static const HoloParquetNode *array_element(const HoloParquetNode *field)
{
    if (field->child_count == 0)
        return field->repetition == HOLO_PARQUET_REPEATED ? field : NULL;
    if (field->logical != HOLO_LOGICAL_LIST || field->repetition == HOLO_PARQUET_REPEATED)
        return NULL;
    const HoloParquetNode *element = holo_parquet_list_element(field);
    return element->child_count == 0 ? element : NULL;
}

HoloLakeType holo_parquet_field_type(const HoloParquetNode *field)
{
    if (holo_parquet_is_flat(field))
        return holo_parquet_leaf_type(field);
    const HoloParquetNode *element = array_element(field);
    if (element == NULL)
        return (HoloLakeType){.kind = HOLO_LAKE_JSONB};
    HoloLakeType type = holo_parquet_leaf_type(element);
    type.is_array = true;
    return type;
}

static bool numeric_holds(HoloLakeType numeric, int whole_digits, int scale)
{
    return numeric.kind == HOLO_LAKE_NUMERIC &&
           (numeric.precision == 0 ||
            (numeric.scale >= scale && numeric.precision - numeric.scale >= whole_digits));
}

static bool leaf_fits(const HoloParquetNode *leaf, HoloLakeType type)
{
    static const int digits[] = {
        [HOLO_LAKE_SMALLINT] = 5, [HOLO_LAKE_INTEGER] = 10, [HOLO_LAKE_BIGINT] = 19};
    HoloLakeType own = holo_parquet_leaf_type(leaf);
    HoloLakeKind kind = type.kind;
    if (leaf->logical == HOLO_LOGICAL_ALWAYS_NULL)
        return true;
    switch (own.kind) {
    case HOLO_LAKE_SMALLINT:
    case HOLO_LAKE_INTEGER:
    case HOLO_LAKE_BIGINT:
        return (kind >= own.kind && kind <= HOLO_LAKE_BIGINT) ||
               (kind == HOLO_LAKE_DOUBLE && own.kind != HOLO_LAKE_BIGINT) ||
               numeric_holds(type, digits[own.kind], 0);
    case HOLO_LAKE_REAL:
        return kind == HOLO_LAKE_REAL || kind == HOLO_LAKE_DOUBLE;
    case HOLO_LAKE_NUMERIC:
        return numeric_holds(type, own.precision - own.scale, own.scale);
    case HOLO_LAKE_TIMESTAMP:
        return kind == HOLO_LAKE_TIMESTAMP ||
               (kind == HOLO_LAKE_TIMESTAMPTZ && leaf->physical == HOLO_PARQUET_INT96);
    case HOLO_LAKE_TEXT:
    case HOLO_LAKE_BYTEA:
    case HOLO_LAKE_JSONB:
        return kind == HOLO_LAKE_TEXT || kind == HOLO_LAKE_BYTEA || kind == HOLO_LAKE_JSONB ||
               (kind == HOLO_LAKE_UUID && leaf->width == 16) ||
               (kind == HOLO_LAKE_NUMERIC && type.precision == 0 && own.kind == HOLO_LAKE_TEXT);
    default:
        return kind == own.kind;
    }
}

bool holo_parquet_field_fits(const HoloParquetNode *field, HoloLakeType type)
{
    if (holo_parquet_is_flat(field))
        return type.is_array ? field->logical == HOLO_LOGICAL_ALWAYS_NULL : leaf_fits(field, type);
    if (!type.is_array)
        return type.kind == HOLO_LAKE_JSONB;
    const HoloParquetNode *element = array_element(field);
    return element != NULL && leaf_fits(element, type);
}
