#include "pg/load/source.h"

#include <poll.h>

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/compat/load.h"

#define BYTES_BETWEEN_LOOKS 4096

/* PostgreSQL's callback takes no argument. */
static HoloSource *selected;

HoloSource holo_source(CopyFromState copy)
{
    return (HoloSource){.copy = copy, .kind = copy->copy_src};
}

HoloBytes holo_source_reclaim(HoloSource *source)
{
    CopyFromState copy = source->copy;
    HoloBytes unread = {copy->raw_buf + copy->raw_buf_index, (size_t)RAW_BUF_BYTES(copy)};
    copy->raw_buf_index = copy->raw_buf_len;
    copy->bytes_processed -= unread.length;
    return unread;
}

/* Takes the next message if it is CopyData, or Flush or Sync, which COPY ignores. */
static bool receive_message(StringInfo message)
{
    HOLD_CANCEL_INTERRUPTS();
    pq_startmsgread();
    int type = pq_peekbyte();
    bool is_taken = type == 'd' || type == 'H' || type == 'S';
    if (is_taken) {
        (void)pq_getbyte();
        int limit = type == 'd' ? HOLO_LARGE_MESSAGE_LIMIT : HOLO_SMALL_MESSAGE_LIMIT;
        if (pq_getmessage(message, limit) != 0)
            ereport(ERROR,
                    (errcode(ERRCODE_CONNECTION_FAILURE),
                     errmsg("unexpected EOF on client connection with an open transaction")));
        if (type != 'd')
            resetStringInfo(message);
    } else {
        pq_endmsgread();
    }
    RESUME_CANCEL_INTERRUPTS();
    return is_taken;
}

static size_t read_client(HoloSource *source, char *to, size_t room)
{
    StringInfo message = source->copy->fe_msgbuf;
    if (message->cursor == message->len)
        source->is_exhausted = !receive_message(message);
    size_t length = Min(room, (size_t)(message->len - message->cursor));
    pq_copymsgbytes(message, to, (int)length);
    return length;
}

static size_t read_file(HoloSource *source, char *to, size_t room)
{
    size_t wanted = Min(room, RAW_BUF_SIZE);
    size_t length = fread(to, 1, wanted, source->copy->copy_file);
    source->is_exhausted = length < wanted;
    return length;
}

static bool is_between_messages(const HoloSource *source)
{
    return source->kind == COPY_FILE ||
           source->copy->fe_msgbuf->cursor == source->copy->fe_msgbuf->len;
}

static bool has_buffered_message(const HoloSource *source)
{
    return source->kind == COPY_FRONTEND && holo_client_data_is_buffered();
}

static bool nothing_arrives(const HoloSource *source, int milliseconds)
{
    struct pollfd wanted = {
        .fd = source->kind == COPY_FILE ? fileno(source->copy->copy_file) : holo_client_socket(),
        .events = POLLIN,
    };
    return poll(&wanted, 1, milliseconds) == 0;
}

bool holo_source_is_silent(const HoloSource *source, int milliseconds)
{
    return is_between_messages(source) && !has_buffered_message(source) &&
           nothing_arrives(source, milliseconds);
}

/*
 * A buffered message may be only the start of one, as libpq sends whole pages. So the socket is
 * looked at even then, though not for each of many small messages.
 */
size_t holo_source_read(HoloSource *source, char *to, size_t room, bool must_wait)
{
    size_t length = 0;
    size_t next_look = must_wait ? BYTES_BETWEEN_LOOKS : 0;
    while (length < room && !source->is_exhausted) {
        bool may_stop = (length > 0 || !must_wait) && is_between_messages(source);
        if (may_stop && (length >= next_look || !has_buffered_message(source))) {
            if (nothing_arrives(source, 0))
                break;
            next_look = length + BYTES_BETWEEN_LOOKS;
        }
        length += source->kind == COPY_FILE ? read_file(source, to + length, room - length)
                                            : read_client(source, to + length, room - length);
        CHECK_FOR_INTERRUPTS();
    }
    return length;
}

static int give_to_parser(void *to, int least pg_attribute_unused(), int most)
{
    HoloBytes *given = &selected->given;
    size_t length = Min(given->length, (size_t)most);
    memcpy(to, given->data, length);
    *given = (HoloBytes){given->data + length, given->length - length};
    if (given->length == 0 && selected->is_returned)
        selected->copy->copy_src = selected->kind;
    return (int)length;
}

void holo_source_select(HoloSource *source)
{
    selected = source;
}

/* The end-of-data marker makes it read to the end, and a bad character shows the next bytes. */
bool holo_source_can_lend(const HoloSource *source, HoloBytes lines)
{
    int length = (int)lines.length;
    return memmem(lines.data, lines.length, "\\.", 2) == NULL &&
           pg_encoding_verifymbstr(source->copy->file_encoding, lines.data, length) == length;
}

void holo_source_lend(HoloSource *source, HoloBytes lines)
{
    source->given = lines;
    source->copy->copy_src = COPY_CALLBACK;
    source->copy->data_source_cb = give_to_parser;
    holo_source_select(source);
}

bool holo_source_is_repaid(const HoloSource *source)
{
    return source->given.length == 0 && INPUT_BUF_BYTES(source->copy) == 0 &&
           !source->copy->raw_reached_eof;
}

void holo_source_return(HoloSource *source, StringInfo unread)
{
    CopyFromState copy = source->copy;
    source->is_returned = true;
    copy->copy_src = source->kind;
    if (source->kind == COPY_FRONTEND) {
        /* As one long message: only from a client does it skip what follows the marker. */
        StringInfo message = copy->fe_msgbuf;
        appendBinaryStringInfo(unread, message->data + message->cursor,
                               message->len - message->cursor);
        copy->fe_msgbuf = unread;
    } else if (unread->len > 0) {
        holo_source_lend(source, (HoloBytes){unread->data, (size_t)unread->len});
    }
}
