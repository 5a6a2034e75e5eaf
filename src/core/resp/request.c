#include "core/resp/request.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/resp/number.h"

/* A marker, a sign, 19 digits and a line's end. */
#define LONGEST_HEADER 23

typedef struct Reader {
    HoloRequest *request;
    HoloBytes input;
    size_t offset;
    bool is_guest;
} Reader;

static HoloParse fail(HoloRequest *request, const char *error)
{
    (void)snprintf(request->error, sizeof request->error, "%s", error);
    return HOLO_PARSE_ERROR;
}

static inline void add_argument(HoloRequest *request, const char *data, size_t length)
{
    holo_spool_append(&request->list, &(HoloBytes){data, length}, sizeof(HoloBytes));
}

/* Reads a marker, which is there, and the number on the rest of its line. */
static inline HoloParse read_header(Reader *reader, int64_t *number, const char *error)
{
    const char *start = reader->input.data + reader->offset;
    size_t available = reader->input.length - reader->offset;
    size_t end = 1;
    while (end < available && end < LONGEST_HEADER && start[end] != '\r')
        end++;
    if (end < LONGEST_HEADER && end + 2 > available)
        return HOLO_PARSE_MORE;
    if (end == LONGEST_HEADER || start[end + 1] != '\n' ||
        !holo_resp_parse_integer((HoloBytes){start + 1, end - 1}, number))
        return fail(reader->request, error);
    reader->offset += end + 2;
    return HOLO_PARSE_DONE;
}

static HoloParse read_count(Reader *reader, int64_t *count)
{
    HoloParse result = read_header(reader, count, "invalid multibulk length");
    if (result != HOLO_PARSE_DONE)
        return result;
    if (*count > HOLO_RESP_MOST_ARGUMENTS)
        return fail(reader->request, "invalid multibulk length");
    if (reader->is_guest && *count > HOLO_RESP_MOST_GUEST_ARGUMENTS)
        return fail(reader->request, "unauthenticated multibulk length");
    return HOLO_PARSE_DONE;
}

static inline HoloParse read_bulk(Reader *reader)
{
    HoloRequest *request = reader->request;
    if (reader->offset == reader->input.length)
        return HOLO_PARSE_MORE;
    unsigned char marker = reader->input.data[reader->offset];
    if (marker != '$') {
        (void)snprintf(request->error, sizeof request->error, "expected '$', got '%c'",
                       marker >= ' ' && marker < 0x7f ? marker : ' ');
        return HOLO_PARSE_ERROR;
    }
    int64_t length;
    HoloParse result = read_header(reader, &length, "invalid bulk length");
    if (result != HOLO_PARSE_DONE)
        return result;
    if ((uint64_t)length > HOLO_RESP_LONGEST_ARGUMENT)
        return fail(request, "invalid bulk length");
    if (reader->is_guest && length > HOLO_RESP_LONGEST_GUEST_ARGUMENT)
        return fail(request, "unauthenticated bulk length");
    size_t end = reader->offset + length + 2;
    if (end > HOLO_RESP_LONGEST_REQUEST)
        return fail(request, "too big request");
    if (end > reader->input.length)
        return HOLO_PARSE_MORE;
    if (memcmp(reader->input.data + end - 2, "\r\n", 2) != 0)
        return fail(request, "invalid CRLF in request");
    add_argument(request, reader->input.data + reader->offset, length);
    reader->offset = end;
    return HOLO_PARSE_DONE;
}

static HoloParse read_array(Reader *reader, HoloProgress *progress)
{
    reader->request->list.length = 0;
    reader->offset = progress->offset;
    HoloParse result = HOLO_PARSE_DONE;
    if (progress->offset == 0)
        result = read_count(reader, &progress->arguments_left);
    while (result == HOLO_PARSE_DONE && progress->arguments_left > 0) {
        progress->offset = reader->offset;
        result = read_bulk(reader);
        progress->arguments_left -= result == HOLO_PARSE_DONE;
    }
    return result;
}

/* `at` is just past a backslash between double quotes, and before the end. */
static char read_escape(const char **at, const char *end)
{
    static const char letters[] = "nrtba";
    static const char meanings[] = "\n\r\t\b\a";
    const char *next = *at;
    if (next[0] == 'x' && end - next > 2 && isxdigit((unsigned char)next[1]) &&
        isxdigit((unsigned char)next[2])) {
        *at += 3;
        return (char)strtol((char[]){next[1], next[2], '\0'}, NULL, 16);
    }
    const char *letter = memchr(letters, *(*at)++, sizeof letters - 1);
    return letter != NULL ? meanings[letter - letters] : *next;
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Returns the end of the word in the line, or NULL if its quotes are unbalanced. */
static const char *read_word(const char *at, const char *end, char **to)
{
    while (at < end && !is_blank(*at) && *at != '"' && *at != '\'')
        *(*to)++ = *at++;
    if (at == end || is_blank(*at))
        return at;
    char quote = *at++;
    while (at < end && *at != quote) {
        char c = *at++;
        if (c == '\\' && at < end && (quote == '"' || *at == quote))
            c = read_escape(&at, end);
        *(*to)++ = c;
    }
    return at < end && (at + 1 == end || is_blank(at[1])) ? at + 1 : NULL;
}

static HoloParse read_line(Reader *reader, HoloProgress *progress)
{
    HoloRequest *request = reader->request;
    const char *at = reader->input.data;
    size_t length = reader->input.length < HOLO_RESP_LONGEST_LINE ? reader->input.length
                                                                  : HOLO_RESP_LONGEST_LINE;
    const char *end = memchr(at + progress->offset, '\n', length - progress->offset);
    if (end == NULL) {
        progress->offset = length;
        return length == HOLO_RESP_LONGEST_LINE ? fail(request, "too big inline request")
                                                : HOLO_PARSE_MORE;
    }
    reader->offset = end + 1 - at;
    request->list.length = 0;
    char *to = holo_spool_room(&request->words, end - at);
    for (;;) {
        while (at < end && is_blank(*at))
            at++;
        if (at == end)
            return HOLO_PARSE_DONE;
        char *word = to;
        at = read_word(at, end, &to);
        if (at == NULL)
            return fail(request, "unbalanced quotes in request");
        add_argument(request, word, to - word);
    }
}

HoloParse holo_request_parse(HoloRequest *request, HoloBytes input, HoloProgress *progress,
                             bool is_guest)
{
    if (input.length == 0)
        return HOLO_PARSE_MORE;
    Reader reader = {.request = request, .input = input, .is_guest = is_guest};
    bool is_array = input.data[0] == '*';
    bool is_resumed = progress->offset > 0;
    HoloParse result = is_array ? read_array(&reader, progress) : read_line(&reader, progress);
    if (result == HOLO_PARSE_MORE)
        return result;
    *progress = (HoloProgress){0};
    if (result == HOLO_PARSE_DONE && is_array && is_resumed)
        result = read_array(&reader, &(HoloProgress){0});
    request->arguments = (HoloBytes *)request->list.data;
    request->count = (int)(request->list.length / sizeof(HoloBytes));
    request->size = reader.offset;
    return result;
}

void holo_request_free(HoloRequest *request)
{
    holo_spool_free(&request->list);
    holo_spool_free(&request->words);
}
