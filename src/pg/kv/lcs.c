/* LCS: the longest common subsequence of two strings. */
#include "pg/kv/key.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"

typedef struct Lengths {
    HoloBytes first;
    HoloBytes second;
    uint16 *cells; /* for each pair of prefixes; the limit on their count keeps each small */
} Lengths;

/* A run of bytes that the strings have in common. */
typedef struct Match {
    int64 first;
    int64 second;
    int64 length;
} Match;

static uint16 *cell(const Lengths *lengths, size_t first, size_t second)
{
    return &lengths->cells[first * (lengths->second.length + 1) + second];
}

static void measure(HoloKvCall *call, Lengths *lengths)
{
    size_t size = (lengths->first.length + 1) * (lengths->second.length + 1) * sizeof(uint16);
    if (size > HOLO_RESP_LONGEST_ARGUMENT)
        holo_kv_refuse(
            call, "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    lengths->cells = palloc0(size);
    for (size_t i = 0; i < lengths->first.length; i++) {
        CHECK_FOR_INTERRUPTS();
        for (size_t j = 0; j < lengths->second.length; j++)
            *cell(lengths, i + 1, j + 1) =
                lengths->first.data[i] == lengths->second.data[j]
                    ? *cell(lengths, i, j) + 1
                    : Max(*cell(lengths, i, j + 1), *cell(lengths, i + 1, j));
    }
}

/* Writes the subsequence, which ends at `end`, and lists its runs from the last. */
static List *trace(const Lengths *lengths, char *end)
{
    List *matches = NIL;
    Match *match = NULL;
    for (size_t i = lengths->first.length, j = lengths->second.length; i > 0 && j > 0;) {
        if (lengths->first.data[i - 1] != lengths->second.data[j - 1]) {
            --*(*cell(lengths, i - 1, j) > *cell(lengths, i, j - 1) ? &i : &j);
            match = NULL;
            continue;
        }
        if (match == NULL) {
            match = palloc0(sizeof *match);
            matches = lappend(matches, match);
        }
        *match = (Match){(int64)--i, (int64)--j, match->length + 1};
        *--end = lengths->first.data[i];
    }
    return matches;
}

static void reply_span(HoloReply *reply, int64 start, int64 length)
{
    holo_reply_array(reply, 2);
    holo_reply_integer(reply, start);
    holo_reply_integer(reply, start + length - 1);
}

static void reply_matches(HoloReply *reply, List *matches, int64 least, bool with_lengths)
{
    int count = 0;
    ListCell *item;
    foreach (item, matches)
        count += ((Match *)lfirst(item))->length >= least;
    holo_reply_array(reply, count);
    foreach (item, matches) {
        const Match *match = lfirst(item);
        if (match->length < least)
            continue;
        holo_reply_array(reply, 2 + with_lengths);
        reply_span(reply, match->first, match->length);
        reply_span(reply, match->second, match->length);
        if (with_lengths)
            holo_reply_integer(reply, match->length);
    }
}

static HoloBytes string_argument(HoloKvCall *call, int number)
{
    HoloKvKey key = holo_kv_find(call, call->arguments[number], true);
    if (key.row.type != HOLO_KV_STRING && key.row.type != HOLO_KV_NONE)
        holo_kv_refuse(call, "ERR The specified keys must contain string values");
    return key.row.value;
}

static void run_lcs(HoloKvCall *call)
{
    Lengths lengths = {.first = string_argument(call, 1), .second = string_argument(call, 2)};
    bool gives_length = false;
    bool gives_matches = false;
    bool with_lengths = false;
    int64 least = 0;
    for (int i = 3; i < call->count; i++) {
        if (holo_kv_argument_is(call, i, "len"))
            gives_length = true;
        else if (holo_kv_argument_is(call, i, "idx"))
            gives_matches = true;
        else if (holo_kv_argument_is(call, i, "withmatchlen"))
            with_lengths = true;
        else if (holo_kv_argument_is(call, i, "minmatchlen") && i + 1 < call->count)
            least = holo_kv_integer_argument(call, ++i);
        else
            holo_kv_refuse(call, HOLO_KV_SYNTAX_ERROR);
    }
    if (gives_length && gives_matches)
        holo_kv_refuse(call, "ERR If you want both the length and indexes, please just use IDX.");

    measure(call, &lengths);
    size_t length = *cell(&lengths, lengths.first.length, lengths.second.length);
    char *common = palloc(length);
    List *matches = trace(&lengths, common + length);
    if (gives_matches) {
        holo_reply_map(call->reply, 2);
        holo_reply_text(call->reply, "matches");
        reply_matches(call->reply, matches, least, with_lengths);
        holo_reply_text(call->reply, "len");
    }
    if (gives_matches || gives_length)
        holo_reply_integer(call->reply, (int64)length);
    else
        holo_reply_bytes(call->reply, (HoloBytes){common, length});
}

const HoloKvCommand holo_kv_lcs_commands[] = {
    {"lcs", run_lcs, -3, HOLO_KV_READ, HOLO_KV_TWO_KEYS, 0},
    {0},
};
