#include "core/resp/reply.h"

#include "core/resp/number.h"

static inline void end_line(HoloSpool *buffer, char *end)
{
    end[0] = '\r';
    end[1] = '\n';
    buffer->length = end + 2 - buffer->data;
}

static void put_header(HoloSpool *buffer, char marker, int64_t number)
{
    char *to = holo_spool_room(buffer, HOLO_RESP_NUMBER_SIZE);
    *to++ = marker;
    end_line(buffer, to + holo_resp_print_integer(number, to));
}

static void put_line(HoloSpool *buffer, char marker, const char *text, size_t length)
{
    char *to = holo_spool_room(buffer, length + 3);
    *to++ = marker;
    for (size_t i = 0; i < length; i++)
        *to++ = text[i] == '\r' || text[i] == '\n' ? ' ' : text[i];
    end_line(buffer, to);
}

static void put_body(HoloSpool *buffer, HoloBytes bytes)
{
    char *to = holo_spool_room(buffer, bytes.length + 2);
    end_line(buffer, mempcpy(to, bytes.data, bytes.length));
}

void holo_reply_status(HoloReply *reply, const char *text)
{
    put_line(reply->buffer, '+', text, strlen(text));
}

void holo_reply_error(HoloReply *reply, const char *text)
{
    put_line(reply->buffer, '-', text, strlen(text));
}

void holo_reply_integer(HoloReply *reply, int64_t value)
{
    put_header(reply->buffer, ':', value);
}

void holo_reply_double(HoloReply *reply, double value)
{
    char text[HOLO_RESP_NUMBER_SIZE];
    size_t length = holo_resp_print_double(value, text);
    if (reply->is_resp3)
        put_line(reply->buffer, ',', text, length);
    else
        holo_reply_bytes(reply, (HoloBytes){text, length});
}

void holo_reply_bytes(HoloReply *reply, HoloBytes bytes)
{
    put_header(reply->buffer, '$', (int64_t)bytes.length);
    put_body(reply->buffer, bytes);
}

void holo_reply_text(HoloReply *reply, const char *text)
{
    holo_reply_bytes(reply, (HoloBytes){text, strlen(text)});
}

void holo_reply_verbatim(HoloReply *reply, const char *text)
{
    HoloBytes bytes = {text, strlen(text)};
    size_t label = reply->is_resp3 ? strlen("txt:") : 0;
    put_header(reply->buffer, reply->is_resp3 ? '=' : '$', (int64_t)(label + bytes.length));
    holo_spool_append(reply->buffer, "txt:", label);
    put_body(reply->buffer, bytes);
}

static void put_null(HoloReply *reply, char old_marker)
{
    if (reply->is_resp3)
        put_line(reply->buffer, '_', "", 0);
    else
        put_header(reply->buffer, old_marker, -1);
}

void holo_reply_null(HoloReply *reply)
{
    put_null(reply, '$');
}

void holo_reply_null_array(HoloReply *reply)
{
    put_null(reply, '*');
}

void holo_reply_array(HoloReply *reply, int64_t count)
{
    put_header(reply->buffer, '*', count);
}

void holo_reply_set(HoloReply *reply, int64_t count)
{
    put_header(reply->buffer, reply->is_resp3 ? '~' : '*', count);
}

void holo_reply_map(HoloReply *reply, int64_t count)
{
    put_header(reply->buffer, reply->is_resp3 ? '%' : '*', reply->is_resp3 ? count : 2 * count);
}
