/* Commands on single members of a sorted set. */
#include "pg/kv/collection.h"

typedef enum Option {
    NX = 1 << 0,
    XX = 1 << 1,
    GT = 1 << 2,
    LT = 1 << 3,
    CH = 1 << 4,
    INCR = 1 << 5,
} Option;

static HoloKvCollection *open_sorted_set(HoloKvCall *call)
{
    return holo_kv_open(call, call->arguments[1], HOLO_KV_SORTED_SET);
}

static int option_of(HoloBytes word)
{
    static const char *const words[] = {"nx", "xx", "gt", "lt", "ch", "incr"};
    for (size_t i = 0; i < lengthof(words); i++)
        if (holo_kv_is_word(word, words[i]))
            return 1 << i;
    return 0;
}

static void check_options(HoloKvCall *call, int options, int rest)
{
    int exclusive = options & (NX | GT | LT);
    if (rest == 0 || rest % 2 == 1)
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    if ((options & NX) != 0 && (options & XX) != 0)
        holo_kv_refuse(call, "ERR XX and NX options at the same time are not compatible");
    if ((exclusive & (exclusive - 1)) != 0)
        holo_kv_refuse(call, "ERR GT, LT, and/or NX options at the same time are not compatible");
    if ((options & INCR) != 0 && rest > 2)
        holo_kv_refuse(call, "ERR INCR option supports a single increment-element pair");
}

/* Gives the member its final score. Returns false if the options leave it alone. */
static bool resolve(HoloKvCall *call, int options, HoloMember old, HoloMember *member)
{
    if (old.name.data == NULL)
        return (options & XX) == 0;
    if ((options & NX) != 0)
        return false;
    if ((options & INCR) != 0)
        member->score += old.score;
    if (isnan(member->score))
        holo_kv_refuse(call, "ERR resulting score is not a number (NaN)");
    return ((options & GT) == 0 || member->score > old.score) &&
           ((options & LT) == 0 || member->score < old.score);
}

/* The variant is the options that the name implies. */
static void run_zadd(HoloKvCall *call)
{
    int options = call->command->variant;
    int first = 2;
    for (; first < call->count && option_of(call->arguments[first]) != 0; first++)
        options |= option_of(call->arguments[first]);
    check_options(call, options, call->count - first);
    HoloKvMembers given = {0};
    for (int i = first; i < call->count; i += 2)
        holo_kv_add_member(
            &given, (HoloMember){.name = call->arguments[i + 1],
                                 .score = holo_kv_double_argument(call, i, HOLO_KV_NOT_FLOAT)});

    HoloKvCollection *set = open_sorted_set(call);
    int64 counted = 0;
    bool applies = false;
    for (int64 i = 0; i < given.count; i++) {
        HoloMember *member = &given.items[i];
        HoloMember old = holo_kv_get(set, member->name);
        applies = resolve(call, options, old, member);
        if (applies && (old.name.data == NULL || old.score != member->score))
            counted += holo_kv_put(set, *member) || (options & CH) != 0;
    }
    holo_kv_save(set);
    if ((options & INCR) == 0)
        holo_reply_integer(call->reply, counted);
    else if (applies)
        holo_reply_double(call->reply, given.items[0].score);
    else
        holo_reply_null(call->reply);
}

/* The variant is whether the reply is an array. */
static void run_zscore(HoloKvCall *call)
{
    const HoloKvCollection *set = open_sorted_set(call);
    if (call->command->variant)
        holo_reply_array(call->reply, call->count - 2);
    for (int i = 2; i < call->count; i++) {
        HoloMember member = holo_kv_get(set, call->arguments[i]);
        if (member.name.data != NULL)
            holo_reply_double(call->reply, member.score);
        else
            holo_reply_null(call->reply);
    }
}

/* It counts from the end that was asked for, so the best ranks are the quickest either way. */
static int64 rank_of(const HoloKvCollection *set, HoloMember member, bool is_reversed)
{
    HoloKvRange ties = HOLO_KV_WHOLE_RANGE;
    HoloKvRange others = HOLO_KV_WHOLE_RANGE;
    double end = is_reversed ? INFINITY : -INFINITY;
    ties.least = ties.greatest = member.score;
    *(is_reversed ? &ties.from : &ties.before) = member.name;
    *(is_reversed ? &others.least : &others.greatest) = nextafter(member.score, end);
    return holo_kv_count(set, &ties) - is_reversed +
           (member.score == end ? 0 : holo_kv_count(set, &others));
}

static void run_zrank(HoloKvCall *call)
{
    bool with_score = call->count == 4;
    if (call->count > 4)
        holo_kv_refuse_arity(call);
    if (with_score && !holo_kv_argument_is(call, 3, "withscore"))
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    const HoloKvCollection *set = open_sorted_set(call);
    HoloMember member = holo_kv_get(set, call->arguments[2]);
    if (member.name.data == NULL) {
        (with_score ? holo_reply_null_array : holo_reply_null)(call->reply);
        return;
    }
    if (with_score)
        holo_reply_array(call->reply, 2);
    holo_reply_integer(call->reply, rank_of(set, member, call->command->variant));
    if (with_score)
        holo_reply_double(call->reply, member.score);
}

static void run_zpop(HoloKvCall *call)
{
    if (call->count > 3)
        holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    HoloKvRange range = HOLO_KV_WHOLE_RANGE;
    range.is_reversed = call->command->variant;
    range.limit = call->count == 3 ? holo_kv_count_argument(call, 2, 0, HOLO_KV_NOT_POSITIVE) : 1;
    HoloKvCollection *set = open_sorted_set(call);
    HoloKvMembers popped = holo_kv_range(set, &range);
    holo_kv_reply_members(call, HOLO_KV_SORTED_SET, popped,
                          call->count == 3 ? HOLO_KV_PAIRS : HOLO_KV_FLAT);
    holo_kv_remove_all(set, popped);
    holo_kv_save(set);
}

const HoloKvCommand holo_kv_sorted_set_commands[] = {
    {"zadd", run_zadd, -4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, 0},
    {"zcard", holo_kv_run_size, 2, HOLO_KV_READ, HOLO_KV_ONE_KEY, HOLO_KV_SORTED_SET},
    {"zincrby", run_zadd, 4, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, INCR},
    {"zmscore", run_zscore, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, true},
    {"zpopmax", run_zpop, -2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, true},
    {"zpopmin", run_zpop, -2, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, false},
    {"zrank", run_zrank, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, false},
    {"zrem", holo_kv_run_remove, -3, HOLO_KV_WRITE, HOLO_KV_ONE_KEY, HOLO_KV_SORTED_SET},
    {"zrevrank", run_zrank, -3, HOLO_KV_READ, HOLO_KV_ONE_KEY, true},
    {"zscore", run_zscore, 3, HOLO_KV_READ, HOLO_KV_ONE_KEY, false},
    {0},
};
