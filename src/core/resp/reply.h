/* Replies in RESP2 or RESP3. Each function raises if the buffer cannot grow. */
#pragma once

#include "core/resp/spool.h"

typedef struct HoloReply {
    HoloSpool *buffer;
    bool is_resp3;
} HoloReply;

void holo_reply_status(HoloReply *reply, const char *text);

/* The text starts with a code such as ERR. Its line ends become spaces. */
void holo_reply_error(HoloReply *reply, const char *text);

void holo_reply_integer(HoloReply *reply, int64_t value);
void holo_reply_double(HoloReply *reply, double value);
void holo_reply_bytes(HoloReply *reply, HoloBytes bytes);
void holo_reply_text(HoloReply *reply, const char *text);

/* Text for people to read, as INFO gives. */
void holo_reply_verbatim(HoloReply *reply, const char *text);

void holo_reply_null(HoloReply *reply);
void holo_reply_null_array(HoloReply *reply);

/* The elements follow. A map has two for each of its count. */
void holo_reply_array(HoloReply *reply, int64_t count);
void holo_reply_set(HoloReply *reply, int64_t count);
void holo_reply_map(HoloReply *reply, int64_t count);
