/* Commands on a range of a sorted set: by rank, by score or by name. */
#include "pg/kv/collection.h"

#include "core/resp/number.h"

/* A variant is a sum of these. */
typedef enum Form {
    BY_RANK = 0,
    BY_SCORE = 1 << 0,
    BY_NAME = 1 << 1,
    REVERSED = 1 << 2,
    CHOSEN = 1 << 3, /* options choose the above */
    STORED = 1 << 4,
} Form;

typedef struct Selection {
    int form;
    HoloKvRange range;
    int64 first_rank;
    int64 last_rank;
    bool is_empty;
    bool with_scores;
} Selection;

/* An open bound becomes the closed one next to it, toward `inward`. */
static double score_bound(HoloKvCall *call, HoloBytes text, double inward, bool *is_empty)
{
    bool is_open = text.length > 0 && text.data[0] == '(';
    HoloBytes number = {text.data + is_open, text.length - is_open};
    double score = 0;
    if (number.length > 0 && !holo_resp_parse_double(number, &score))
        holo_kv_refuse(call, "ERR min or max is not a float");
    *is_empty |= is_open && score == inward;
    return is_open ? nextafter(score, inward) : score;
}

/* Gives the first name that is not below the bound, or NULL data if all are. */
static HoloBytes name_bound(HoloKvCall *call, HoloBytes text, bool is_upper)
{
    if (holo_kv_is_word(text, "+"))
        return (HoloBytes){0};
    if (holo_kv_is_word(text, "-"))
        return (HoloBytes){"", 0};
    if (text.length == 0 || (text.data[0] != '(' && text.data[0] != '['))
        holo_kv_refuse(call, "ERR min or max not valid string range item");
    char *name = memcpy(palloc0(text.length), text.data + 1, text.length - 1);
    bool is_past_name = (text.data[0] == '[') == is_upper;
    return (HoloBytes){name, text.length - 1 + is_past_name};
}

static void parse_bounds(HoloKvCall *call, int number, Selection *selection)
{
    HoloKvRange *range = &selection->range;
    range->is_reversed = (selection->form & REVERSED) != 0;
    HoloBytes lower = call->arguments[number + range->is_reversed];
    HoloBytes upper = call->arguments[number + !range->is_reversed];
    if ((selection->form & BY_SCORE) != 0) {
        range->least = score_bound(call, lower, INFINITY, &selection->is_empty);
        range->greatest = score_bound(call, upper, -INFINITY, &selection->is_empty);
    } else if ((selection->form & BY_NAME) != 0) {
        range->from = name_bound(call, lower, false);
        range->before = name_bound(call, upper, true);
        selection->is_empty |= range->from.data == NULL;
    } else {
        selection->first_rank = holo_kv_integer_argument(call, number);
        selection->last_rank = holo_kv_integer_argument(call, number + 1);
    }
}

