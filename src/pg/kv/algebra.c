/* Unions, intersections and differences of sets and sorted sets. */
#include "pg/kv/collection.h"

#include "miscadmin.h"

/* A variant is a sum of these. */
typedef enum Form {
    UNION = 0,
    INTERSECTION = 1 << 0,
    DIFFERENCE = 1 << 1,
    SORTED = 1 << 2,
    STORED = 1 << 3,
    COUNTED = 1 << 4,
} Form;

typedef enum Aggregate {
    SUM,
    MIN,
    MAX,
} Aggregate;

typedef struct Input {
    const HoloKvCollection *set;
    double weight;
    int position;
} Input;

typedef struct Operation {
    int form;
    Input *inputs;
    int count;
    Aggregate aggregate;
    bool with_scores;
    int64 limit; /* 0 for none */
} Operation;

static double not_nan(double score)
{
    return isnan(score) ? 0 : score;
}

static double weigh(const Input *input, HoloMember member)
{
    return (input->set->type == HOLO_KV_SET ? 1 : member.score) * input->weight;
}

static double combine(Aggregate aggregate, double total, double score)
{
    if (aggregate == SUM)
        return not_nan(total + score);
    return (aggregate == MIN ? score < total : score > total) ? score : total;
}

static int compare_sizes(const void *left, const void *right)
{
    const Input *first = left;
    const Input *second = right;
    int64 difference = holo_kv_size(first->set) - holo_kv_size(second->set);
    return difference != 0 ? (difference > 0 ? 1 : -1) : first->position - second->position;
}

static int compare_names(const void *left, const void *right)
{
    return holo_bytes_compare(((const HoloMember *)left)->name, ((const HoloMember *)right)->name);
}

/* Scores add up in the order of the inputs, as floats care. A value's length holds that here. */
static int compare_names_and_inputs(const void *left, const void *right)
{
    int order = compare_names(left, right);
    return order != 0 ? order
                      : (int)((const HoloMember *)left)->value.length -
                            (int)((const HoloMember *)right)->value.length;
}

static HoloKvMembers unite(const Operation *operation)
{
    HoloKvMembers all = {0};
    for (int i = 0; i < operation->count; i++) {
        const Input *input = &operation->inputs[i];
        HoloKvMembers members = holo_kv_list(input->set);
        for (int64 j = 0; j < members.count; j++)
            holo_kv_add_member(&all,
                               (HoloMember){.name = members.items[j].name,
                                            .value.length = i,
                                            .score = not_nan(weigh(input, members.items[j]))});
    }
    if (all.count == 0)
        return all;
    qsort(all.items, all.count, sizeof *all.items, compare_names_and_inputs);
    HoloMember *last = all.items;
    for (int64 i = 1; i < all.count; i++) {
        if (compare_names(last, &all.items[i]) == 0)
            last->score = combine(operation->aggregate, last->score, all.items[i].score);
        else
            *++last = all.items[i];
    }
    all.count = last + 1 - all.items;
    return all;
}

/* For a member of the first input: whether all the others have it, or for a difference none. */
static bool survives(const Operation *operation, HoloMember *member)
{
    member->score = not_nan(weigh(&operation->inputs[0], *member));
    for (int i = 1; i < operation->count; i++) {
        CHECK_FOR_INTERRUPTS();
        HoloMember other = holo_kv_get(operation->inputs[i].set, member->name);
        if ((other.name.data != NULL) != ((operation->form & INTERSECTION) != 0))
            return false;
        if (other.name.data != NULL)
            member->score =
                combine(operation->aggregate, member->score, weigh(&operation->inputs[i], other));
    }
    return true;
}

static HoloKvMembers compute(Operation *operation)
{
    if ((operation->form & DIFFERENCE) == 0)
        qsort(operation->inputs, operation->count, sizeof *operation->inputs, compare_sizes);
    if ((operation->form & (INTERSECTION | DIFFERENCE)) == 0)
        return unite(operation);
    HoloKvMembers candidates = holo_kv_list(operation->inputs[0].set);
    HoloKvMembers result = {0};
    for (int64 i = 0;
         i < candidates.count && (operation->limit == 0 || result.count < operation->limit); i++) {
        HoloMember member = candidates.items[i];
        if (survives(operation, &member))
            holo_kv_add_member(&result, member);
    }
    return result;
}

static void open_inputs(HoloKvCall *call, int first, Operation *operation)
{
    for (int i = 0; i < operation->count; i++) {
        HoloKvKey key = holo_kv_find(call, call->arguments[first + i], true);
        HoloKvType type = key.row.type == HOLO_KV_NONE ? HOLO_KV_SET : key.row.type;
        if (type != HOLO_KV_SET && (type != HOLO_KV_SORTED_SET || (operation->form & SORTED) == 0))
            holo_kv_refuse(call, HOLO_KV_WRONG_TYPE);
        operation->inputs[i] = (Input){holo_kv_open_key(key, type), 1, i};
    }
}

static Aggregate aggregate_argument(HoloKvCall *call, int number)
{
    static const char *const words[] = {[SUM] = "sum", [MIN] = "min", [MAX] = "max"};
    for (size_t i = 0; i < lengthof(words); i++)
        if (holo_kv_argument_is(call, number, words[i]))
            return (Aggregate)i;
    holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
}