static void parse_options(HoloKvCall *call, int first, Selection *selection)
{
    int64 offset = 0;
    int64 limit = -1;
    for (int i = first; i < call->count; i++) {
        int form = selection->form;
        bool may_choose_order = (form & (CHOSEN | BY_SCORE | BY_NAME)) == CHOSEN;
        if ((form & STORED) == 0 && holo_kv_argument_is(call, i, "withscores")) {
            selection->with_scores = true;
        } else if (i + 2 < call->count && holo_kv_argument_is(call, i, "limit")) {
            offset = holo_kv_integer_argument(call, ++i);
            limit = holo_kv_integer_argument(call, ++i);
        } else if ((form & (CHOSEN | REVERSED)) == CHOSEN && holo_kv_argument_is(call, i, "rev")) {
            selection->form |= REVERSED;
        } else if (may_choose_order && holo_kv_argument_is(call, i, "byscore")) {
            selection->form |= BY_SCORE;
        } else if (may_choose_order && holo_kv_argument_is(call, i, "bylex")) {
            selection->form |= BY_NAME;
        } else {
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
        }
    }
    bool is_by_rank = (selection->form & (BY_SCORE | BY_NAME)) == 0;
    if (is_by_rank && limit != -1)
        holo_kv_refuse(call, "ERR syntax error, LIMIT is only supported in combination with either "
                             "BYSCORE or BYLEX");
    if (selection->with_scores && (selection->form & BY_NAME) != 0)
        holo_kv_refuse(call,
                       "ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    selection->is_empty = offset < 0 && !is_by_rank;
    selection->range.offset = offset;
    selection->range.limit = limit < 0 ? PG_INT64_MAX : limit;
}

/* It reads from the nearer end. */
static HoloKvMembers select_by_rank(const HoloKvCollection *set, const Selection *selection)
{
    int64 size = holo_kv_size(set);
    int64 first = selection->first_rank;
    int64 last = selection->last_rank;
    first = first < 0 ? Max(first + size, 0) : first;
    last = last < 0 ? last + size : Min(last, size - 1);
    if (first > last)
        return (HoloKvMembers){0};
    bool is_turned = size - 1 - last < first;
    HoloKvRange range = selection->range;
    range.is_reversed ^= is_turned;
    range.offset = is_turned ? size - 1 - last : first;
    range.limit = last - first + 1;
    HoloKvMembers members = holo_kv_range(set, &range);
    for (int64 i = 0, j = members.count - 1; is_turned && i < j; i++, j--) {
        HoloMember member = members.items[i];
        members.items[i] = members.items[j];
        members.items[j] = member;
    }
    return members;
}

static HoloKvMembers select_members(const HoloKvCollection *set, const Selection *selection)
{
    if (selection->is_empty)
        return (HoloKvMembers){0};
    if ((selection->form & (BY_SCORE | BY_NAME)) == 0)
        return select_by_rank(set, selection);
    return holo_kv_range(set, &selection->range);
}

/* The bounds follow the key, and any options follow them. */
static HoloKvCollection *parse_selection(HoloKvCall *call, int key, Selection *selection)
{
    *selection = (Selection){.form = call->command->variant, .range = HOLO_KV_WHOLE_RANGE};
    parse_options(call, key + 3, selection);
    parse_bounds(call, key + 1, selection);
    return holo_kv_open(call, call->arguments[key], HOLO_KV_SORTED_SET);
}

static void run_range(HoloKvCall *call)
{
    Selection selection;
    const HoloKvCollection *set = parse_selection(call, 1, &selection);
    holo_kv_reply_members(call, HOLO_KV_SORTED_SET, select_members(set, &selection),
                          selection.with_scores ? HOLO_KV_PAIRS : HOLO_KV_NAMES);
}

static void run_store(HoloKvCall *call)
{
    Selection selection;
    const HoloKvCollection *set = parse_selection(call, 2, &selection);
    HoloKvMembers members = select_members(set, &selection);
    holo_kv_replace(holo_kv_find(call, call->arguments[1], false), HOLO_KV_SORTED_SET, members, 0);
    holo_reply_integer(call->reply, members.count);
}

static void run_count(HoloKvCall *call)
{
    Selection selection;
    const HoloKvCollection *set = parse_selection(call, 1, &selection);
    holo_reply_integer(call->reply, selection.is_empty ? 0 : holo_kv_count(set, &selection.range));
}

static void run_remove(HoloKvCall *call)
{
    Selection selection;
    HoloKvCollection *set = parse_selection(call, 1, &selection);
    HoloKvMembers members = select_members(set, &selection);
    holo_kv_remove_all(set, members);
    holo_kv_save(set);
    holo_reply_integer(call->reply, members.count);
}

const HoloKvCommand holo_kv_range_commands[] = {
    {"zcount", run_count, 4, HOLO_KV_READ, HOLO_KV_ONE_KEY, BY_SCORE},
    {"zlexcount", run_count, 4, HOLO_KV_READ, HOLO_KV_ONE_KEY, BY_NAME},
    {"zrange", run_range, -4, HOLO_KV_READ, HOLO_KV_ONE_KEY, CHOSEN},
    {"zrangebylex", run_range, -4, HOLO_KV_READ, HOLO_KV_ONE_KEY, BY_NAME},
    {"zrangebyscore", run_range, -4, HOLO_KV_READ, HOLO_KV_ONE_KEY, BY_SCORE},
    {"zrangestore", run_store, -5, HOLO_KV_WRITE, HOLO_KV_TWO_KEYS, CHOSEN | STORED},
    {"zremrangebylex", run_remove, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, BY_NAME},
    {"zremrangebyrank", run_remove, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, BY_RANK},
    {"zremrangebyscore", run_remove, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, BY_SCORE},
    {"zrevrange", run_range, -4, HOLO_KV_READ, HOLO_KV_ONE_KEY, REVERSED},
    {"zrevrangebylex", run_range, -4, HOLO_KV_READ, HOLO_KV_ONE_KEY, BY_NAME | REVERSED},
    {"zrevrangebyscore", run_range, -4, HOLO_KV_READ, HOLO_KV_ONE_KEY, BY_SCORE | REVERSED},
    {0},
};