static void parse_options(HoloKvCall *call, int first, Operation *operation)
{
    int form = operation->form;
    bool has_weights = (form & (DIFFERENCE | COUNTED)) == 0;
    for (int i = first; i < call->count; i++) {
        if (has_weights && i + operation->count < call->count &&
            holo_kv_argument_is(call, i, "weights")) {
            for (int j = 0; j < operation->count; j++)
                operation->inputs[j].weight =
                    holo_kv_double_argument(call, ++i, "ERR weight value is not a float");
        } else if (has_weights && holo_kv_argument_is(call, i, "aggregate")) {
            operation->aggregate = aggregate_argument(call, ++i);
        } else if ((form & (STORED | COUNTED)) == 0 && holo_kv_argument_is(call, i, "withscores")) {
            operation->with_scores = true;
        } else if ((form & COUNTED) != 0 && i + 1 < call->count &&
                   holo_kv_argument_is(call, i, "limit")) {
            operation->limit = holo_kv_count_argument(call, ++i, 0, "ERR LIMIT can't be negative");
        } else {
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
        }
    }
}

static int count_argument(HoloKvCall *call, int number, bool is_sorted)
{
    int64 count =
        is_sorted ? holo_kv_integer_argument(call, number)
                  : holo_kv_count_argument(call, number, 1, "ERR numkeys should be greater than 0");
    if (count < 1)
        holo_kv_refuse(call, "ERR at least 1 input key is needed for '%s' command",
                       call->command->name);
    if (count >= call->count - number)
        holo_kv_refuse(call, is_sorted ? HOLO_KV_SYNTAX_ERROR
                                       : "ERR Number of keys can't be greater than number of args");
    return (int)count;
}

static void run_operation(HoloKvCall *call)
{
    int form = call->command->variant;
    bool is_sorted = (form & SORTED) != 0;
    int first = (form & STORED) != 0 ? 2 : 1;
    Operation operation = {.form = form, .count = call->count - first};
    if (call->command->keys == HOLO_KV_COUNTED_KEYS)
        operation.count = count_argument(call, first++, is_sorted);
    operation.inputs = palloc(operation.count * sizeof *operation.inputs);

    /* Redis reports SINTERCARD's bad options before its wrong types, and the others' after. */
    if (!is_sorted)
        parse_options(call, first + operation.count, &operation);
    open_inputs(call, first, &operation);
    if (is_sorted)
        parse_options(call, first + operation.count, &operation);

    HoloKvType type = is_sorted ? HOLO_KV_SORTED_SET : HOLO_KV_SET;
    HoloKvMembers result = compute(&operation);
    if ((form & STORED) != 0)
        holo_kv_replace(holo_kv_find(call, call->arguments[1], false), type, result, 0);
    if ((form & (STORED | COUNTED)) != 0) {
        holo_reply_integer(call->reply, result.count);
        return;
    }
    if (is_sorted && result.count > 0)
        qsort(result.items, result.count, sizeof *result.items, holo_kv_compare_members);
    holo_kv_reply_members(call, type, result,
                          operation.with_scores ? HOLO_KV_PAIRS : HOLO_KV_NAMES);
}

#define READS(name, arity, keys, form)                                                             \
    {                                                                                              \
        name, run_operation, arity, HOLO_KV_READ, keys, form                                       \
    }
#define STORES(name, arity, keys, form)                                                            \
    {                                                                                              \
        name, run_operation, arity, HOLO_KV_WRITE, keys, (form) | STORED                           \
    }

const HoloKvCommand holo_kv_algebra_commands[] = {
    READS("sdiff", -2, HOLO_KV_EVERY_KEY, DIFFERENCE),
    READS("sinter", -2, HOLO_KV_EVERY_KEY, INTERSECTION),
    READS("sintercard", -3, HOLO_KV_COUNTED_KEYS, INTERSECTION | COUNTED),
    READS("sunion", -2, HOLO_KV_EVERY_KEY, UNION),
    READS("zdiff", -3, HOLO_KV_COUNTED_KEYS, SORTED | DIFFERENCE),
    READS("zinter", -3, HOLO_KV_COUNTED_KEYS, SORTED | INTERSECTION),
    READS("zintercard", -3, HOLO_KV_COUNTED_KEYS, SORTED | INTERSECTION | COUNTED),
    READS("zunion", -3, HOLO_KV_COUNTED_KEYS, SORTED | UNION),
    STORES("sdiffstore", -3, HOLO_KV_EVERY_KEY, DIFFERENCE),
    STORES("sinterstore", -3, HOLO_KV_EVERY_KEY, INTERSECTION),
    STORES("sunionstore", -3, HOLO_KV_EVERY_KEY, UNION),
    STORES("zdiffstore", -4, HOLO_KV_COUNTED_KEYS, SORTED | DIFFERENCE),
    STORES("zinterstore", -4, HOLO_KV_COUNTED_KEYS, SORTED | INTERSECTION),
    STORES("zunionstore", -4, HOLO_KV_COUNTED_KEYS, SORTED | UNION),
    {0},
};
